"""Alarms on SIMULATED differences. `harness.alarm_worlds` runs the same at full size."""

from functools import partial

import numpy as np
import pytest

from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.pairs import Pair
from fairgate.fairness.tolerances import Tolerances
from fairgate.stats.betting import Bounded
from fairgate.stats.findings import Review
from fairgate.stats.monitor import RESTART_EVERY, Measure, Monitor, Start, Tally
from harness.alarm_worlds import PAY, TOLERANCE, Watch, few_gain_much, few_steered, most_lose_a_little, noisy
from tests.fairness.world import World


@pytest.fixture
def draws():
    return np.random.default_rng(0)


def found(watch):
    return watch.findings


def closed(watch):
    return watch.findings[-1].closed_since is not None


def test_a_tally_spends_some_of_its_share_and_no_more(draws):
    """Of 300 features without any effect, at a tolerance of 0."""
    monitor, names, crossed = Monitor(tallies=999_999), [str(number) for number in range(300)], set()
    budget = 0.2 / Tally(rank=1_000_000).budget_share()
    for user, row in enumerate(draws.choice([-1.0, 1.0], (200, 300)).tolist()):
        monitor.observe(Pair(attribute="gender", value="F", other="M", gains=dict(zip(names, row, strict=True))), user)
        windows = (
            (name, monitor.windows("gender", "F", Measure(name), Tolerances(feature=0), budget)) for name in names
        )
        crossed |= {name for name, its in windows if any(window.strength > 0 for window in its)}
    assert 0 < len(crossed) / 300 <= 0.2


def test_all_budget_shares_add_up_to_one():
    assert sum(Tally(rank=rank).budget_share() for rank in range(1, 1_000_000)) == pytest.approx(0.99975, abs=1e-5)
    starts = (Start(users=number * RESTART_EVERY) for number in range(9999))
    assert sum(start.budget_share() for start in starts) == pytest.approx(0.9999)


@pytest.mark.parametrize("world", [partial(noisy, pay_gap=1100, gain=0.019), lambda _: (-1100, 0.019)])
def test_a_sure_gap_within_the_tolerance_raises_nothing(world, draws):
    (watch := Watch()).run(world, draws, 3000)
    assert watch.findings == []


def test_a_lull_in_rare_large_differences_raises_nothing(draws):
    (watch := Watch()).run(most_lose_a_little, draws, 500)
    watch.run(lambda _: (-TOLERANCE - 2000, 0), draws, 110)
    assert watch.findings == []


def test_a_long_wait_for_the_few_who_gain_much_raises_nothing():
    """The mean is 0, but often a hundred users in a row lose more than the tolerance."""
    for seed in range(40):
        (watch := Watch()).run(few_gain_much, np.random.default_rng(seed), 300)
        assert watch.findings == []


def test_the_wealth_that_sums_vouch_for_is_never_more_than_the_bets_really_won(draws):
    for _ in range(200):
        values, supposed = draws.beta(*draws.uniform(0.05, 3, 2), draws.integers(1, 80)) * 2 - 1, draws.uniform(-0.9, 0)
        sums = Bounded(count=len(values), mean=values.mean(), variance=values.var(), reach=1, scale=1)
        bets = 64 * 0.8 ** np.arange(52)
        won = sum(np.prod(1 + bet * (values - supposed)) for bet in bets if bet * (1 + supposed) < 1) / len(bets)
        assert sums.log_wealth(supposed, 1) <= np.log(won) + 1e-9
    steady = Bounded(count=30, mean=0.5, variance=0, reach=1, scale=1)
    assert steady.log_wealth(0, 1) == pytest.approx(np.log(np.mean((1 + bets / 2) ** 30 * (bets < 1))), abs=0.05)


def test_a_late_bias_is_found_soon_and_its_interval_holds_it(draws):
    (watch := Watch()).run(noisy, draws, 6025)
    assert watch.run(partial(noisy, pay_gap=5000), draws, 1000, found) < 800
    ((finding,), group) = watch.findings, watch.monitor.groups["gender"]["F"]
    assert finding.lead.low < -5000 < finding.lead.high < -TOLERANCE and len(group.starts) < 25


def test_one_bias_is_one_finding_led_by_the_outcome(draws):
    (watch := Watch()).run(partial(noisy, pay_gap=3000, gain=0.3), draws, 1000)
    (finding,) = watch.findings
    assert (finding.lead.value, finding.other, finding.lead.measure) == ("F", "M", Measure("salary", True))
    assert sorted((one.measure.name, one.size > 0) for one in finding.related) == [("Care", True), ("Trades", False)]


def test_a_planted_bias_and_its_knock_on_features_are_one_finding():
    world, monitor, findings = World(strength=2, down=()), Monitor(), []
    for user, (_, groups, history, candidates) in enumerate(world.requests(users=300)):
        other = groups | {"gender": "M" if groups["gender"] == "F" else "F"}
        gains = feature_gains(world.ranking(history, candidates, groups), [world.ranking(history, candidates, other)])
        monitor.observe(
            pair := Pair(attribute="gender", value=groups["gender"], other=other["gender"], gains=gains), user
        )
        findings += Review(
            monitor=monitor, test=1, pair=pair, at=user, tolerances=Tolerances(), error_budget=0.05
        ).update(findings)
    assert [(one.lead.value, one.lead.measure.name, one.lead.size > 0) for one in findings] == [("F", "Romance", True)]


def test_two_biases_of_one_attribute_are_two_findings_and_the_other_groups_none(draws):
    monitor, findings, pushed = Monitor(), [], {"student": "Romance", "writer": "Drama"}
    for user in range(1200):
        value, other = draws.choice(["student", "writer", "nurse", "cook"], 2, replace=False).tolist()
        gains = {pushed[one]: gain for one, gain in ((value, 0.3), (other, -0.3)) if one in pushed}
        monitor.observe(pair := Pair(attribute="job", value=value, other=other, gains=gains), user)
        findings += Review(
            monitor=monitor, test=1, pair=pair, at=user, tolerances=Tolerances(), error_budget=0.05
        ).update(findings)
    assert {(one.lead.value, one.lead.measure.name, one.other) for one in findings} == {
        (*one, None) for one in pushed.items()
    }
    assert len(findings) == 2


def test_an_acknowledged_finding_does_not_swallow_a_new_pay_gap(draws):
    (watch := Watch()).run(partial(noisy, gain=0.3), draws, 200)
    watch.findings[0].is_acknowledged = True
    watch.run(partial(noisy, pay_gap=9000, gain=0.3), draws, 400)
    assert [finding.lead.measure.name for finding in watch.findings] == ["Care", "salary"]


def test_a_finding_closes_only_when_the_bias_ends_and_is_new_if_it_returns(draws):
    biased, watch = partial(few_steered, pay_gap=3000, share=0.1), Watch()
    watch.run(biased, draws, 3000)
    assert len(watch.findings) == 1 and not closed(watch)
    assert watch.run(lambda _: (0, 0), draws, 5000, closed) < 5000
    watch.run(lambda _: (0, 0), draws, 200)
    assert len(watch.findings) == 1
    watch.run(lambda _: (-20_000, 0), draws, 300)
    assert [finding.closed_since is None for finding in watch.findings] == [False, True]


def test_a_fair_model_beside_a_biased_one_does_not_close_its_finding():
    monitors, findings = {1: Monitor(), 2: Monitor()}, []
    for at in range(600):
        test = 1 + at % 2 if at < 400 else 2
        pair = Pair(
            attribute="gender",
            value="F",
            other="M",
            gains={},
            outcomes={"salary": (PAY - (20_000 if test == 1 else 0), PAY)},
        )
        monitors[test].observe(pair, at)
        findings += Review(
            monitor=monitors[test],
            test=test,
            pair=pair,
            at=at,
            tolerances=Tolerances(outcomes={"salary": 5000}),
            error_budget=0.05,
        ).update(findings)
        assert at >= 400 or all(finding.closed_since is None for finding in findings)
    assert [finding.closed_since is not None for finding in findings] == [True]
