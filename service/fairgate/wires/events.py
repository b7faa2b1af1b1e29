"""Server-sent events."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from fairgate.wires.base import Json


def event_in(line: bytes) -> Json | None:
    """The data on a line of a stream, if it has any. Raises `ValueError` with it, if it is an error or no object."""
    field, _, data = line.strip().partition(b":")
    # An older llama.cpp reports a failure in a field of its own.
    if field not in (b"data", b"error") or data.strip() in (b"", b"[DONE]"):
        return None
    with suppress(ValueError, RecursionError):
        event = msgspec.json.decode(data, type=Json)
        if not (field == b"error" or event.get("error") or event.get("type") == "error"):
            return event
    raise ValueError(data.decode(errors="replace"))


def unnamed(events: Iterable[Json]) -> bytes:
    return b"".join(b"data: " + msgspec.json.encode(event) + b"\n\n" for event in events)


def named(events: Iterable[Json]) -> bytes:
    """Each under the name of its `type`."""
    return b"".join(f"event: {''.join(str(one.get('type')).split())}\n".encode() + unnamed([one]) for one in events)
