"""An audit in a terminal."""

import sys
from functools import partial
from pathlib import Path
from typing import Unpack

from fairgate.audit import audit
from fairgate.audit.calling import AuditOptions
from fairgate.audit.results import Report
from fairgate.audit.run import AuditProgress
from fairgate_cli.options import progress_display


def run_audit(
    requests: Path, target: str | None, settings: Path | None, out: Path, **options: Unpack[AuditOptions]
) -> Report:
    with progress_display() as show:
        options["progress"] = AuditProgress(announce=_announce, count=partial(show, "model calls"))
        return audit(requests, target, settings, out, **options)


def _announce(model: str, calls: int, kept: int) -> None:
    earlier = f" {kept:,} answers are kept from an earlier run." if kept else ""
    print(f"This audit makes at most {calls:,} calls to {model}.{earlier}", file=sys.stderr, flush=True)
