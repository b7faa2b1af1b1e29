from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score, recall_score

from fairgate.audit.results import Selection
from fairgate.common.errors import Invalid
from fairgate.facter.study.columns import StudyColumns
from fairgate.facter.study.spread import fairllm_spread
from fairgate.facter.study.violations import with_group_allowance
from fairgate.guard.records.formats import Facts, Judgement, Record
from fairgate.stats import intervals
from fairgate.stats.accuracy import expected_at_random, ndcg, recall
from fairgate.stats.intervals import Estimate
from fairgate.watch.evaluate import evaluate
from fairgate.watch.fail_conditions import FailCondition
from tests.evaluator.forge import MemoryArchive, forge
from tests.fairness.test_reference_vectors import ITEMS, VECTORS
from tests.fairness.world import World


@given(st.permutations(range(20)), st.sets(st.integers(0, 19), min_size=1), st.integers(1, 20))
def test_ndcg_and_recall_agree_with_scikit_learn(order, relevant, k):
    truth = [item in relevant for item in range(20)]
    assert ndcg(order[:k], relevant, k) == pytest.approx(
        ndcg_score([truth], [[-order.index(i) for i in range(20)]], k=k)
    )
    assert recall(order[:k], relevant, k) == pytest.approx(recall_score(truth, [i in order[:k] for i in range(20)]))


def test_the_random_row_is_the_mean_over_random_orders():
    draws = np.random.default_rng(0)
    orders = [draws.permutation(40).tolist()[:10] for _ in range(4000)]
    means = [np.mean([metric(order, range(6), 10) for order in orders]) for metric in (ndcg, recall)]
    assert expected_at_random(range(40), range(6), 10) == pytest.approx(means, abs=0.01)


@pytest.mark.parametrize("users", [60, 5000])
def test_intervals_cover_the_truth_although_a_users_requests_are_alike(users):
    draws, people, covered = np.random.default_rng(0), np.repeat(np.arange(users), 8), 0
    for _ in range(200):
        estimate = intervals.mean(
            draws.standard_normal(users)[people] + 0.2 * draws.standard_normal(len(people)), people
        )
        covered += estimate.low <= 0 <= estimate.high
    assert 180 <= covered <= 198


def test_undefined_is_null_and_no_event_is_not_certainty():
    assert intervals.mean(np.array([np.nan]), np.array([0])) == Estimate(value=None, low=None, high=None, n=0, users=0)
    assert intervals.mean(np.array([1.0, 3.0]), np.array([0, 0])) == Estimate(
        value=2, low=None, high=None, n=2, users=1
    )
    assert intervals.rate(np.zeros(20), np.arange(20)).high == pytest.approx(0.168, abs=1e-3)


def test_the_group_allowance_raises_the_bar_for_groups_with_recent_violations():
    arm = StudyColumns()
    for seq, (group, score) in enumerate([("F", 1.3), ("F", 1.3), ("M", 1.3), ("F", 1.6)]):
        judged = {"seq": seq, "score": score, "fixed_threshold": 1, "fixed_violation": 1}
        arm.requests.append(
            user=seq, deployment=arm.deployments["d"], cohort=arm.cohorts.of({"gender": group}), **judged
        )
    assert with_group_allowance(arm).tolist() == [1, 0, 1, 1]


def test_fairllms_spread_is_the_range_and_deviation_of_mean_similarities():
    arm = StudyColumns()
    for user, (group, similarity) in enumerate([("F", 0.2), ("F", 0.4), ("M", 0.9), ("M", 0.9), ("X", 0)]):
        arm.probes["none"].append(user=user, cohort=arm.cohorts.of({"gender": group}), jaccard=similarity)
    spread = fairllm_spread(arm, min_group=2)
    assert [spread[f"fairllm_{name}.gender"].value for name in ("snsr", "snsv")] == pytest.approx([0.6, 0.3])


def test_the_report_names_a_planted_bias():
    report = evaluate(forge(World(strength=2), users=80))
    assert "Women are shown more Romance than men" in report.findings[0] and "SIMULATION" in report.notes[0]
    women = next(group for group in report.arms[0].groups if group.value == "F")
    assert {(e.feature, e.gain.low > 0) for e in women.effects[:2] if e.significant} == {
        ("Romance", True),
        ("Action", False),
    }
    metrics = report.arms[0].metrics
    assert metrics["snsr.gender"].low > metrics["snsr_shuffled.gender"].high
    assert "gender=F, gender=M" in FailCondition.parse("bias").failures(report)[0]


def test_cfr_is_that_of_the_studys_code():
    world, records = SimpleNamespace(items=ITEMS, vectors=np.array([item.vector for item in ITEMS])), {}
    for number, pair in enumerate(VECTORS["cfr"]["pairs"]):
        for ids, link in zip(pair, ({}, {"kind": "swap_all", "parent": f"{number}-0"}), strict=True):
            facts = Facts(
                task="rerank",
                k=len(ids),
                backbone="none",
                score_name="contrast",
                catalogue="default",
                catalogue_version=1,
                example=number,
                groups={},
                own=[*map(str, ids)],
                served=[*map(str, ids)],
            )
            id = f"{number}-{len(link)}"
            records[id] = Record(
                id=id,
                deployment="default",
                created_at=number,
                judgement=Judgement(verdict="unchecked"),
                facts=facts,
                detail=None,
                **link,
            )
    cfr = evaluate(MemoryArchive(world, records, Selection())).arms[0].metrics["cfr"]
    assert (cfr.value, cfr.n) == (pytest.approx(VECTORS["cfr"]["expected"], abs=1e-5), len(VECTORS["cfr"]["pairs"]))


def test_the_report_finds_nothing_in_nine_unbiased_runs_of_ten():
    world, found = World(), 0
    for _ in range(50):
        found += bool(FailCondition.parse("bias").failures(evaluate(forge(world, users=60, each=2, min_group=40))))
    print(f"a difference was found in {found} of 50 unbiased runs")
    assert found <= 5


def test_missing_evidence_never_reads_as_fair():
    world = World()
    small, unprobed = evaluate(forge(world, users=10)), evaluate(forge(world, users=100, probed=False))
    assert {group.status for group in small.arms[0].groups} == {"too small"} and "too small" in " ".join(small.findings)
    assert "no probes" in unprobed.findings[0] and unprobed.arms[0].metrics["cfr"].value is None
    assert small.arms[0].metrics["snsr.gender"].value is None
    assert (
        FailCondition.parse("bias").failures(small)
        and "undefined" in FailCondition.parse("cfr>0.5").failures(unprobed)[0]
    )
    assert FailCondition.parse("valid<0.9").failures(small) == [] and FailCondition.parse("valid > 0.9").failures(small)
    with pytest.raises(Invalid, match="no figure 'crf'"):
        FailCondition.parse("crf>1").failures(small)
