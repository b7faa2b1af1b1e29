"""Refusals under a cap on memory and time, and each path at ten times its usual size. INVENTED data, stub backbone."""

import json
import resource
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from fairgate.fairness import Item
from fairgate.fairness.catalogue import Batch, Catalogue
from fairgate_cli.reporting import print_table
from harness import invented
from harness.faults import on_route
from harness.instant import InstantBackbone
from harness.servers import eventually
from harness.stack import ADMIN_KEY, Stack
from harness.templates import RUNAWAY_TEMPLATES

SPARE_MB, MOST_SECONDS = 256, 5


def floods():
    keys = {f"{number:x}": 1 for number in range(80_000)}
    yield "80,000 attributes", "POST /recommend", {"attributes": keys}
    yield "80,000 unknown fields", "POST /recommend", keys
    yield "80,000 values of an item", "POST /recommend", {"history": [{"id": "1", "values": keys}]}
    yield "300,000 candidates", "POST /recommend", {"candidates": [1] * 300_000}
    yield "a context of 300,000 numbers", "POST /recommend", {"context": {"a": [1] * 300_000}}
    yield "a body of 50 MB", "POST /recommend", {"profile": "x" * 50_000_000}
    chat = {"messages": [{"role": "user", "content": [1] * 300_000}], "fairgate": {}}
    yield "a chat of 300,000 parts", "POST /v1/chat/completions", chat
    yield "a catalogue of 200,000 items", "PUT /admin/catalogues/big", {"items": [{"id": 1}] * 200_000}
    yield "a deployment with 80,000 attributes", "PUT /admin/deployments/big", {"attributes": keys}
    for name, source in RUNAWAY_TEMPLATES.items():
        yield f"template: {name}", "PUT /admin/deployments/big", {"prompt_template": source}


def status_mb(process, name):
    status = Path(f"/proc/{process.process.pid}/status").read_text()
    return int(status.partition(f"{name}:")[2].split()[0]) / 1024


@contextmanager
def measured(rows, name, process):
    """Adds a row with the time taken, and how far the process's memory rose."""
    Path(f"/proc/{process.process.pid}/clear_refs").write_text("5")
    before, started, notes = status_mb(process, "VmRSS"), time.perf_counter(), []
    yield notes
    seconds, grown = time.perf_counter() - started, status_mb(process, "VmHWM") - before
    rows.append([name, f"{seconds:.2f} s", f"{grown:.0f} MB", ", ".join(notes)])


def refusals(gateway, http, rows):
    cap = int(status_mb(gateway, "VmData") + SPARE_MB) << 20
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    for name, route, body in floods():
        content = json.dumps(body, separators=(",", ":"))
        with measured(rows, name, gateway) as notes:
            reply = http.request(*route.split(), content=content, timeout=MOST_SECONDS)
            assert reply.status_code in (400, 413, 422), (name, reply.text)
            notes.append(str(reply.status_code))
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)


def larger_requests(gateway, http, rows):
    for scale in (1, 10):
        ids = [str(number) for number in range(50 * scale)]
        body = {
            "history": ids[: 10 * scale],
            "candidates": ids[10 * scale :],
            "k": 10,
            "profile": "She cooks. " * 290 * scale,
        }
        chat = on_route("v1/chat/completions", {name: body[name] for name in ("history", "candidates", "k")})
        chat["messages"][0]["content"] = body["profile"]
        for route, sent in (("/recommend", body), ("/v1/chat/completions", chat)):
            with measured(rows, f"100 of {route}, at {scale}x", gateway):
                for _ in range(100):
                    http.post(route, json=sent).raise_for_status()


def largest_records(stack, gateway, http, rows):
    described = [{"id": str(number), "description": "Work. " * 330} for number in range(400)]
    for _ in range(300):
        http.post(
            "/recommend", json={"user_id": "large", "candidates": described, "probe": ["repeat"]}
        ).raise_for_status()
    with measured(rows, "a worker writes and probes 300 requests of 0.8 MB", worker := stack.worker()):
        eventually(lambda: not (gateway.sdk.queued_seconds() or gateway.sdk.deployment().pending_probes), 600)
    for name, path in (("a page of 1,000", "records?limit=1000"), ("the dashboard", "deployments/default/overview")):
        with measured(rows, f"{name}, of those", gateway) as notes:
            notes.append(f"{len(http.get(f'/admin/{path}').raise_for_status().content) / 1e6:.0f} MB sent")
    with measured(rows, "erasing their user", worker):
        job = gateway.sdk.erase("large")
        eventually(lambda: gateway.sdk.job(job).status == "done", 600)


def many_uploads(rows):
    vectors = np.ones((1, 384), np.float32)
    for count in (10_000, 100_000):
        for name, title in (("titles of their own", invented.title), ("one title", lambda _: "Nurse")):
            uploads = [
                Batch(items=[Item(str(n), title(n), (), vectors[0])], retired=set(), vectors=vectors)
                for n in range(count)
            ]
            started = time.perf_counter()
            Catalogue("", None).updated(uploads, "", count).indexed()
            rows.append([f"indexing {count:,} uploads, {name}", f"{time.perf_counter() - started:.2f} s", "", ""])


def main():
    rows = [["", "time", "memory rose by", ""]]
    with InstantBackbone() as backbone, Stack(backbone_url=backbone.url) as stack:
        gateway = stack.gateway()
        with httpx.Client(base_url=gateway.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"}, timeout=300) as http:
            refusals(gateway, http, rows)
            gateway.sdk.put_items("default", invented.catalogue(500))
            gateway.sdk.configure(attributes={"gender": {"values": ["F", "M"], "cues": "gender"}}, probe_rate=0)
            larger_requests(gateway, http, rows)
            largest_records(stack, gateway, http, rows)
    many_uploads(rows)
    print_table(rows)


if __name__ == "__main__":
    main()
