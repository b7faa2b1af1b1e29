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
    """Return an engine for the SQLite file in the URL. A file that may be written is made private to its owner.

    Args:
        only_reads: Whether the caller will write nothing. Otherwise a read-only file or folder raises `Unavailable`.
    """
    file = Path(make_url(url).database or "").absolute()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    read_only = [path for path in (file.parent, file) if path.exists() and not os.access(path, os.W_OK)]
    if read_only:
        if not only_reads:
            raise Unavailable(f"{read_only[0]} is read-only: only `evaluate` and `rescore` work without writing to it")
        uri_options, pragmas = _read_only_options(file)
    else:
        uri_options = ""
        pragmas = ["journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"]
        _make_private(file)

    def connect() -> Any:
        connection = sqlite3.connect(
            file.as_uri() + uri_options, _PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True
        )
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, pool_size=pool_size, hide_parameters=True)


def emptied_log(engine: Engine) -> bool:
    """Try to move the write-ahead log into the database, and return whether that worked.

    Writers wait meanwhile, so it gives up soon.
    """
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute("PRAGMA busy_timeout=100")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        is_busy, _, _ = cursor.fetchall()[0]
        cursor.execute(f"PRAGMA busy_timeout={_PATIENCE_S * 1000}")
        return not is_busy


def _make_private(file: Path) -> None:
    """Create the file if it is missing, and let only its owner use it, its write-ahead log and the log's index.

    SQLite gives a new log and its index the mode of the database.
    """
    # Closing a file would drop the locks that this process holds on it, so one that exists is not opened.
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    for path in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
        if not path.is_file():
            continue
        # Only its owner may change a file's mode.
        with suppress(FileNotFoundError, PermissionError):
            path.chmod(path.stat().st_mode & 0o700)


def _read_only_options(file: Path) -> tuple[str, list[str]]:
    """Return the URI's options and the pragmas with which SQLite reads this file without writing anything.

    The newest records may still be in the write-ahead log, which SQLite reads through an index beside it.
    """
    if not Path(f"{file}-wal").exists():
        return "?immutable=1", []
    if Path(f"{file}-shm").exists():
        return "?mode=ro", []
    # The index is then built in memory, which takes an exclusive lock: one that this VFS only pretends to hold.
    vfs = "win32-none" if os.name == "nt" else "unix-none"
    return f"?mode=ro&vfs={vfs}", ["locking_mode=EXCLUSIVE"]
