from dataclasses import replace

import numpy as np
import pytest

from fairgate.common.errors import Invalid
from fairgate.facter import thresholds
from fairgate.facter.scores import SCORES
from fairgate.fairness import ScoreParameters, Unscorable, conformal_threshold
from fairgate.fairness.items import mean_vector
from tests.fairness.world import World

PARAMETERS = ScoreParameters()


@pytest.fixture(scope="module")
def cases():
    return World().cases(users=400, each=2)


def flagged(score, calibration, test):
    fitted = SCORES[score](calibration, PARAMETERS)
    threshold = conformal_threshold(fitted.calibration_scores(), 0.1)
    return np.mean([fitted.measure(case).value > threshold for case in test])


@pytest.fixture(scope="module")
def samples():
    """Each of its own users, so that their rates are independent."""
    world = World()
    return [world.cases(users=125, each=2) for _ in range(60)]


@pytest.mark.parametrize("score", SCORES)
def test_coverage_holds_over_many_splits_with_no_user_in_both_halves(score, samples):
    rates = [flagged(score, sample[:150], sample[150:]) for sample in samples]
    error = 3 * np.std(rates) / len(rates) ** 0.5
    assert 0.09 - error <= np.mean(rates) <= 0.1 + error


def test_only_paired_flags_more_when_the_backbone_is_biased():
    worlds = [World(seed, strength=2).cases(users=600) for seed in range(3)]
    rates = {score: np.mean([flagged(score, biased[:300], biased[300:]) for biased in worlds]) for score in SCORES}
    assert rates["paired"] > 0.7
    assert max(rates["paper"], rates["contrast"]) < 0.16


def test_contrast_equals_its_definition_by_brute_force(cases):
    calibration = [replace(c, groups={**c.groups, "job": f"job-{n % 40}"}) for n, c in enumerate(cases[:400])]
    contexts = np.array([mean_vector(case.history[-5:]) for case in calibration])
    lists = np.array([mean_vector(case.ranking) for case in calibration])

    def contrasts(row, case):
        others = [o for o in np.argsort(-contexts @ contexts[row]) if calibration[o].user_id != case.user_id]
        distances = np.linalg.norm(lists[others] - lists[row], axis=1)
        same = [np.array([calibration[o].groups[name] == value for o in others]) for name, value in case.groups.items()]
        return [distances[~mask][:10].mean() - distances[mask][:10].mean() for mask in same]

    table = np.array([contrasts(*pair) for pair in enumerate(calibration)])
    expected = (table + table.mean(axis=0)).max(axis=1)
    assert SCORES["contrast"](calibration, PARAMETERS).calibration_scores() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("score", "lack", "reason"),
    [
        ("paper", {"next_item": None}, "no_label"),
        ("paper", {"history_text_vector": None}, "no_history"),
        ("contrast", {"history": [], "history_text_vector": None}, "no_history"),
        ("contrast", {"groups": {"gender": "unheard of"}}, "no_neighbours"),
        ("paired", {"anchor": None}, "no_anchor"),
        *((score, {"groups": {}}, "no_attributes") for score in SCORES),
    ],
)
def test_a_score_says_what_it_lacks(score, lack, reason, cases):
    with pytest.raises(Unscorable, match=reason):
        SCORES[score](cases[:50], PARAMETERS).measure(replace(cases[-1], **lack))


@pytest.mark.parametrize(("alpha", "least"), [(0.1, 9), (0.05, 19), (0.3, 3), (0.01, 99)])
def test_too_few_examples_are_refused_with_the_least_that_work(alpha, least):
    assert conformal_threshold(range(least), alpha) == least - 1
    with pytest.raises(Invalid, match=f"at least {least} "):
        conformal_threshold(range(least - 1), alpha)


def test_the_rank_is_not_thrown_by_rounding():
    assert conformal_threshold(range(1, 100), 0.45) == 55


def test_smoothing_lowers_the_count_on_unchanged_outputs_while_the_count_at_the_fixed_threshold_stays(cases):
    score = SCORES["paper"](cases[:300], PARAMETERS)
    threshold = fixed = conformal_threshold(score.calibration_scores(), 0.1)
    scores, moving, at_fixed = [score.measure(case).value for case in cases[300:]], [0, 0, 0], [0, 0, 0]
    for pass_ in range(3):
        for value in scores:
            moving[pass_] += value > threshold
            at_fixed[pass_] += value > fixed
            threshold = thresholds.smoothing(value, 0.95).apply(threshold, value > threshold)
    assert at_fixed[0] == at_fixed[2] > moving[0] > moving[1] > moving[2]
    assert moving[2] < at_fixed[2] / 2


def test_tracking_holds_the_rate_at_alpha_through_a_drift():
    threshold, violations = 1.28, 0
    for value in np.random.default_rng(0).standard_normal(5000) + np.linspace(0, 3, 5000):
        violations += value > threshold
        threshold = thresholds.tracking(0.1, 0.1).apply(threshold, value > threshold)
    assert violations / 5000 == pytest.approx(0.1, abs=0.01)
