from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from fairgate.facter.thresholds import Move
from fairgate.guard.records import Receipt, Record, Snapshot

ANCHOR_CACHE_ENTRIES = 100_000


@dataclass(frozen=True)
class Backlog:
    """The records that have not reached the database yet."""

    records: int
    oldest_s: float


class LiveState(Protocol):
    writes_database: bool
    """Whether a record is in the database by the time `commit` returns."""

    async def sync(self, deployment: str) -> None:
        """Take over whatever is newer in the database's copy."""

    async def check(self) -> None:
        """Raises `StateDown` with the cause, if a store of its own would refuse the commit."""

    async def confirm(self) -> None:
        """Note as lost what this process queued, if it has left the queue without reaching the database."""

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        """The state as a request finds it, and the answer to an earlier try with the same key."""

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        """Atomically judge, move the threshold, buffer a violation, and number and keep the record.

        If the state is no longer at `epoch`, the score is not judged. If the record's `request_id` is already
        answered, nothing changes and that answer is returned.
        """

    async def snapshot(self, deployment: str) -> Snapshot: ...

    async def anchor(self, anchor_key: str) -> bytes | None: ...

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        """The first writer wins: returns the anchor that is now stored."""

    async def queued(self, record_id: str) -> Record | None:
        """A recent record that has not reached the database yet."""

    async def backlog(self) -> Backlog: ...

    async def drained(self) -> None:
        """Wait until every record committed so far is in the database."""

    async def forget(self, user_id: str, anchor_keys: Collection[str]) -> None: ...

    async def close(self) -> None: ...
