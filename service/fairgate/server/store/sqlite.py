"""Opening an SQLite file, also where it may only be read."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, QueuePool, create_engine, make_url

from fairgate.common.errors import Unavailable

_PATIENCE_S = 30


def sqlite_engine(url: str, pool_size: int, only_reads: bool) -> Engine:
    file = Path(make_url(url).database or "").absolute()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    if locked := [path for path in (file.parent, file) if path.exists() and not os.access(path, os.W_OK)]:
        if not only_reads:
            raise Unavailable(f"{locked[0]} is read-only: only `evaluate` and `rescore` work without writing to it")
        options, pragmas = _without_writing(file)
    else:
        options, pragmas = "", ["journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"]
        _make_private(file)

    def connect() -> Any:
        connection = sqlite3.connect(
            file.as_uri() + options, _PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True
        )
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, pool_size=pool_size, hide_parameters=True)


def emptied_log(engine: Engine) -> bool:
    """Whether the write-ahead log could be moved into the database. Writers wait meanwhile, so it gives up soon."""
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute("PRAGMA busy_timeout=100")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        ((is_busy, _, _),) = cursor.fetchall()
        cursor.execute(f"PRAGMA busy_timeout={_PATIENCE_S * 1000}")
        return not is_busy


def _make_private(file: Path) -> None:
    """SQLite gives a new log and its index the mode of the database."""
    # Closing a file would drop the locks that this process holds on it, so one that exists is not opened.
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    for path in filter(Path.is_file, (file, Path(f"{file}-wal"), Path(f"{file}-shm"))):
        # Only its owner may change it.
        with suppress(FileNotFoundError, PermissionError):
            path.chmod(path.stat().st_mode & 0o700)


def _without_writing(file: Path) -> tuple[str, list[str]]:
    """The newest records may still be in the write-ahead log, which SQLite reads through an index beside it."""
    if not Path(f"{file}-wal").exists():
        return "?immutable=1", []
    if Path(f"{file}-shm").exists():
        return "?mode=ro", []
    # The index is then built in memory, which takes an exclusive lock: one that this VFS only pretends to hold.
    return f"?mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none", ["locking_mode=EXCLUSIVE"]
