"""Server-sent events."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from fairgate.wires.base import Json


def event_in(line: bytes) -> Json | None:
    """Return the JSON object on a line of a stream, or `None` if the line has no data.

    Raises:
        ValueError: The data is an error, or is no object. The data is its message.

    Example:
        >>> event_in(b'data: {"id": "c1"}'), event_in(b"data: [DONE]")
        ({'id': 'c1'}, None)
    """
    field, _, data = line.strip().partition(b":")
    # An older llama.cpp reports a failure in a field of its own.
    if field not in (b"data", b"error") or data.strip() in (b"", b"[DONE]"):
        return None
    with suppress(ValueError, RecursionError):
        event = msgspec.json.decode(data, type=Json)
        is_error = field == b"error" or event.get("error") or event.get("type") == "error"
        if not is_error:
            return event
    raise ValueError(data.decode(errors="replace"))


def unnamed(events: Iterable[Json]) -> bytes:
    r"""Encode events that have only data.

    Example:
        >>> unnamed([{"id": "c1"}])
        b'data: {"id":"c1"}\n\n'
    """
    return b"".join(b"data: " + msgspec.json.encode(event) + b"\n\n" for event in events)


def named(events: Iterable[Json]) -> bytes:
    r"""Encode events, each under the name of its `type`.

    Example:
        >>> named([{"type": "ping"}])
        b'event: ping\ndata: {"type":"ping"}\n\n'
    """
    encoded = []
    for event in events:
        # A line break in the name would start another field.
        name = "".join(str(event.get("type")).split())
        encoded.append(f"event: {name}\n".encode() + unnamed([event]))
    return b"".join(encoded)
