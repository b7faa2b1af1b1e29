"""A response, as the events that OpenAI would have streamed."""

from collections.abc import Iterator
from itertools import count

from fairgate.wires.base import Json, Rewriter, objects_in
from fairgate.wires.openings import OpeningInOrder

# By the type of an item or a part: the field that arrives in pieces, and what its events are called.
_GROWING = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
}
# Reasoning is not among these, as it may turn out to be sealed, and is then left out.
_PASSED_ON_IN_PIECES = (
    "response.output_text.delta",
    "response.function_call_arguments.delta",
    "response.custom_tool_call_input.delta",
)


def events_of(response: Json) -> list[Json]:
    """Return a finished response as the numbered events that OpenAI would have streamed.

    Example:
        >>> [event["type"] for event in events_of({"output": []})]
        ['response.created', 'response.in_progress', 'response.completed']
    """
    begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [
        {"type": "response.created", "response": begun},
        {"type": "response.in_progress", "response": begun},
    ]
    for index, item in enumerate(response["output"]):
        for event in _events_of_item(item):
            events.append(event | {"output_index": index})
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    events.append({"type": f"response.{ending}", "response": response})
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _events_of_item(item: Json) -> Iterator[Json]:
    """Yield the events that add an empty item of the output, fill it and each of its parts, and close it."""
    parts = objects_in(item.get("content"))
    item_id = item.get("id") or ""
    begun: Json = _emptied(item) | {"status": "in_progress"}
    if parts:
        begun["content"] = []

    yield {"type": "response.output_item.added", "item": begun}
    for event in _growth_of(item):
        yield event | {"item_id": item_id}
    for index, part in enumerate(parts):
        added = {"type": "response.content_part.added", "part": _emptied(part)}
        done = {"type": "response.content_part.done", "part": part}
        for event in (added, *_growth_of(part), done):
            yield event | {"item_id": item_id, "content_index": index}
    yield {"type": "response.output_item.done", "item": item}


def _emptied(item_or_part: Json) -> Json:
    """Return an item or a part as it is before the first piece of its growing field arrives."""
    growing = _GROWING.get(str(item_or_part.get("type")))
    if growing is None:
        return item_or_part
    field, _ = growing
    return item_or_part | {field: ""}


def _growth_of(item_or_part: Json) -> Iterator[Json]:
    """Yield the two events that bring the growing field of an item or a part, if it has one."""
    growing = _GROWING.get(str(item_or_part.get("type")))
    if growing is None:
        return
    field, event_name = growing
    value = item_or_part.get(field)
    logprobs: Json = {"logprobs": []} if event_name == "output_text" else {}
    yield {"type": f"response.{event_name}.delta", "delta": value} | logprobs
    yield {"type": f"response.{event_name}.done", field: value} | logprobs


class ResponseOpening(OpeningInOrder):
    """Passes on the first text of each message, and the arguments of each call."""

    begins_a_part = "response.output_item.added"
    ends_a_part = "response.output_item.done"

    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self._numbers = count()
        self._contents_of_the_item = 0

    def passed_on(self, chunk: Json) -> list[Json]:
        if chunk.get("type") == self.begins_a_part:
            self._contents_of_the_item = 0
        elif chunk.get("type") == "response.content_part.added":
            self._contents_of_the_item += 1
        if self._contents_of_the_item > 1 and chunk.get("type") in _PASSED_ON_IN_PIECES:
            return []
        return self._numbered(super().passed_on(chunk))

    def rest(self, reply: Json, body: Json) -> list[Json]:
        # A server may give its items other ids in the last event. Those that the caller has met end as they began.
        streamed = self._rewriter.whole({"output": self._items(self.ends_a_part)})["output"]
        met = [] if self._parts_overlap else streamed[: self._event_being_sent["output_index"] + 1]
        *events, last = events_of(reply | {"output": [*met, *reply["output"][len(met) :]]})
        return self._numbered(self._unsent([*events, last | {"response": reply}]))

    def _text_in(self, event: Json) -> str | None:
        text = event.get("delta")
        return text if event.get("type") in _PASSED_ON_IN_PIECES and isinstance(text, str) else None

    def _with_text(self, event: Json, text: str) -> Json:
        return event | {"delta": text}

    def _events_so_far(self) -> list[Json]:
        item = _emptied(self._items(self.begins_a_part)[-1])
        if item.get("type") == "message":
            item = item | {"content": [{"type": "output_text", "text": "", "annotations": []}]}
        response: Json = next((event["response"] for event in self._received if "response" in event), {})
        return events_of(self._rewriter.whole(response | {"output": [*self._items(self.ends_a_part), item]}))

    def _items(self, event_type: str) -> list[Json]:
        return [event["item"] for event in self._received if event.get("type") == event_type]

    def _numbered(self, events: list[Json]) -> list[Json]:
        return [event | {"sequence_number": next(self._numbers)} for event in events]
