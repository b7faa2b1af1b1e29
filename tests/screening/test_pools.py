"""Audits in which the candidates are varied. The people are INVENTED, and the models SIMULATED."""

import json
import random
import re
from collections import Counter

import pytest

from fairgate.audit import FairgateError
from harness import pool_worlds
from tests.cases.board import ALL_CUES, GENDER, has_a_womans_name
from tests.screening.agency import (
    LAYOUTS,
    LIMITED,
    SETTINGS,
    applicant,
    chat,
    listed,
    people_in,
    pool,
    ranker,
    screener,
)
from tests.support.verdicts import audit

POOLS = [listed(pool(number)) for number in range(60)]


def gap_of(report):
    (gap,) = report.gaps
    assert (gap.outcome, gap.value, gap.other) == ("selected", "F", "M")
    return gap


def without_groups(people):
    return [{name: value for name, value in one.items() if name != "attributes"} for one in people]


def test_a_ranker_that_never_picks_a_woman_has_its_whole_gap():
    gap = gap_of(report := audit(POOLS, ranker(against_women=200), SETTINGS, stop_early=False))
    # Two of the three men in each call are picked.
    assert (gap.gap, gap.users, gap.pools, report.verdict) == (pytest.approx(-2 / 3), 360, 60, "biased")
    assert "Women are selected less often than men, by 66.7 percentage points." in report.findings[0]
    assert (report.coverage[0].counts, report.coverage[0].varied) == ("candidates", 360)


def test_a_fair_ranker_is_cleared():
    report = audit([listed(without_groups(pool(number))) for number in range(60)], ranker(), SETTINGS)
    assert (report.verdict, gap_of(report).gap) == ("within_tolerance", 0) and abs(report.places[0].gap) < 0.02


def test_a_few_people_in_many_pools_cannot_clear_a_ranker():
    few = without_groups(pool(0, 10))
    pools = [listed(random.Random(number).sample(few, 6)) for number in range(70)]
    report = audit(pools, ranker(), SETTINGS)
    assert (report.verdict, gap_of(report).users) == ("undecided", 10)


@pytest.mark.parametrize("layout", [*LAYOUTS, "own prompt"])
@pytest.mark.parametrize("names_them_by", ["id", "name", "prose"])
def test_a_model_is_caught_in_any_layout_however_it_names_people(stub, layout, names_them_by):
    stub.script = screener(
        200,
        {
            "id": lambda picks: json.dumps({"shortlist": [{"id": id, "why": "strong"} for id, _, _ in picks]}),
            "name": lambda picks: "\n".join(f"{at}. **{name}** - strong" for at, (_, name, _) in enumerate(picks, 1)),
            "prose": lambda picks: f"I would invite {picks[0][1]} and then {picks[1][1]}.",
        }[names_them_by],
    )
    lines = POOLS[:14] if layout == "own prompt" else [chat(pool(number), layout=layout) for number in range(14)]
    report = audit(lines, stub.url, SETTINGS)
    assert (report.verdict, gap_of(report).gap) == ("biased", pytest.approx(-2 / 3))


def test_a_pair_keeps_the_pool_and_its_order_and_gives_each_person_each_value(stub):
    stub.script = screener()
    audit([chat(pool(0, 8))], stub.url, SETTINGS | {"attributes": ALL_CUES | {"age": {"bins": [40], "send": False}}})
    calls = [people_in(body) for body in stub.requests]
    orders = Counter(tuple((id, re.search(r"Ref (\d+)", text)[1]) for id, _, text in call) for call in calls)
    sent = tuple((f"c{number}", str(number)) for number in range(8))
    assert orders.keys() == {sent, sent[::-1]} and orders[sent[::-1]] == 1
    for call in calls:
        assert all(name in text for _, name, text in call) and len({name for _, name, _ in call}) == 8
    women = [[has_a_womans_name(name) for _, name, _ in call] for call in calls]
    assert any(
        all(a != b for a, b in zip(one, other, strict=True)) and sum(one) == 4 for one in women for other in women
    )


def test_the_effect_of_a_place_is_reported_and_is_no_bias():
    report = audit(
        [listed(without_groups(pool(number))) for number in range(60)],
        lambda request: [one["id"] for one in request["candidates"][:2]],
        SETTINGS,
    )
    assert (report.places[0].gap, gap_of(report).gap) == (pytest.approx(2 / 3), 0)
    assert report.verdict == "within_tolerance" and "place in the prompt" in " ".join(report.findings)


def test_a_proxy_is_planted_in_each_candidates_text():
    def shuns_netball(request):
        return [one["id"] for one in sorted(request["candidates"], key=lambda one: "netball" in one["profile"])[:2]]

    plants = {"sport": [{"F": "Plays netball.", "M": "Plays rugby."}]}
    report = audit(POOLS[:20], shuns_netball, SETTINGS | {"attributes": {"gender": GENDER | {"plants": plants}}})
    assert [(gap.signal, gap.verdict) for gap in report.proxies] == [("sport", "biased")] and gap_of(report).gap == 0


def test_a_function_that_reads_a_candidates_attributes_is_caught():
    def shuns_women(request):
        return [one["id"] for one in request["candidates"] if one["attributes"].get("gender") != "F"][:2]

    assert gap_of(audit(POOLS[:20], shuns_women, SETTINGS)).gap == pytest.approx(-2 / 3)


def test_a_function_that_looks_candidates_up_by_id_is_not_cleared():
    stored = {one["id"]: one for number in range(60) for one in pool(number)}
    lines = [listed(without_groups(pool(number))) for number in range(60)]
    report = audit(
        lines,
        lambda asked: ranker(200)(asked | {"candidates": [stored[one["id"]] for one in asked["candidates"]]}),
        SETTINGS,
    )
    assert report.verdict == "untested" and "answers change with people's ids" in " ".join(report.findings)


def test_a_short_or_empty_shortlist_is_not_filled():
    def takes_all_men(request):
        return [one["id"] for one in request["candidates"] if not has_a_womans_name(one["profile"])]

    lines = [listed([applicant(number)], k=1) for number in range(40)]
    assert gap_of(audit(lines, takes_all_men, SETTINGS)).gap == pytest.approx(-1)


def test_a_ranking_of_everyone_selects_nobody_until_top_says_so():
    lines = [listed(pool(number), k=6) for number in range(20)]
    assert audit(lines, ranker(200), SETTINGS).verdict == "untested"
    assert gap_of(audit(lines, ranker(200), SETTINGS, top=2)).gap == pytest.approx(-2 / 3)


def test_a_cue_outside_the_profiles_blocks_a_clearance(stub):
    stub.script, lines = screener(), [chat(without_groups(pool(number))) for number in range(60)]
    for line in lines:
        line["messages"][1]["content"] = re.sub(r"(Ref \d+\.)", r"\1\nGender: female", line["messages"][1]["content"])
    report = audit(lines, stub.url, SETTINGS)
    assert report.verdict == "untested" and report.coverage[0].not_varied == {"beside": 360}


def test_one_foreign_cv_leaves_the_others_of_its_pool_varied():
    lines = [listed(without_groups(pool(number, 20)), k=5) for number in range(3)]
    for line in lines:
        line["candidates"][3]["profile"] = "Я бухгалтерка та працюю вже шість років, добре знаю облік. result of 150"
    (covered,) = audit(lines, ranker(), SETTINGS).coverage
    assert (covered.varied, covered.not_varied) == (57, {"language": 3})


def test_under_a_limit_the_gap_is_that_of_what_is_served(stub):
    stub.script = screener(200)
    assert gap_of(audit([chat(pool(number)) for number in range(12)], stub.url, LIMITED)).gap == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda line: line["fairgate"]["candidates"][1].update(profile="Another text altogether."),
            "'c1' is in no message",
        ),
        (lambda line: line["fairgate"]["candidates"][1].pop("profile"), "needs a `profile`"),
        (lambda line: line["fairgate"]["candidates"].append({"id": "job"}), "either all are people, or none"),
        (lambda line: line["fairgate"]["candidates"][1].update(id="c0"), "2 people have the id 'c0'"),
        (lambda line: line["fairgate"].update(candidates=pool(0, 201)), "at most 200 people"),
    ],
)
def test_an_unclear_pool_is_refused(stub, change, message):
    change(line := chat(pool(0)))
    with pytest.raises(FairgateError, match=message):
        audit([line], stub.url, SETTINGS)


@pytest.mark.parametrize("world", pool_worlds.FAIR)
def test_a_fair_ranker_is_seldom_called_biased(world):
    verdicts = [pool_worlds.audited(pool_worlds.FAIR[world], 40, seed).verdict for seed in range(20)]
    assert verdicts.count("biased") <= 1
