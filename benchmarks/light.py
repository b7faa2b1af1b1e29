"""A gateway with no embedder, and 100,000 items: the upload, its memory, and inline items. All data is INVENTED."""

import asyncio
import random
import time

from benchmarks.load import KEY, Target, time_interleaved
from benchmarks.overhead import megabytes
from fairgate_client import AsyncClient
from fairgate_client.calibrate import upload_catalogue
from harness import invented
from harness.instant import InstantBackbone
from harness.stack import ADMIN_KEY, Stack

ITEMS = 100_000


async def upload(gateway, name, items):
    async with AsyncClient(gateway.url, ADMIN_KEY) as client:
        await upload_catalogue(client, name, items, lambda *_: None)


def requests(entry_of, first):
    draws = random.Random(0)
    offers = ([entry_of(first + number) for number in draws.sample(range(ITEMS), 40)] for _ in range(700))
    return [{"user_id": "1", "attributes": {"gender": "F"}, "candidates": offer} for offer in offers]


def measure(label, stack, item_of, **settings):
    gateway, items = stack.gateway(**settings), [*map(item_of, range(ITEMS))]
    gateway.sdk.configure(catalogue=(name := item_of.__name__))
    started = time.perf_counter()
    asyncio.run(upload(gateway, name, items))
    gateway.sdk.recommend(candidates=[items[-1]["id"]], k=1)
    print(f"{label}: {ITEMS:,} items were uploaded and in use after {time.perf_counter() - started:.1f} s")
    by_id, inline = (
        Target(f"{gateway.url}/recommend", bodies, b'"items"', retry_safe=True)
        for bodies in (requests(lambda number: items[number]["id"], 0), requests(item_of, ITEMS))
    )
    asyncio.run(time_interleaved([by_id, inline], 500))
    first, second, errors = by_id.percentile(50), inline.percentile(50), by_id.errors + inline.errors
    print(f"  40 candidates by id: {first:.2f} ms; new and inline: {second:.2f} ms ({second / first:.2f} times)")
    print(f"  {megabytes(gateway):.0f} MB; {errors} errors", flush=True)
    gateway.stop()


def titled(number):
    return {"id": str(number), "title": invented.title(number), "features": [invented.GENRES[number % 18]]}


if __name__ == "__main__":
    for label, item_of, settings in (
        ("titles, in Postgres", titled, {}),
        ("postings, in Postgres", invented.job, {}),
        ("postings, in SQLite", invented.job, {"redis_url": None, "database_url": None}),
    ):
        # A stack of its own, or the gateway would start by loading the catalogue of the case before.
        with InstantBackbone() as backbone, Stack(backbone_url=backbone.url, api_keys=KEY, embedder="none") as stack:
            stack.worker()
            measure(label, stack, item_of, **settings)
