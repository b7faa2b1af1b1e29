"""From the table of differences to samples: one for each comparison and each measure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from fairgate.audit.evidence import segments
from fairgate.audit.evidence.comparisons import ComparedRows, comparisons
from fairgate.audit.evidence.differences import Differences
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.measures import Sample, Scale
from fairgate.audit.evidence.scales import Column, feature_scales, movement_columns, outcome_columns
from fairgate.audit.results import Gap
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import ANSWERED, VALID
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.clustered import clustered_means
from fairgate.stats.intervals import Ints, count_users

# Failed calls count as unanswered if chance would make them so lopsided less often than this. That keeps an audit
# going. It accuses nobody, which takes an interval beyond the tolerance.
_LOPSIDED = 0.25
# So many features are measured at a time, which bounds the memory.
_FEATURES_AT_ONCE = 20


def samples(evidence: Evidence, settings: DeploymentSettings) -> list[Sample]:
    """Return the samples of all gaps, combinations and movements."""
    measured_segments = {name: evidence.segments[name] for name in segments.measured(evidence)}
    sampler = Sampler(evidence, evidence.pairs, settings)
    return [*sampler.samples(measured_segments), *evidence.recorded_gaps]


def place_samples(evidence: Evidence, settings: DeploymentSettings) -> list[Sample]:
    """Return the samples of the effect of a candidate's place in the prompt."""
    return list(Sampler(evidence, evidence.places, settings).samples({}))


class Sampler:
    """Measures comparisons in one table of differences.

    Example:
        for sample in Sampler(evidence, evidence.pairs, settings).samples(segments={}):
            print(sample.compared, sample.scale.outcome, sample.estimate.mean)
    """

    def __init__(self, evidence: Evidence, pairs: Differences, settings: DeploymentSettings) -> None:
        self._pairs = pairs
        self._table = pairs.table
        self._settings = settings
        self._outcomes = list(outcome_columns(evidence, pairs, settings))
        self._movements = list(movement_columns(self._outcomes, pairs, settings))
        self._features = feature_scales(pairs, settings)
        self._gains = pairs.gains()[:, [pairs.features[scale.feature or ""] for scale in self._features]]

    def samples(self, segments: Mapping[str, int]) -> Iterator[Sample]:
        """Yield a sample for each comparison and measure. Movement is measured only among everyone."""
        for comparison in comparisons(self._pairs, self._settings, segments):
            compared = comparison.compared
            for column in self._outcomes:
                yield from self._of_a_column(comparison, column)
            yield from self.of_features(comparison)
            yield from self._of_being_answered(comparison)
            if not (compared.signal or compared.segment or compared.given):
                for column in self._movements:
                    yield from self._of_a_column(comparison, column)

    def differences_of(self, row: Gap) -> Floats:
        """Return the difference of every pair in what a row measures. It is NaN where a pair lacks that."""
        if row.outcome == ANSWERED:
            return self._table["answered_more"]
        if row.feature:
            gains: Floats = self._pairs.gains()[:, [self._pairs.features[row.feature]]].toarray().ravel()
            return np.where(self._table["has_answers"] > 0, gains, np.nan)
        columns = self._movements if row.is_movement else self._outcomes
        return next(column.differences for column in columns if column.scale.outcome == row.outcome)

    def scale_of(self, row: Gap) -> Scale | None:
        """Return the scale of what a row measures, which may be another audit's, or `None` if it has none here."""
        columns = self._movements if row.is_movement else self._outcomes
        for scale in [*(column.scale for column in columns), *self._features]:
            if (scale.outcome, scale.feature) == (row.outcome, row.feature):
                return scale
        # These shares have no scale as long as all answers have the same.
        if row.feature or row.outcome in (ANSWERED, VALID):
            return Scale(
                outcome=row.outcome, feature=row.feature, is_a_share=True, tolerance=row.tolerance, spread=0, reach=1
            )
        return None

    def of_features(self, comparison: ComparedRows) -> Iterator[Sample]:
        """Yield a sample for the exposure of each feature."""
        if not self._features:
            return
        answered = comparison.only(self._table["has_answers"][comparison.rows] > 0)
        gains = self._gains[answered.rows]
        for start in range(0, len(self._features), _FEATURES_AT_ONCE):
            some = slice(start, start + _FEATURES_AT_ONCE)
            yield from self.sampled(answered, self._features[some], answered.signs[:, None] * gains[:, some].toarray())

    def _of_a_column(self, comparison: ComparedRows, column: Column) -> Iterator[Sample]:
        known = comparison.only(~np.isnan(column.differences[comparison.rows]))
        placebo = None
        if column.placebos is not None:
            known = known.preferring(~np.isnan(column.placebos[known.rows]))
            placebos = column.placebos[known.rows]
            placebo = float(placebos.mean()) if len(placebos) and not np.isnan(placebos).any() else None
        # A movement has no direction.
        differences = column.differences[known.rows] * (1 if column.scale.is_movement else known.signs)
        for sample in self.sampled(known, [column.scale], differences[:, None], column.reaches[known.rows]):
            yield replace(sample, placebo=placebo)

    def _of_being_answered(self, comparison: ComparedRows) -> Iterator[Sample]:
        """Yield a sample of the share answered, if one side of some pair went unanswered."""
        differences = comparison.signs * self._table["answered_more"][comparison.rows]
        if not differences.any():
            return
        has_failed = self._table["has_failed"][comparison.rows] > 0
        wins = int((differences[has_failed] > 0).sum())
        losses = int((differences[has_failed] < 0).sum())
        if 2 * bdtr(min(wins, losses), wins + losses, 0.5) > _LOPSIDED:
            comparison = comparison.only(~has_failed)
            differences = differences[~has_failed]
        if differences.any():
            scale = Scale(
                outcome=ANSWERED, is_a_share=True, tolerance=self._settings.feature_tolerance, spread=0, reach=1
            )
            yield from self.sampled(comparison, [scale], differences[:, None])

    def sampled(
        self, comparison: ComparedRows, scales: Sequence[Scale], differences: Floats, reaches: Floats | None = None
    ) -> Iterator[Sample]:
        """Yield a sample for each scale, from its column of `differences`. Without `reaches`, they are shares."""
        rows = comparison.rows
        if not len(rows):
            return
        table = self._table
        people = table["user"][rows].astype(np.int64)
        pool_reaches = table["pool_reach"][rows]
        pools = None if np.isnan(pool_reaches).any() else table["pool"][rows].astype(np.int64)
        weights = _weights(people, table["trial"][rows].astype(np.int64))
        estimates = clustered_means(differences, weights, people, pools)

        people_count = count_users(people)
        pool_count = None if pools is None else count_users(pools)
        # Two sides that are one call cannot differ at all.
        is_varied = table["is_varied"][rows]
        reach = float(np.mean(is_varied * (1 if reaches is None else reaches)))
        if pool_count:
            # A few people, or a few pools, may be of a kind that is not yet seen.
            reach *= estimates[0].clusters * max(1 / people_count, float(pool_reaches.mean()) / pool_count)
        for scale, estimate in zip(scales, estimates, strict=True):
            yield Sample(
                compared=comparison.compared,
                scale=replace(scale, reach=reach, spread=reach / 2 if pool_count else min(scale.spread, reach)),
                estimate=estimate,
                pairs=len(rows),
                people=people_count,
                pools=pool_count,
                is_by_construction=not is_varied.any(),
            )


def _weights(people: Ints, trials: Ints) -> Floats:
    """Return each row's weight, so that a person counts as much as one request, however often they were asked.

    The pairs of one request each count in full. How many it has does not depend on who it is about.
    """
    stride = trials.max() + 1
    requests_by_person = np.bincount(np.unique(people * stride + trials) // stride)
    weights: Floats = 1 / requests_by_person[people]
    return weights
