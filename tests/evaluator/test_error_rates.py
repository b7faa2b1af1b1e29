"""Whole SIMULATED audits, whose true gap is known. `benchmarks.verdicts` has more worlds and runs."""

from collections import Counter
from statistics import median

import pytest

from harness.verdict_worlds import AT_THE_TOLERANCE, SIGNALS, World, audited


@pytest.mark.parametrize("name", ["every list moves", "1 in 50 has, and nothing else moves", "pools of 4"])
def test_a_gap_at_the_tolerance_is_seldom_given_either_verdict(name):
    verdicts = Counter(audited(AT_THE_TOLERANCE[name], seed)[0] for seed in range(60))
    # 5%, and the sampling error of so few runs.
    assert verdicts["biased"] <= 6 and verdicts["within_tolerance"] <= 6


@pytest.mark.parametrize("people", [None, 250])
def test_a_fair_model_that_reshuffles_is_cleared(people):
    verdicts, calls = zip(*(audited(World(people=people), seed) for seed in range(20)), strict=True)
    assert verdicts.count("within_tolerance") >= 19 and median(calls) < 3500


def test_a_gap_of_5_percent_is_found_in_few_calls():
    world = World(gaps=dict.fromkeys(SIGNALS, 0) | {"sport": 2.5})
    verdicts, calls = zip(*(audited(world, seed) for seed in range(20)), strict=True)
    assert set(verdicts) == {"biased"} and median(calls) < 2000
