"""What of a rewritten chat completion is passed on while the model writes."""

from collections import defaultdict

from fairgate.wires.base import Json, Opening, Rewriter, at, objects_in
from fairgate.wires.openai_chunks import chunks_of, completion_of
from fairgate.wires.openings import GrowingText

# Other reasoning may turn out to be signed, and is then left out.
_TEXTS = ("reasoning_content", "reasoning", "content")


class ChatOpening(Opening):
    """Passes on the message's texts and the arguments of its functions. All other fields come with the rest."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._received: list[Json] = []
        # The fields that all chunks share. They are known once the first has been passed on.
        self._shared_fields: Json | None = None
        self._texts: dict[str, GrowingText] = defaultdict(lambda: GrowingText(rewriter))
        self._arguments: dict[int, GrowingText] = defaultdict(lambda: GrowingText(rewriter))
        # The first piece that the caller got of each call.
        self._begun_calls: list[Json] = []

    def passed_on(self, chunk: Json) -> list[Json]:
        self._received.append(chunk)
        deltas = [self._sure_part(choice.get("delta")) for choice in chunk["choices"] if not choice.get("index")]
        return [self._chunk_with(delta) for delta in deltas if delta]

    def rest(self, reply: Json, body: Json) -> list[Json]:
        opening, *closing = chunks_of(reply, body)
        (choice,) = opening["choices"]
        delta = dict(choice["delta"])
        del delta["role"]
        for name, text in self._texts.items():
            if text.sent:
                delta[name] = text.rest_of(delta.get(name))
        if self._begun_calls:
            calls = delta["tool_calls"]
            delta["tool_calls"] = [self._rest_of_call(index, call) for index, call in enumerate(calls)]
        return [opening | {"choices": [choice | {"delta": delta}]}, *closing]

    def _sure_part(self, delta: object) -> Json:
        """Return what the caller may have of a delta."""
        sure: Json = {}
        for name in _TEXTS:
            piece = at(delta, name)
            if isinstance(piece, str) and (words := self._texts[name].add(piece)):
                sure[name] = words
        calls = [call for piece in objects_in(at(delta, "tool_calls")) if (call := self._sure_part_of_call(piece))]
        if calls:
            sure["tool_calls"] = calls
        return sure

    def _sure_part_of_call(self, piece: Json) -> Json | None:
        index = piece.get("index")
        arguments = at(piece, "function", "arguments")
        if not (isinstance(index, int) and isinstance(arguments, str)):
            return None
        text = self._arguments[index]
        is_begun = index < len(self._begun_calls)
        # SDKs take calls only in their order. One that has waited for an earlier call waits to the end.
        if not is_begun and (text.sent or index > len(self._begun_calls)):
            text.add(arguments)
            return None
        words = text.add(arguments)
        if not words:
            return None
        if is_begun:
            return {"index": index, "function": {"arguments": words}}
        call = self._served_so_far()["choices"][0]["message"]["tool_calls"][index]
        self._begun_calls.append(call | {"function": call["function"] | {"arguments": words}})
        return self._begun_calls[-1]

    def _rest_of_call(self, index: int, call: Json) -> Json:
        """Return a call without what the caller has of it. An SDK would add a repeated name to the first."""
        if index >= len(self._begun_calls):
            return call
        begun = self._begun_calls[index]
        function = _without(call["function"], begun["function"])
        function["arguments"] = self._arguments[index].rest_of(call["function"].get("arguments"))
        return _without(call, begun) | {"index": index, "function": function}

    def _chunk_with(self, delta: Json) -> Json:
        if self._shared_fields is None:
            fields = self._served_so_far() | {"object": "chat.completion.chunk"}
            self._shared_fields = {name: value for name, value in fields.items() if name != "usage"}
            delta = {"role": "assistant"} | delta
        return self._shared_fields | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}

    def _served_so_far(self) -> Json:
        return self._rewriter.whole(completion_of(self._received))


def _without(fields: Json, sent: Json) -> Json:
    return {name: value for name, value in fields.items() if not sent.get(name)}
