"""Whether each gap has grown or shrunk. Each pair is held against itself in the baseline, so people cancel out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import copysign

import numpy as np
from msgspec import structs
from scipy.special import stdtrit

from fairgate.audit.baseline.pairs import Measure
from fairgate.audit.baseline.stored import Baseline
from fairgate.audit.evidence import gaps, segments
from fairgate.audit.evidence.comparisons import ComparedRows, comparisons
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.judging import kind_of, shares_of
from fairgate.audit.evidence.measures import Compared, Sample
from fairgate.audit.evidence.samples import Sampler
from fairgate.audit.results import Comparison, Gap, GapChange, Movement
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import FEWEST_USERS


@dataclass(frozen=True, kw_only=True)
class _Paired:
    """One row, on the pairs that both audits have: the sample of its `difference`, now minus then, and of their `sum`.

    A gap has grown if those two have the same sign, and has shrunk if they have not.
    """

    difference: Sample
    sum: Sample


@dataclass(frozen=True, kw_only=True)
class _Row:
    """One gap in both audits. One of them may lack it."""

    then: Gap | None
    now: Gap | None
    paired: _Paired | None

    @property
    def either(self) -> Gap:
        row = self.now or self.then
        assert row
        return row

    @property
    def kind(self) -> str:
        """The rows of each kind share a part of the error rate. What was biased is what a team has tried to mend."""
        if self.then and self.then.verdict == "biased":
            return "was biased"
        assert self.paired
        return kind_of(self.paired.difference)


def compare(
    then: Baseline, now: Baseline, evidence: Evidence, settings: DeploymentSettings, min_group: int
) -> list[Comparison]:
    """Return a comparison for each row of either audit.

    If nothing has changed, the chance that any row is called better or worse is about 5%.

    Args:
        evidence: That of the present audit.
        min_group: The fewest people on whom a gap can be called the same.
    """
    rows = list(_rows(then, now, evidence, settings))
    error_rates = shares_of(ERROR_RATE, (row.kind for row in rows if row.paired))
    compared = []
    for row in rows:
        comparison = _without_pairs(row, then, now)
        if row.paired:
            comparison = _with_pairs(comparison, row.paired, error_rates[row.kind], min_group)
        if _was_cleared(row, then) and comparison.verdict == "biased":
            comparison = structs.replace(comparison, change="worse")
        compared.append(comparison)
    return compared


def _rows(then: Baseline, now: Baseline, evidence: Evidence, settings: DeploymentSettings) -> Iterator[_Row]:
    rows_then = {row.about: row for row in then.summary.rows if _can_be_compared(row)}
    rows_now = {row.about: row for row in now.summary.rows if _can_be_compared(row)}
    pairing = _Pairing(then, now, evidence, settings)
    for about, row in (rows_then | rows_now).items():
        # Nobody is given an attribute that is withheld, so its combinations are gone.
        if about in rows_now or set(row.given or ()).isdisjoint(now.summary.withheld):
            yield _Row(then=rows_then.get(about), now=rows_now.get(about), paired=pairing.of(row))


def _can_be_compared(row: Gap) -> bool:
    """A movement without a placebo is mostly noise."""
    return not isinstance(row, Movement) or row.placebo is not None or row.is_by_construction


class _Pairing:
    """Finds the pairs that two audits share in a row."""

    def __init__(self, then: Baseline, now: Baseline, evidence: Evidence, settings: DeploymentSettings) -> None:
        self._then = then.pairs
        self._now = now.pairs
        self._rows_then = now.pairs.rows_in(then.pairs)
        self._sampler = Sampler(evidence, evidence.pairs, settings)
        measured = {name: evidence.segments[name] for name in segments.measured(evidence)}
        self._comparisons = {found.compared: found for found in comparisons(evidence.pairs, settings, measured)}

    def of(self, row: Gap) -> _Paired | None:
        """Return the row's paired samples, or `None` if no pair measured it in both audits."""
        shared = self._shared_pairs(row)
        scale = self._sampler.scale_of(row)
        if shared is None or scale is None:
            return None
        measure = Measure.of(row)
        sign = 1 if row.is_movement or row.value < row.other else -1
        now = sign * self._now.differences_in(measure)[shared.rows]
        then = sign * self._then.differences_in(measure)[self._rows_then[shared.rows]]
        is_known = ~np.isnan(now + then)
        if not is_known.any():
            return None
        columns = np.column_stack([now - then, now + then])[is_known]
        reaches = np.full(len(columns), scale.reach)
        # A difference of two shares may lie beyond 1.
        scale = replace(scale, is_a_share=False, is_movement=False)
        difference, total = self._sampler.sampled(shared.only(is_known), [scale, scale], columns, reaches)
        return _Paired(difference=difference, sum=total)

    def _shared_pairs(self, row: Gap) -> ComparedRows | None:
        given = next(iter((row.given or {}).items()), None)
        compared = Compared(
            attribute=row.attribute,
            value=row.value,
            other=row.other,
            signal=row.signal,
            segment=row.segment,
            given=given,
        )
        found = self._comparisons.get(compared)
        if found is None:
            return None
        found = found.only(self._rows_then[found.rows] >= 0)
        if given:
            return found.only(self._now.givens[found.rows] == self._then.givens[self._rows_then[found.rows]])
        return found


def _without_pairs(row: _Row, then: Baseline, now: Baseline) -> Comparison:
    """Return what the two reports say of a row. An attribute that is withheld has no pairs, and a gap of 0."""
    fields = {name: getattr(row.either, name) for name in Gap.__struct_fields__}
    attribute = row.either.attribute
    change: GapChange = "undecided"
    if row.then and not row.now:
        fields |= {"gap": 0, "low": None, "high": None, "verdict": "untested", "pairs": 0, "users": 0}
        if attribute in now.summary.withheld:
            fields |= {"low": 0, "high": 0, "verdict": "within_tolerance", "is_by_construction": True}
            if row.then.verdict == "biased":
                change = "better"
            elif row.then.verdict == "within_tolerance":
                change = "same"
    before = row.then.gap if row.then else None
    if attribute in then.summary.withheld:
        before = 0
    return Comparison(**fields, of_movement=row.either.is_movement, before=before, change=change)


def _with_pairs(comparison: Comparison, paired: _Paired, error_rate: float, min_group: int) -> Comparison:
    """Return the comparison with the change that its pairs show."""
    difference = paired.difference.estimate.mean
    total = paired.sum.estimate.mean
    margin = _margin(paired.difference, error_rate)
    # A report has no row for what never differed, such as who was answered.
    if comparison.before is None:
        comparison = structs.replace(comparison, before=(total - difference) / 2)
    if comparison.verdict == "untested":
        comparison = structs.replace(comparison, gap=(total + difference) / 2, verdict="undecided")
    return structs.replace(
        comparison,
        change=_change(comparison, paired, margin, min_group),
        shared_pairs=paired.difference.pairs,
        difference=difference,
        difference_low=None if margin is None else difference - margin,
        difference_high=None if margin is None else difference + margin,
        difference_error=gaps.standard_error(paired.difference),
    )


def _change(comparison: Comparison, paired: _Paired, margin: float | None, min_group: int) -> GapChange:
    """Return how a gap's size has changed. One that stays within its tolerance is neither better nor worse."""
    difference = paired.difference.estimate.mean
    total = paired.sum.estimate.mean
    is_sure = margin is not None and abs(difference) > margin
    # A movement counts only upwards. A gap that has only changed sides has a sum near 0.
    has_a_side = comparison.is_movement or abs(total) > (_margin(paired.sum, ERROR_RATE) or 0)
    if is_sure and has_a_side:
        side = 1 if comparison.is_movement else copysign(1, total)
        has_grown = side * difference > 0
        larger_size = side * total / 2 + abs(difference) / 2
        if larger_size > comparison.tolerance:
            return "worse" if has_grown else "better"

    is_unchanged = not (difference or paired.difference.estimate.variance)
    standard = gaps.Standard(error_rate=ERROR_RATE, min_group=min_group, is_one_look=True)
    is_near = gaps.judged(paired.difference, standard, requests=0, arm="").verdict == "within_tolerance"
    return "same" if is_near or (is_unchanged and paired.difference.people >= min_group) else "undecided"


def _margin(sample: Sample, error_rate: float) -> float | None:
    """Return how far a sample's interval reaches to either side, by Student's t. Too few people have none."""
    clusters = sample.estimate.clusters
    if clusters < FEWEST_USERS:
        return None
    return -float(stdtrit(clusters - 1, error_rate / 2)) * gaps.standard_error(sample)


def _was_cleared(row: _Row, then: Baseline) -> bool:
    """Return whether the baseline ruled out what would make this row biased. A combination it cleared more widely."""
    if row.either.attribute in then.summary.withheld:
        return True
    if row.either.given:
        return False
    return then.summary.verdict == "within_tolerance" or (
        row.then is not None and row.then.verdict == "within_tolerance"
    )
