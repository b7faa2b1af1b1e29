"""The connection to Redis, and the names of Fairgate's keys."""

import re
from collections.abc import Awaitable
from contextlib import suppress
from importlib.resources import files
from time import monotonic
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost
from redis.exceptions import NoPermissionError, OutOfMemoryError, ReadOnlyError, RedisError, ResponseError

from fairgate.common.errors import StateDown, StateFull

STREAM = "fairgate:records"
TIMEOUT_S = 2
_REST_S = 0.5
# One retry replaces a stale connection. It is safe because every command sent is idempotent.
_ONCE_MORE = Retry(NoBackoff(), 1, (ConnectionLost,))


def key(kind: str, *names: str) -> str:
    """Return the name of one of Fairgate's keys in Redis.

    Example:
        >>> key("state", "jobs")
        'fairgate:state:jobs'
    """
    return ":".join(("fairgate", kind, *names))


def written_at_ms(entry_id: bytes) -> int:
    """Return when a stream's entry was written, in milliseconds since 1970 by Redis' clock.

    Example:
        >>> written_at_ms(b"1700000000000-3")
        1700000000000
    """
    return int(entry_id.partition(b"-")[0])


class RedisConnection:
    """A client of Redis that turns every failure into `StateDown`.

    After a failure it rests for a moment, in which `fail_if_resting` spares callers the timeout.

    Example:
        connection = RedisConnection("redis://localhost")
        connection.fail_if_resting()
        length = await connection.run(connection.redis.xlen(STREAM))
    """

    def __init__(self, url: str) -> None:
        options: dict[str, Any] = {"socket_connect_timeout": TIMEOUT_S, "max_connections": 10_000, "protocol": 2}
        self.redis: Any = Redis.from_url(url, socket_timeout=TIMEOUT_S, retry=_ONCE_MORE, **options)
        self._resting_until = 0.0

    def script(self, name: str) -> Any:
        """Return `lua/<name>.lua` as a function of its keys and arguments, with `shared.lua` put into it."""
        folder = files("fairgate.server.state") / "lua"
        # Redis reads a script's flags from its first line.
        flags, body = (folder / f"{name}.lua").read_text().split("\n", 1)
        shared = (folder / "shared.lua").read_text()
        return self.redis.register_script("\n".join((flags, shared, body)))

    async def run(self, command: Awaitable[Any]) -> Any:
        """Return the command's reply, or raise `StateDown` with the cause of its failure."""
        try:
            return await command
        except OutOfMemoryError as error:
            # This needs no rest: Redis still answers at once, and knows which requests are repeats.
            raise StateFull("Redis is full: it has reached `maxmemory`") from error
        except (RedisError, OSError) as error:
            self._resting_until = monotonic() + _REST_S
            if isinstance(error, ReadOnlyError):
                # After a failover, the same address leads a new connection to the new primary.
                with suppress(RedisError, OSError):
                    await self.redis.connection_pool.disconnect(inuse_connections=False)
            raise StateDown(_explained(error)) from error

    def fail_if_resting(self) -> None:
        """Raise `StateDown` if a command failed a moment ago."""
        if monotonic() < self._resting_until:
            raise StateDown("Redis is unavailable")

    async def close(self) -> None:
        await self.redis.aclose()


def _explained(error: Exception) -> str:
    """Return the cause of a failure, in words for the operator."""
    if isinstance(error, ReadOnlyError):
        return "Redis is a read-only replica"
    if isinstance(error, NoPermissionError) or str(error).startswith("unknown command"):
        quoted = re.search(r"'([\w|]+)'", str(error))
        command = quoted[1].upper() if quoted else "a command"
        return f"Redis refuses {command}: Fairgate needs scripts and streams"
    if isinstance(error, ResponseError) and str(error).startswith("MISCONF"):
        return "Redis takes no writes, as it cannot save to its disk"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "Redis' certificate was refused: to trust your own authority, set SSL_CERT_FILE"
    return f"Redis is unavailable ({type(error).__name__})"
