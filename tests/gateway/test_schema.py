import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from fairgate.common.errors import Unavailable
from fairgate.server.store import migrations
from fairgate.server.store.schema import metadata
from tests.support.gateway import ADMIN_KEY, example, romance_for_women


def test_the_migrations_build_the_schema_that_the_code_uses(gateway):
    with gateway.wiring.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(embedded):
    with embedded.wiring.database.transaction(writes=True) as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer Fairgate"):
        migrations.upgrade(embedded.wiring.database)


def test_every_route_answers_as_the_openapi_document_says(embedded, stub):
    embedded.sdk.configure(max_shift=0.5, on_alarm={"max_shift": 0.1})
    embedded.calibrate(alpha=0.5)
    stub.script = romance_for_women
    ids = [embedded.sdk.recommend(**example(number, probe=["swap"])).id for number in range(80)]
    job = embedded.finished(embedded.sdk.erase(example(39)["user_id"]))
    embedded.settle()
    embedded.sdk.configure("chat")
    stub.script = lambda body: None
    bodies = {
        "/recommend": example(),
        "/v1/chat/completions": {"messages": [{"role": "user", "content": "Hi"}], "fairgate": {"deployment": "chat"}},
        "/feedback": {"id": ids[0], "relevant": ["1"]},
        "/admin/catalogues/{name}": {"items": []},
        "/admin/recalibrate": {"alpha": 0.2},
        "/admin/calibrations/{id}/activate": {},
        "/admin/deployments/{name}": {},
        "/admin/deployments/{name}/apply": {"settings": {}, "dry_run": True},
        "/admin/compare": {"request": example(), "variants": [{"gender": "F"}]},
    }
    document, without_key = embedded.http.get("/openapi.json").json(), set()
    for path, methods in document["paths"].items():
        id = {"/admin/records/{id}": ids[0], "/admin/jobs/{id}": job.id}.get(path, 1)
        # The stub has none of these, and `tests/wires` has them.
        is_elsewhere = path.startswith(("/v1/responses", "/v1/messages", "/v1/embeddings", "/v1/models/"))
        for method, operation in () if is_elsewhere else methods.items():
            name = "chat" if method == "delete" else "default"
            url = path.format(name=name, id=id, user_id="nobody", candidate_id="nobody")
            response = embedded.http.request(method, url, json=None if method == "get" else bodies.get(path))
            kind = response.headers["content-type"].partition(";")[0]
            content = operation["responses"][str(response.status_code)]["content"][kind]
            assert response.is_success and content["schema"], url
            if kind == "application/json":
                jsonschema_rs.validate(content["schema"] | {"components": document["components"]}, response.json())
                named = document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]
                assert response.json().keys() == named["properties"].keys() or path == "/v1/chat/completions", url
            without_key |= {path} if operation.get("security") == [] else set()
    assert without_key == {"/healthz", "/readyz", "/metrics"}


def test_schemathesis_finds_no_server_error(production, start_gateway, tmp_path):
    gateway = start_gateway(**production).stock(on_error="fallback")
    gateway.calibrate()
    gateway.post(example())
    command = [Path(sys.executable).parent / "schemathesis", "run", f"{gateway.url}/openapi.json", "--seed", "1"]
    command += [
        "-H",
        f"Authorization: Bearer {ADMIN_KEY}",
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--max-examples",
        "5",
    ]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--request-timeout", "60"]
    # It takes the same settings as the PUT, and those are most of the time.
    command += ["--exclude-path", "/admin/deployments/{name}/apply"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
