"""Removing people from what Redis holds beside the stream."""

from collections.abc import Callable, Collection
from uuid import uuid4

import msgspec

from fairgate.guard.records.formats import owner_for, owner_for_record
from fairgate.server.state.redis_connection import RedisConnection, key

_KEYS_AT_ONCE = 1000
# A chat's receipt holds a whole completion.
_RECEIPTS_AT_ONCE = 100


class _Owned(msgspec.Struct):
    id: str | None = None
    user_id: str | None = None
    candidate_ids: list[str] = []


_decode_owner = msgspec.json.Decoder(_Owned).decode


class Forgetting:
    """Nothing here needs free memory."""

    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection.redis
        self._drop_anchors = connection.script("drop_anchors")
        self._drop_blame = connection.script("drop_blame")

    async def anchors(self, anchor_keys: Collection[str]) -> None:
        if names := [key("anchor", anchor_key) for anchor_key in anchor_keys]:
            await self._redis.delete(*names)
            await self._redis.zrem(key("anchors"), *names)

    async def all_anchors(self) -> None:
        while await self._drop_anchors([key("anchors")], [_KEYS_AT_ONCE]):
            pass

    async def people(self, is_erased: Callable[[str], bool]) -> None:
        def is_theirs(document: bytes) -> bool:
            owned = _decode_owner(document)
            owners = [owned.user_id, owned.id and owner_for_record(owned.id), *map(owner_for, owned.candidate_ids)]
            return any(map(is_erased, filter(None, owners)))

        async for buffer in self._redis.scan_iter(key("buffer", "*"), count=_KEYS_AT_ONCE):
            state = key("state", buffer.decode().removeprefix(key("buffer", "")))
            for blame in filter(is_theirs, await self._redis.lrange(buffer, 0, -1)):
                await self._drop_blame([state, buffer], [blame, uuid4().hex])
        cursor = None
        while cursor != 0:
            cursor, names = await self._redis.scan(cursor or 0, key("receipt", "*"), count=_RECEIPTS_AT_ONCE)
            for name, outcome in zip(names, await self._redis.mget(names) if names else [], strict=True):
                if outcome and is_theirs(outcome.split(b"\n", 2)[2]):
                    await self._redis.delete(name)
