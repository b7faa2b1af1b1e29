"""SQLite that cannot be written to."""

import os
import shutil

import pytest
from sqlalchemy import event

from harness.servers import run_fairgate
from tests.support.gateway import example

# Root ignores a file's mode, unless it gives that right up.
AS_ANYONE = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()


@pytest.mark.parametrize("copied", ["after stopping", "while running", "without the index"])
def test_an_auditor_can_verify_a_read_only_copy(embedded, tmp_path, copied):
    for number in range(3):
        embedded.post(example(number))
    if copied == "after stopping":
        embedded.stop()
    left_out = shutil.ignore_patterns("*-shm") if copied == "without the index" else None
    folder = shutil.copytree(embedded.settings.data_dir, tmp_path / "50% of #1?", ignore=left_out)
    files = {path: path.read_bytes() for path in folder.iterdir()}
    assert (folder / "fairgate.db-wal" in files) == (copied != "after stopping")
    for path in (*files, folder):
        path.chmod(0o555)
    checked = run_fairgate("evaluate", "--verify", before=AS_ANYONE, data_dir=folder)
    assert checked.returncode == 0 and "Verified 3 records" in checked.stdout, checked.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == files
    refused = run_fairgate("migrate", before=AS_ANYONE, data_dir=folder)
    assert refused.returncode == 2 and f"{folder} is read-only" in refused.stderr
    folder.chmod(0o755)


@pytest.mark.parametrize(("pragma", "cause"), [("query_only=1", "readonly"), ("max_page_count=1", "full")])
def test_it_is_not_ready_while_it_cannot_write(embedded, pragma, cause):
    assert embedded.http.get("/readyz").is_success
    event.listen(embedded.wiring.database.engine, "checkout", lambda raw, *_: raw.execute(f"PRAGMA {pragma}"))
    if cause == "full":
        assert embedded.post(example(profile="A long career. " * 2000)).status_code == 503
    reply = embedded.http.get("/readyz")
    assert reply.status_code == 503 and cause in reply.json()["detail"]
