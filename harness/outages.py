"""Faults of the stores and of the processes. Each returns once its cause is gone."""

import time
from contextlib import contextmanager, suppress

import httpx

from fairgate_client import ClientError
from harness.servers import eventually

DOWN_S = 1.5


class Outages:
    def __init__(self, stack, spare_redis, address, gateways, workers):
        self.postgres, self.primary, self.replica = stack.postgres, stack.redis, spare_redis
        self.address, self.gateways, self.workers = address, gateways, workers
        self.sdk, self.erased = gateways[0].sdk, []

    def of_round(self, number, person):
        return [
            lambda: kill_and_restart(self.gateways[number % 2]),
            lambda: kill_and_restart(self.workers[number % 2]),
            lambda: kill_and_restart(self.primary),
            lambda: kill_and_restart(self.postgres),
            self.fill_redis,
            self.fail_over,
            self.pause_postgres,
            lambda: self.restore_snapshot(person),
        ]

    def fill_redis(self):
        with self.without_workers(), self.primary.client() as client:
            client.config_set("maxmemory", client.info("memory")["used_memory"] + 50_000)
            with suppress(AssertionError):
                eventually(lambda: "maxmemory" in httpx.get(f"{self.gateways[0].url}/readyz").text, 5)
            time.sleep(DOWN_S)
        self.drained()
        with self.primary.client() as client:
            client.config_set("maxmemory", 0)

    def fail_over(self):
        """The address moves late, so for a while the gateways stand before a replica."""
        self.replica.follow(self.primary)
        self.replica.lead()
        self.primary, self.replica = self.replica, self.primary
        self.replica.follow(self.primary)
        time.sleep(DOWN_S)
        self.address.target = self.primary

    def pause_postgres(self):
        with self.postgres.paused():
            time.sleep(4 * DOWN_S)

    def restore_snapshot(self, person):
        """The snapshot holds a person who is then erased, and lacks records that are still queued."""
        for number in range(5):
            self.sdk.recommend(**person | {"request_id": f"{person['user_id']} {number}"})
        snapshot, job = self.primary.snapshot(), self.sdk.erase(person["user_id"])
        eventually(lambda: self.sdk.job(job).status == "done")
        self.erased.append(person["user_id"])
        with self.without_workers():
            time.sleep(DOWN_S)
            self.primary.restore(snapshot)

    @contextmanager
    def without_workers(self):
        for worker in self.workers:
            worker.stop()
        yield
        for worker in self.workers:
            worker.start(wait=False)

    def drained(self):
        def is_drained():
            with suppress(ClientError):
                return self.sdk.queued_seconds() < 1

        eventually(is_drained, timeout=120)


def kill_and_restart(victim):
    victim.kill()
    time.sleep(DOWN_S)
    victim.start()
