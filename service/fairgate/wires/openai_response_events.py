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
    begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": f"response.{kind}", "response": begun} for kind in ("created", "in_progress")]
    for place, item in enumerate(response["output"]):
        events += (event | {"output_index": place} for event in _of_item(item))
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    events.append({"type": f"response.{ending}", "response": response})
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _of_item(item: Json) -> Iterator[Json]:
    parts, inside = objects_in(item.get("content")), {"item_id": item.get("id") or ""}
    begun: Json = _emptied(item) | {"status": "in_progress"} | ({"content": []} if parts else {})
    yield {"type": "response.output_item.added", "item": begun}
    yield from (event | inside for event in _growth_of(item))
    for place, part in enumerate(parts):
        added = {"type": "response.content_part.added", "part": _emptied(part)}
        done = {"type": "response.content_part.done", "part": part}
        yield from (event | inside | {"content_index": place} for event in (added, *_growth_of(part), done))
    yield {"type": "response.output_item.done", "item": item}


def _emptied(whole: Json) -> Json:
    growing = _GROWING.get(str(whole.get("type")))
    return whole | {growing[0]: ""} if growing else whole


def _growth_of(whole: Json) -> Iterator[Json]:
    if growing := _GROWING.get(str(whole.get("type"))):
        field, name = growing
        more: Json = {"logprobs": []} if name == "output_text" else {}
        yield {"type": f"response.{name}.delta", "delta": whole.get(field)} | more
        yield {"type": f"response.{name}.done", field: whole.get(field)} | more
