"""Connections and transactions, for SQLite and Postgres alike."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from math import inf
from time import monotonic, time
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from sqlalchemy import Connection, Insert, Table, cast, exc, func, select
from sqlalchemy.dialects import postgresql, sqlite

from fairgate.common.batching import Batcher
from fairgate.common.errors import DatabaseDown
from fairgate.server.store.schema import write_checks
from fairgate.server.store.sqlite import emptied_log, sqlite_engine

P = ParamSpec("P")
T = TypeVar("T")

# A record can be several megabytes, so few are fetched at a time.
STREAMED = {"yield_per": 32}
_THREADS = 8
_PATIENCE_S = 5
# For this long after a write to SQLite has failed, `check` reports that failure.
_FAILED_WRITE_COUNTS_S = 10
# Postgres' SQLSTATE codes: one code, and the prefix of a class of them.
_NOT_PERMITTED = "42501"
_PROGRAM_LIMIT_EXCEEDED = "54"
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def to_json(value: object) -> str:
    """Return the value as JSON, for a text column."""
    return msgspec.json.encode(value).decode()


def upsert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT for the table that takes ON CONFLICT in this dialect.

    Example:
        statement = upsert(connection.dialect.name, counted_users).on_conflict_do_nothing()
    """
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache
def _insert_unless_there(dialect: str, table: Table) -> Insert:
    return upsert(dialect, table).on_conflict_do_nothing()


def insert_new(connection: Connection, table: Table, *rows: Mapping[str, Any]) -> None:
    """Insert the rows whose keys are not taken."""
    if rows:
        connection.execute(_insert_unless_there(connection.dialect.name, table), rows)


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert the rows, which all have the same columns.

    Postgres gets them as one array for each column, which is much faster than a statement for each row.
    """
    if connection.dialect.name == "sqlite":
        connection.execute(table.insert(), rows)
        return
    names = list(rows[0])
    columns = []
    for name in names:
        values = [row[name] for row in rows]
        columns.append(func.unnest(cast(values, postgresql.ARRAY(table.c[name].type))))
    connection.execute(table.insert().from_select(names, select(*columns)))


class Database:
    """Runs functions of a connection, each in a transaction, and turns an outage into `DatabaseDown`.

    Args:
        url: An SQLAlchemy URL of SQLite or Postgres.
        timeout_s: The limit on each statement to Postgres.
        only_reads: Whether the caller will write nothing. A read-only SQLite file can then be opened too.

    Example:
        database = Database("sqlite:///fairgate.db")
        await database.write(deployments.ensure, "jobs")
        stored = await database.read(deployments.get, "jobs")
        database.close()
    """

    def __init__(self, url: str, timeout_s: float = inf, only_reads: bool = False) -> None:
        self.is_sqlite = url.startswith("sqlite")
        if self.is_sqlite:
            self.engine = sqlite_engine(url, _THREADS + 2, only_reads)
        else:
            # psycopg is an optional dependency, so this is imported only where it is used.
            from fairgate.server.store.postgres import postgres_engine

            self.engine = postgres_engine(url, _THREADS, timeout_s)
        self._threads = ThreadPoolExecutor(_THREADS, "database")
        self._sqlite_writer: Batcher[Callable[[Connection], Any], Any] = Batcher("sqlite", self._write_together)
        # Why the database is down, until a transaction next succeeds.
        self._outage: str | None = None
        # The time and the cause of the last failed write to SQLite. The writer's thread sets both at once.
        self._failed_write = (-inf, "")

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return the result of `work(connection, *args, **kwargs)`, which runs in a thread."""
        return await self._in_thread(lambda connection: work(connection, *args, **kwargs))

    async def glance(self, work: Callable[[Connection], T]) -> T:
        """Return the result of `work(connection)`, as `read` does, for work that reads only a row or two.

        SQLite is read on the event loop. Its readers wait for no writer, so a thread would cost more than the work.
        """
        if not self.is_sqlite:
            return await self._in_thread(work)
        with self.transaction() as connection:
            return work(connection)

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work(connection, *args, **kwargs)`, and return its result once its changes are on disk.

        If it raises, none of them are.
        """
        run = self._sqlite_writer.submit if self.is_sqlite else self._in_thread
        result: T = await run(lambda connection: work(connection, *args, **kwargs))
        return result

    async def _in_thread(self, work: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with self.transaction() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._threads, transact)

    def _write_together(self, works: list[Callable[[Connection], Any]]) -> list[Any]:
        """Run several writes in one transaction, and return the result or the exception of each.

        SQLite has one writer, so writes that queue for it share a commit and its fsync.
        """
        try:
            with self.transaction(writes=True) as connection:
                return [_under_savepoint(connection, work) for work in works]
        except DatabaseDown as error:
            self._failed_write = (monotonic(), str(error))
            raise

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is committed unless the block raises. This blocks its thread.

        Args:
            writes: Whether to take SQLite's write lock at the start.
        """
        try:
            with self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except (*_OUTAGES, exc.ProgrammingError) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlstate", None) or ""
            if code == _NOT_PERMITTED:
                first_line = str(cause).partition("\n")[0]
                raise DatabaseDown(f"the database user may not do this ({first_line})") from cause
            if code.startswith(_PROGRAM_LIMIT_EXCEEDED) or isinstance(error, exc.ProgrammingError):
                # The fault is in this statement, so it is no outage.
                raise
            # Postgres' own words may name its address and user.
            shown_cause = cause if self.is_sqlite else type(cause).__name__
            self._outage = f"the database is unavailable ({shown_cause})"
            raise DatabaseDown(self._outage) from cause
        self._outage = None

    @asynccontextmanager
    async def promptly(self, within_s: float = _PATIENCE_S) -> AsyncIterator[None]:
        """Raise `DatabaseDown` if the block waits longer than `within_s` for Postgres. Use it where a caller waits.

        After Postgres fails or hangs, this fails at once until a query succeeds. SQLite gets no limit: it does not
        hang, but a write may rightly wait for a long one.

        Example:
            async with database.promptly():
                state = await database.read(deployments.snapshot, "jobs")
        """
        if self._outage and not self.is_sqlite:
            raise DatabaseDown(self._outage)
        try:
            async with asyncio.timeout(None if self.is_sqlite else within_s):
                yield
        except TimeoutError as error:
            self._outage = f"the database gave no answer within {within_s:g} s"
            raise DatabaseDown(self._outage) from error

    async def check(self, within_s: float) -> None:
        """Raise `DatabaseDown` with the cause, unless the database takes a write within `within_s`."""
        # A nearly full disk may take this small row, and refuse every record.
        failed_at, failure = self._failed_write
        if monotonic() < failed_at + _FAILED_WRITE_COUNTS_S:
            raise DatabaseDown(failure)
        row = {"id": "last", "written_at": time()}
        insert = upsert(self.engine.dialect.name, write_checks)
        statement = insert.on_conflict_do_update(index_elements=["id"], set_=row)
        try:
            await asyncio.wait_for(self.write(lambda connection: connection.execute(statement, row).close()), within_s)
        except TimeoutError as error:
            raise DatabaseDown(f"the database took no write within {within_s:g} s") from error

    async def overwrite_deleted(self) -> None:
        """Wait until no file of SQLite's holds what was deleted, which waits for its readers."""
        while not await self.try_to_overwrite_deleted():
            await asyncio.sleep(0.5)

    async def try_to_overwrite_deleted(self) -> bool:
        """Return whether no file of SQLite's holds what was deleted any longer. It gives up if a reader is in the way.

        With Postgres this does nothing, as its own vacuum does the work.
        """
        if not self.is_sqlite:
            return True
        return await asyncio.get_running_loop().run_in_executor(self._threads, emptied_log, self.engine)

    def close(self) -> None:
        """Stop the threads and close the connections."""
        self._threads.shutdown(cancel_futures=True)
        self._sqlite_writer.close()
        self.engine.dispose()


def _under_savepoint(connection: Connection, work: Callable[[Connection], T]) -> T | Exception:
    """Return the work's result. If it fails, undo only its changes and return its exception. An outage is raised."""
    # This is plain SQL, as `begin_nested` compiles its statements anew each time.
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
