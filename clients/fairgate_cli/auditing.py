"""An audit in a terminal."""

import sys
from functools import partial
from pathlib import Path
from typing import Unpack

from fairgate.audit import audit
from fairgate.audit.applicants import audit_applicants
from fairgate.audit.calling import AuditOptions
from fairgate.audit.inputs import read_settings
from fairgate.audit.report.files import Outputs, claimed
from fairgate.audit.results import Report, Selection
from fairgate.audit.run import AuditProgress
from fairgate_cli.applicant_tables import ApplicantTable
from fairgate_cli.options import progress_display


def run_audit(
    requests: Path, target: str | None, settings: Path | None, out: Path, **options: Unpack[AuditOptions]
) -> Report:
    with progress_display() as show:
        options["progress"] = AuditProgress(announce=_announce, count=partial(show, "model calls"))
        return audit(requests, target, settings, out, **options)


def audit_table(table: ApplicantTable, settings: Path | None, out: Path, min_group: int) -> Report:
    with claimed(out):
        selection = Selection(min_group=min_group)
        report = audit_applicants(table.read(), table.score, table.within, read_settings(settings), selection)
        Outputs.within(out).write(report)
    return report


def _announce(model: str, calls: int, kept: int) -> None:
    earlier = f" {kept:,} answers are kept from an earlier run." if kept else ""
    print(f"This audit makes at most {calls:,} calls to {model}.{earlier}", file=sys.stderr, flush=True)
