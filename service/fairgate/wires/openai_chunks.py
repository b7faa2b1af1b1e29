"""OpenAI's chat completion as a stream of chunks, and back."""

from collections.abc import Sequence
from typing import Any

from fairgate.wires.base import Json

# Some servers repeat these in every delta.
_SENT_WHOLE = ("role", "id", "type", "name", "finish_reason")


def completion_of(chunks: Sequence[Json]) -> Json:
    whole: Json = {}
    choices: list[Json] = []
    for chunk in chunks:
        whole |= {name: value for name, value in chunk.items() if value}
        choices = _joined("choices", choices, [{"index": 0} | choice for choice in chunk["choices"]])
    choices = [{"message" if name == "delta" else name: value for name, value in one.items()} for one in choices]
    return whole | {"object": "chat.completion", "choices": choices}


def _joined(name: str, before: Any, more: Any) -> Any:
    if isinstance(before, str) and isinstance(more, str) and name not in _SENT_WHOLE:
        return before + more
    if isinstance(before, dict) and isinstance(more, dict):
        return before | {key: _joined(key, before.get(key), value) for key, value in more.items()}
    if isinstance(before, list) and isinstance(more, list):
        if not all(isinstance(entry, dict) and isinstance(entry.get("index"), int) for entry in (*more, *before)):
            return before + more
        by_index = {entry["index"]: entry for entry in before}
        for entry in more:
            by_index[entry["index"]] = _joined(name, by_index.get(entry["index"]), entry)
        return list(by_index.values())
    return more or before if before is not None else more


def chunks_of(completion: Json, with_usage: bool) -> list[Json]:
    """A finished completion, as OpenAI would have streamed it."""
    head = {name: value for name, value in completion.items() if name not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    choice = completion["choices"][0]
    delta = {"role": "assistant"} | choice.get("message", {})
    if isinstance(calls := delta.get("tool_calls"), list):
        delta["tool_calls"] = [{"index": n} | call for n, call in enumerate(calls) if isinstance(call, dict)]
    first = {name: value for name, value in choice.items() if name != "message"} | {"index": 0}
    last: Json = {"index": 0, "delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}
    chunks = [head | {"choices": [first | {"delta": delta, "finish_reason": None}]}, head | {"choices": [last]}]
    usage = completion.get("usage")
    return [*chunks, head | {"choices": [], "usage": usage}] if with_usage and usage else chunks
