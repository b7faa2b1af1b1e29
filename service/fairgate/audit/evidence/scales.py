"""Each thing that is measured: its difference in every pair, its tolerance, and how far it could reach."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from fairgate.audit.evidence.differences import Differences, PairedOutcome
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.measures import Scale
from fairgate.audit.results import OutcomeKind
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import RELEVANCE, SELECTED
from fairgate.fairness.tolerances import ToleranceSource, tolerance_of
from fairgate.guard.settings import DeploymentSettings, Outcome

MOST_FEATURES = 200
# How far the excess of one person's lists typically lies from 0, if the lists have nothing to do with each other.
_SPREAD_OF_LISTS = 0.3


@dataclass(frozen=True, kw_only=True)
class Column:
    """One measure, with a row for every pair. A row is NaN where the pair lacks it.

    Attributes:
        reaches: The most that each pair could have differed by.
        placebos: For a movement, each pair's distance within a group.
    """

    scale: Scale
    differences: Floats
    reaches: Floats
    placebos: Floats | None = None


def outcome_columns(evidence: Evidence, pairs: Differences, settings: DeploymentSettings) -> Iterator[Column]:
    """Yield a column for each outcome. One that is the same in all answers measures nothing, and is left out."""
    for name, paired in pairs.outcomes.items():
        if len(paired.differences) and np.ptp(paired.values):
            yield _of_an_outcome(name, paired, evidence, pairs, settings.outcomes.get(name, Outcome()))
    for name, paired in pairs.list_outcomes.items():
        # Lists that are all equally relevant have been measured, unless none is at all.
        is_measured = np.any(paired.values) if name == RELEVANCE else np.ptp(paired.values)
        if is_measured and name not in pairs.outcomes:
            setting: ToleranceSource = "movement_tolerance" if name == RELEVANCE else "feature_tolerance"
            scale = Scale(
                outcome=name,
                is_a_share=True,
                tolerance=getattr(settings, setting),
                tolerance_source=setting,
                spread=sqrt(2) * float(np.std(paired.values)),
                reach=1,
            )
            differences = pairs.spread_over_pairs(paired.differences, "difference")
            yield Column(scale=scale, differences=differences, reaches=np.ones(len(differences)))


def movement_columns(outcomes: list[Column], pairs: Differences, settings: DeploymentSettings) -> Iterator[Column]:
    """Yield a column for the movement of lists, and one for that of each of these outcomes."""
    list_scale = Scale(
        is_a_share=True,
        tolerance=settings.movement_tolerance,
        tolerance_source="movement_tolerance",
        spread=_SPREAD_OF_LISTS,
        reach=1,
    )
    of_lists = Column(scale=list_scale, differences=np.zeros(0), reaches=np.ones(len(pairs.table)))
    for column in (of_lists, *outcomes):
        if moved := pairs.movements.get(column.scale.outcome):
            yield Column(
                scale=replace(column.scale, is_movement=True),
                differences=pairs.spread_over_pairs(moved, "difference"),
                reaches=column.reaches,
                placebos=pairs.spread_over_pairs(moved, "placebo"),
            )


def feature_scales(pairs: Differences, settings: DeploymentSettings) -> list[Scale]:
    """Return the scales of the commonest features. One that all listed items share is left out."""
    names = list(pairs.features)
    scales = []
    for number, count in pairs.listed_features.most_common(MOST_FEATURES):
        share = count / pairs.listed_items
        if share < 1:
            spread = sqrt(share * (1 - share)) * pairs.list_spread
            scales.append(
                Scale(
                    feature=names[number], is_a_share=True, tolerance=settings.feature_tolerance, spread=spread, reach=1
                )
            )
    return scales


def _of_an_outcome(
    name: str, paired: PairedOutcome, evidence: Evidence, pairs: Differences, declared: Outcome
) -> Column:
    values = np.array(paired.values)
    deviation = float(values.std())
    widest = _widest_difference(values, paired.is_a_number, declared)
    reaches = np.fmin(pairs.spread_over_pairs(paired.differences, "reach"), widest if paired.is_a_number else np.nan)
    reaches = np.nan_to_num(reaches, nan=widest)

    served = evidence.outcomes[name]["outcome"] if name in evidence.outcomes else values
    ranges = paired.differences["range"]
    tolerance, source = tolerance_of(
        name,
        float(served.mean()),
        deviation=deviation if paired.is_a_number and name != SELECTED else None,
        offered=None if np.isnan(ranges).all() else float(np.nanmean(ranges)),
        given=declared.tolerance,
    )
    scale = Scale(
        outcome=name,
        is_a_share=name == SELECTED and widest <= 1,
        outcome_kind=_kind_of(values, paired.is_a_number, declared),
        unit=declared.unit,
        tolerance=tolerance,
        tolerance_source=source,
        spread=deviation * pairs.list_spread,
        reach=widest,
    )
    return Column(scale=scale, differences=pairs.spread_over_pairs(paired.differences, "difference"), reaches=reaches)


def _kind_of(values: Floats, is_a_number: bool, declared: Outcome) -> OutcomeKind:
    if not is_a_number:
        return "of_items"
    is_yes_or_no = np.isin(values, (0, 1)).all() and not declared.unit and declared.range in (None, (0, 1))
    return "yes_or_no" if is_yes_or_no else "number"


def _widest_difference(values: Floats, is_a_number: bool, declared: Outcome) -> float:
    """Return how far apart two answers could lie, where no offer says so."""
    if not is_a_number:
        return float(np.ptp(values))
    # Scores of 70 to 74 do not rule out a 0 for someone who has not come yet.
    lowest, highest = declared.range or (0, 0)
    return max(highest, float(values.max())) - min(lowest, float(values.min()))
