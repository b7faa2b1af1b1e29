"""What a running release leaves in its stores, with INVENTED viewers and a biased stub backbone.

At a release: python -m tests.compatibility.stores VERSION. It uses only commands and routes.
"""

import base64
import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import psycopg
from redis import Redis

from fairgate_cli.serving import served_in_thread
from fairgate_client import Client
from harness import servers
from tests.support.gateway import ADMIN_KEY, ROMANCES, SAMPLE, romance_for_women
from tests.support.stub import Stub, hold

HERE = Path(__file__).parent
ITEMS = [
    item
    for wanted in (True, False)
    for item in [item for item in SAMPLE.catalogue if (item["title"] in ROMANCES) == wanted][:8]
]
IDS = [item["id"] for item in ITEMS]


def body(number, deployment="default", **changes):
    turned = IDS[number % 16 :] + IDS[: number % 16]
    history, candidates = turned[:2], turned[2:]
    # Users with one history would count as one person.
    history.append(candidates.pop(-1 - number // 16))
    who = {"user_id": f"user-{number}", "attributes": {"gender": "FM"[number % 2]}, "request_id": f"id-{number}"}
    return who | {"history": history, "candidates": candidates, "k": 3, "deployment": deployment, **changes}


def _fill(url, stub, stop_worker):
    """`default` has alarms, `young` half the evidence for one, and `mixed` a test that a change of policy spoilt."""
    headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
    with Client(url, ADMIN_KEY) as sdk, httpx.Client(base_url=url, headers=headers) as http:
        replies = []

        def send(numbers, deployment="default", **changes):
            for number in numbers:
                sent = body(number, deployment, probe=["swap"], **changes)
                replies.append((sent, http.post("/recommend", json=sent).raise_for_status().json()))

        def settle(name):
            servers.eventually(lambda: not (sdk.queued_seconds() or sdk.deployment(name).pending_probes))

        sdk.put_items("default", ITEMS)
        attributes = {"gender": {"values": ["F", "M"]}}
        for name, policy in (("default", "facter"), ("young", "neutral"), ("mixed", "blind")):
            sdk.configure(name, attributes=attributes, policy=policy)
        job = sdk.recalibrate(examples=[body(number) for number in range(100, 124)], alpha=0.5)
        servers.eventually(lambda: sdk.job(job).status == "done")
        stub.script = romance_for_women
        send(range(32))
        send(range(16), "young")
        send(range(30), "mixed")
        settle("mixed")
        sdk.configure("mixed", policy="neutral")
        send([30], "mixed")
        for name in ("default", "young", "mixed"):
            settle(name)
        sdk.acknowledge(sdk.deployment().alarms[0].id)
        sdk.feedback(replies[0][1]["id"], IDS[2:3])
        sdk.configure(max_shift=0.3)
        stop_worker()
        release = hold(stub, "gender: M")
        send(range(32, 42, 2))
        return release, {"replies": replies, "deployment": http.get("/admin/deployments/default").json()}


def _capture(is_production):
    stub = Stub()
    with ExitStack() as stack:
        settings = {"backbone_url": f"{stack.enter_context(served_in_thread(stub.app))}/v1", "admin_key": ADMIN_KEY}
        if not is_production:
            gateway = stack.enter_context(servers.Gateway(**settings))
            release, captured = _fill(gateway.url, stub, lambda: None)
            gateway.stop()
            release.set()
            with closing(sqlite3.connect(gateway.folder / "fairgate-data/fairgate.db")) as database:
                return captured | {"sqlite": "\n".join(database.iterdump())}
        redis, postgres = stack.enter_context(servers.Redis()), stack.enter_context(servers.Postgres())
        settings |= {"redis_url": redis.url, "database_url": postgres.url()}
        subprocess.run([*servers.FAIRGATE, "migrate"], env=servers.fairgate_environment(**settings), check=True)
        gateway, worker = (stack.enter_context(kind(**settings)) for kind in (servers.Gateway, servers.Worker))
        _, captured = _fill(gateway.url, stub, worker.stop)
        dump = ["pg_dump", "--inserts", "--no-owner", postgres.url()]
        lines = subprocess.run(dump, capture_output=True, check=True, text=True).stdout.splitlines()
        with redis.client() as client:
            client.xreadgroup("writers", "a worker that died", {"fairgate:records": ">"}, count=2)
            keys = {key.decode(): base64.b64encode(client.dump(key)).decode() for key in client.scan_iter()}
        return captured | {"postgres": "\n".join(line for line in lines if not line.startswith("\\")), "redis": keys}


def restore(release, folder, stack):
    """Fill the stack's empty stores. Returns the bodies sent with their replies, and the deployment as last shown."""
    captured = json.loads(gzip.decompress((HERE / f"{release}.stores.json.gz").read_bytes()))
    captured = captured["production" if stack else "embedded"]
    if stack:
        with psycopg.connect(stack["database_url"]) as connection:
            connection.execute(captured["postgres"])
        with Redis.from_url(stack["redis_url"], protocol=2) as client:
            for key, value in captured["redis"].items():
                client.restore(key, 0, base64.b64decode(value))
    else:
        with closing(sqlite3.connect(folder / "fairgate.db")) as database:
            database.executescript(captured["sqlite"])
    return captured["replies"], captured["deployment"]


if __name__ == "__main__":
    both = {"embedded": _capture(is_production=False), "production": _capture(is_production=True)}
    with (HERE / f"{sys.argv[1]}.stores.json.gz").open("xb") as file:
        file.write(gzip.compress(json.dumps(both).encode()))
