"""OpenAI's chat completion as a stream of chunks, and back."""

from collections.abc import Sequence
from typing import Any

import msgspec

from fairgate.wires.base import Json, at, objects_in

# Some servers repeat these in every delta.
_SENT_WHOLE = ("role", "id", "type", "name", "finish_reason")


def completion_of(chunks: Sequence[Json]) -> Json:
    """Return the whole completion that a stream's chunks make up.

    Example:
        >>> completion_of([{"choices": [{"delta": {"content": piece}}]} for piece in ("He", "at")])["choices"]
        [{'index': 0, 'message': {'content': 'Heat'}}]
    """
    completion: Json = {}
    choices: list[Json] = []
    for chunk in chunks:
        completion |= {name: value for name, value in chunk.items() if value}
        indexed_choices = [{"index": 0} | choice for choice in chunk["choices"]]
        choices = _joined("choices", choices, indexed_choices)
    return completion | {"object": "chat.completion", "choices": [_finished(choice) for choice in choices]}


def _finished(choice: Json) -> Json:
    """Return a joined choice with its `delta` renamed to `message`."""
    return {"message" if name == "delta" else name: value for name, value in choice.items()}


def _joined(name: str, so_far: Any, piece: Any) -> Any:
    """Return the value of the field `name` after one more piece of it has arrived."""
    if name == "tool_calls" and isinstance(piece, list):
        return _joined_calls(so_far if isinstance(so_far, list) else [], piece)
    if isinstance(so_far, str) and isinstance(piece, str) and name not in _SENT_WHOLE:
        return so_far + piece
    if isinstance(piece, dict) and (so_far is None or isinstance(so_far, dict)):
        fields = so_far or {}
        return fields | {key: _joined(key, fields.get(key), value) for key, value in piece.items()}
    if isinstance(so_far, list) and isinstance(piece, list):
        return _joined_lists(name, so_far, piece)
    if so_far is None or piece:
        return piece
    return so_far


def _joined_lists(name: str, so_far: list[Any], pieces: list[Any]) -> list[Any]:
    """Join the entries that have the same `index`. If any entry has none, append the new ones instead."""
    if not all(isinstance(entry, dict) and isinstance(entry.get("index"), int) for entry in (*pieces, *so_far)):
        return so_far + pieces
    by_index = {entry["index"]: entry for entry in so_far}
    for piece in pieces:
        index = piece["index"]
        by_index[index] = _joined(name, by_index.get(index), piece)
    return list(by_index.values())


def _joined_calls(calls: list[Json], pieces: list[Any]) -> list[Json]:
    """Return the tool calls after these pieces of them. Some servers, such as Gemini's, give a piece no `index`."""
    for piece in objects_in(pieces):
        index = piece.get("index")
        if not isinstance(index, int):
            index = _index_of(piece, calls)
        calls = _joined_lists("tool_call", calls, [piece | {"index": index}])
    return calls


def _index_of(piece: Json, calls: list[Json]) -> int:
    """Return the index of the call that a piece without one belongs to, which may be a new call."""
    candidates = calls
    if piece.get("id"):
        candidates = [call for call in calls if call.get("id") == piece["id"]]
    if candidates and not _opens_another_call(piece, candidates[-1]):
        return int(candidates[-1]["index"])
    return max((int(call["index"]) for call in calls), default=-1) + 1


def _opens_another_call(piece: Json, call: Json) -> bool:
    """Return whether a piece cannot go on with this call. A name alone does not tell, as some servers repeat it."""
    name = at(piece, "function", "name")
    calls_name = at(call, "function", "name")
    if not (name and calls_name):
        return False
    if name != calls_name:
        return True
    return bool(at(piece, "function", "arguments")) and _is_whole_json(at(call, "function", "arguments"))


def _is_whole_json(arguments: object) -> bool:
    if not isinstance(arguments, str):
        return arguments is not None
    try:
        msgspec.json.decode(arguments)
    except ValueError:
        return False
    return True


def chunks_of(completion: Json, body: Json) -> list[Json]:
    """Return a finished completion as the chunks that OpenAI would have streamed.

    The first has the whole message, and the second says why it ended.

    Args:
        completion: A whole reply. Only its first choice is streamed.
        body: The request. If it asks for the usage, and the completion has any, a third chunk gives that.

    Example:
        >>> chunks = chunks_of({"choices": [{"message": {"content": "Heat"}}]}, body={})
        >>> [chunk["choices"][0]["delta"] for chunk in chunks]
        [{'role': 'assistant', 'content': 'Heat'}, {}]
    """
    shared_fields = {name: value for name, value in completion.items() if name not in ("choices", "usage")}
    shared_fields["object"] = "chat.completion.chunk"

    choice = completion["choices"][0]
    delta = {"role": "assistant"} | choice.get("message", {})
    calls = delta.get("tool_calls")
    if isinstance(calls, list):
        delta["tool_calls"] = [{"index": index} | call for index, call in enumerate(calls) if isinstance(call, dict)]
    opening = {name: value for name, value in choice.items() if name != "message"}
    opening |= {"index": 0, "delta": delta, "finish_reason": None}
    closing: Json = {"index": 0, "delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}

    chunks = [shared_fields | {"choices": [opening]}, shared_fields | {"choices": [closing]}]
    usage = completion.get("usage")
    if usage and at(body, "stream_options", "include_usage"):
        chunks.append(shared_fields | {"choices": [], "usage": usage})
    return chunks
