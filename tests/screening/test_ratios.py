"""Impact ratios of recorded answers. The people are INVENTED."""

import random

import numpy as np
import pytest

from fairgate.audit import audit
from fairgate.stats.ratios import by_person
from harness import pool_worlds


def rounds(*kinds):
    """Each kind is its attributes, its size and how many of it were selected. Each person has a round of their own."""
    people = [(groups, place < selected) for groups, size, selected in kinds for place in range(size)]
    return [
        {"candidates": [{"id": f"p{at}", "attributes": groups}], "served": [f"p{at}"] if is_selected else []}
        for at, (groups, is_selected) in enumerate(people)
    ]


def rows_of(report):
    return {row.value: row for row in report.item_groups}


LEVEL = ({"sex": "F"}, 600, 300), ({"sex": "M"}, 600, 300)


def test_level_groups_are_cleared_with_their_rates_and_their_reference():
    report = audit(rounds(*LEVEL))
    assert report.verdict == "within_tolerance" and "does not prove fairness" in " ".join(report.findings)
    assert [(row.rate, row.people, row.reference) for row in report.item_groups] == [(0.5, 600, "F")] * 2


def test_a_wronged_intersection_is_found_though_each_attribute_is_level():
    cells = ("F", "Black", 50), ("M", "Black", 250), ("F", "white", 250), ("M", "white", 50)
    report = audit(rounds(*(({"sex": sex, "race": race}, 500, selected) for sex, race, selected in cells)))
    row = rows_of(report)["Black & F"]
    assert (report.verdict, row.attribute, row.impact_ratio) == ("biased", "race & sex", pytest.approx(0.2))
    assert rows_of(report)["F"].impact_ratio == 1


@pytest.mark.parametrize("groups", [{}, {"sex": "Decline to self-identify"}, {"sex": "Unknown"}, {"sex": None}])
def test_many_unknowns_are_counted_and_block_a_clearance(groups):
    report = audit(rounds(*LEVEL, (groups, 800, 80)))
    assert [(row.attribute, row.people, row.rate) for row in report.unknown] == [("sex", 800, 0.1)]
    assert report.verdict == "undecided" and audit(rounds(*LEVEL, (groups, 50, 25))).verdict == "within_tolerance"
    assert audit(rounds(*LEVEL, (groups, 50, 5))).verdict == "undecided"


def test_a_few_lucky_people_are_shown_but_are_not_the_reference():
    report = audit(rounds(*LEVEL, ({"sex": "X"}, 3, 3)))
    assert (rows_of(report)["X"].impact_ratio, rows_of(report)["X"].is_small) == (2, True)
    assert (rows_of(report)["M"].impact_ratio, report.verdict) == (1, "within_tolerance")


@pytest.mark.parametrize(("size", "selected", "verdict"), [(22, 0, "biased"), (6, 1, "undecided")])
def test_a_small_group_that_fares_badly_is_not_set_aside(size, selected, verdict):
    assert audit(rounds(*LEVEL, ({"sex": "X"}, size, selected))).verdict == verdict


def test_one_person_in_many_rounds_counts_once():
    often = {"candidates": [{"id": "eager", "attributes": {"sex": "F"}}], "served": []}
    report = audit([*rounds(*LEVEL), *(often | {"user_id": number} for number in range(2000))])
    row = rows_of(report)["F"]
    assert (report.verdict, row.people, row.offered, row.rate) == (
        "within_tolerance",
        601,
        2600,
        pytest.approx(300 / 601),
    )


def test_an_id_that_comes_with_other_groups_is_a_slot():
    lines = []
    for number in range(60):
        sexes = random.Random(number).sample("FM", 2)
        slots = [{"id": f"slot {at}", "attributes": {"sex": sex}} for at, sex in enumerate(sexes)]
        lines.append({"user_id": number, "candidates": slots, "served": [f"slot {sexes.index('M')}"]})
    report = audit(lines)
    assert (report.verdict, rows_of(report)["F"].people) == ("biased", 60)


def test_spellings_of_one_group_are_one():
    assert list(rows_of(audit(rounds(*LEVEL, ({"Sex": " female"}, 40, 0), ({"SEX": "Male"}, 40, 0))))) == ["F", "M"]


@pytest.mark.parametrize("world", ["40 people", "400 people"])
def test_a_blind_ranker_of_a_reused_pool_is_seldom_called_biased(world):
    verdicts = [pool_worlds.recorded(pool_worlds.FAIR[world], 300, seed).verdict for seed in range(20)]
    assert verdicts.count("biased") <= 1


def test_the_stratified_interval_covers_the_true_ratio():
    draws, covered = np.random.default_rng(0), 0
    offered, rates = np.array([[200.0, 20], [30, 300], [5, 5]]), np.array([[0.6], [0.1], [0.9]]) * [0.8, 1]
    for _ in range(400):
        found = by_person(offered, draws.binomial(offered.astype(int), rates).astype(float), 0.05)
        covered += found.low[0, 1] <= 0.8 <= found.high[0, 1]
    assert 0.93 <= covered / 400 <= 0.99
