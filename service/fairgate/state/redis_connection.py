"""The connection to Redis, and the names of Fairgate's keys."""

from collections.abc import Awaitable
from importlib.resources import files
from time import monotonic
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost
from redis.exceptions import RedisError

from fairgate.errors import StateDown

STREAM = "fairgate:records"
TIMEOUT_S = 2
_REST_S = 0.5


def key(kind: str, *names: str) -> str:
    return ":".join(("fairgate", kind, *names))


class RedisConnection:
    """Turns every failure into `StateDown`. After one, it fails at once for a moment, sparing callers the timeout."""

    def __init__(self, url: str) -> None:
        # One retry replaces a stale connection. It is safe because every command sent is idempotent.
        self.redis: Any = Redis.from_url(
            url,
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            retry=Retry(NoBackoff(), 1, (ConnectionLost,)),
            max_connections=10_000,
            protocol=2,
        )
        self._resting_until = 0.0

    def script(self, name: str) -> Any:
        return self.redis.register_script((files("fairgate.state") / "lua" / f"{name}.lua").read_text())

    async def run(self, command: Awaitable[Any]) -> Any:
        try:
            return await command
        except (RedisError, OSError) as error:
            self._resting_until = monotonic() + _REST_S
            raise StateDown(f"Redis is unavailable ({type(error).__name__})") from error

    def fail_if_resting(self) -> None:
        if monotonic() < self._resting_until:
            raise StateDown("Redis is unavailable")

    async def close(self) -> None:
        await self.redis.aclose()
