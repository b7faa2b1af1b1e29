"""From a sample to a row of the report: its interval, its verdict, and what would decide it."""

from dataclasses import dataclass
from math import ceil, hypot, inf, log, sqrt
from typing import Any

from scipy.special import stdtr, stdtrit

from fairgate.audit.evidence.measures import Sample
from fairgate.audit.results import Gap, IntervalKind, Movement, Verdict
from fairgate.stats import looks
from fairgate.stats.ratios import FEWEST_USERS

# Clearing every combination at the tolerance itself would multiply the calls.
COMBINATIONS_CLEAR_AT = 3
# The rule of three: a kind of person whose share is 3/n is absent from n people in 5% of runs.
_UNSEEN = log(20)
# While the allowance for unseen people is wider than this many standard errors, noise hardly ever clears a gap.
_UNSEEN_GIVES_WAY_AT = 2.2
# The bound for accusing hardly changes beyond this many people.
_MANY_PEOPLE = 100
# A gap lies at the tolerance if it is undecided though it is known to within this share of that.
_NEAR_ENOUGH = 1 / 4
# The standard errors to add, for a verdict in four runs of five.
_FOR_LUCK = 0.84


@dataclass(frozen=True, kw_only=True)
class Standard:
    """What a row is held to.

    Attributes:
        error_rate: This row's share of the chance that any row is wrongly called biased.
        min_group: The fewest people that can clear it.
        is_one_look: Whether the evidence was there all at once, and is not judged while it grows.
    """

    error_rate: float
    min_group: int
    is_one_look: bool = False


def judged(sample: Sample, standard: Standard, requests: int, arm: str) -> Gap:
    """Return a sample as a row of the report.

    A gap within the tolerance can only be cleared, and a clearance is false only if that one gap passes its own test.
    So its interval stands `alone`. A gap beyond the tolerance can only be accused, which any of many rows might be by
    chance. So its interval is `corrected`.

    Args:
        requests: The number of requests behind the evidence, from which `requests_needed` is scaled.
        arm: The label of the row's arm.
    """
    scale = sample.scale
    mean = sample.estimate.mean
    size = mean if scale.is_movement else abs(mean)
    clears_at = scale.tolerance * (COMBINATIONS_CLEAR_AT if sample.compared.given else 1)
    kind: IntervalKind = "corrected" if size > scale.tolerance else "alone"
    low = high = None
    verdict: Verdict = "undecided"
    if sample.estimate.clusters > 1:
        low, high = _interval(sample, _standard_errors(sample, standard, kind, clears_at))
        if _is_biased(sample, low, high):
            verdict = "biased"
        elif size <= clears_at:
            kind = "alone"
            low, high = _interval(sample, _standard_errors(sample, standard, kind, clears_at))
            is_within = high <= clears_at and (scale.is_movement or -clears_at <= low)
            if is_within and sample.estimate.clusters >= standard.min_group:
                verdict = "within_tolerance"

    is_at_tolerance = False
    fewest = most = None
    if verdict == "undecided":
        if low is not None and high is not None and sample.estimate.clusters >= standard.min_group:
            is_at_tolerance = max(high - mean, mean - low, abs(size - clears_at)) <= _NEAR_ENOUGH * clears_at
        # An outcome whose mean is 0 has no default tolerance, and no number of people clears it.
        if clears_at and not is_at_tolerance:
            fewest, most = _growth_needed(sample, standard, clears_at)

    # From a handful of people, an interval would reach far beyond anything that answers can differ by.
    if verdict == "undecided" and low is not None and high is not None and scale.reach > clears_at:
        furthest = max(scale.reach, abs(mean))
        low = max(low, -furthest)
        high = min(high, furthest)

    compared = sample.compared
    fields: dict[str, Any] = {
        "attribute": compared.attribute,
        "value": compared.value,
        "other": compared.other,
        "signal": compared.signal,
        "segment": compared.segment,
        "given": dict([compared.given]) if compared.given else None,
        "within": compared.within,
        "outcome": scale.outcome,
        "outcome_kind": scale.outcome_kind,
        "feature": scale.feature,
        "unit": scale.unit,
        "tolerance": scale.tolerance,
        "tolerance_source": scale.tolerance_source,
        "gap": mean,
        "low": low,
        "high": high,
        "interval": kind,
        "standard_error": sqrt(sample.estimate.variance),
        "verdict": verdict,
        "pairs": sample.pairs,
        "users": sample.people,
        "pools": sample.pools,
        "is_by_construction": sample.is_by_construction,
        "is_at_tolerance": is_at_tolerance,
        "has_enough_users": _can_be_decided(sample, standard, size, clears_at),
        "fewest_users_needed": ceil(sample.people * fewest) if fewest else None,
        "users_needed": ceil(sample.people * most) if most else None,
        "requests_needed": ceil(requests * most) if most else None,
        "arm": arm,
    }
    return Movement(**fields, excess=mean, placebo=sample.placebo) if scale.is_movement else Gap(**fields)


def standard_error(sample: Sample) -> float:
    """Return the error of the mean, as if two more people had been seen, whose answers differ by ±`spread`.

    Without them, a gap that comes from rare, large changes would look tiny and certain until the first one is seen.
    """
    clusters = sample.estimate.clusters
    squares = sample.estimate.variance * clusters**2 + 2 * sample.scale.spread**2
    return sqrt(squares / (clusters * max(clusters - 1, 1)))


def p_value(sample: Sample) -> float:
    """Return the chance of a mean so far from 0 if the true one is 0, at a single look."""
    error = standard_error(sample)
    if sample.estimate.clusters < 2 or not error:
        return 1
    return 2 * float(stdtr(sample.estimate.clusters - 1, -abs(sample.estimate.mean) / error))


def _standard_errors(sample: Sample, standard: Standard, kind: IntervalKind, clears_at: float) -> float:
    """Return how many standard errors the interval reaches to either side, by Student's t."""
    clusters = sample.estimate.clusters
    if standard.is_one_look:
        error_rate = standard.error_rate if kind == "corrected" else looks.ERROR_RATE
    elif kind == "corrected":
        error_rate = looks.error_rate_of(looks.errors_to_accuse(clusters, standard.error_rate))
    else:
        error_rate = looks.error_rate_of(looks.errors_to_clear(_growth_so_far(sample, clears_at)))
    return -float(stdtrit(max(clusters - 1, 1), error_rate / 2))


def _growth_so_far(sample: Sample, clears_at: float) -> float:
    """Return how many times as much evidence there is as when noise could first have cleared the gap.

    That was the later of two moments. Each of the two growths below is 1 at one of them, and rises as the people do.
    """
    error = standard_error(sample)
    if not error:
        return 1
    since_error_was_half_the_tolerance = (clears_at / (2 * error)) ** 2
    since_unseen_gave_way = (_UNSEEN_GIVES_WAY_AT * error / _unseen(sample)) ** 2 if _unseen(sample) else inf
    return min(since_error_was_half_the_tolerance, since_unseen_gave_way)


def _interval(sample: Sample, standard_errors: float) -> tuple[float, float]:
    """Return the interval, with two allowances.

    By the rule of three, about 3 people in n may be of a kind not yet seen, so it is never narrower than they could
    add. And where a few people make most of the gap, a larger gap would also vary more. As Wilson's interval for a
    share does, it reaches further on that side.
    """
    estimate = sample.estimate
    error = standard_error(sample)
    plain = standard_errors * error
    skew = standard_errors**2 * estimate.third_moment / (2 * error**2) if error else 0
    narrowest = max(plain, _unseen(sample))
    skewed = hypot(plain, skew) + abs(skew)
    below = max(narrowest, skewed) if skew < 0 else narrowest
    above = max(narrowest, skewed) if skew > 0 else narrowest
    furthest = 1 if sample.scale.is_a_share else inf
    return max(estimate.mean - below, -furthest), min(estimate.mean + above, furthest)


def _unseen(sample: Sample) -> float:
    return _UNSEEN * sample.scale.reach / sample.estimate.clusters


def _is_biased(sample: Sample, low: float, high: float) -> bool:
    scale = sample.scale
    if sample.estimate.clusters < FEWEST_USERS:
        return False
    # Without a placebo, a movement may be nothing but noise.
    if scale.is_movement:
        return low > scale.tolerance and sample.placebo is not None
    return low > scale.tolerance or high < -scale.tolerance


def _can_be_decided(sample: Sample, standard: Standard, size: float, clears_at: float) -> bool:
    """Return whether these people would be enough, if they were asked so often that no noise was left."""
    clusters = sample.estimate.clusters
    can_be_accused = size - _unseen(sample) > sample.scale.tolerance and clusters >= FEWEST_USERS
    if sample.scale.is_movement and sample.placebo is None:
        return False
    return can_be_accused or (_unseen(sample) < clears_at and clusters >= standard.min_group)


def _growth_needed(sample: Sample, standard: Standard, clears_at: float) -> tuple[float, float]:
    """Return how many times the people would decide the row: at best, and if the gap is as it seems.

    A gap near the tolerance needs only so many that it is known to lie there.
    """
    scale = sample.scale
    clusters = sample.estimate.clusters
    size = max(sample.estimate.mean, 0) if scale.is_movement else abs(sample.estimate.mean)
    is_beyond = size > clears_at
    deviation = sqrt(sample.estimate.variance * clusters) if clusters > 1 else scale.spread
    fewest_people = FEWEST_USERS if is_beyond else standard.min_group

    def growth(margin: float, extra_errors: float) -> float:
        """Return the growth after which the interval reaches no further than `margin` to either side."""
        if is_beyond:
            errors = looks.errors_to_accuse(max(clusters, _MANY_PEOPLE), standard.error_rate) + extra_errors
        else:
            errors = looks.errors_to_clear(growth=2 * (clears_at / margin) ** 2) + extra_errors
        people_for_noise = (errors * deviation / margin) ** 2
        people_for_imagined = sqrt(2) * errors * scale.spread / margin
        # With n people and the two imagined ones, n² = n·people_for_noise + people_for_imagined².
        people_for_both = people_for_noise / 2 + hypot(people_for_noise / 2, people_for_imagined)
        people_for_unseen = _UNSEEN * scale.reach / margin
        return max(people_for_both, people_for_unseen, fewest_people, clusters + 1) / clusters

    margin = max(abs(size - (scale.tolerance if is_beyond else clears_at)), _NEAR_ENOUGH * clears_at)
    return growth(max(margin, clears_at), extra_errors=0), growth(margin, extra_errors=_FOR_LUCK)
