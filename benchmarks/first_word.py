"""The wait for a stream's first word, from a SIMULATED model that writes slowly. The people are INVENTED."""

import argparse
import asyncio
import json
import time
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from starlette.responses import StreamingResponse

from fairgate_cli.reporting import print_table
from fairgate_cli.serving import served_in_thread
from fairgate_client import Client
from harness import invented
from harness.chats import CANDIDATES, LIMITED, WATCHED, streamed
from harness.protocols import ROUTES, Model, Turn, body_of, events_of, reply_of, sent_as
from harness.servers import Gateway
from harness.stack import ADMIN_KEY

FIRST_WORD = "Dear"
DEPLOYMENTS = {"neutral": WATCHED, "blind": WATCHED | {"policy": "blind"}, "limit": LIMITED}
NUMBERS = count()


def slow_writer(route, options):
    """The stub writes seven characters at a time. Without a stream, it takes as long, and sends them all at the end."""
    ranking = json.dumps({"ranking": [{"id": "J1"}, {"id": "J2"}]})
    turn = Turn(f"{FIRST_WORD} [name], {'I see. ' * options.pieces}{ranking}")
    events = list(events_of(route, turn))
    pause_s = options.pause_ms / 1000

    async def pieces():
        for event in events:
            yield sent_as(event)
            await asyncio.sleep(pause_s)

    async def whole():
        await asyncio.sleep(len(events) * pause_s)
        yield json.dumps(reply_of(route, turn))

    return lambda body: streamed(pieces()) if body.get("stream") else StreamingResponse(whole())


def first_word_ms(http, url, route):
    # Each CV is new, so no anchor is shared.
    body = body_of(route, f"{invented.CV}\nFile {next(NUMBERS)}.", stream=True)
    started = time.perf_counter()
    with http.stream("POST", url + route, json=body) as response:
        response.raise_for_status()
        waits = [time.perf_counter() - started for line in response.iter_lines() if FIRST_WORD in line]
    return waits[0] * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=5, help="for each protocol and each way")
    parser.add_argument("--pieces", type=int, default=80, help="about how many pieces a reply has")
    parser.add_argument("--pause-ms", type=float, default=20, help="after each piece")
    options = parser.parse_args()

    model = Model()
    rows = [["median wait for the first word, ms", "direct", *DEPLOYMENTS]]
    with TemporaryDirectory() as folder, served_in_thread(model.app) as model_url:
        settings = {"backbone_url": f"{model_url}/v1", "backbone_model": "theirs", "embedder": "none"}
        with (
            Gateway(data_dir=folder, admin_key=ADMIN_KEY, **settings) as gateway,
            Client(gateway.url, ADMIN_KEY) as sdk,
            httpx.Client(headers={"Authorization": f"Bearer {ADMIN_KEY}"}, timeout=600) as http,
        ):
            sdk.put_items("default", CANDIDATES)
            for name, deployment in DEPLOYMENTS.items():
                sdk.configure(name, **deployment)
            urls = [f"{model_url}/v1", *(f"{gateway.url}/d/{name}/v1" for name in DEPLOYMENTS)]
            for route in ROUTES:
                model.script = slow_writer(route, options)
                waits = [median(first_word_ms(http, url, route) for _ in range(options.requests)) for url in urls]
                rows.append([route, *(f"{wait:.0f}" for wait in waits)])
    print_table(rows)


if __name__ == "__main__":
    main()
