"""A finished response, as the events that OpenAI would have streamed."""

from collections.abc import Iterator

from fairgate.wires.base import Json, objects_in

# By the type of an item or a part: the field that arrives in pieces, and what its events are called.
_GROWING = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
}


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
