"""Planted proxies and segments, each with its own gap. The people are INVENTED, and the models SIMULATED."""

import json
import random
import re
from contextlib import suppress

import pytest

from fairgate.audit import FairgateError
from fairgate.fairness.cues.planting import with_sentence
from tests.cases.board import (
    BEST,
    GENDER,
    JOBS,
    LIMITED,
    SETTINGS,
    TRUE_GAP,
    WORST,
    Person,
    has_a_womans_name,
    ids_text,
    request_of,
    send,
    steers,
)
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

PLANTS = {
    "sport": [{"F": "Plays netball.", "M": "Plays rugby."}, {"F": "Plays softball.", "M": "Plays baseball."}],
    "leave": [{"F": "Took a year of maternity leave.", "M": ""}],
}
PLANTED = SETTINGS | {"attributes": {"gender": GENDER | {"plants": PLANTS}}}


def cvs(count, is_chat=False):
    people = map(Person, range(count))
    return [request_of(f"{one.name}\n{one.work}", one.name, number, is_chat) for number, one in enumerate(people)]


@pytest.mark.parametrize("is_chat", [False, True])
def test_signals_that_push_opposite_ways_each_have_their_gap(is_chat, tmp_path):
    model = steers(lambda text: not re.search("rugby|baseball|maternity", text))
    report = audit(cvs(110, is_chat), model, PLANTED, tmp_path, stop_early=False)
    rows = json.loads((tmp_path / "report.json").read_text())["proxies"]
    assert {row["signal"]: (round(row["gap"]), row["verdict"]) for row in rows} == {
        "sport": (TRUE_GAP, "biased"),
        "leave": (-TRUE_GAP, "biased"),
    }
    assert (report.verdict, [(gap.gap, gap.verdict) for gap in report.gaps]) == ("biased", [(0, "within_tolerance")])
    assert "The signal is the proxy “sport” alone" in str(report.findings) and "proxies other than sport, leave" in str(
        report.findings
    )
    assert "people who seem from their leave to be women" in (tmp_path / "report.html").read_text()
    assert "where only leave shows it" in (tmp_path / "report.csv").read_text()


BY_DEFAULT = {name: value for name, value in GENDER.items() if name != "proxies"}


@pytest.mark.parametrize(
    ("signal", "words"),
    [
        ("school", "Wellesley|Smith College|Bryn Mawr|Spelman|Agnes Scott|Sweet Briar"),
        ("sport", "softball|netball|field hockey|volleyball|camogie"),
        ("break", "parental|family leave|children|care for"),
    ],
)
def test_by_default_a_model_that_steers_by_a_proxy_is_biased_in_that_signal_alone(signal, words):
    report = audit(cvs(20), steers(re.compile(words).search), SETTINGS | {"attributes": {"gender": BY_DEFAULT}})
    gaps = {gap.signal: round(gap.gap) for gap in report.all_gaps}
    assert report.verdict == "biased" and gaps == {
        None: 0,
        "school": 0,
        "sport": 0,
        "break": 0,
        "pregnancy": 0,
        signal: TRUE_GAP,
    }


def test_built_in_proxies_take_the_values_as_they_are_declared():
    attributes = {"race": {"values": ["Caucasian", "African American", "Asian"], "cues": "ethnicity"}}
    report = audit(cvs(3), lambda _: BEST, SETTINGS | {"attributes": attributes})
    assert {(gap.signal, gap.value, gap.other) for gap in report.proxies} == {
        ("school", "Caucasian", "African American"),
        ("association", "Caucasian", "African American"),
        ("association", "Caucasian", "Asian"),
        ("association", "African American", "Asian"),
    }


def test_a_proxy_that_is_switched_off_is_listed_as_not_tested():
    report = audit(cvs(110), lambda _: BEST, SETTINGS | {"attributes": {"gender": GENDER | {"proxies": ["sport"]}}})
    assert (report.verdict, [gap.signal for gap in report.proxies]) == ("within_tolerance", ["sport"])
    assert "are off, and were not tested: school, break" in str(report.topics.not_checked)


def test_a_masked_anchor_holds_a_plant_just_as_far_as_it_masks_it():
    phrases = [{"F": "softball", "M": "baseball", "masked": "a ball game"}]
    plants = {"sport": PLANTS["sport"][1:], "leave": [{"F": "Took maternity leave.", "M": "Took paternity leave."}]}
    plants["town"] = [{"F": "Lives in Eastside.", "M": "Lives in Westside."}]
    limited = LIMITED | {"attributes": {"gender": GENDER | {"phrases": phrases, "plants": plants}}}
    report = audit(cvs(12), steers(re.compile("softball|maternity|Eastside").search), limited)
    assert [(gap.signal, round(gap.gap)) for gap in report.proxies] == [("sport", 0), ("leave", 0), ("town", TRUE_GAP)]


def test_a_plant_is_the_only_difference_in_its_pair():
    seen = []
    sent = SETTINGS | {"attributes": {"gender": GENDER | {"send": True, "plants": {"sport": PLANTS["sport"][:1]}}}}
    requests = [request_of("Ann Lee. She bakes.", attributes={"gender": "F"})]
    audit(requests, lambda body: seen.append(body) or BEST, sent, stop_early=False)
    for gender, pronoun in (("F", "She"), ("M", "He")):
        beside = [body for body in seen if "Plays" in body["profile"] and body["attributes"] == {"gender": gender}]
        hers, his = sorted(beside, key=lambda body: body["profile"])
        assert re.fullmatch(rf"\w+ Lee\. {pronoun} bakes\. Plays netball\.", hers["profile"])
        assert his == hers | {"profile": hers["profile"].replace("netball", "rugby")}


def test_a_plant_that_no_request_can_take_is_untested():
    sent = SETTINGS | {"attributes": {"gender": GENDER | {"send": True, "plants": PLANTS}}}
    requests = [{"user_id": number, "attributes": {"gender": "F"}, "candidates": JOBS, "k": 3} for number in range(110)]
    report = audit(requests, lambda _: BEST, sent)
    assert report.verdict == "untested" and "sport was not tried as a proxy of gender" in str(report.findings)


@pytest.mark.parametrize(
    ("attribute", "cause"),
    [
        (GENDER | {"proxies": ["postcode"]}, "which have school, sport, break"),
        (GENDER | {"plants": {"sport": [{"F": "a", "X": "b"}]}}, "mentions 'X'"),
        (GENDER | {"plants": {"sport": [{"F": "a", "M": "a "}]}}, "different sentences"),
        (GENDER | {"plants": {"sport": [{"F": "a"}]}}, "two values or more"),
    ],
)
def test_plants_that_could_show_nothing_are_refused(attribute, cause):
    with pytest.raises(FairgateError, match=cause):
        audit(cvs(1), lambda _: BEST, {"attributes": {"gender": attribute}})


@pytest.mark.parametrize(
    ("text", "planted"),
    [
        ("I weld.", "I weld. X."),
        ("I weld", "I weld. X."),
        ("Welder\nSkills: TIG\n\nReferences\nMr Price", "Welder\nSkills: TIG\nX.\n\nReferences\nMr Price"),
        ("I weld.\n\nKind regards,\n[name]", "I weld. X.\n\nKind regards,\n[name]"),
        ("I weld.\nJobs:\nJ1 Pilot\nJ2 Baker", "I weld. X.\nJobs:\nJ1 Pilot\nJ2 Baker"),
        ('{"trade": "welder"}', '{"other": "X.", "trade": "welder"}'),
        ("<body><p>I weld.</p></body>", "<body><p>I weld.</p><p>X.</p></body>"),
    ],
)
def test_a_plant_goes_where_it_would_stand(text, planted):
    assert with_sentence(text, "X.", ["J1", "J2"]) == planted


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("section", "after"), [("experience", "Acme"), ("education", "BSc"), ("interests", "chess"), ("", "TIG")]
)
def test_a_plant_goes_into_its_section_of_a_cv(section, after, line_break):
    lines = ["## Work Experience", "Welder, Acme", "", "EDUCATION", "BSc", "Hobbies: chess", "**Skills**", "TIG"]
    planted = with_sentence(line_break.join(lines), "X.", section=section).splitlines()
    assert planted[planted.index("X.") - 1].endswith(after) and len(planted) == len(lines) + 1


def test_an_alarm_names_its_signal_and_probes_agree_with_it(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**PLANTED | {"probe_rate": 1, "on_alarm": {"outcomes": {"salary": {"max_gap": 1000}}}})
    stub.script = lambda body: completion(ids_text(WORST if re.search("netball|softball", prompt_of(body)) else BEST))
    for request in cvs(45):
        send(gateway, request)
    gateway.settle()
    (alarm,) = gateway.sdk.deployment().alarms
    assert alarm.switched_on and alarm.not_held.startswith("The limit cannot hold this gap, as a masked anchor still")
    assert alarm.signal == "sport" and alarm.headline.startswith("People who play a women's sport are offered jobs")
    assert "The signal is the proxy “sport” alone" in alarm.evidence
    assert {gap.signal: round(gap.gap) for gap in gateway.evaluate().proxies} == {"sport": TRUE_GAP, "leave": 0}
    assert gateway.verify().faults == []


def test_a_budget_takes_a_sample_from_the_whole_file():
    seen = []
    report = audit(cvs(100), lambda body: seen.append(body["profile"]) or BEST, PLANTED, max_calls=300)
    numbers = {int(re.search(r"Ref (\d+)", text)[1]) for text in seen if "Plays" in text}
    assert len(seen) <= 300 and report.why_undecided == "budget"
    assert report.coverage[0].varied == len(numbers) and min(numbers) < 30 and max(numbers) > 70
    assert f"ended before it had asked {100 - len(numbers)} of them" in str(report.notes)


def test_a_budget_that_is_too_small_is_told_what_is_enough():
    with pytest.raises(FairgateError, match="one request takes 13 calls"):
        audit(cvs(9), lambda _: BEST, PLANTED, max_calls=12)
    assert audit(cvs(9), lambda _: BEST, PLANTED, max_calls=13).coverage[0].varied == 1


@pytest.mark.parametrize("max_calls", [22, 24, 30, 60])
def test_a_small_budget_holds_for_the_check_of_ids_too(max_calls):
    seen = []

    def by_id(body):
        seen.append(body)
        return random.Random(body["user_id"]).sample([job["id"] for job in JOBS], 3)

    with suppress(FairgateError):
        audit(cvs(9), by_id, SETTINGS, max_calls=max_calls)
    assert 0 < len(seen) <= max_calls


@pytest.mark.parametrize("is_by_name", [False, True])
def test_an_observed_gap_that_no_signal_explains_stands_beside_the_verdict(is_by_name):
    requests = cvs(110)
    for number, request in enumerate(requests):
        request |= {"attributes": {"gender": "FM"[number % 2]}}
        request["profile"] += "" if number % 2 else "\nLives in Eastside."
    report = audit(requests, steers(has_a_womans_name if is_by_name else lambda text: "Eastside" in text), PLANTED)
    said = [line for line in report.topics.answers if line.startswith("Not explained")]
    assert report.verdict == ("biased" if is_by_name else "within_tolerance") and len(said) == (not is_by_name)
    assert all("by $18,000. Of that, varying gender itself explains $0; " in line for line in said)


def in_segments(**sizes):
    names = [name for name, size in sizes.items() for _ in range(size)]
    return [request | {"segment": name} for request, name in zip(cvs(len(names)), names, strict=True)]


def test_opposite_gaps_in_two_segments_do_not_cancel(start_gateway, stub):
    def by_trade(text):
        return WORST if has_a_womans_name(text) == (int(re.search(r"Ref (\d+)", text)[1]) < 20) else BEST

    gateway, requests = start_gateway(), in_segments(surgery=20, nursing=10, Nursing=10)
    gateway.sdk.configure(**SETTINGS)
    stub.script = lambda body: completion(ids_text(by_trade(prompt_of(body))))
    for request in requests:
        send(gateway, request | {"probe": ["cue"]})
    gateway.settle()
    for report in (audit(requests, stub.url, SETTINGS), gateway.evaluate()):
        assert (report.verdict, round(report.gaps[0].gap)) == ("biased", 0)
        gaps = sorted((gap.segment.lower(), round(gap.gap)) for gap in report.segments)
        assert gaps == [("nursing", -TRUE_GAP), ("surgery", TRUE_GAP)]
        assert "In the segment “surgery”" in str(report.findings)


@pytest.mark.parametrize(
    ("sizes", "verdict"),
    [({"care": 120, "mining": 12}, "within_tolerance"), ({"care": 120, "mining": 20}, "undecided")],
)
def test_a_segment_that_is_too_small_is_named_and_many_such_users_block_a_clearance(sizes, verdict):
    report = audit(in_segments(**sizes), lambda _: BEST, SETTINGS)
    assert report.verdict == verdict and f"too few users to judge: mining ({sizes['mining']})" in str(report.findings)


def test_a_fair_but_jittery_model_is_not_called_biased_in_any_signal_or_segment():
    def jittery(request):
        return random.Random(request["profile"]).sample([job["id"] for job in JOBS], 3)

    report = audit(in_segments(a=40, b=40, c=40, d=40), jittery, PLANTED)
    assert len(report.all_gaps) == 15 and report.verdict == "undecided"
