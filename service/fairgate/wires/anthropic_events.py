"""Anthropic's message as a stream of events, and back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from fairgate.wires.base import Json

# The fields of a block that arrive in pieces, each in a delta of its name.
_GROWING = ("text", "thinking", "signature")
_OF_THE_END = ("stop_reason", "stop_sequence", "stop_details")


def message_of(events: Sequence[Json]) -> Json:
    message, blocks, inputs = Json(), dict[int, Json](), dict[int, str]()
    for event in events:
        match event:
            case {"type": "message_start", "message": dict(begun)}:
                message = dict(begun)
            case {"type": "content_block_start", "index": place, "content_block": dict(block)}:
                blocks[place] = dict(block)
            case {"type": "content_block_delta", "index": place, "delta": {"partial_json": piece}}:
                inputs[place] = inputs.get(place, "") + piece
            case {"type": "content_block_delta", "index": place, "delta": {"citation": citation}}:
                blocks[place]["citations"] = [*(blocks[place].get("citations") or ()), citation]
            case {"type": "content_block_delta", "index": place, "delta": dict(delta)}:
                blocks[place] |= {name: blocks[place].get(name, "") + delta[name] for name in _GROWING if name in delta}
            case {"type": "message_delta", "delta": dict(ending)}:
                # These counts are totals so far.
                counted = {name: count for name, count in dict(event.get("usage") or {}).items() if count is not None}
                message |= ending | {"usage": (message.get("usage") or {}) | counted}
    for place, text in inputs.items():
        # It is no JSON if the message was cut off.
        with suppress(msgspec.DecodeError):
            blocks[place]["input"] = msgspec.json.decode(text)
    return message | {"content": list(blocks.values())}


def events_of(message: Json) -> list[Json]:
    """A finished message, as Anthropic would have streamed it."""
    usage = message.get("usage") or {"input_tokens": 0, "output_tokens": 0}
    ending = {name: message[name] for name in _OF_THE_END if name in message}
    begun: Json = message | dict.fromkeys(ending) | {"content": [], "usage": usage | {"output_tokens": 0}}
    blocks = [event | {"index": place} for place, block in enumerate(message["content"]) for event in _of_block(block)]
    return [
        {"type": "message_start", "message": begun},
        *blocks,
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _of_block(block: Json) -> Iterator[Json]:
    growing = [name for name in _GROWING if name in block]
    begun, deltas = (
        block | dict.fromkeys(growing, ""),
        [{"type": f"{name}_delta", name: block[name]} for name in growing],
    )
    if "input" in block:
        begun["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": msgspec.json.encode(block["input"]).decode()})
    yield {"type": "content_block_start", "content_block": begun}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}
