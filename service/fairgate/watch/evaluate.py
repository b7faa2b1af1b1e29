"""From a selection of records to a report: an audit's verdicts, with the study's figures beside them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from fairgate.audit.evidence.references import References
from fairgate.audit.evidence.verdicts import arm_of, report_of
from fairgate.audit.report.wording import period
from fairgate.audit.results import Arm, Moment, Report, last_passes
from fairgate.common.errors import NotFound
from fairgate.facter.calibrations import ListedCalibration
from fairgate.facter.study import violations
from fairgate.facter.study.columns import StudyColumns
from fairgate.facter.study.figures import study_figures
from fairgate.fairness.items import Vector
from fairgate.stats.comparisons import difference
from fairgate.stats.intervals import Estimate
from fairgate.watch.archive import Archive
from fairgate.watch.research import is_limited, research_findings
from fairgate.watch.scan import Scan, ScannedArm

_POLICY_ORDER = ("neutral", "fair", "facter", "blind")


def evaluate(archive: Archive, departures: Sequence[str] = ()) -> Report:
    scan = Scan(archive)
    selection = archive.selection
    if not scan.arms:
        raise NotFound("no record matches: check --run, --deployment, the period and the database")
    titles = scan.book.title_matrix()
    pairs = []
    changed = []
    for scanned in scan.arms.values():
        first, last = (_settings(archive, ids) for ids in (scanned.first_records[:1], [scanned.last_record]))
        arm = described(scanned, last, titles, selection.min_group)
        arm.label = _label(scanned, list(scan.arms.values()))
        pairs.append((arm, scanned))
        if not arm.run and len(periods := scan.periods[arm.name]) > 1:
            since = periods.since(arm.period)
            arm.label += f", period {arm.period + 1} (from {period(since, since)})"
            changed.append(f"The settings of {arm.name} changed, so its traffic is judged in {len(periods)} periods.")
        elif len(arm.deployments) == 1 and first != last:
            changed.append(f"Some settings of {arm.label} changed, or differ by route; the last are shown.")
    pairs.sort(key=lambda pair: _order(pair[0]))
    _compare(pairs)
    arms = [arm for arm, _ in pairs]
    used = {id for arm, _ in pairs for id in arm.calibrations}
    calibrations = [summary for summary in archive.calibrations() if summary.id in used]
    research = [*research_findings(last_passes(arms))]
    research += [note for summary in calibrations for note in _sharing(arms, summary)]
    research += [note for arm, scanned in pairs for note in _without_vectors(arm, scanned.study)]
    report = report_of([(arm, scanned.evidence) for arm, scanned in pairs], selection, research)
    report.notes += dict.fromkeys(changed)
    report.departures = list(departures)
    report.period = scan.period
    report.references = _references(archive, pairs[0][1].first_records, calibrations)
    report.calibrations = [*map(asdict, calibrations)]
    return report


def described(scanned: ScannedArm, settings: dict[str, Any], titles: Vector, min_group: int) -> Arm:
    study = scanned.study
    events = {"violations": study.requests["violation"], "violations_fixed": study.requests["fixed_violation"]}
    arm = arm_of(scanned.evidence, settings, min_group, events)
    metrics, counts = study_figures(study, titles, min_group)
    arm.metrics |= metrics
    arm.counts |= counts
    arm.run = scanned.run
    arm.pass_ = scanned.pass_
    arm.period = scanned.period
    arm.deployments = sorted(scanned.deployments)
    arm.unchecked = dict(scanned.unchecked)
    arm.calibrations = sorted({id for _, id, _ in study.judged_with if id})
    arm.timelines = msgspec.convert(violations.timelines(study), dict[str, list[Moment]])
    arm.timeline = next(iter(arm.timelines.values()), [])
    return arm


def _settings(archive: Archive, ids: Sequence[str]) -> dict[str, Any]:
    return next((record.detail.settings for record in archive.requests(ids) if record.detail), {})


def _sharing(arms: Sequence[Arm], calibration: ListedCalibration) -> list[str]:
    names = list(dict.fromkeys(arm.name for arm in arms if calibration.id in arm.calibrations))
    note = (
        f"{', '.join(names)} share calibration {calibration.id}, which was made with "
        f"policy={calibration.made_with.policy}. Under another prompt, the share flagged may stray from α."
    )
    return [note] if len(names) > 1 else []


def _without_vectors(arm: Arm, study: StudyColumns) -> list[str]:
    lacking = int((study.requests.ints("length") == 0).sum()) - arm.counts["erased"]
    note = (
        f"{arm.label}: SNSR and SNSV leave out the lists without vectors: {lacking:,}. They and CFR need an embedder, "
        "which embeds an inline item only for a score or a probe."
    )
    return [note] if lacking else []


def _label(arm: ScannedArm, arms: Sequence[ScannedArm]) -> str:
    name = arm.evidence.name
    run = f"{arm.run or 'live'}: " if any(other.run != arm.run for other in arms) else ""
    has_passes = any((other.run, other.evidence.name) == (arm.run, name) and other.pass_ != arm.pass_ for other in arms)
    return f"{run}{name}{f', pass {arm.pass_}' if has_passes and arm.pass_ else ''}"


def _order(arm: Arm) -> tuple[Any, ...]:
    limit = arm.settings.get("max_shift")
    policy = arm.settings.get("policy", "facter")
    return arm.run or "", arm.period, is_limited(arm), limit or 0, _POLICY_ORDER.index(policy), arm.name, arm.pass_ or 0


def _compare(pairs: Sequence[tuple[Arm, ScannedArm]]) -> None:
    """Each arm against the first of its run (or the very first, if it is alone there), and against `blind`."""
    for arm, scanned in pairs:
        peers = [pair for pair in pairs if pair[0].run == arm.run]
        peers = peers if len(peers) > 1 else list(pairs)
        baseline, base = peers[0]
        study = scanned.study
        requests = scanned.evidence.requests
        if baseline is not arm:
            arm.baseline = baseline.label
            arm.metrics["ndcg_vs_baseline"] = difference(requests, base.evidence.requests, "ndcg")
            arm.metrics["delta_vs_baseline"] = difference(study.requests, base.study.requests, "delta")
            arm.metrics["cfr_vs_baseline"] = difference(
                study.probes["swap_all"], base.study.probes["swap_all"], "distance"
            )
            # Counts at Q⁰ can be compared only under one score and one calibration.
            if study.judged_with == base.study.judged_with:
                arm.metrics["fall_from_lists"] = difference(base.study.requests, study.requests, "fixed_violation")
        blinds = (other.evidence for peer, other in peers if peer.settings.get("policy") == "blind" and peer is not arm)
        if (blind := next(blinds, None)) and not (arm.counts["clicked"] or blind.counts["clicked"]):
            arm.metrics["ndcg_vs_blind"] = difference(requests, blind.requests, "ndcg")


def _references(
    archive: Archive, ids: Sequence[str], calibrations: Sequence[ListedCalibration]
) -> dict[str, dict[str, Estimate]]:
    """On the labelled among these requests. Clicks say nothing of what these rankers would have shown."""

    # Popularity is counted in the calibration only.
    @cache
    def popularity(calibration: int) -> dict[str, int]:
        is_kept = any(listed.id == calibration and not listed.withdrawn for listed in calibrations)
        rows = archive.examples(calibration).rows if is_kept else []
        liked = dict.fromkeys((row.user_id, id) for row in rows for id in row.liked)
        return dict(Counter(id for _, id in liked).most_common())

    @cache
    def active(catalogue: str) -> frozenset[str]:
        retired = {
            item.id: item.id in batch.retired for _, batch in archive.catalogue(catalogue) for item in batch.items
        }
        return frozenset(id for id in retired if not retired[id])

    references = References()
    for record in archive.requests(ids):
        facts = record.facts
        detail = record.detail
        if not (facts and detail and facts.relevant) or facts.clicked:
            continue
        counts = popularity(facts.calibration) if facts.calibration else {}
        if facts.candidates:
            pool = frozenset(facts.candidates)
            popular = sorted(facts.candidates, key=lambda id: -counts.get(id, 0))
        else:
            history = detail.request["history"]
            pool = active(facts.catalogue) - {entry if isinstance(entry, str) else entry["id"] for entry in history}
            popular = list(islice((id for id in counts if id in pool), facts.k))
        if pool:
            references.add(record.person, pool, set(facts.relevant), facts.k, popular if counts else ())
    return references.rows()
