"""The one estimator, against statsmodels. All data is INVENTED."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.sandwich_covariance import cov_cluster, cov_cluster_2groups

from fairgate.audit.applicants import Applicant, audit_applicants
from fairgate.audit.results import Selection
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.clustered import clustered_means
from fairgate.stats.looks import errors_to_accuse, errors_to_clear


def rows(seed):
    draws = np.random.default_rng(seed)
    people = draws.integers(40, size=300)
    pools = draws.integers(25, size=300)
    values = draws.normal(size=40)[people] + draws.normal(size=25)[pools] + draws.exponential(size=300)
    return values, draws.uniform(0.2, 1, 300), people, pools


@pytest.mark.parametrize("seed", range(5))
def test_a_mean_and_its_variance_are_those_of_a_clustered_regression(seed):
    values, weights, people, pools = rows(seed)
    fitted = sm.WLS(values, np.ones(len(values)), weights).fit()
    (by_person,) = clustered_means(values[:, None], weights, people)
    (both_ways,) = clustered_means(values[:, None], weights, people, pools)
    assert by_person.mean == pytest.approx(fitted.params[0])
    assert by_person.variance == pytest.approx(cov_cluster(fitted, people, use_correction=False).item())
    variances = cov_cluster_2groups(fitted, people, pools, use_correction=False)
    assert both_ways.variance == pytest.approx(max(variance.item() for variance in variances))
    assert (by_person.clusters, both_ways.clusters) == (40, 25)


def test_a_gap_in_recorded_scores_is_that_of_a_regression_with_a_mean_for_each_stratum():
    draws = np.random.default_rng(0)
    strata = draws.integers(15, size=600)
    is_a_woman = draws.random(600) < 0.2 + strata / 25
    scores = 60 + strata + draws.normal(size=15)[strata] * is_a_woman + draws.normal(size=600)
    applicants = [
        Applicant(person=None, groups={"sex": "F" if woman else "M"}, stratum=(str(stratum),), result=score)
        for woman, stratum, score in zip(is_a_woman, strata, scores, strict=True)
    ]
    (gap,) = audit_applicants(applicants, "score", ["job"], DeploymentSettings(), Selection()).gaps
    fitted = sm.OLS(scores, np.column_stack([is_a_woman, np.eye(15)[strata]])).fit()
    assert gap.gap == pytest.approx(fitted.params[0])
    assert gap.standard_error**2 == pytest.approx(cov_cluster(fitted, strata, use_correction=False)[0, 0] * 15 / 14)


def test_both_bounds_keep_their_error_rate_over_all_looks():
    # With a look after each tenth more evidence, which is counted in units of (tolerance / deviation)².
    evidence = 1.5 * 1.1 ** np.arange(60)
    steps = np.random.default_rng(0).standard_normal((20_000, 60)) * np.sqrt(np.diff(evidence, prepend=0))
    errors = steps.cumsum(axis=1) / np.sqrt(evidence)
    to_clear = np.array([errors_to_clear(amount / 4) for amount in evidence])
    is_cleared = np.abs(np.sqrt(evidence) + errors) + to_clear <= np.sqrt(evidence)
    is_accused = np.abs(errors) > [errors_to_accuse(round(7 * amount), 0.05) for amount in evidence]
    assert 0.03 < is_cleared.any(axis=1).mean() <= 0.05
    assert 0.005 < is_accused.any(axis=1).mean() <= 0.05
