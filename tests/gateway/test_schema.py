import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from fairgate.errors import Unavailable
from fairgate.store import migrations
from fairgate.store.schema import metadata
from tests.support.gateway import ADMIN_KEY, example


def test_the_migrations_build_the_schema_that_the_code_uses(gateway):
    with gateway.services.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(embedded):
    with embedded.services.database.transaction(writes=True) as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer Fairgate"):
        migrations.upgrade(embedded.services.database)


def test_schemathesis_finds_no_server_error(production, start_gateway, tmp_path):
    gateway = start_gateway(**production).stock(on_error="fallback")
    gateway.calibrate()
    gateway.post(example())
    command = [Path(sys.executable).parent / "schemathesis", "run", f"{gateway.url}/openapi.json", "--seed", "1"]
    command += ["-H", f"Authorization: Bearer {ADMIN_KEY}", "--checks", "not_a_server_error", "--max-examples", "25"]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--request-timeout", "60"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
