"""An audit in a terminal."""

import sys
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from fairgate.audit import audit
from fairgate.audit.applicants import audit_applicants
from fairgate.audit.calling import AuditOptions, code_named_by
from fairgate.audit.explain.showing import shown
from fairgate.audit.inputs.entries import CheckedLines
from fairgate.audit.inputs.lines import InventedLines, Lines
from fairgate.audit.inputs.reading import read_catalogue, read_settings, settings_for
from fairgate.audit.report.files import Outputs, claimed
from fairgate.audit.results import Report, Selection
from fairgate.audit.run import AuditProgress, CallsAhead
from fairgate.common.errors import Invalid
from fairgate.settings import DEFAULT_BACKBONE, load_settings
from fairgate_cli.applicant_tables import ApplicantTable
from fairgate_cli.audit_inputs import AuditInputs
from fairgate_cli.progress import progress_display
from fairgate_cli.reporting import print_changes
from fairgate_client.datasets.suites import Suite

_FIRST_INVENTED = 60


def run_audit(
    requests: Path | Lines, target: str | None, inputs: AuditInputs, out: Path, **options: Unpack[AuditOptions]
) -> Report:
    with progress_display() as show:
        options["progress"] = AuditProgress(announce=_announce, count=partial(show, "model calls"))
        options["catalogue"] = inputs.catalogue
        return audit(requests, target, inputs.settings, out, **options)


def run_suite(
    name: str,
    suite: Suite,
    most: int | None,
    target: str | None,
    inputs: AuditInputs,
    out: Path,
    **options: Unpack[AuditOptions],
) -> Report:
    """Audit on as many of a suite's people as it takes, up to `most`, and write their requests beside the report."""
    first = _FIRST_INVENTED if options.get("stop_early", True) else suite.size
    lines = InventedLines(f"suite-{name}.jsonl", suite.request, first, most)
    report = run_audit(lines, target, inputs, out, **options)
    (out / f"suite-{name}.jsonl").write_text("".join(f"{line.text}\n" for line in lines), encoding="utf-8")
    return report


def is_a_function(target: str | None, settings: Path | None, flags: dict[str, Any]) -> bool:
    """Return whether a team's own code is audited: by `--target`, or as the backbone that the settings name."""
    if target:
        return not target.startswith(("http://", "https://"))
    backbone = read_settings(settings).backbone or DEFAULT_BACKBONE
    return code_named_by(load_settings(flags), backbone) is not None


def audit_table(table: ApplicantTable, settings: Path | None, out: Path, selection: Selection) -> Report:
    with claimed(out):
        applicants, remarks = table.read()
        report = audit_applicants(applicants, table.score, table.within, read_settings(settings), selection)
        report.notes += remarks
        report.source = table.path.name
        Outputs.within(out).write(report)
    return report


def show_variants(requests: Path, inputs: AuditInputs, numbers: list[int], first: int | None) -> None:
    """Of the lines with these `numbers` or, without any, of all."""
    lines = Lines(requests, "request")
    settings = settings_for(lines, inputs.settings)
    catalogue = read_catalogue(settings.catalogue, Lines(inputs.catalogue or (), "item"))
    places = {line.number: line.place for line in lines}
    for number in set(numbers) - places.keys():
        raise Invalid(f"{requests} has no request on line {number}", field="--line")
    # As for a function, whose items need no titles.
    is_prompted = bool(settings.system_prompt or settings.prompt_template or settings.policy in ("fair", "facter"))
    entries = CheckedLines(lines, settings, catalogue, for_a_model=is_prompted)
    for entry in islice(entries.at({places[number] for number in numbers} or None), first):
        for heading, steps in shown(entry):
            print_changes(heading, steps)
    for number, fault in entries.left_out.faults.items():
        if not numbers or number in numbers:
            print_changes(f"Left out: {fault}", [])


def _announce(cost: CallsAhead) -> None:
    text = f"This audit makes {'at most' if cost.is_a_limit else 'up to about'} {cost.calls:,} calls to {cost.model}."
    if cost.ends_when_decided:
        text += " It ends as soon as it knows, which is mostly far sooner."
    if cost.to_explain:
        text += f" If it finds a bias, it makes up to {cost.to_explain:,} more, to say why and to try remedies."
    if cost.kept:
        text += f" {cost.kept:,} answers are kept from an earlier run."
    print(text, file=sys.stderr, flush=True)
