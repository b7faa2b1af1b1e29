"""The production stack as processes."""

import asyncio
import subprocess
from contextlib import ExitStack

from fairgate_client import AsyncClient, Client
from fairgate_client.calibrate import set_up_and_calibrate
from harness.servers import FAIRGATE, Gateway, Postgres, Redis, Worker, fairgate_environment

ADMIN_KEY = "benchmark-admin"


class Stack(ExitStack):
    def __init__(self, appendfsync="always", **settings):
        super().__init__()
        self.redis, self.postgres = self.enter_context(Redis(appendfsync)), self.enter_context(Postgres())
        self.settings = {"redis_url": self.redis.url, "database_url": self.postgres.url(), "admin_key": ADMIN_KEY}
        self.settings |= settings
        self.run("migrate")

    def run(self, *arguments, check=True):
        environment = fairgate_environment(**self.settings)
        return subprocess.run(
            [*FAIRGATE, *map(str, arguments)], env=environment, check=check, stdout=subprocess.PIPE, text=True
        )

    def gateway(self, **changes):
        settings = {name: value for name, value in (self.settings | changes).items() if value is not None}
        gateway = self.enter_context(Gateway(**settings))
        gateway.sdk = self.enter_context(Client(gateway.url, ADMIN_KEY))
        return gateway

    def worker(self):
        return self.enter_context(Worker(**self.settings))


async def stock(gateway, dataset, deployment="default", progress=lambda *_: None):
    async with AsyncClient(gateway.url, ADMIN_KEY, timeout=900) as client:
        await set_up_and_calibrate(client, dataset, deployment, progress, scores=[])


def stocked(gateway, dataset, deployment="default"):
    asyncio.run(stock(gateway, dataset, deployment))
    return gateway
