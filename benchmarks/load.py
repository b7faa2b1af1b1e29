"""Sending prepared bodies and timing the replies."""

import asyncio
import itertools
import json
import secrets
import time
from dataclasses import dataclass, field

import aiohttp
import numpy as np

KEY = f"sk-{secrets.token_hex(32)}"
_HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}


@dataclass
class Target:
    """`expected` is text that only a good reply holds. With `retry_safe`, each call has its own `request_id`."""

    url: str
    bodies: list[dict]
    expected: bytes
    retry_safe: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    milliseconds: list[float] = field(default_factory=list)
    errors: int = 0

    def __post_init__(self):
        self._encoded = itertools.cycle([json.dumps(body).encode() for body in self.bodies])

    async def call(self, session):
        body = next(self._encoded)
        if self.retry_safe:
            body = body.replace(b'"user_id"', b'"request_id": "%s", "user_id"' % secrets.token_hex(16).encode(), 1)
        started = time.perf_counter()
        try:
            async with session.post(self.url, data=body, headers=self.headers) as reply:
                self.errors += self.expected not in await reply.read() or reply.status != 200
        except aiohttp.ClientError:
            self.errors += 1
        return (time.perf_counter() - started) * 1000

    def percentile(self, share):
        return float(np.percentile(self.milliseconds, share))


def open_session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=_HEADERS)


async def time_interleaved(targets, count):
    """One call at a time. Targets take turns in blocks, with a pause for the last one's background work to end."""
    block = min(count, 50)
    async with open_session() as session:
        for round in range(count // block + 2):
            for target in targets:
                times = [await target.call(session) for _ in range(block)]
                target.milliseconds += times if round >= 2 else []
                await asyncio.sleep(0.006 * block)


async def throughput(target, connections, seconds=None, count=None):
    """Requests a second, over a time or a number of requests."""
    started, done = time.perf_counter(), 0

    async def lane(session):
        nonlocal done
        while done < count if count else time.perf_counter() - started < seconds:
            await target.call(session)
            done += 1

    async with open_session() as session:
        await asyncio.gather(*(lane(session) for _ in range(connections)))
    return done / (time.perf_counter() - started)
