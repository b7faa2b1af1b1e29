import csv
import json
from pathlib import Path

import pytest

from tests.screening.agency import LIMITED, screener


@pytest.fixture
def guarded(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**LIMITED)
    stub.script = screener(against_women=200)
    return gateway


@pytest.fixture
def audited(fairgate, monkeypatch):
    """Audits a table of these rows. Returns its report, if there is one, and all that was printed."""
    # Drawing the page would take most of the time. The browser's tests look at it.
    monkeypatch.setattr("fairgate.audit.report.page.as_html", lambda report: "")

    def run(rows, flags, *more):
        with Path("table.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        _, output = fairgate(f"audit table.csv --out out {flags}", *more)
        report = Path("out/report.json")
        return json.loads(report.read_text()) if report.exists() else None, output

    return run
