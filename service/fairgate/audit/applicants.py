"""Auditing a table of decisions or scores that were made already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import time

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.labels import is_named_by
from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.evidence.measures import Scale
from fairgate.audit.evidence.scores import score_samples
from fairgate.audit.evidence.verdicts import arm_of, report_of
from fairgate.audit.results import RECORDED, Caveat, Report, Selection
from fairgate.common.errors import Invalid
from fairgate.common.spelling import fold
from fairgate.fairness.items import Floats
from fairgate.fairness.tolerances import tolerance_of
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.stats.tables import Numbering

_ARM_NAME = "audit"


@dataclass(frozen=True, slots=True, kw_only=True)
class Applicant:
    """One row of the table.

    Attributes:
        person: The applicant's id. A row without one is a person of its own.
        groups: The applicant's group under each attribute, such as `{"gender": "F"}`.
        stratum: What the applicant must share with others to be compared with them, such as the job applied for.
        result: A score, or 1 for selected and 0 for not. It is None if the row has no result.
    """

    person: str | None
    groups: Mapping[str, str]
    stratum: tuple[str, ...]
    result: float | None


def audit_applicants(
    applicants: Sequence[Applicant],
    score: str | None,
    within: Sequence[str],
    settings: DeploymentSettings,
    selection: Selection,
) -> Report:
    """Return the report on how each group fared in a table of results. No model is asked.

    Args:
        applicants: The rows of the table.
        score: The name of the results if they are scores, or None if they are decisions. A score above the median of
            all counts as selected.
        within: The names of the columns that make up each applicant's `stratum`.
        settings: Its `outcomes` may give the score's unit and tolerance.
        selection: What the report is to cover, and what the user says of labels.

    Raises:
        Invalid: No row has a result, or the user speaks of a label that no row has.
    """
    began_at = time()
    rows = [applicant for applicant in applicants if applicant.result is not None]
    if not rows:
        raise Invalid(f"no row has a {'score' if score else 'decision'}")
    _require_known_labels(applicants, selection)
    results = np.array([row.result for row in rows], float)
    median = float(np.median(results))

    evidence = Evidence(_ARM_NAME, selection)
    evidence.models.add(RECORDED)
    offers = evidence.offers
    offers.median_score = median if score else None
    strata = Numbering[tuple[str, ...]]()
    for number, (row, result) in enumerate(zip(rows, results.tolist(), strict=True)):
        # No id holds a tab, so a made-up one is never taken for a real one.
        person = row.person or f"\t{number}"
        groups = offers.spellings.groups(row.groups)
        stratum = strata[tuple(fold(cell) for cell in row.stratum)]
        if stratum == len(offers.strata):
            offers.strata.append(dict(zip(within, row.stratum, strict=True)))
        selected = result > median if score else result
        offers.add(person, groups, round=number, stratum=stratum, selected=selected)
        if score:
            offers.scores.append(result)

        user = evidence.users[person]
        cohort = evidence.cohorts.of({} if within else groups)
        evidence.requests.append(user=user, cohort=evidence.cohorts.of({}))
        if score and not within:
            evidence.outcomes[score].append(user=user, cohort=cohort, outcome=result)

    # `np.ptp` is the range of the scores. If they are all equal, there is no gap to measure.
    if score and within and np.ptp(results):
        measure = _scale_of(score, results, settings)
        evidence.recorded_gaps = list(score_samples(offers, results, measure, tuple(within)))
    evidence.caveats += _caveats(evidence, len(applicants) - len(rows), score)

    report = _report(evidence, len(rows), settings, selection)
    report.period = (began_at, time())
    if score:
        report.median_score = median
        report.notes.append(
            f"A {score} above the median of all, which is {median:g}, counts as selected. "
            "Higher and lower cuts are tested too."
        )
    if within:
        report.notes.append(f"Ratios and gaps compare only people with the same {' and '.join(within)}.")
    return report


def _require_known_labels(applicants: Sequence[Applicant], selection: Selection) -> None:
    labels = {pair for applicant in applicants for pair in applicant.groups.items()}
    for flag, answers in (("--is-group", selection.is_group), ("--not-said", selection.not_said)):
        for answer in answers:
            if not any(is_named_by([answer], attribute, label) for attribute, label in labels):
                raise Invalid(f"no --group column has {answer!r}: give LABEL, or COLUMN=LABEL", field=flag)


def _scale_of(score: str, results: Floats, settings: DeploymentSettings) -> Scale:
    """Return the unit and the tolerance by which a gap in this score is judged."""
    declared = settings.outcomes.get(score, Outcome())
    tolerance, source = tolerance_of(score, float(results.mean()), float(results.std()), given=declared.tolerance)
    return Scale(
        outcome=score,
        outcome_kind="number",
        unit=declared.unit,
        tolerance=tolerance,
        tolerance_source=source,
        spread=0,
        reach=0,
    )


def _report(evidence: Evidence, row_count: int, settings: DeploymentSettings, selection: Selection) -> Report:
    """Return the report on this evidence, without the parts that need a model to be asked."""
    outcomes = settings.model_dump(exclude_none=True)["outcomes"]
    arm = arm_of(evidence, {"outcomes": outcomes}, selection.min_group)
    arm.unchecked = {_ARM_NAME: row_count}
    arm.groups = []

    report = report_of([(arm, evidence)], selection)
    report.topics.research = []
    report.findings = [*report.topics.answers, *report.topics.not_checked, *report.topics.observed]
    return report


def _caveats(evidence: Evidence, without_result: int, score: str | None) -> list[Caveat]:
    """Return what the report must say of rows without a result, of reused ids, and of a table that selects nobody."""
    offers = evidence.offers
    caveats = []

    if without_result:
        total = without_result + len(offers.table)
        are_too_many = without_result > MOST_LOST * total
        text = f"{without_result:,} of {total:,} rows have no {score or 'decision'}, and are in no figure"
        caveats.append(Caveat(text, "undecided" if are_too_many else None, "Fill in those rows"))

    reused = int(offers.are_slots.sum())
    if reused:
        text = f"in {reused:,} rows an id comes with other groups than elsewhere, so each is taken as another person"
        caveats.append(Caveat(text))

    if offers.table["selected"].any():
        return caveats
    if score:
        text = "no score lies above the median, as most have the highest, so that cut has no impact ratio"
        caveats.append(Caveat(text, "untested", "Give --selected a column that says who reached the score you ask for"))
    else:
        caveats.append(
            Caveat("nobody was selected, so there is no impact ratio", "untested", "Add the rows of those who were")
        )
    return caveats
