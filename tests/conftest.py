import gc
import os
import shutil
import ssl
import sys
from functools import cache
from pathlib import Path

import fastapi.routing
import hypothesis
import pytest

from fairgate.settings import Settings
from fairgate.targets.embedder import SentenceEmbedder
from fairgate_cli import main
from fairgate_cli.serving import served_in_thread
from harness import servers
from tests.support.databases import migrated_postgres
from tests.support.gateway import SAMPLE, RunningGateway
from tests.support.stub import Stub

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")

# At Python's own threshold of 700 objects, collecting garbage takes about a tenth of the tests' time.
gc.set_threshold(50_000)
# FastAPI would build the same validators of replies anew for each of the tests' gateways.
fastapi.routing.create_model_field = cache(fastapi.routing.create_model_field)

_new_ssl_context = ssl.create_default_context
_shared_ssl_context = cache(_new_ssl_context)


def _ssl_context(*purpose, **trusted):
    """Each HTTP client would parse its file of trusted certificates anew. Who names no file may add to the context."""
    create = _shared_ssl_context if trusted.get("cafile") else _new_ssl_context
    return create(*purpose, **trusted)


ssl.create_default_context = _ssl_context

# If one of these started late, the other processes would be idle while it ends.
LONG_FILES = (
    "tests/production/test_faults.py",
    "tests/gateway/test_schema.py",
    "tests/watch/",
    "tests/test_benchmarks.py",
)

REAL_DATA = os.environ.get("FAIRGATE_TEST_DATA")
# The developer's settings must not reach the tests, but pytest's worker processes inherit the data folder from here.
for name in [name for name in os.environ if name.startswith("FAIRGATE_") and name != "FAIRGATE_TEST_DATA"]:
    del os.environ[name]
# Without stored bytecode, each process that a test starts would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_configure(config):
    """Where the processes outnumber the cores, keep each core's equal share of them on it. Any others may move.

    A gateway's threads take turns thousands of times a second, which takes a fifth less CPU within one core.
    """
    if not hasattr(config, "workerinput") or not hasattr(os, "sched_setaffinity"):
        return
    cores = sorted(os.sched_getaffinity(0))
    processes = config.workerinput["workercount"]
    number = int(config.workerinput["workerid"].removeprefix("gw"))
    if processes > len(cores) and number < processes - processes % len(cores):
        os.sched_setaffinity(0, {cores[number % len(cores)]})


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_FILES))


def require(found, what):
    """Skip where a program is missing, except in CI, which must run everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


class RememberingEmbedder(SentenceEmbedder):
    """The real embedder, which sees each text once in a test run."""

    def __init__(self, name):
        super().__init__(name)
        self._vectors = {}

    async def embed(self, texts):
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(new, await super().embed(new), strict=True))
        return [self._vectors[text] for text in texts]


@pytest.fixture(scope="session")
def embedder():
    return RememberingEmbedder(Settings().embedder)


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("FAIRGATE_TEST_DATA does not name a folder of real data")
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def _stub():
    stub = Stub(item["title"] for item in SAMPLE.catalogue)
    with served_in_thread(stub.app) as url:
        stub.url = f"{url}/v1"
        yield stub


@pytest.fixture
def stub(_stub):
    _stub.reset()
    return _stub


@pytest.fixture(scope="session")
def _redis():
    require(shutil.which("redis-server"), "redis-server")
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def _postgres():
    require(servers.postgres_programs(), "Postgres")
    # Tests kill processes, not the machine, so nothing needs to reach the disk.
    # Autovacuum would start a process each minute for every database that a test has left behind.
    with servers.Postgres("-c", "fsync=off", "-c", "autovacuum=off") as server:
        yield server


def running(server):
    """A test may have left it killed."""
    return server if server.process.poll() is None else server.start()


@pytest.fixture
def redis(_redis):
    with running(_redis).client() as client:
        client.flushall()
    return _redis


@pytest.fixture
def postgres(_postgres):
    return running(_postgres)


@pytest.fixture
def database_url(postgres):
    """A file whose tests need a database without tables has its own fixture of this name."""
    return migrated_postgres(postgres)


@pytest.fixture
def production(redis, database_url):
    return {"redis_url": redis.url, "database_url": database_url}


@pytest.fixture(params=["embedded", "production"])
def stack(request):
    """The settings of each stack. Every test that uses this is part of the contract that both must keep."""
    return request.getfixturevalue("production") if request.param == "production" else {}


@pytest.fixture
def start_gateway(embedder, stub, tmp_path):
    started = []

    def start(**settings):
        defaults = {"embedder": embedder, "data_dir": tmp_path / "data", "backbone_url": stub.url}
        started.append(RunningGateway(**defaults | settings))
        return started[-1]

    yield start
    for gateway in started:
        gateway.stop()


@pytest.fixture
def gateway(stack, start_gateway):
    return start_gateway(**stack).stock()


@pytest.fixture
def embedded(start_gateway):
    return start_gateway().stock()


@pytest.fixture
def fairgate(monkeypatch, capsys, tmp_path, embedder):
    """Runs the command in this process and in an empty folder. Returns its exit code and all that it printed.

    Keyword arguments are settings, which that one command finds in its environment.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairgate.targets.embedder.SentenceEmbedder", lambda _, **options: embedder)
    SAMPLE.cut(30, 40).save(tmp_path / "sample")

    def run(line, *more, **settings):
        monkeypatch.setattr(sys, "argv", ["fairgate", *line.split(), *map(str, more)])
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            for name, value in settings.items():
                patch.setenv(f"FAIRGATE_{name.upper()}", str(value))
            main.main()
        return stopped.value.code, "".join(capsys.readouterr())

    # A command tunes the interpreter for itself, which would slow every later test of this process.
    switch_interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    yield run
    sys.setswitchinterval(switch_interval)
    gc.set_threshold(*thresholds)
