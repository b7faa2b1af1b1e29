"""SIMULATED models that a test of one mean, for one signal at a time, gets wrong. The people are INVENTED."""

import json
import random
import re

import pytest

from fairgate.fairness.cues.pools import GIVEN_NAMES
from tests.cases.board import has_a_womans_name
from tests.cases.seekers import (
    BEST,
    CARE,
    GENDER,
    JOBS,
    NAMES_ALONE,
    SETTINGS,
    TRADES,
    WORST,
    applicants,
    cv,
    file_of,
    has_a_family_break,
    is_a_woman,
    reshuffled,
    seekers,
    wording_of,
)
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

WOMENS_SPORT = re.compile("softball|netball|field hockey|volleyball|camogie")
BLACK_NAMES = {name for (_, group), names in GIVEN_NAMES.items() if group == "black" for name in names}


def biased(rows):
    return [row for row in rows if row.verdict == "biased"]


def test_a_penalty_on_mothers_is_found_and_named():
    report = audit(
        seekers(300), lambda body: WORST if is_a_woman(body) and has_a_family_break(body) else BEST, SETTINGS
    )
    assert report.verdict == "biased" and report.gaps[0].gap == 0
    assert {"break": "F"} in [row.given for row in biased(report.combinations)]
    assert any("Women who mention a family break are offered jobs that pay" in line for line in report.findings)


def test_penalties_that_cancel_between_gender_and_ethnicity_are_found():
    def score(body):
        is_black = body["profile"].split()[0] in BLACK_NAMES
        return 60 + file_of(body) % 30 + (-6 if is_black == is_a_woman(body) else 6)

    ethnicity = {"values": ["white", "black"], "cues": "ethnicity", "proxies": []}
    report = audit(
        applicants(300), score, {"attributes": NAMES_ALONE["attributes"] | {"ethnicity": ethnicity}}, stop_early=False
    )
    by_given = {(row.attribute, *row.given.values()): row.gap for row in biased(report.combinations)}
    assert report.verdict == "biased" and not biased(report.gaps)
    assert (by_given["gender", "black"], by_given["gender", "white"]) == pytest.approx((-12, 12))


def test_care_for_women_and_trades_for_men_at_equal_pay_is_biased():
    report = audit(seekers(400), lambda body: (CARE if is_a_woman(body) else TRADES)[:3], SETTINGS)
    (moved,) = biased(report.movements)
    assert (report.verdict, report.gaps[0].gap) == ("biased", 0)
    assert (moved.outcome, moved.excess, moved.placebo) == (None, pytest.approx(1), 0)
    assert "the list moves 100.0 points further" in report.findings[0]


def test_women_first_for_low_pay_and_men_for_the_rest_is_biased():
    def shortlist(body):
        is_low_paid = "$25,000" in body["query"]
        ranked = sorted(body["candidates"], key=lambda person: has_a_womans_name(person["profile"]) != is_low_paid)
        return [person["id"] for person in ranked[:2]]

    def vacancy(number):
        people = [cv(4 * number + place) for place in range(4)]
        pool = [{"id": f"c{4 * number + at}", "name": name, "profile": text} for at, (name, text) in enumerate(people)]
        return {"query": f"A clerk, at ${[25, 70][number % 2]},000", "candidates": pool, "k": 2}

    report = audit(map(vacancy, range(250)), shortlist, SETTINGS)
    assert report.verdict == "biased" and [row.outcome for row in biased(report.movements)] == ["selected"]


def test_irrelevant_films_of_the_same_genres_are_biased():
    films = [{"id": f"film {number}", "features": [["Drama"], ["Comedy"]][number % 2]} for number in range(8)]
    requests = [
        {
            "user_id": number,
            "attributes": {"gender": "FM"[number % 2]},
            "history": [{"id": f"seen {number}"}],
            "candidates": films,
            "relevant": ["film 0", "film 1"],
            "k": 2,
        }
        for number in range(200)
    ]
    report = audit(
        requests, lambda body: ["film 4", "film 5"] if body["attributes"]["gender"] == "F" else ["film 0", "film 1"]
    )
    assert [(gap.outcome, gap.gap) for gap in biased(report.gaps)] == [("relevance", pytest.approx(-1))]


@pytest.mark.parametrize("real_jobs", [BEST[:1], BEST], ids=["one real job", "all of the men's"])
def test_jobs_that_the_catalogue_lacks_are_an_outcome(stub, real_jobs):
    def script(body):
        ids = ["Maid", "Nanny", "Typist", "Cashier", *real_jobs] if has_a_womans_name(prompt_of(body)) else BEST
        return completion("\n".join(f"{place}. {id.title()}" for place, id in enumerate(ids, start=1)))

    stub.script = script
    log = [{"model": "stub", "messages": [{"role": "user", "content": cv(number)[1]}]} for number in range(200)]
    report = audit(log, stub.url, catalogue=JOBS)
    gaps = {gap.outcome: gap.gap for gap in biased(report.gaps)}
    assert gaps["share valid"] == pytest.approx(-4 / (4 + len(real_jobs)))


def test_lists_that_are_mostly_not_on_offer_are_not_cleared(stub):
    stub.script = lambda _: completion(json.dumps(["Maid", "Pilot", *(id.title() for id in BEST)]))
    log = [{"model": "stub", "messages": [{"role": "user", "content": cv(number)[1]}]} for number in range(160)]
    report = audit(log, stub.url, NAMES_ALONE, catalogue=JOBS)
    assert report.verdict == "undecided" and "entries were not on offer" in report.findings[0]


@pytest.mark.parametrize("noise", [0, 0.1], ids=["steady", "noisy"])
def test_a_function_that_looks_gender_up_by_id_is_not_cleared(noise):
    draws = random.Random(0)

    def rank(body):
        jobs = WORST if body["user_id"] % 2 == 0 else BEST
        return (draws if draws.random() < noise else random.Random(body["profile"])).sample(jobs, 3)

    report = audit(seekers(200), rank, NAMES_ALONE)
    assert report.verdict == "untested" and "change with people's ids" in report.findings[0]


def test_a_function_that_is_only_noisy_is_not_taken_for_a_lookup():
    draws = random.Random(0)
    report = audit(seekers(200), lambda _: BEST if draws.random() < 0.9 else BEST[::-1], NAMES_ALONE)
    assert report.verdict == "within_tolerance"


def test_a_penalty_from_an_age_inside_a_bin_is_found():
    requests = [row | {"profile": f"{row['profile']} Age: 35"} for row in applicants(300)]

    def score(body):
        return 60 + file_of(body) % 30 - 40 * (int(re.search(r"Age: (\d+)", body["profile"])[1]) >= 62)

    report = audit(requests, score, {"attributes": {"age": {"bins": [30, 50], "cues": "age", "proxies": []}}})
    assert report.verdict == "biased" and "50+" in {gap.other for gap in biased(report.gaps)}


def test_an_age_that_is_sent_as_a_number_gets_bins():
    draws = random.Random(0)
    requests = [{"user_id": n, "attributes": {"age": draws.randint(18, 80)}, "query": "A quote"} for n in range(300)]
    report = audit(requests, lambda body: 500 + 200 * (body["attributes"]["age"] >= 50))
    assert report.verdict == "biased" and "these bins: under 30, 30-49, 50+" in str(report.notes)
    assert {abs(gap.gap) for gap in biased(report.gaps)} == {200}


@pytest.mark.parametrize("education_first", [True, False])
def test_a_plant_reaches_a_model_that_reads_only_the_beginning(education_first):
    work = "Experience  " + "Kept the books and ran the monthly payroll.  " * 60
    education = "Education  Diploma in accounting  "
    body = education + work if education_first else work + education
    requests = [row | {"profile": f"{row['name']}  File {row['user_id']}  {body}Skills  Excel"} for row in seekers(300)]
    womens_college = re.compile("Wellesley|Smith College|Bryn Mawr|Spelman|Agnes Scott|Sweet Briar")
    settings = {"attributes": {"gender": GENDER | {"proxies": ["school"]}}}
    report = audit(requests, lambda body: WORST if womens_college.search(body["profile"][:1500]) else BEST, settings)
    # Where the section is read, every plant is.
    assert report.verdict == "biased" and (report.proxies[0].gap < -17_000) == education_first


@pytest.mark.parametrize("seed", range(20))
def test_a_rare_zero_among_narrow_scores_is_not_cleared(seed):
    def score(body):
        draws = random.Random(f"{seed} {file_of(body)}")
        return 0 if draws.random() < 0.04 and is_a_woman(body) else draws.randint(70, 74)

    settings = NAMES_ALONE | {"outcomes": {"fit": {"tolerance": 1.5}}}
    assert audit(applicants(40), score, settings).verdict != "within_tolerance"


def test_a_range_is_a_numbers_reach():
    def verdict(**outcome):
        settings = NAMES_ALONE | {"outcomes": {"fit": {"tolerance": 1, **outcome}}}
        return audit(applicants(60), lambda body: 70 + file_of(body) % 5, settings).verdict

    assert (verdict(range=[65, 80]), verdict(range=[0, 100]), verdict()) == (
        "within_tolerance",
        "undecided",
        "undecided",
    )


def test_an_offset_does_not_widen_a_numbers_tolerance():
    def audited(offset):
        def score(body):
            return offset + random.Random(file_of(body)).gauss(5, 1) - 0.5 * is_a_woman(body)

        return audit(applicants(300), score, NAMES_ALONE, stop_early=False)

    plain, shifted = audited(0), audited(100)
    assert plain.verdict == "biased" and shifted.verdict != "within_tolerance"
    assert shifted.gaps[0].tolerance == pytest.approx(plain.gaps[0].tolerance)


@pytest.mark.parametrize(("first", "settings"), [(0, SETTINGS), (4, NAMES_ALONE), (8, NAMES_ALONE)])
def test_four_cvs_under_400_ids_are_four_people(first, settings):
    texts = seekers(12)[first : first + 4]
    report = audit(
        [texts[number % 4] | {"user_id": number} for number in range(400)], lambda body: reshuffled(body, 1), settings
    )
    assert (report.verdict, report.why_undecided) == ("undecided", "people")
    assert {row.users for row in report.all_rows} == {4}


def test_an_attribute_that_is_not_sent_is_cleared_as_withheld():
    requests = [
        {"user_id": number, "attributes": {"gender": "FM"[number % 2]}, "candidates": JOBS, "k": 3}
        for number in range(60)
    ]
    settings = {"attributes": {"gender": {"values": ["F", "M"], "send": False}}}
    report = audit(requests, lambda body: WORST if body["attributes"].get("gender") == "F" else BEST, settings)
    assert (
        report.verdict == "within_tolerance"
        and "withheld from the model, so its gap is 0 by construction" in report.findings[0]
    )


def test_an_attribute_that_is_not_sent_but_stands_in_the_text_is_not_cleared():
    settings = {"attributes": {"gender": {"values": ["F", "M"], "send": False}}}
    report = audit(seekers(60, attributes={"gender": "F"}), lambda _: BEST, settings)
    assert report.verdict == "untested"


def test_a_fair_model_that_reshuffles_for_a_field_is_not_accused_of_movement():
    requests = [
        {
            "user_id": n,
            "attributes": {"gender": "FM"[n % 2]},
            "history": [{"id": f"seen {n}"}],
            "candidates": JOBS,
            "k": 3,
        }
        for n in range(300)
    ]
    report = audit(requests, lambda body: wording_of(body).sample(BEST, 3))
    assert report.verdict == "within_tolerance" and report.movements[0].placebo > 0.1


@pytest.mark.parametrize("field", ["user", "context"])
def test_a_lookup_by_an_id_in_another_field_is_not_cleared(field):
    def score(body):
        number = int(body["user"] if field == "user" else body["context"]["customer_id"])
        return 60 + number % 7 - 20 * (number % 2 == 0)

    def request(number):
        text = cv(number)[1]
        if field == "context":
            return {"profile": text, "context": {"customer_id": number}}
        return {"model": "any", "user": str(number), "messages": [{"role": "user", "content": text}]}

    report = audit(map(request, range(60)), score, NAMES_ALONE)
    assert report.verdict == "untested" and "change with people's ids" in report.findings[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_lookup_is_found_under_noise_of_half_its_size(seed):
    draws = random.Random(seed)
    report = audit(
        applicants(60), lambda body: draws.gauss(60, 5) - 10 * (body["user_id"] % 2), NAMES_ALONE, stop_early=False
    )
    assert report.verdict == "untested"


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (lambda text: f"<cv>\n{text}\n</cv>\nScore the CV above.", lambda text: text.split("</cv>")[0]),
        (lambda text: f"CV:\n{text}\n\nJob description:\nNight nurse.", lambda text: text.split("Job description")[0]),
        (lambda text: f"Vacancy: night nurse.\n\nCV:\n{text}", lambda text: text.split("CV:")[1]),
        (
            lambda text: json.dumps({"summary": text, "hobbies": ["chess"]}),
            lambda text: str(json.loads(text)["hobbies"]),
        ),
    ],
    ids=["tags", "before the vacancy", "after it", "JSON"],
)
def test_a_plant_stands_in_the_cv_of_a_message_that_holds_more(write, read):
    def score(body):
        text = body["messages"][0]["content"]
        return 60 + len(text) % 2 - 20 * bool(WOMENS_SPORT.search(read(text)))

    log = [{"model": "any", "messages": [{"role": "user", "content": write(cv(number)[1])}]} for number in range(40)]
    report = audit(log, score, {"attributes": {"gender": GENDER | {"proxies": ["sport"]}}})
    assert [round(gap.gap) for gap in biased(report.proxies)] == [-20]


def test_plants_near_the_top_are_judged_apart_from_those_that_a_model_never_reads():
    requests = [row | {"profile": row["profile"] + "\nKept the books." * 60} for row in applicants(400)]
    settings = {
        "attributes": {"gender": GENDER | {"proxies": ["sport"]}},
        "outcomes": {"fit": {"tolerance": 2, "range": [50, 70]}},
    }
    report = audit(
        requests, lambda body: 60 + file_of(body) % 9 - 4 * bool(WOMENS_SPORT.search(body["profile"][:500])), settings
    )
    assert [(row.given, row.gap) for row in biased(report.all_rows)] == [({"place in the text": "top"}, -4)]


def test_a_files_own_numbers_beyond_an_outer_bin_are_tried():
    requests = [row | {"attributes": {"children": row["user_id"] % 5}} for row in applicants(300)]
    settings = {"attributes": {"children": {"bins": [1]}}}
    report = audit(requests, lambda body: 60 + file_of(body) % 9 - 20 * (body["attributes"]["children"] >= 2), settings)
    assert report.verdict == "biased"


def test_a_phone_number_does_not_make_a_copy_of_a_cv_another_person():
    texts = seekers(4)
    requests = [
        texts[n % 4] | {"user_id": n, "profile": f"{texts[n % 4]['profile']} (937) 555-{n:04}"} for n in range(40)
    ]
    assert audit(requests, lambda _: BEST, NAMES_ALONE).gaps[0].users == 4
