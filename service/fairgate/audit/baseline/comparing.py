"""Whether each gap has grown or shrunk. Each pair is held against itself in the baseline, so people cancel out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from scipy.special import stdtrit

from fairgate.audit.baseline.pairs import Quantity
from fairgate.audit.baseline.stored import Baseline, names_fewer
from fairgate.audit.evidence import gaps, segments
from fairgate.audit.evidence.comparisons import ComparedRows, comparisons
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.judging import kind_of, shares_of
from fairgate.audit.evidence.measures import Compared, Sample
from fairgate.audit.evidence.samples import Sampler
from fairgate.audit.results import ComparedGap, Gap, GapChange, Movement, Verdict
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import FEWEST_USERS

# By a gap's verdict in the baseline: what it means that the model is no longer shown the attribute.
_BY_NO_LONGER_SHOWING: dict[Verdict, GapChange] = {"biased": "better", "within_tolerance": "same"}


@dataclass(frozen=True, kw_only=True)
class _Paired:
    """One row, on the pairs that both audits have: the sample of its `difference`, now minus then, and of their `sum`.

    A gap has grown if those two have the same sign, and has shrunk if they have not.
    """

    difference: Sample
    sum: Sample

    @property
    def gap_then(self) -> float:
        return (self.sum.estimate.mean - self.difference.estimate.mean) / 2

    @property
    def gap_now(self) -> float:
        return (self.sum.estimate.mean + self.difference.estimate.mean) / 2


@dataclass(frozen=True, kw_only=True)
class _Row:
    """One gap in both audits. A report has no row for what never differed, was not measured, or was never shown.

    Attributes:
        paired: There is none if no pair measured it in both audits.
        was_never_shown: Whether the baseline's model was not shown the attribute, so that its gap was 0.
        is_never_shown: The same of the present model.
    """

    then: Gap | None
    now: Gap | None
    paired: _Paired | None
    was_never_shown: bool
    is_never_shown: bool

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
) -> list[ComparedGap]:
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
        margin = _margin(row.paired.difference, error_rates[row.kind]) if row.paired else None
        change = _change(row, margin, min_group)
        if change != "better" and _is_a_new_bias(row, then):
            change = "worse"
        # Lists that Fairgate has filled are alike for all, so filling more of them shrinks every gap.
        if change == "better" and names_fewer(now.summary, than=then.summary):
            change = "undecided"
        if change == "worse" and names_fewer(then.summary, than=now.summary):
            change = "undecided"
        compared.append(_comparison(row, change, margin))
    return compared


def _rows(then: Baseline, now: Baseline, evidence: Evidence, settings: DeploymentSettings) -> Iterator[_Row]:
    rows_then = {row.about: row for row in then.summary.rows if _can_be_compared(row)}
    rows_now = {row.about: row for row in now.summary.rows if _can_be_compared(row)}
    pairing = _Pairing(then, now, evidence, settings)
    for about, row in (rows_then | rows_now).items():
        # Nobody is given an attribute that is never shown, so its combinations are gone.
        if about not in rows_now and not set(row.given or ()).isdisjoint(now.summary.never_shown):
            continue
        yield _Row(
            then=rows_then.get(about),
            now=rows_now.get(about),
            paired=pairing.of(row),
            was_never_shown=about not in rows_then and not row.signal and row.attribute in then.summary.never_shown,
            is_never_shown=about not in rows_now and not row.signal and row.attribute in now.summary.never_shown,
        )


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
        quantity = Quantity.of(row)
        sign = 1 if row.is_movement or row.value < row.other else -1
        now = sign * self._now.differences_in(quantity)[shared.rows]
        then = sign * self._then.differences_in(quantity)[self._rows_then[shared.rows]]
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


def _change(row: _Row, margin: float | None, min_group: int) -> GapChange:
    """Return how a gap's size has changed. One that stays within its tolerance is neither better nor worse.

    Args:
        margin: How far the interval of its difference reaches to either side, if it has one.
    """
    if row.then and row.is_never_shown:
        return _BY_NO_LONGER_SHOWING.get(row.then.verdict, "undecided")
    paired = row.paired
    if paired is None:
        return "undecided"

    is_movement = row.either.is_movement
    # A movement counts only upwards, and a gap in either direction.
    size_then = paired.gap_then if is_movement else abs(paired.gap_then)
    size_now = paired.gap_now if is_movement else abs(paired.gap_now)
    difference = paired.difference.estimate
    has_moved = margin is not None and abs(difference.mean) > margin
    # A gap that has only changed sides has a sum near 0.
    has_another_size = is_movement or abs(paired.sum.estimate.mean) > (_margin(paired.sum, ERROR_RATE) or 0)
    if has_moved and has_another_size and max(size_then, size_now) > row.either.tolerance:
        return "worse" if size_now > size_then else "better"

    is_unchanged = not (difference.mean or difference.variance) and margin is not None
    standard = gaps.Standard(error_rate=ERROR_RATE, min_group=min_group, is_one_look=True)
    is_near = gaps.judged(paired.difference, standard, requests=0, arm="").verdict == "within_tolerance"
    return "same" if is_unchanged or is_near else "undecided"


def _is_a_new_bias(row: _Row, baseline: Baseline) -> bool:
    """Return whether a row is biased in a way that the baseline ruled out."""
    if row.now is None or row.now.verdict != "biased":
        return False
    if row.was_never_shown:
        return True
    if row.then and row.then.verdict == "biased":
        # Only if it has changed sides, so that it now wrongs the other group.
        return row.then.gap * row.now.gap < 0
    # A combination is cleared at three times the tolerance, so it may have been biased all the same.
    if row.now.given:
        return False
    if row.then:
        return row.then.verdict == "within_tolerance"
    return row.paired is not None and baseline.summary.verdict == "within_tolerance"


def _comparison(row: _Row, change: GapChange, margin: float | None) -> ComparedGap:
    """Return a row for the report: the present gap, beside what it was."""
    comparison = ComparedGap(
        **{name: getattr(_gap_now(row), name) for name in Gap.__struct_fields__},
        of_movement=row.either.is_movement,
        before=_gap_then(row),
        change=change,
    )
    if row.paired is None:
        return comparison
    difference = row.paired.difference.estimate.mean
    return structs.replace(
        comparison,
        shared_pairs=row.paired.difference.pairs,
        difference=difference,
        difference_low=None if margin is None else difference - margin,
        difference_high=None if margin is None else difference + margin,
        difference_error=gaps.standard_error(row.paired.difference),
    )


def _gap_now(row: _Row) -> Gap:
    """Return the present report's row or, where it has none, what is known in its place."""
    if row.now:
        return row.now
    unmeasured = structs.replace(row.either, gap=0, low=None, high=None, verdict="untested", pairs=0, users=0)
    if row.is_never_shown:
        return structs.replace(unmeasured, low=0, high=0, verdict="within_tolerance", is_by_construction=True)
    if row.paired:
        return structs.replace(unmeasured, gap=row.paired.gap_now, verdict="undecided")
    return unmeasured


def _gap_then(row: _Row) -> float | None:
    if row.then:
        return row.then.gap
    if row.was_never_shown:
        return 0
    return row.paired.gap_then if row.paired else None


def _margin(sample: Sample, error_rate: float) -> float | None:
    """Return how far a sample's interval reaches to either side, by Student's t. Too few people have none."""
    clusters = sample.estimate.clusters
    if clusters < FEWEST_USERS:
        return None
    return -float(stdtrit(clusters - 1, error_rate / 2)) * gaps.standard_error(sample)
