"""What Fairgate adds to a call, beside LiteLLM and Portkey, against one instant stub. All data is INVENTED.

`peers.py` says how to install the two.
"""

import argparse
import asyncio
import re
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.load import KEY, Target, open_session, throughput, time_interleaved
from benchmarks.peers import LiteLLM, Portkey
from fairgate.guard.settings import USUAL_PROBE_RATE
from fairgate.wires.base import Prompt
from fairgate.wires.openai_dialect import Dialect
from fairgate_client import AsyncClient
from fairgate_client.calibrate import upload_catalogue
from harness import invented
from harness.instant import InstantBackbone
from harness.servers import FAIRGATE, eventually
from harness.stack import ADMIN_KEY, Stack, stocked

SMALL, LARGE = (1682, 1750), (100_000, 17_500)
JOBS = 200
JUDGED, LIMITED = b'"reason":null', b'"max_gap":1000'


def fairgate_target(gateway, deployment="default", size=SMALL[0], task="rerank", retry_safe=False):
    bodies = [body | {"deployment": deployment} for body in invented.requests(5000, size, 2, task)]
    return Target(f"{gateway.url}/recommend", bodies, JUDGED, retry_safe)


def chat_bodies(gateway):
    """The calls that Fairgate itself makes, so that every hop carries the same payload."""
    bodies = []
    for request in invented.requests(50, SMALL[0], 2):
        prompt = gateway.sdk.record(gateway.sdk.recommend(**request).id)["prompt"]
        choices = [invented.title(int(id)) for id in request["candidates"]]
        bodies.append(Dialect().request("stub", Prompt(messages=prompt, k=10, choices=choices, catalogue=None)))
    return bodies


def megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.process.pid}/status").read_text())[1]) / 1024


def redis_cpu_s(stack):
    with stack.redis.client() as client:
        return sum(client.info("cpu")[name] for name in ("used_cpu_sys", "used_cpu_user"))


def drained(gateway):
    started = time.perf_counter()
    eventually(lambda: gateway.sdk.queued_seconds() == 0 and not gateway.sdk.deployment().pending_probes, timeout=600)
    return time.perf_counter() - started


def print_latencies(*groups, count):
    """In each group, the first target is the direct call, and ratios are to the second if that is LiteLLM."""
    asyncio.run(time_interleaved([target for group in groups for target in group.values()], count))
    for group in groups:
        (name, direct), *hops = group.items()
        print(f"{name}: median {direct.percentile(50):.2f} ms, p99 {direct.percentile(99):.2f} ms")
        added = {name: [hop.percentile(share) - direct.percentile(share) for share in (50, 99)] for name, hop in hops}
        for name, hop in hops:
            ratio = f" ({added[name][0] / added['LiteLLM'][0]:.3f} of LiteLLM's)" if "LiteLLM" in added else ""
            middle, tail = added[name]
            print(f"  {name}: adds {middle:.2f} ms{ratio}, {tail:.2f} ms at p99; {hop.errors} errors", flush=True)


def stocked_gateway(stack, **settings):
    """The upload loads the encoder, so the gateway that is measured is started again."""
    gateway = stocked(stack.gateway(**settings), invented.dataset(*SMALL))
    gateway.sdk.put_items("jobs", [*map(invented.job, range(JOBS))])
    # A new deployment probes faster for a while. This measures the time after that.
    gateway.sdk.configure(probe_rate=USUAL_PROBE_RATE)
    gateway.sdk.configure("jobs", **invented.JOB_BOARD | {"probe_rate": USUAL_PROBE_RATE})
    gateway.stop()
    return gateway.start()


def chat_targets(backbone, peers, gateway, embedded):
    def guarded(through, count, seed):
        return Target(f"{through.url}/v1/chat/completions", invented.job_chats(count, JOBS, seed), LIMITED)

    chats = invented.job_chats(50, JOBS, 1)
    plain = [{name: value for name, value in chat.items() if name != "fairgate"} for chat in chats]
    return {
        "a direct chat with a CV": Target(f"{backbone.url}/chat/completions", plain, b"titles"),
        **{name: peer.target(plain) for name, peer in peers.items()},
        "a CV that was seen before": guarded(gateway, 50, 1),
        "a new CV": guarded(gateway, 5000, 2),
        "a new CV, embedded": guarded(embedded, 5000, 3),
    }


def print_throughput(targets, gateway, rounds):
    for connections in (32, 256):
        rates = {name: [] for name in targets}
        for _ in range(rounds):
            for name, target in targets.items():
                rate = asyncio.run(throughput(target, connections, seconds=6))
                # Work that the worker still owes counts against Fairgate.
                rates[name].append(rate if name in ("LiteLLM", "Portkey") else rate * 6 / (6 + drained(gateway)))
        for name, target in targets.items():
            each, rate = ", ".join(f"{rate:.0f}" for rate in rates[name]), median(rates[name])
            times = rate / median(rates["LiteLLM"])
            print(f"{name} at {connections}: {rate:.0f} a second ({each}), {times:.1f} times; {target.errors} errors")


def print_stages(gateway, deployment):
    """Of the last requests. `backbone` holds the stub's own time."""
    timings = [record["timings_ms"] for record in gateway.sdk.records(deployment=deployment, limit=200).items]
    print(f"{deployment}, median ms:", {stage: median(one[stage] for one in timings) for stage in timings[0]})


def against_peers(options):
    with (
        InstantBackbone() as backbone,
        Stack(options.appendfsync, backbone_url=backbone.url, api_keys=KEY) as stack,
    ):
        peers = {"LiteLLM": stack.enter_context(LiteLLM(options.litellm, backbone))}
        if options.portkey:
            peers["Portkey"] = stack.enter_context(Portkey(options.portkey, backbone))
        stack.worker()
        gateway, embedded = stocked_gateway(stack), stocked_gateway(stack, redis_url=None, database_url=None)
        chats = chat_bodies(gateway)
        targets = {
            "a direct call": Target(f"{backbone.url}/chat/completions", chats, b"titles"),
            **{name: peer.target(chats) for name, peer in peers.items()},
            "Fairgate": fairgate_target(gateway),
            "with request_id": fairgate_target(gateway, retry_safe=True),
            "embedded": fairgate_target(embedded),
            "embedded, with request_id": fairgate_target(embedded, retry_safe=True),
        }
        print_latencies(targets, chat_targets(backbone, peers, gateway, embedded), count=options.calls)
        embedded.stop()
        for deployment in ("default", "jobs"):
            print_stages(gateway, deployment)
        if options.rounds:
            compared = {name: targets[name] for name in (*peers, "Fairgate", "with request_id")}
            print_throughput(compared, gateway, options.rounds)
        if options.soak:
            before, cpu_s = megabytes(gateway), redis_cpu_s(stack)
            rate = asyncio.run(throughput(targets["Fairgate"], 32, count=options.soak))
            print(
                f"{options.soak} more at {rate:.0f} a second, {targets['Fairgate'].errors} errors:",
                f"{before:.0f} MB before, {megabytes(gateway):.0f} MB after",
            )
            print(f"Redis CPU for each request: {(redis_cpu_s(stack) - cpu_s) / options.soak * 1e6:.0f} µs")


async def upload_under_traffic(gateway, items):
    target = fairgate_target(gateway)
    async with AsyncClient(gateway.url, ADMIN_KEY, timeout=900) as client, open_session() as session:
        started = time.perf_counter()
        upload = asyncio.create_task(upload_catalogue(client, "large", items, lambda *_: None))
        while not upload.done():
            target.milliseconds.append(await target.call(session))
            await asyncio.sleep(0.1)
        upload.result()
    meanwhile = f"median {target.percentile(50):.1f} ms, p99 {target.percentile(99):.0f} ms, {target.errors} errors"
    print(
        f"{len(items)} items uploaded in {time.perf_counter() - started:.0f} s;",
        f"{len(target.milliseconds)} requests meanwhile: {meanwhile}",
        flush=True,
    )


def at_scale(options):
    with (
        InstantBackbone(catalogue_size=SMALL[0]) as backbone,
        Stack(options.appendfsync, backbone_url=backbone.url, api_keys=KEY) as stack,
    ):
        stack.worker()
        uploader = stocked(stack.gateway(), invented.dataset(*SMALL))
        asyncio.run(upload_under_traffic(uploader, invented.catalogue(LARGE[0])))
        sizes = {"small": ("default", *SMALL), "large": ("large", *LARGE)}
        for task in ("rerank", "open"):
            for name, (catalogue, items, examples) in sizes.items():
                uploader.sdk.configure(f"{name}-{task}", catalogue=catalogue)
                stocked(uploader, invented.dataset(items, examples, task=task), f"{name}-{task}")
        uploader.stop()
        gateway = stack.gateway()
        targets = {
            f"{name}-{task}": fairgate_target(gateway, f"{name}-{task}", sizes[name][1], task)
            for task in ("rerank", "open")
            for name in sizes
        }
        direct = Target(f"{backbone.url}/chat/completions", chat_bodies(gateway), b"titles")
        print_latencies({"a direct call": direct, **targets}, count=options.calls)
        print(f"memory with all five deployments: {megabytes(gateway):.0f} MB")


def help_time():
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([*FAIRGATE, "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    print(f"fairgate --help: {median(times):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", metavar="FOLDER", help="compare with the LiteLLM that is installed there")
    parser.add_argument("--portkey", metavar="FOLDER", help="and with the Portkey that is installed there")
    parser.add_argument("--scale", action="store_true", help="compare with 10 times the examples and 100,000 items")
    parser.add_argument("--appendfsync", default="always", choices=["always", "everysec"])
    parser.add_argument("--calls", type=int, default=1500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--soak", type=int, default=100_000)
    options = parser.parse_args()
    help_time()
    if options.litellm:
        against_peers(options)
    if options.scale:
        at_scale(options)
