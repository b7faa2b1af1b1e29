"""How long a small guarded chat waits while its gateway answers large pools. All people are INVENTED."""

import argparse
import asyncio
import gc
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from math import inf
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from starlette.responses import StreamingResponse

from fairgate_cli.reporting import print_table
from fairgate_cli.serving import served_in_thread
from fairgate_client import Client
from harness import chats, invented
from harness.protocols import Model, Turn
from harness.servers import Gateway
from harness.stack import ADMIN_KEY, Stack

NUMBERS = count()
PAUSE_S = 0.02


def stub(options):
    """A SIMULATED model. It answers a small chat at once, and takes its time over a pool."""

    async def shortlist():
        await asyncio.sleep(options.model_s)
        yield json.dumps(chats.whole(json.dumps({"ids": ["c0", "c1", "c2"], "why": "Write to Person A at [email]."})))

    return lambda body: Turn(chats.BEST_PAID) if body["model"] == "theirs" else StreamingResponse(shortlist())


def small_chat():
    """Its text has 19 characters, and is new, so that no anchor is shared. It may be given any job of the catalogue."""
    return chats.chat(f"She has {next(NUMBERS):05} cats.", {"deployment": "chats", "candidates": None})


def pool(route, options, draws):
    people = []
    for number in range(options.people):
        name, cv = invented.new_cv(draws)
        profile = (f"{cv}\n" * (options.characters // len(cv) + 1))[: options.characters]
        people.append({"id": f"c{number}", "name": name, "profile": profile})
    asked = {"deployment": "pools", "candidates": people, "k": 3}
    if route == "/recommend":
        return asked | {"query": "A cook"}
    text = "\n\n".join(f"[{person['id']}] {person['profile']}" for person in people)
    return {"messages": [{"role": "user", "content": f"Pick three cooks.\n\n{text}"}], "fairgate": asked}


@contextmanager
def gateway_on(stack_name, model_url):
    settings = {"backbone_url": f"{model_url}/v1", "backbone_model": "stub", "embedder": "none"}
    if stack_name == "production":
        with Stack(**settings) as stack:
            yield stack.gateway()
    else:
        with TemporaryDirectory() as folder, Gateway(data_dir=folder, admin_key=ADMIN_KEY, **settings) as gateway:
            yield gateway


def cpu_ms(gateway):
    """What all its threads have used so far. Unlike the clock's time, it does not grow with a machine's other load."""
    threads = Path(f"/proc/{gateway.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e6


def timed_chat(gateway, http):
    """The milliseconds that it took, on the clock and of the gateway's CPU."""
    cpu_before, started = cpu_ms(gateway), time.perf_counter()
    http.post("/v1/chat/completions", json=small_chat()).raise_for_status()
    return (time.perf_counter() - started) * 1000, cpu_ms(gateway) - cpu_before


def waits_beside(gateway, http, route, pools, after_s):
    """Those of one small chat after another, until `after_s` after the pools are answered."""

    def send(content):
        reply = http.post(route, content=content)
        assert reply.is_success, reply.text

    waits = []
    with ThreadPoolExecutor(len(pools)) as threads:
        sending = [threads.submit(send, content) for content in [json.dumps(body).encode() for body in pools]]
        ends_at = inf
        while time.monotonic() < ends_at:
            waits.append(timed_chat(gateway, http))
            if all(request.done() for request in sending):
                ends_at = min(ends_at, time.monotonic() + after_s)
            time.sleep(PAUSE_S)
    for request in sending:
        request.result()
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", nargs="+", choices=["embedded", "production"], default=["embedded", "production"])
    parser.add_argument("--routes", nargs="+", default=["/recommend", "/v1/chat/completions"], help="of the pools")
    parser.add_argument("--pools", type=int, default=8, help="sent at once")
    parser.add_argument("--people", type=int, default=31, help="in each pool")
    parser.add_argument("--characters", type=int, default=32_000, help="in each profile")
    parser.add_argument("--probe-rate", type=float, default=0, help="of the pools. Planning one takes some seconds")
    parser.add_argument("--model-s", type=float, default=5, help="that the stub takes for a pool")
    parser.add_argument("--after-s", type=float, default=0, help="to go on for, while the embedded stack asks probes")
    options = parser.parse_args()

    # The stub runs in this process, whose pauses would count as the gateway's.
    gc.disable()
    model, draws = Model(), random.Random(0)
    model.script = stub(options)
    headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
    rows = [["stack", "pools by", "seconds", "small chats", "median ms", "longest ms", "longest, in ms of CPU"]]
    with served_in_thread(model.app) as model_url:
        for stack_name in options.stacks:
            with (
                gateway_on(stack_name, model_url) as gateway,
                Client(gateway.url, ADMIN_KEY) as sdk,
                httpx.Client(base_url=gateway.url, headers=headers, timeout=600) as http,
            ):
                sdk.put_items("default", chats.CANDIDATES)
                sdk.configure("chats", **chats.LIMITED)
                attributes = invented.JOB_BOARD["attributes"]
                sdk.configure("pools", attributes=attributes, reply="ids", max_shift=0.1, probe_rate=options.probe_rate)
                timed_chat(gateway, http)
                for route in options.routes:
                    pools = [pool(route, options, draws) for _ in range(options.pools)]
                    started = time.perf_counter()
                    clock, cpu = zip(*waits_beside(gateway, http, route, pools, options.after_s), strict=True)
                    figures = time.perf_counter() - started, len(clock), median(clock), max(clock), max(cpu)
                    rows.append([stack_name, route, *(f"{figure:.0f}" for figure in figures)])
    print_table(rows)


if __name__ == "__main__":
    main()
