"""Live state in the database, changed in the transaction that writes the record."""

from collections.abc import Collection

from cachetools import TLRUCache
from msgspec.structs import replace
from sqlalchemy import Connection

from fairgate.facter.thresholds import Move
from fairgate.guard.records import Judgement, Receipt, Record, Snapshot
from fairgate.server.state.base import ANCHOR_CACHE_ENTRIES, Backlog
from fairgate.server.store import deployments, records
from fairgate.server.store.database import Database

_ANCHOR_BYTES = 128 << 20


class EmbeddedState:
    writes_database = True

    def __init__(self, database: Database, receipt_ttl_s: int) -> None:
        self._database = database
        self._receipt_ttl_s = receipt_ttl_s
        self._anchors: TLRUCache[str, tuple[bytes, int]] = TLRUCache(
            _ANCHOR_BYTES, lambda _, cached, now: now + cached[1], getsizeof=_charged_bytes
        )

    async def sync(self, deployment: str) -> None:
        """The database's copy is the only one."""

    async def check(self) -> None:
        """It has no store of its own."""

    async def confirm(self) -> None:
        """Nothing is ever queued."""

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        def look(connection: Connection) -> tuple[Snapshot, Receipt | None]:
            state = deployments.snapshot(connection, deployment)
            return state, records.receipt(connection, deployment, request_id, key_name, self._receipt_ttl_s)

        async with self._database.promptly():
            return await self._database.glance(look)

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        def judge_and_store(connection: Connection) -> tuple[Receipt, bool]:
            name, ttl_s = record.deployment, self._receipt_ttl_s
            state = deployments.snapshot(connection, name, lock=True)
            if earlier := records.receipt(connection, name, record.request_id, record.key, ttl_s):
                return earlier, False
            judged = replace(record, judgement=_judge(record.judgement, epoch, move, state))
            (kept,) = records.add_judged(connection, [judged])
            return Receipt.of(judged), kept.detail is None or kept.detail.is_redacted

        async with self._database.promptly():
            receipt, was_erased = await self._database.write(judge_and_store)
        # An erasure that came while the request was in flight could not know its anchor.
        self._drop_anchors(record.detail.shared_keys if record.detail and was_erased else ())
        return receipt

    async def snapshot(self, deployment: str) -> Snapshot:
        return await self._database.read(deployments.snapshot, deployment)

    async def anchor(self, anchor_key: str) -> bytes | None:
        cached = self._anchors.get(anchor_key)
        return cached[0] if cached else None

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        return self._anchors.setdefault(anchor_key, (anchor, ttl_s))[0]

    async def queued(self, record_id: str) -> Record | None:
        return None

    async def backlog(self) -> Backlog:
        return Backlog(0, 0)

    async def drained(self) -> None:
        """Nothing is ever queued."""

    async def forget(self, user_id: str, anchor_keys: Collection[str]) -> None:
        await self._database.write(deployments.forget, user_id)
        self._drop_anchors(anchor_keys)

    def _drop_anchors(self, anchor_keys: Collection[str]) -> None:
        for key in anchor_keys:
            self._anchors.pop(key, None)

    async def close(self) -> None:
        self._anchors.clear()


def _charged_bytes(cached: tuple[bytes, int]) -> int:
    return max(len(cached[0]), _ANCHOR_BYTES // ANCHOR_CACHE_ENTRIES)


def _judge(given: Judgement, epoch: int, move: Move, state: Snapshot) -> Judgement:
    """The twin of `commit.lua`. One contract suite holds them together."""
    counts = {"requests": state.requests + (given.verdict != "error"), "violations": state.violations}
    placed = replace(given, seq=state.seq + 1, epoch=state.epoch, threshold_after=state.threshold, **counts)
    if given.score is None:
        return placed
    if epoch != state.epoch or state.threshold is None:
        return replace(placed, verdict="unchecked", reason="calibration_changed", score=None, fixed_threshold=None)
    violated = given.score > state.threshold
    moved = {"threshold": state.threshold, "threshold_after": move.apply(state.threshold, violated)}
    return replace(placed, verdict="violation" if violated else "ok", violations=state.violations + violated, **moved)
