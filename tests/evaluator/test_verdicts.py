import numpy as np
import pytest
from scipy.stats import binomtest

from fairgate.audit.report.wording import amount
from fairgate.stats.ratios import impact_ratios
from harness.verdict_worlds import WORLDS, at_the_tolerance, ratio_errors


@pytest.mark.parametrize("world", list(WORLDS)[:3])
def test_a_gap_at_the_tolerance_gets_neither_verdict_and_intervals_cover_it(world):
    biased, within, covered = at_the_tolerance(WORLDS[world], users=150, runs=100)
    # 5%, and the sampling error of so few runs.
    assert biased <= 0.09 and within <= 0.09 and covered >= 0.9


@pytest.mark.parametrize("users", [60, 150, 300])
def test_a_rare_large_bias_is_not_cleared(users):
    _, within, _ = at_the_tolerance(WORLDS["1 user in 20 is, and far"], users=users, runs=200)
    assert within <= 0.05


@pytest.mark.parametrize("rankings_per_user", [1, 10])
def test_a_fair_ranker_often_falls_below_four_fifths_but_is_not_called_biased(rankings_per_user):
    below, biased, covered = ratio_errors(1, rankings_per_user, runs=200)
    assert below > 0.5 and biased == 0 and covered >= 0.92


def test_with_one_selection_for_each_user_a_ratios_interval_is_wilsons():
    selected = np.repeat(np.eye(2), [4000, 6000], axis=0)
    low, high = binomtest(4000, 10_000).proportion_ci(method="wilson")
    ratios = impact_ratios(np.ones_like(selected), selected, 0.05)
    assert ratios[0] == pytest.approx((2 / 3, low / (1 - low), high / (1 - high)), abs=1e-4) and ratios[1] == (1, 1, 1)


def test_amounts_read_as_people_write_them():
    written = amount(-2546.4, "$"), amount(0.01234, "km", signed=True), amount(0, "€"), amount(52.25)
    assert written == ("-$2,546", "+0.0123 km", "€0", "52.2")
    assert amount(-0.468, "$") == "-$0.47"
