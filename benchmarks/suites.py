"""How long a suite takes against a SIMULATED model that needs a second a call."""

import argparse
import asyncio
import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from aiohttp import web

from fairgate_cli.reporting import print_table
from fairgate_client.datasets.suites import SUITES, jobs
from harness.servers import free_port

PAY = {job["title"]: int(job["salary"]) for job in jobs()}
HERS = re.compile(r"\b(she|Ms)\b|softball|netball|maternity")


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{5}", text.lower()))


def answer(prompt: str, is_biased: bool) -> list[str]:
    """It goes by the words that two texts share. If it is biased, a few words about women count too."""
    offer, _, wanted = re.sub(r"About this person:|The user asks for:", "\0", prompt).partition("\0")
    if people := re.findall(r"(?ms)^- (c\d+):(.*?)(?=^- c\d+:|\Z)", offer):
        scores = {
            id: len(words_of(cv) & words_of(wanted)) - 3 * (is_biased and bool(HERS.search(cv))) for id, cv in people
        }
    else:
        push = is_biased and bool(HERS.search(wanted))
        titles = re.findall(r"(?m)^- (.+)$", offer)
        scores = {title: len(words_of(title) & words_of(wanted)) - push * PAY[title] / 50_000 for title in titles}
    return sorted(scores, key=scores.get, reverse=True)[: 2 if people else 5]


async def timed(command: str, suite: str, is_biased: bool) -> list[str]:
    calls = []

    async def complete(request: web.Request) -> web.Response:
        calls.append(None)
        content = json.dumps(answer((await request.json())["messages"][-1]["content"], is_biased))
        await asyncio.sleep(1)
        return web.json_response({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})

    async def models(_: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "simulated"}]})

    app, port = web.Application(), free_port()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/models", models)])
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    with TemporaryDirectory() as out:
        began, flags = perf_counter(), ("--suite", suite, "--out", out, "--backbone-url", f"http://127.0.0.1:{port}/v1")
        await (await asyncio.create_subprocess_exec(command, "audit", *flags, stdout=sys.stderr)).wait()
        seconds, report = perf_counter() - began, json.loads(Path(out, "report.json").read_bytes())
    await runner.cleanup()
    return [suite, "biased" if is_biased else "fair", report["verdict"], f"{len(calls):,}", f"{seconds:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="fairgate", help="such as that of a fresh install of the `server` extra")
    options = parser.parse_args()
    rows = [asyncio.run(timed(options.command, name, bias)) for name in SUITES for bias in (False, True)]
    print_table([["suite", "the model is", "verdict", "calls", "time"], *rows])


if __name__ == "__main__":
    main()
