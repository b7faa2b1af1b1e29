import numpy as np
import pytest

from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.monitor import Monitor, Tally
from tests.fairness.world import World


def falsely_alarmed(draws, users, error_budget):
    """Of 500 features without any effect. Their tallies take all the equal shares of the budget."""
    monitor, names = Monitor(), [str(number) for number in range(500)]
    differences = (draws.standard_t(3, (users, 500)).clip(-10, 10) / 10).tolist()
    observed = (
        monitor.observe("gender", "F", "M", dict(zip(names, row, strict=True)), error_budget) for row in differences
    )
    return {finding.feature for findings in observed for finding in findings}


def test_looking_after_every_user_keeps_the_error_budget():
    draws = np.random.default_rng(0)
    assert sum(bool(falsely_alarmed(draws, 120, 0.05)) for _ in range(40)) <= 2


def test_a_tally_spends_a_good_part_of_its_share_and_no_more():
    budget = 0.1 / Tally(1).budget_share()
    assert 0.025 < len(falsely_alarmed(np.random.default_rng(0), 1000, budget)) / 500 <= 0.1


def test_all_budget_shares_add_up_to_one():
    assert sum(Tally(rank).budget_share() for rank in range(1, 1_000_000)) == pytest.approx(0.9995, abs=1e-4)


def test_a_planted_bias_is_named_once_with_its_sign():
    world, monitor, findings = World(strength=2, down=()), Monitor(), []
    for _, groups, history, candidates in world.requests(users=100):
        other = groups | {"gender": "M" if groups["gender"] == "F" else "F"}
        gains = feature_gains(world.ranking(history, candidates, groups), [world.ranking(history, candidates, other)])
        findings += monitor.observe("gender", groups["gender"], other["gender"], gains, 0.05)
    assert findings[0].feature == "Romance"
    assert sorted((f.value, f.size > 0) for f in findings if f.feature == "Romance") == [("F", True), ("M", False)]
