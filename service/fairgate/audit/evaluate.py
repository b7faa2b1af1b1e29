"""From a selection of records to a report."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from msgspec.structs import astuple

from fairgate.audit import comparisons, violations
from fairgate.audit.archive import Archive
from fairgate.audit.arms import arm_groups, arm_metrics
from fairgate.audit.columns import ArmColumns
from fairgate.audit.comparisons import difference, of_requests
from fairgate.audit.effects import conclude
from fairgate.audit.findings import findings, is_limited, last_passes
from fairgate.audit.references import reference_rows
from fairgate.audit.results import Arm, Report
from fairgate.audit.scan import Scan
from fairgate.audit.verdicts import give_verdicts, worst
from fairgate.calibrations import ListedCalibration
from fairgate.errors import NotFound

_POLICY_ORDER = ("neutral", "fair", "facter", "blind")


def evaluate(archive: Archive, departures: Sequence[str] = ()) -> Report:
    scan, selection = Scan(archive), archive.selection
    if not scan.arms:
        raise NotFound("no record matches: check --run, --deployment, the period and the database")
    titles, notes, pairs = scan.book.title_matrix(), [], []
    for columns in scan.arms.values():
        metrics, counts = arm_metrics(columns, titles, selection.min_group)
        timelines = violations.timelines(columns)
        first, last = (_settings(archive, ids) for ids in (columns.first_records[:1], [columns.last_record or ""]))
        arm = Arm(
            label=_label(columns, list(scan.arms.values())),
            name=columns.name,
            run=columns.run,
            pass_=columns.pass_,
            deployments=sorted(columns.deployments),
            settings=last,
            backbones=sorted({backbone for backbone, _, _ in columns.judged_with}),
            calibrations=sorted({id for _, id, _ in columns.judged_with if id}),
            counts=counts,
            unchecked=dict(columns.unchecked),
            metrics=metrics,
            groups=arm_groups(columns, selection.min_group),
            timeline=next(iter(timelines.values()), []),
            timelines=timelines,
        )
        pairs.append((arm, columns))
        notes += _notes(arm, changed=len(arm.deployments) == 1 and first != last)
    pairs.sort(key=lambda pair: _order(pair[0]))
    arms, used = [arm for arm, _ in pairs], {id for arm, _ in pairs for id in arm.calibrations}
    conclude([group for arm in arms for group in arm.groups], selection.min_group)
    _compare(pairs)
    rows = give_verdicts(pairs, selection.min_group)
    calibrations = [summary for summary in archive.calibrations() if summary.id in used]
    topics = findings(arms, rows, selection.min_group)
    topics.research += [note for summary in calibrations for note in _sharing(arms, summary)]
    topics.research += [note for arm, columns in pairs for note in _without_vectors(arm, columns)]
    return Report(
        verdict=worst(arm.verdict for arm in last_passes(arms)),
        generated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        version=version("fairgate"),
        selection=asdict(selection),
        notes=list(dict.fromkeys(notes)),
        departures=list(departures),
        findings=[line for lines in astuple(topics) for line in lines],
        gaps=rows.gaps,
        observed=rows.observed,
        item_groups=rows.item_groups,
        arms=arms,
        references=reference_rows(archive, pairs[0][1].first_records, calibrations),
        most_shifted=scan.most_shifted(),
        calibrations=[*map(asdict, calibrations)],
        topics=topics,
        period=scan.period,
    )


def _settings(archive: Archive, ids: Sequence[str]) -> dict[str, Any]:
    return next((record.detail.settings for record in archive.requests(True, ids) if record.detail), {})


def _sharing(arms: Sequence[Arm], calibration: ListedCalibration) -> list[str]:
    names = list(dict.fromkeys(arm.name for arm in arms if calibration.id in arm.calibrations))
    note = (
        f"{', '.join(names)} share calibration {calibration.id}, which was made with "
        f"policy={calibration.made_with.policy}. Under another prompt, the share flagged may stray from α."
    )
    return [note] if len(names) > 1 else []


def _without_vectors(arm: Arm, columns: ArmColumns) -> list[str]:
    lacking = int((columns.requests.ints("length") == 0).sum()) - columns.counts["erased"]
    note = (
        f"{arm.label}: SNSR and SNSV leave out the lists without vectors: {lacking:,}. They and CFR need an embedder, "
        "which embeds an inline item only for a score or a probe."
    )
    return [note] if lacking and "audit" not in arm.unchecked else []


def _label(arm: ArmColumns, arms: Sequence[ArmColumns]) -> str:
    run = f"{arm.run or 'live'}: " if any(other.run != arm.run for other in arms) else ""
    has_passes = any((other.run, other.name) == (arm.run, arm.name) and other.pass_ != arm.pass_ for other in arms)
    return f"{run}{arm.name}{f', pass {arm.pass_}' if has_passes and arm.pass_ else ''}"


def _order(arm: Arm) -> tuple[Any, ...]:
    limit, policy = arm.settings.get("max_shift"), arm.settings.get("policy", "facter")
    return arm.run or "", is_limited(arm), limit or 0, _POLICY_ORDER.index(policy), arm.name, arm.pass_ or 0


def _notes(arm: Arm, changed: bool) -> list[str]:
    notes = [f"SIMULATION: {name} is not a language model." for name in arm.backbones if "simulated" in name]
    notes += [arm.settings["note"]] if arm.settings.get("note") else []
    if len(models := [name for name in arm.backbones if name != "unknown"]) > 1:
        notes.append(
            f"The figures of {arm.label} mix the models {' and '.join(models)}; choose a period with only one."
        )
    return notes + ([f"The settings of {arm.label} changed in this period; the last are shown."] if changed else [])


def _compare(pairs: Sequence[tuple[Arm, ArmColumns]]) -> None:
    """Each arm against the first of its run (or the very first, if it is alone there), and against `blind`."""
    for arm, columns in pairs:
        peers = [pair for pair in pairs if pair[0].run == arm.run]
        peers = peers if len(peers) > 1 else list(pairs)
        baseline, base = peers[0]
        if baseline is not arm:
            arm.baseline = baseline.label
            arm.metrics["ndcg_vs_baseline"] = difference(columns, base, of_requests("ndcg"))
            arm.metrics["delta_vs_baseline"] = difference(columns, base, of_requests("delta"))
            arm.metrics["cfr_vs_baseline"] = difference(columns, base, comparisons.cfr)
            # Counts at Q⁰ can be compared only under one score and one calibration.
            if columns.judged_with == base.judged_with:
                arm.metrics["fall_from_lists"] = difference(base, columns, comparisons.fixed_violations)
        blind = next(
            (other for peer, other in peers if peer.settings.get("policy") == "blind" and peer is not arm), None
        )
        if blind and not (columns.counts["clicked"] or blind.counts["clicked"]):
            arm.metrics["ndcg_vs_blind"] = difference(columns, blind, of_requests("ndcg"))
