"""Auditing a table of decisions or scores that were made already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import time

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.scores import score_samples
from fairgate.audit.evidence.verdicts import arm_of, report_of
from fairgate.audit.evidence.yardsticks import Yardstick
from fairgate.audit.results import RECORDED, Caveat, Report, Selection
from fairgate.common.errors import Invalid
from fairgate.common.spelling import fold
from fairgate.fairness.pairs import default_tolerance
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.stats.tables import Numbering

_NAME = "audit"
_MOST_LACKING = 0.1


@dataclass(frozen=True, slots=True, kw_only=True)
class Applicant:
    """One row. Its `result` is a score, or 1 for selected and 0 for not. Those with one `stratum` are alike."""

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
    """`score` is the name of the results, if they are scores. One above the median of all then counts as selected."""
    began_at, rows = time(), [one for one in applicants if one.result is not None]
    if not rows:
        raise Invalid(f"no row has a {'score' if score else 'decision'}")
    results, evidence = np.array([one.result for one in rows], float), Evidence(_NAME, selection)
    median, strata = float(np.median(results)), Numbering[tuple[str, ...]]()
    evidence.models.add(RECORDED)
    for number, (row, result) in enumerate(zip(rows, results.tolist(), strict=True)):
        # No id holds a tab.
        person, groups = row.person or f"\t{number}", evidence.offers.spellings.groups(row.groups)
        stratum, selected = strata[tuple(map(fold, row.stratum))], result > median if score else result
        evidence.offers.add(person, groups, round=number, stratum=stratum, selected=selected)
        cells = {"user": evidence.users[person], "cohort": evidence.cohorts.of({} if within else groups)}
        evidence.requests.append(user=cells["user"], cohort=evidence.cohorts.of({}))
        if score and not within:
            evidence.outcomes[score].append(**cells, outcome=result)
    if score and within and np.ptp(results):
        declared = settings.outcomes.get(score, Outcome())
        tolerance = declared.tolerance or default_tolerance(score, float(results.mean()))
        measure = Yardstick(outcome=score, unit=declared.unit, tolerance=tolerance, spread=0, far=0)
        evidence.recorded_gaps = list(score_samples(evidence.offers, results, measure, tuple(within)))
    evidence.caveats += _caveats(evidence, len(applicants) - len(rows), score)
    arm = arm_of(evidence, {"outcomes": settings.model_dump(exclude_none=True)["outcomes"]}, selection.min_group)
    arm.unchecked, arm.groups = {_NAME: len(rows)}, []
    report = report_of([(arm, evidence)], selection)
    report.period, report.topics.research = (began_at, time()), []
    report.findings = [*report.topics.answers, *report.topics.not_checked, *report.topics.observed]
    if score:
        report.median_score = median
        report.notes.append(f"A {score} above the median of all, which is {median:g}, counts as selected.")
    if within:
        report.notes.append(f"Ratios and gaps compare only people with the same {' and '.join(within)}.")
    return report


def _caveats(evidence: Evidence, lacking: int, score: str | None) -> list[Caveat]:
    offers, caveats = evidence.offers, []
    if lacking:
        total = lacking + len(offers.table)
        text = f"{lacking:,} of {total:,} rows have no {score or 'decision'}, and are in no figure"
        caveats.append(Caveat(text, "undecided" if lacking > _MOST_LACKING * total else None, "Fill in those rows"))
    if slots := int(offers.are_slots.sum()):
        text = f"in {slots:,} rows an id comes with other groups than elsewhere, so each is taken as another person"
        caveats.append(Caveat(text))
    if not offers.table["selected"].any():
        what = "no score lies above the median" if score else "nobody was selected"
        caveats.append(Caveat(f"{what}, so there is no impact ratio", "untested", "Add rows with better results"))
    return caveats
