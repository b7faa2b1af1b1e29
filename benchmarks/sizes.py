"""Refusals under a cap on memory and time, and the largest records. The data is INVENTED, and the model a stub."""

import argparse
import json
import resource
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from fairgate_cli.reporting import print_table
from harness import invented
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


def largest_records(stack, gateway, http, rows, count):
    described = [
        {"id": str(number), "title": invented.title(number), "description": "Work. " * 330} for number in range(400)
    ]
    for _ in range(count):
        reply = http.post("/recommend", json={"user_id": "large", "candidates": described, "probe": ["repeat"]})
        assert reply.is_success, reply.text
    with measured(rows, f"a worker writes and probes {count} requests of 0.8 MB", worker := stack.worker()):
        eventually(lambda: not (gateway.sdk.queued_seconds() or gateway.sdk.deployment().pending_probes), 600)
    for name, path in (("a page of 1,000", "records?limit=1000"), ("the dashboard", "deployments/default/overview")):
        with measured(rows, f"{name}, of those", gateway) as notes:
            notes.append(f"{len(http.get(f'/admin/{path}').raise_for_status().content) / 1e6:.0f} MB sent")
    with measured(rows, "erasing their user", worker):
        job = gateway.sdk.erase("large")
        eventually(lambda: gateway.sdk.job(job).status == "done", 600)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=300, help="how many requests of 0.8 MB")
    options = parser.parse_args()
    rows = [["", "time", "memory rose by", ""]]
    with InstantBackbone() as backbone, Stack(backbone_url=backbone.url, embedder="none") as stack:
        gateway = stack.gateway()
        with httpx.Client(base_url=gateway.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"}, timeout=300) as http:
            refusals(gateway, http, rows)
            gateway.sdk.configure(attributes={"gender": {"values": ["F", "M"], "cues": "gender"}}, probe_rate=0)
            largest_records(stack, gateway, http, rows, options.large)
    print_table(rows)


if __name__ == "__main__":
    main()
