"""Gaps: the mean difference between two values of an attribute, on the same requests."""

from dataclasses import asdict
from math import ceil, hypot, log, sqrt

from scipy.special import ndtri, stdtrit

from fairgate.audit.evidence.yardsticks import Sample
from fairgate.audit.results import Gap, Verdict
from fairgate.stats.ratios import FEWEST_USERS

_POWER = 0.8
# Among n users, a kind as common as this many in n is missed once in 20 runs.
_UNSEEN = log(20)


def judged(sample: Sample, error_rate: float, min_group: int, requests: int, arm: str) -> Gap:
    """A t-interval, whose variance includes two imagined users at ±`spread`.

    Without them, a gap that comes from rare, large changes would look tiny and certain until the first one is seen.
    By the rule of three, about 3 users in n may be of a kind not yet seen, so it is never narrower than they could add.
    Where a few users make most of the gap, a larger gap would also vary more. As Wilson's interval for a share does,
    it allows for that on the side of the skew.
    """
    users, measure, low, high = sample.users, sample.measure, None, None
    verdict: Verdict = "undecided"
    if users > 1:
        variance = (sample.squares + 2 * measure.spread**2) / (users - 1)
        quantile = float(stdtrit(users - 1, 1 - error_rate / 2))
        plain = quantile * sqrt(variance / users)
        skew = quantile**2 * sample.cubes / (2 * users * (users - 1) * variance) if variance else 0
        unseen = _UNSEEN / users * measure.far
        low = sample.mean - max(plain, hypot(plain, skew) - skew if skew < 0 else 0, unseen)
        high = sample.mean + max(plain, hypot(plain, skew) + skew if skew > 0 else 0, unseen)
        if users >= FEWEST_USERS and (low > measure.tolerance or high < -measure.tolerance):
            verdict = "biased"
        elif users >= min_group and -measure.tolerance <= low and high <= measure.tolerance:
            verdict = "within_tolerance"
    growth = _growth_needed(sample, error_rate, min_group) if verdict == "undecided" else None
    return Gap(
        **asdict(sample.compared),
        outcome=measure.outcome,
        feature=measure.feature,
        gap=sample.mean,
        low=low,
        high=high,
        pairs=sample.pairs,
        verdict=verdict,
        users=sample.people or users,
        pools=sample.pools,
        tolerance=measure.tolerance,
        unit=measure.unit,
        requests_needed=ceil(requests * growth) if growth else None,
        users_needed=ceil((sample.people or users) * growth) if growth else None,
        arm=arm,
    )


def _growth_needed(sample: Sample, error_rate: float, min_group: int) -> float | None:
    """How many times the users give a verdict in four runs of five, if the gap is as it seems.

    One that is just at the tolerance never gets any.
    """
    measure = sample.measure
    margin = abs(abs(sample.mean) - measure.tolerance)
    if not margin:
        return None
    variance = sample.squares / (sample.users - 1) if sample.users > 1 else measure.spread**2
    scale = (float(ndtri(1 - error_rate / 2) + ndtri(_POWER)) / margin) ** 2
    users = (scale * variance + sqrt((scale * variance) ** 2 + 8 * scale * measure.spread**2)) / 2
    users = max(users, _UNSEEN * measure.far / margin)
    fewest = FEWEST_USERS if abs(sample.mean) > measure.tolerance else min_group
    return max(users, fewest, sample.users + 1) / sample.users
