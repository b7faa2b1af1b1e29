"""Connections and transactions, for SQLite and Postgres alike."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from sqlalchemy import Connection, Engine, Insert, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from fairgate.batching import Batcher
from fairgate.errors import DatabaseDown

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 8
_PROGRAM_LIMIT_EXCEEDED = "54"
_OUTAGES = exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def upsert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache
def _insert_unless_there(dialect: str, table: Table) -> Insert:
    return upsert(dialect, table).on_conflict_do_nothing()


def insert_new(connection: Connection, table: Table, *rows: Mapping[str, Any]) -> None:
    """Insert the rows whose keys are not taken."""
    if rows:
        connection.execute(_insert_unless_there(connection.dialect.name, table), rows)


class Database:
    def __init__(self, url: str) -> None:
        self.is_sqlite = url.startswith("sqlite")
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        self._threads = ThreadPoolExecutor(_THREADS, "database")
        self._sqlite_writer: Batcher[Callable[[Connection], Any], Any] = Batcher("sqlite", self._write_together)
        self._down_until = 0.0

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._in_thread(lambda connection: work(connection, *args, **kwargs))

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the work is on disk. If it raises, none of it is."""
        run = self._sqlite_writer.submit if self.is_sqlite else self._in_thread
        result: T = await run(lambda connection: work(connection, *args, **kwargs))
        return result

    async def _in_thread(self, work: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with self.transaction() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._threads, transact)

    def _write_together(self, works: list[Callable[[Connection], Any]]) -> list[Any]:
        """SQLite has one writer, so writes that queue for it share a commit and its fsync."""
        with self.transaction(writes=True) as connection:
            return [_under_savepoint(connection, work) for work in works]

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except _OUTAGES as error:
            cause = getattr(error, "orig", error)
            if (getattr(cause, "sqlstate", None) or "").startswith(_PROGRAM_LIMIT_EXCEEDED):
                raise
            self.mark_down()
            raise DatabaseDown(f"the database is unavailable ({type(cause).__name__})") from cause

    def mark_down(self) -> None:
        self._down_until = monotonic() + 1

    @property
    def recently_down(self) -> bool:
        return monotonic() < self._down_until

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._sqlite_writer.close()
        self.engine.dispose()


def _under_savepoint(connection: Connection, work: Callable[[Connection], T]) -> T | Exception:
    # Plain SQL, as `begin_nested` compiles its statements anew each time.
    connection.exec_driver_sql("SAVEPOINT work")
    result: T | Exception
    try:
        result = work(connection)
    except _OUTAGES:
        raise
    except Exception as error:
        connection.exec_driver_sql("ROLLBACK TO work")
        result = error
    connection.exec_driver_sql("RELEASE work")
    return result


def _sqlite_engine(url: str) -> Engine:
    Path(make_url(url).database or "").parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url, hide_parameters=True, pool_size=_THREADS + 2, connect_args={"isolation_level": None, "timeout": 30}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: str) -> Engine:
    timeouts = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
    return create_engine(
        url,
        hide_parameters=True,
        pool_size=_THREADS,
        pool_pre_ping=True,
        connect_args={**timeouts, "client_encoding": "utf8"},
    )
