"""The commands of the Compose file, and their signals, as real processes."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from fairgate.settings import Settings
from harness.servers import FAIRGATE, Gateway, Worker, eventually, free_port, run_fairgate
from tests.conftest import require
from tests.support.gateway import ADMIN_KEY, SAMPLE, example, labelled
from tests.support.stub import hold

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
PASSWORD = "p@ss/w:rd#?%41"


@pytest.fixture
def database_url(postgres):
    """A database without tables."""
    return postgres.new_database()


def composed(**variables):
    has_plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    program = ["docker", "compose"] if has_plugin else [require(shutil.which("docker-compose"), "Docker Compose")]
    variables = {"POSTGRES_PASSWORD": PASSWORD, "FAIRGATE_ADMIN_KEY": ADMIN_KEY, "FAIRGATE_API_KEYS": "app"} | variables
    command = [*program, "-f", COMPOSE_FILE, "--profile", "gpu", "--profile", "cpu", "config"]
    printed = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True).stdout
    return yaml.safe_load(printed)["services"]


@pytest.fixture(scope="module")
def compose():
    return composed()


def test_every_image_is_pinned_or_built_and_every_lasting_service_has_a_health_check(compose):
    assert [name for name, service in compose.items() if "image" not in service] == ["gateway", "migrate", "worker"]
    assert all(re.search(r":v?\d+\.\d+", service["image"]) for service in compose.values() if "build" not in service)
    assert [name for name, service in compose.items() if "healthcheck" not in service] == ["migrate"]
    assert compose["vllm-cpu"]["cap_add"] == ["SYS_NICE"]


def test_vllm_takes_chats_that_offer_tools(compose):
    assert {"--enable-auto-tool-choice", "--tool-call-parser=hermes"} <= set(compose["vllm-gpu"]["command"])
    assert "--tool-call-parser=mistral" in composed(BACKBONE_TOOL_PARSER="mistral")["vllm-cpu"]["command"]


def test_compose_passes_every_setting_on_and_makes_none_up(compose):
    not_for_compose = {"data_dir", "url", "backbone_precision"}
    given = {f"FAIRGATE_{name.upper()}": name for name in Settings.model_fields.keys() - not_for_compose}
    assert composed(**given)["worker"]["environment"].items() >= given.items()
    assert not compose["gateway"]["environment"].get("FAIRGATE_BACKBONE_MODEL")


def test_compose_passes_on_a_proxy_and_certificates_and_outwaits_a_request():
    outbound = {"HTTPS_PROXY": "http://proxy:3128", "NO_PROXY": "backbone", "SSL_CERT_FILE": "/etc/company.pem"}
    services = composed(**outbound)
    for service in (services["gateway"], services["worker"], services["vllm-gpu"]):
        assert service["environment"].items() >= outbound.items() and "/etc/company.pem" in str(service["volumes"])
    minutes, seconds = re.fullmatch(r"(?:(\d+)m)?(\d+)s", services["gateway"]["stop_grace_period"]).groups("0")
    assert 60 * int(minutes) + int(seconds) > 2 * Settings().backbone_deadline_s + 10


def test_the_postgres_password_may_hold_any_character(compose, postgres, monkeypatch, fairgate):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        connection.execute(f"CREATE ROLE guarded LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        rules = postgres.folder / "data" / "pg_hba.conf"
        rules.write_text(f"host all guarded 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        connection.execute("SELECT pg_reload_conf()")
    given = compose["migrate"]["environment"]
    url = given["FAIRGATE_DATABASE_URL"].replace("@postgres/fairgate", "@" + url.partition("@")[2])
    url = url.replace("//fairgate", "//guarded")
    assert fairgate("migrate", database_url=url)[0] == 2
    monkeypatch.setenv("PGPASSWORD", given["PGPASSWORD"])
    assert fairgate("migrate", database_url=url)[0] == 0


def test_the_compose_commands_serve_as_processes(compose, production, stub, start_gateway):
    given = {name.removeprefix("FAIRGATE_").lower(): value for name, value in compose["gateway"]["environment"].items()}
    settings = (
        {name: value for name, value in given.items() if value}
        | production
        | {"backbone_url": stub.url, "backbone_model": "stub"}
    )
    assert "run `fairgate migrate`" in run_fairgate("worker", **settings).stderr
    assert run_fairgate(*compose["migrate"]["command"], **settings).returncode == 0
    admin = start_gateway(**production, with_worker=False).stock()
    gateway, worker = Gateway(**settings), Worker(**settings)
    local = {"0.0.0.0": "127.0.0.1", "8000": str(gateway.port)}
    gateway.command = lambda: [*FAIRGATE, *(local.get(word, word) for word in compose["gateway"]["command"])]
    worker.command = lambda: [*FAIRGATE, *compose["worker"]["command"]]
    with gateway, worker:
        admin.calibrate()
        for number in range(20):
            reply = httpx.post(
                f"{gateway.url}/recommend", json=example(number), headers={"Authorization": "Bearer app"}, verify=False
            )
            assert reply.json()["fairness"]["reason"] is None
        assert len(admin.records()) == 20
        for _ in range(4):
            counts = re.findall(
                r"^fairgate_verdicts_total\{.*\} (.*)", httpx.get(f"{gateway.url}/metrics").text, re.MULTILINE
            )
            assert sum(map(float, counts)) == 20
        assert run_fairgate(*compose["worker"]["healthcheck"]["test"][2:], **settings).returncode == 0
        assert sum(json.loads(line).get("route") == "/recommend" for line in gateway.log().splitlines()) == 20


def test_sigterm_finishes_what_is_in_flight(production, stub, start_gateway):
    admin, release = start_gateway(**production).stock(), hold(stub, "held back")
    with Gateway(**production, backbone_url=stub.url) as gateway, ThreadPoolExecutor() as pool:
        pending = pool.submit(httpx.post, f"{gateway.url}/recommend", json=example(query="held back"), timeout=60)
        eventually(lambda: stub.in_flight)
        gateway.process.terminate()
        eventually(lambda: not gateway.is_ready())
        release.set()
        assert [record["id"] for record in eventually(admin.records)] == [pending.result().json()["id"]]
        gateway.process.wait(60)


def test_a_job_whose_worker_is_killed_is_resumed_by_another(production, stub, start_gateway):
    admin, release = start_gateway(**production, with_worker=False).stock(), hold(stub, "held back")
    job = admin.sdk.recalibrate(examples=[*SAMPLE.calibration[:20], labelled(query="held back")], scores=[])
    with Worker(**production, backbone_url=stub.url) as doomed:
        eventually(lambda: admin.sdk.job(job).done == 20)
        doomed.kill()
    release.set()
    with Worker(**production, backbone_url=stub.url) as successor:
        assert admin.finished(job).status == "done"
    assert successor.process.returncode == 0 and len(stub.requests) == 22


def test_doctor_says_what_to_fix(production, stub, fairgate):
    nowhere = f"127.0.0.1:{free_port()}"
    code, broken = fairgate(
        "doctor", **production | {"redis_url": f"redis://{nowhere}", "backbone_url": f"http://{nowhere}/v1"}
    )
    assert code == 1
    assert all(hint in broken for hint in ("fairgate migrate", "REDIS_URL", "BACKBONE_URL"))
    fairgate("migrate", **production)
    _, healthy = fairgate("doctor", **production, backbone_url=stub.url)
    assert [line.split()[0] for line in healthy.splitlines()] == ["ok"] * 3
