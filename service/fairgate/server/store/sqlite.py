"""Opening an SQLite file, also where it may only be read."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, QueuePool, create_engine, make_url

from fairgate.common.errors import Unavailable

_PATIENCE_S = 30


def sqlite_engine(url: str, pool_size: int, only_reads: bool) -> Engine:
    file = Path(make_url(url).database or "").absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    if locked := [path for path in (file.parent, file) if path.exists() and not os.access(path, os.W_OK)]:
        if not only_reads:
            raise Unavailable(f"{locked[0]} is read-only: only `evaluate` and `rescore` work without writing to it")
        options, pragmas = _without_writing(file)
    else:
        options, pragmas = "", ["journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"]

    def connect() -> Any:
        connection = sqlite3.connect(
            file.as_uri() + options, _PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True
        )
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, pool_size=pool_size, hide_parameters=True)


def _without_writing(file: Path) -> tuple[str, list[str]]:
    """The newest records may still be in the write-ahead log, which SQLite reads through an index beside it."""
    if not Path(f"{file}-wal").exists():
        return "?immutable=1", []
    if Path(f"{file}-shm").exists():
        return "?mode=ro", []
    # The index is then built in memory, which takes an exclusive lock: one that this VFS only pretends to hold.
    return f"?mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none", ["locking_mode=EXCLUSIVE"]
