"""Live state in the database, changed in the transaction that writes the record."""

from collections.abc import Collection

from cachetools import TLRUCache
from msgspec.structs import replace
from sqlalchemy import Connection

from fairgate.facter.thresholds import Move
from fairgate.guard.records.formats import Judgement, Record
from fairgate.guard.records.receipts import Receipt, Snapshot
from fairgate.server.state.base import ANCHOR_CACHE_ENTRIES, Backlog
from fairgate.server.store import deployments, records
from fairgate.server.store.database import Database

_ANCHOR_CACHE_BYTES = 128 * 1024 * 1024
# An encoded anchor, and the seconds for which it is kept.
_CachedAnchor = tuple[bytes, int]


class EmbeddedState:
    """The `LiveState` of a gateway without Redis. Its anchors are in this process's memory.

    Args:
        receipt_ttl_s: For how long a repeated `request_id` gets its first answer again.

    Example:
        state = EmbeddedState(Database("sqlite:///fairgate.db"), receipt_ttl_s=3600)
    """

    writes_database = True

    def __init__(self, database: Database, receipt_ttl_s: int) -> None:
        self._database = database
        self._receipt_ttl_s = receipt_ttl_s
        self._anchors: TLRUCache[str, _CachedAnchor] = TLRUCache(
            _ANCHOR_CACHE_BYTES, _expiry_time, getsizeof=_charged_bytes
        )

    async def sync(self, deployment: str) -> None:
        """Do nothing, as the database's copy is the only one."""

    async def check(self) -> None:
        """Do nothing, as this state has no store of its own."""

    async def confirm(self) -> None:
        """Do nothing, as no record is ever queued."""

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        def read_state(connection: Connection) -> tuple[Snapshot, Receipt | None]:
            state = deployments.snapshot(connection, deployment)
            earlier = records.receipt(connection, deployment, request_id, key_name, self._receipt_ttl_s)
            return state, earlier

        async with self._database.promptly():
            return await self._database.glance(read_state)

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        def judge_and_store(connection: Connection) -> tuple[Receipt, bool]:
            """Return the receipt, and whether the record was stored as erased."""
            state = deployments.snapshot(connection, record.deployment, lock=True)
            earlier = records.receipt(connection, record.deployment, record.request_id, record.key, self._receipt_ttl_s)
            if earlier:
                return earlier, False
            judged = replace(record, judgement=_judge(record.judgement, epoch, move, state))
            (stored,) = records.add_judged(connection, [judged])
            was_erased = stored.detail is None or stored.detail.is_redacted
            return Receipt.of(judged), was_erased

        async with self._database.promptly():
            receipt, was_erased = await self._database.write(judge_and_store)
        if was_erased and record.detail:
            # An erasure that came while the request was in flight could not know its anchor.
            self._drop_anchors(record.detail.shared_keys)
        return receipt

    async def snapshot(self, deployment: str) -> Snapshot:
        return await self._database.read(deployments.snapshot, deployment)

    async def anchor(self, anchor_key: str) -> bytes | None:
        cached = self._anchors.get(anchor_key)
        if cached is None:
            return None
        anchor, _ = cached
        return anchor

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        stored_anchor, _ = self._anchors.setdefault(anchor_key, (anchor, ttl_s))
        return stored_anchor

    async def queued(self, record_id: str) -> Record | None:
        return None

    async def backlog(self) -> Backlog:
        return Backlog(records=0, oldest_s=0)

    async def drained(self) -> None:
        """Return at once, as no record is ever queued."""

    async def forget(self, owners: Collection[str], anchor_keys: Collection[str]) -> None:
        await self._database.write(deployments.forget, set(owners))
        self._drop_anchors(anchor_keys)

    def _drop_anchors(self, anchor_keys: Collection[str]) -> None:
        for key in anchor_keys:
            self._anchors.pop(key, None)

    async def close(self) -> None:
        self._anchors.clear()


def _expiry_time(anchor_key: str, cached: _CachedAnchor, now: float) -> float:
    _, ttl_s = cached
    return now + ttl_s


def _charged_bytes(cached: _CachedAnchor) -> int:
    """Return the room that an anchor takes in the cache. A least size caps the number of entries too."""
    anchor, _ = cached
    return max(len(anchor), _ANCHOR_CACHE_BYTES // ANCHOR_CACHE_ENTRIES)


def _judge(given: Judgement, epoch: int, move: Move, state: Snapshot) -> Judgement:
    """Return the judgement with its sequence number, its verdict and the state that follows it.

    This is the twin of `commit.lua`. One contract suite holds them together.
    """
    requests = state.requests
    if given.verdict != "error":
        requests += 1
    numbered = replace(
        given,
        seq=state.seq + 1,
        epoch=state.epoch,
        threshold_after=state.threshold,
        requests=requests,
        violations=state.violations,
    )
    if given.score is None:
        return numbered
    if epoch != state.epoch or state.threshold is None:
        return replace(numbered, verdict="unchecked", reason="calibration_changed", score=None, fixed_threshold=None)

    violated = given.score > state.threshold
    return replace(
        numbered,
        verdict="violation" if violated else "ok",
        violations=state.violations + 1 if violated else state.violations,
        threshold=state.threshold,
        threshold_after=move.apply(state.threshold, violated),
    )
