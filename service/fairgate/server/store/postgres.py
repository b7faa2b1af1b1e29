"""Connecting to Postgres, directly or through PgBouncer."""

from collections.abc import Generator
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any

import psycopg
from sqlalchemy import Engine, create_engine, event, make_url

# Each gives way to the same option in the URL.
_DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
_CANCELLING_S = 1


class StatementTimeout(psycopg.OperationalError):
    """Postgres did not answer a statement in time."""


class _TimedConnection(psycopg.Connection[Any]):
    """A connection that cancels its statement and closes, if the server has not answered within `timeout_s`.

    The client keeps the time: a server that hangs enforces no `statement_timeout`, and its TCP stays alive.
    """

    timeout_s = inf

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(_with_deadline(monotonic() + self.timeout_s, gen), *arguments, **options)
        except StatementTimeout:
            with suppress(psycopg.Error):
                self.cancel_safe(timeout=_CANCELLING_S)
            self.pgconn.finish()
            raise


class _TimedAsyncConnection(psycopg.AsyncConnection[Any]):
    """An asynchronous connection that closes, if the server has not answered within `timeout_s`."""

    timeout_s = inf

    async def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        try:
            return await super().wait(_with_deadline(monotonic() + self.timeout_s, gen), *arguments, **options)
        except StatementTimeout:
            self.pgconn.finish()
            raise


def _with_deadline(deadline: float, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Run one of psycopg's exchanges with the server, and raise `StatementTimeout` once the deadline has passed.

    This works because psycopg resumes an exchange ten times a second, also while the server is silent.
    """
    ready = None
    try:
        while monotonic() < deadline:
            ready = yield exchange.send(ready)
    except StopIteration as end:
        return end.value
    raise StatementTimeout("no answer within DATABASE_TIMEOUT_S")


def postgres_engine(url: str, pool_size: int, timeout_s: float) -> Engine:
    """Return an engine whose connections wait at most `timeout_s` for each statement."""
    engine = create_engine(url, hide_parameters=True, pool_size=pool_size, pool_pre_ping=True)

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, options: dict[str, Any]) -> _TimedConnection:
        connection = _TimedConnection.connect(*arguments, **_connection_options(options))
        connection.timeout_s = timeout_s
        return connection

    return engine


async def connect_async(url: str, timeout_s: float) -> psycopg.AsyncConnection[Any]:
    """Return one asynchronous connection in autocommit mode, which waits at most `timeout_s` for each statement."""
    parsed = make_url(url)
    dialect_class = parsed.get_dialect()
    arguments, options = dialect_class().create_connect_args(parsed)
    connection = await _TimedAsyncConnection.connect(*arguments, **_connection_options(dict(options)), autocommit=True)
    connection.timeout_s = timeout_s
    return connection


def _connection_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the URL's options, with Fairgate's defaults and with those that it always sets."""
    # In PgBouncer's transaction mode, a prepared statement may stay behind on another server connection.
    return _DEFAULTS | options | {"client_encoding": "utf8", "prepare_threshold": None}
