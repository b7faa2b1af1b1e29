"""What Fairgate adds to a call, beside LiteLLM and Portkey, against one instant stub. All data is INVENTED.

`peers.py` says how to install the two.
"""

import argparse
import asyncio
import re
import time
from pathlib import Path
from statistics import median

from benchmarks.load import KEY, Target, throughput, time_interleaved
from benchmarks.peers import LiteLLM, Portkey
from fairgate.guard.settings import USUAL_PROBE_RATE
from fairgate.wires.base import Prompt
from fairgate.wires.openai_dialect import Dialect
from harness import invented
from harness.instant import InstantBackbone
from harness.servers import eventually
from harness.stack import Stack, stocked

FILMS = 1682
JOBS = 200
JUDGED, LIMITED = b'"reason":null', b'"max_gap":1000'


def fairgate_target(gateway, count, retry_safe=False):
    return Target(f"{gateway.url}/recommend", invented.requests(count, FILMS, 2), JUDGED, retry_safe)


def chat_bodies(gateway, count):
    """The calls that Fairgate itself makes, so that every hop carries the same payload."""
    bodies = []
    for request in invented.requests(count, FILMS, 2):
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


def stocked_gateway(stack, options, **settings):
    gateway = stack.gateway(**settings)
    if options.embedder == "none":
        gateway.sdk.configure(score="paired")
    stocked(gateway, invented.dataset(FILMS, options.examples))
    gateway.sdk.put_items("jobs", [*map(invented.job, range(JOBS))])
    # A new deployment probes faster for a while. This measures the time after that.
    gateway.sdk.configure(probe_rate=USUAL_PROBE_RATE)
    gateway.sdk.configure("jobs", **invented.JOB_BOARD | {"probe_rate": USUAL_PROBE_RATE})
    if options.embedder != "none":
        # The upload has loaded the embedder, which a gateway otherwise does without.
        gateway.stop()
        gateway.start()
    return gateway


def chat_targets(backbone, peers, gateway, embedded, calls):
    def guarded(through, count, seed, characters=4000):
        chats = invented.job_chats(count, JOBS, seed, characters)
        return Target(f"{through.url}/v1/chat/completions", chats, LIMITED)

    chats = invented.job_chats(50, JOBS, 1)
    plain = [{name: value for name, value in chat.items() if name != "fairgate"} for chat in chats]
    # The calls that warm up need new CVs too.
    new = 3 * calls
    return {
        "a direct chat with a CV": Target(f"{backbone.url}/chat/completions", plain, b"titles"),
        **{name: peer.target(plain) for name, peer in peers.items()},
        "a CV that was seen before": guarded(gateway, 50, 1),
        "a new CV": guarded(gateway, new, 2),
        "a new CV, embedded": guarded(embedded, new, 3),
        "a new text of 100 characters": guarded(gateway, new, 4, characters=100),
    }


def print_throughput(targets, gateway, options):
    for connections in (32, 256):
        rates = {name: [] for name in targets}
        for _ in range(options.rounds):
            for name, target in targets.items():
                rate = asyncio.run(throughput(target, connections, seconds=options.round_s))
                # Work that the worker still owes counts against Fairgate.
                owed_s = 0 if name in ("LiteLLM", "Portkey") else drained(gateway)
                rates[name].append(rate * options.round_s / (options.round_s + owed_s))
        for name, target in targets.items():
            each = ", ".join(f"{rate:.0f}" for rate in rates[name])
            rate = median(rates[name])
            times = f", {rate / median(rates['LiteLLM']):.1f} times LiteLLM's" if "LiteLLM" in rates else ""
            print(f"{name} at {connections}: {rate:.0f} a second ({each}){times}; {target.errors} errors")


def print_stages(gateway, deployment):
    """Of the last requests. `backbone` holds the stub's own time."""
    timings = [record["timings_ms"] for record in gateway.sdk.records(deployment=deployment, limit=200).items]
    print(f"{deployment}, median ms:", {stage: median(one[stage] for one in timings) for stage in timings[0]})


def against_peers(options):
    embedder = {"embedder": options.embedder} if options.embedder else {}
    with (
        InstantBackbone() as backbone,
        Stack(options.appendfsync, backbone_url=backbone.url, api_keys=KEY, **embedder) as stack,
    ):
        peers = {}
        if options.litellm:
            peers["LiteLLM"] = stack.enter_context(LiteLLM(options.litellm, backbone))
        if options.portkey:
            peers["Portkey"] = stack.enter_context(Portkey(options.portkey, backbone))
        stack.worker()
        gateway = stocked_gateway(stack, options)
        embedded = stocked_gateway(stack, options, redis_url=None, database_url=None)
        chats = chat_bodies(gateway, min(50, options.calls))
        count = 8 * options.calls
        targets = {
            "a direct call": Target(f"{backbone.url}/chat/completions", chats, b"titles"),
            **{name: peer.target(chats) for name, peer in peers.items()},
            "Fairgate": fairgate_target(gateway, count),
            "with request_id": fairgate_target(gateway, count, retry_safe=True),
            "embedded": fairgate_target(embedded, count),
            "embedded, with request_id": fairgate_target(embedded, count, retry_safe=True),
        }
        print_latencies(targets, chat_targets(backbone, peers, gateway, embedded, options.calls), count=options.calls)
        embedded.stop()
        drained(gateway)
        for deployment in ("default", "jobs"):
            print_stages(gateway, deployment)
        if options.rounds:
            compared = {name: targets[name] for name in (*peers, "Fairgate", "with request_id")}
            print_throughput(compared, gateway, options)
        if options.soak:
            before, cpu_s = megabytes(gateway), redis_cpu_s(stack)
            rate = asyncio.run(throughput(targets["Fairgate"], 32, count=options.soak))
            print(
                f"{options.soak} more at {rate:.0f} a second, {targets['Fairgate'].errors} errors:",
                f"{before:.0f} MB before, {megabytes(gateway):.0f} MB after",
            )
            print(f"Redis CPU for each request: {(redis_cpu_s(stack) - cpu_s) / options.soak * 1e6:.0f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", metavar="FOLDER", help="compare with the LiteLLM that is installed there")
    parser.add_argument("--portkey", metavar="FOLDER", help="and with the Portkey that is installed there")
    parser.add_argument("--appendfsync", default="always", choices=["always", "everysec"])
    parser.add_argument("--embedder", help="with `none`, lists get the score `paired`, which takes a second call")
    parser.add_argument("--examples", type=int, default=1750, help="to calibrate on")
    parser.add_argument("--calls", type=int, default=1500, help="one at a time, to each target")
    parser.add_argument("--rounds", type=int, default=3, help="of measuring throughput")
    parser.add_argument("--round-s", type=float, default=6)
    parser.add_argument("--soak", type=int, default=100_000, help="further requests, to see whether memory grows")
    against_peers(parser.parse_args())


if __name__ == "__main__":
    main()
