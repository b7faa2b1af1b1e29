"""Anthropic's message as a stream of events, and back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from fairgate.wires.base import Json, at, objects_in
from fairgate.wires.openings import OpeningInOrder

# The fields of a block that arrive in pieces, each in a delta of its name.
_GROWING = ("text", "thinking", "signature")
# The fields of a message that arrive only at its end.
_OF_THE_END = ("stop_reason", "stop_sequence", "stop_details")


def message_of(events: Sequence[Json]) -> Json:
    """Return the whole message that a stream's events make up.

    Example:
        >>> message_of(events_of({"content": [{"type": "text", "text": "Heat"}]}))["content"]
        [{'type': 'text', 'text': 'Heat'}]
    """
    message: Json = {}
    blocks: dict[int, Json] = {}
    # The JSON text so far of each tool call's input, by the index of its block.
    tool_inputs: dict[int, str] = {}
    for event in events:
        match event:
            case {"type": "message_start", "message": dict(begun)}:
                message = dict(begun)
            case {"type": "content_block_start", "index": index, "content_block": dict(block)}:
                blocks[index] = dict(block)
            case {"type": "content_block_delta", "index": index, "delta": {"partial_json": piece}}:
                tool_inputs[index] = tool_inputs.get(index, "") + piece
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                earlier_citations = blocks[index].get("citations") or ()
                blocks[index]["citations"] = [*earlier_citations, citation]
            case {"type": "content_block_delta", "index": index, "delta": dict(delta)}:
                _grow(blocks[index], delta)
            case {"type": "message_delta", "delta": dict(ending)}:
                # These counts are totals so far, so they replace the earlier ones.
                counts = {name: count for name, count in dict(event.get("usage") or {}).items() if count is not None}
                usage = (message.get("usage") or {}) | counts
                message |= ending
                message["usage"] = usage
    for index, text in tool_inputs.items():
        # It is no JSON if the message was cut off.
        with suppress(msgspec.DecodeError):
            blocks[index]["input"] = msgspec.json.decode(text)
    return message | {"content": list(blocks.values())}


def _grow(block: Json, delta: Json) -> None:
    """Add a delta's pieces to the fields of a block, in place."""
    for name in _GROWING:
        if name in delta:
            block[name] = block.get(name, "") + delta[name]


def events_of(message: Json) -> list[Json]:
    """Return a finished message as the events that Anthropic would have streamed.

    Example:
        >>> [event["type"] for event in events_of({"content": []})]
        ['message_start', 'message_delta', 'message_stop']
    """
    usage = message.get("usage") or {"input_tokens": 0, "output_tokens": 0}
    ending = {name: message[name] for name in _OF_THE_END if name in message}
    begun: Json = message | dict.fromkeys(ending, None) | {"content": [], "usage": usage | {"output_tokens": 0}}

    events: list[Json] = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(message["content"]):
        for event in _events_of_block(block):
            events.append(event | {"index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": usage})
    events.append({"type": "message_stop"})
    return events


def _events_of_block(block: Json) -> Iterator[Json]:
    """Yield the start of an empty block, a delta for each field that grows, and its stop."""
    growing = [name for name in _GROWING if name in block]
    begun = block | dict.fromkeys(growing, "")
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in growing]
    if citations := objects_in(block.get("citations")):
        begun["citations"] = []
        deltas += [{"type": "citations_delta", "citation": citation} for citation in citations]
    if "input" in block:
        begun["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": msgspec.json.encode(block["input"]).decode()})

    yield {"type": "content_block_start", "content_block": begun}
    for delta in deltas:
        yield {"type": "content_block_delta", "delta": delta}
    yield {"type": "content_block_stop"}


class MessageOpening(OpeningInOrder):
    """Passes on the blocks of text. A tool's input is rewritten as an object, and so only once it is whole."""

    begins_a_part = "content_block_start"
    ends_a_part = "content_block_stop"

    def rest(self, reply: Json, body: Json) -> list[Json]:
        return self._unsent(events_of(reply))

    def _text_in(self, event: Json) -> str | None:
        # A block may begin with its first words.
        text = at(event, "delta", "text") if "delta" in event else at(event, "content_block", "text")
        return text if isinstance(text, str) else None

    def _with_text(self, event: Json, text: str) -> Json:
        return event | {"delta": event["delta"] | {"text": text}}

    def _events_so_far(self) -> list[Json]:
        return events_of(self._rewriter.whole(message_of(self._received)))
