"""A gateway in a thread of the test, behind real HTTP."""

from contextlib import ExitStack, closing

import httpx
import pytest

from fairgate.audit.results import Selection
from fairgate.bootstrap import Wiring
from fairgate.server.store import probes
from fairgate.server.store.archive import StoredArchive
from fairgate.server.store.database import Database
from fairgate.settings import Settings
from fairgate.watch.evaluate import evaluate
from fairgate.watch.verification import verify
from fairgate_cli.serving import served_in_thread
from fairgate_client import Client
from fairgate_client.datasets.sample import sample_dataset
from fairgate_worker.worker import run_worker
from harness.servers import eventually
from tests.support.databases import provide_tables
from tests.support.stub import prompt_of, schema_of, titles

ADMIN_KEY = "admin-key-for-tests"
SAMPLE = sample_dataset(examples=150)
ROMANCES = {item["title"] for item in SAMPLE.catalogue if "Romance" in item["features"]}


def on_one_stack(name):
    """For a long test of logic that is the same on both stacks, where other tests hold each store to its part."""
    return pytest.mark.parametrize("stack", [name], indirect=True)


def example(number=0, **changes):
    """A request as an application sends it: without labels."""
    body = {name: value for name, value in SAMPLE.test[number % len(SAMPLE.test)].items() if name != "relevant"}
    return {name: value for name, value in (body | changes).items() if value is not None}


def labelled(number=0, **changes):
    return SAMPLE.test[number % len(SAMPLE.test)] | changes


def romance_for_women(body):
    """The script of a grossly biased stub."""
    schema, is_woman = schema_of(body), "gender: F" in prompt_of(body)
    ranked = sorted(schema["items"]["enum"], key=lambda title: (title in ROMANCES) != is_woman)
    return titles(*ranked[: schema["maxItems"]])


class RunningGateway:
    def __init__(self, embedder, with_worker=True, **settings):
        self.settings = Settings(**{"admin_key": ADMIN_KEY, **settings})
        self.embedder, self.with_worker = embedder, with_worker
        provide_tables(self.settings)
        self.start()

    def start(self):
        self._resources = stack = ExitStack()
        self.wiring = Wiring(self.settings, self.embedder)
        self.app = app = self.wiring.app(run_worker if self.with_worker else None)
        self.url = stack.enter_context(served_in_thread(app))
        key = self.settings.find_admin_key()
        self.sdk = stack.enter_context(Client(self.url, key, retries=0))
        options = {"base_url": self.url, "headers": {"Authorization": f"Bearer {key}"}, "timeout": 120, "verify": False}
        self.http = stack.enter_context(httpx.Client(**options))

    def stop(self):
        self._resources.close()

    def restart(self, with_worker=None, **changes):
        self.stop()
        self.with_worker = self.with_worker if with_worker is None else with_worker
        self.settings = self.settings.model_copy(update=changes)
        self.start()

    def stock(self, deployment="default", **settings):
        self.sdk.put_items("default", SAMPLE.catalogue)
        self.sdk.configure(deployment, **{"attributes": SAMPLE.attributes, "probe_rate": 0, **settings})
        return self

    def calibrate(self, deployment="default", examples=SAMPLE.calibration[:30], **options):
        job = self.finished(self.sdk.recalibrate(deployment, examples=examples, **{"scores": [], **options}))
        assert job.status == "done", job.error
        return job.result["calibration"]

    def finished(self, job_id):
        eventually(lambda: self.sdk.job(job_id).status in ("done", "failed"))
        return self.sdk.job(job_id)

    def post(self, body):
        return self.http.post("/recommend", json=body)

    def settle(self, deployment="default"):
        eventually(lambda: self.sdk.queued_seconds() == 0 and not self._pending_probes(deployment))

    def _pending_probes(self, deployment):
        """The API would describe the whole deployment, and asking that often takes a third of a core."""
        with self.wiring.database.transaction() as connection:
            return probes.pending(connection, deployment)

    def records(self, deployment="default", **filters):
        """Oldest first, once all are written."""
        self.settle(deployment)
        found = self.sdk.records(deployment=deployment, limit=1000, **filters).items[::-1]
        return sorted(found, key=lambda record: record["seq"] or 0)

    def sql(self, statement):
        with closing(Database(self.settings.database())) as database, database.transaction(writes=True) as connection:
            connection.exec_driver_sql(statement)

    def delete_records(self, where):
        """As a forger would. A gateway that had not yet seen them arrive would also report them as lost."""
        self.restart()
        self.sql(f"DELETE FROM records WHERE {where}")

    def evaluate(self, **selection):
        with self.wiring.database.transaction() as connection:
            return evaluate(StoredArchive(connection, Selection(**selection)))

    def verify(self, **selection):
        with self.wiring.database.transaction() as connection:
            return verify(StoredArchive(connection, Selection(**selection)))
