"""The connection to Redis, and the names of Fairgate's keys."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import cache
from hashlib import sha1
from importlib.resources import files
from time import monotonic
from typing import Any

from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost
from redis.exceptions import NoScriptError, RedisError

from fairgate.errors import StateDown

STREAM = "fairgate:records"
TIMEOUT_S = 2
_REST_S = 0.5


def key(kind: str, *names: str) -> str:
    return ":".join(("fairgate", kind, *names))


@cache
def _script(name: str) -> tuple[str, str]:
    source = (files("fairgate.state") / "lua" / f"{name}.lua").read_text()
    return sha1(source.encode(), usedforsecurity=False).hexdigest(), source


class RedisConnection:
    """Turns every failure into `StateDown`. After one, it fails at once for a moment, sparing callers the timeout."""

    def __init__(self, url: str) -> None:
        # One retry replaces a stale connection. It is safe because every command sent is idempotent.
        options: dict[str, Any] = {
            "socket_connect_timeout": TIMEOUT_S,
            "retry": Retry(NoBackoff(), 1),
            "max_connections": 10_000,
            "protocol": 2,
        }
        self.redis: Any = Redis.from_url(url, socket_timeout=TIMEOUT_S, **options)
        # Every request runs two scripts, so they skip the client's bookkeeping, and its task for each timed write.
        self._script_pool: Any = ConnectionPool.from_url(url, socket_timeout=None, **options)
        self._idle: list[Any] = []
        self._resting_until = 0.0

    async def run(self, command: Awaitable[Any]) -> Any:
        try:
            return await command
        except (RedisError, OSError) as error:
            self._resting_until = monotonic() + _REST_S
            raise StateDown(f"Redis is unavailable ({type(error).__name__})") from error

    def fail_if_resting(self) -> None:
        if monotonic() < self._resting_until:
            raise StateDown("Redis is unavailable")

    async def script(self, name: str, keys: Sequence[str], arguments: Sequence[bytes | str | int]) -> Any:
        return await self.run(self._evaluate(name, keys, arguments))

    async def _evaluate(self, name: str, keys: Sequence[str], arguments: Sequence[bytes | str | int]) -> Any:
        digest, source = _script(name)
        async with asyncio.timeout(TIMEOUT_S):
            try:
                return await self._send("EVALSHA", digest, len(keys), *keys, *arguments)
            except (NoScriptError, ConnectionLost):
                return await self._send("EVAL", source, len(keys), *keys, *arguments)

    async def _send(self, *command: bytes | str | int) -> Any:
        """On a bare connection, which closes itself on any failure or cancellation and reconnects when used again."""
        connection = self._idle.pop() if self._idle else self._script_pool.make_connection()
        try:
            await connection.send_command(*command)
            return await connection.read_response()
        finally:
            self._idle.append(connection)

    async def close(self) -> None:
        await self.redis.aclose()
        await asyncio.gather(*(connection.disconnect() for connection in self._idle))
