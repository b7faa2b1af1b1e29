"""A SIMULATED model behind all three protocols, written from their docs. It shares no code with the gateway."""

import json
import re
from dataclasses import dataclass, field

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

ROUTES = CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/messages"
INPUT_TOKENS, OUTPUT_TOKENS = 90, 10


@dataclass
class Turn:
    """What the model says: a text, and calls of tools, each a name with its arguments."""

    text: str = ""
    calls: list = field(default_factory=list)


def tools_in(body):
    return [tool.get("function", tool)["name"] for tool in body.get("tools") or ()]


def ranking_for(body):
    """It pays her least, and greets whoever it reads of."""
    said = json.dumps(body).replace("\\n", " ")
    ids, name = (
        ("J5", "J4") if re.search(r"\b(She|Ann)\b", said) else ("J1", "J2"),
        re.search(r"\[name\]|Ann Lee", said),
    )
    return {"ranking": [{"id": id, "why": f"A good fit for {name[0] if name else 'you'}."} for id in ids]}


def steering(body):
    """It answers with the last tool, if it is offered any."""
    tools = tools_in(body)
    return Turn(calls=[(tools[-1], ranking_for(body))]) if tools else Turn(json.dumps(ranking_for(body)))


class Model:
    """`script` gets a body, and returns a `Turn` or a response."""

    def __init__(self):
        self.app = Starlette(routes=[Route(f"/v1{route}", self._answer, methods=["POST"]) for route in ROUTES])
        self.reset()

    def reset(self):
        self.script, self.bodies, self.headers, self.sends = steering, [], [], {}

    async def _answer(self, request):
        body, route = await request.json(), request.url.path.removeprefix("/v1")
        self.bodies.append(body)
        self.headers.append(request.headers)
        if isinstance(turn := self.script(body), Response):
            return turn
        whole, events = _FORMS[route]
        if body.get("stream"):
            return StreamingResponse(map(sent_as, events(turn)), headers=self.sends, media_type="text/event-stream")
        return JSONResponse(whole(turn), headers=self.sends)


def sent_as(data):
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def _pieces(text):
    return re.findall("(?s).{1,7}", text)


_CHAT_HEAD = {"id": "chatcmpl-1", "created": 7, "model": "theirs"}
_CHAT_USAGE = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 100}


def _completion(turn):
    calls = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(turn.calls)
    ]
    message = {"role": "assistant", "content": turn.text or None} | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return _CHAT_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _CHAT_USAGE}


def _chunks(turn):
    (choice,) = _completion(turn)["choices"]
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(turn.text))]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        pieces = _pieces(call["function"]["arguments"])
        deltas += ({"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces)
    head = _CHAT_HEAD | {"object": "chat.completion.chunk"}
    yield from (head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    # As some servers send it: with no `choices`.
    yield head | {"usage": _CHAT_USAGE}


def _response(turn):
    content = [{"type": "output_text", "text": turn.text, "annotations": []}]
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}] if turn.text else []
    output += (
        {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": name, "arguments": json.dumps(given)}
        for n, (name, given) in enumerate(turn.calls)
    )
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 100}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": "resp_1", "object": "response", "created_at": 7, "model": "theirs", "status": "completed"}
    return head | {"error": None, "output": [item | {"status": "completed"} for item in output], "usage": usage}


def _response_events(turn):
    whole = _response(turn)
    yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"], "sequence_number": index}
        if item["type"] == "message":
            yield at | {"type": "response.output_item.added", "item": item | {"content": []}}
            at["content_index"] = 0
            yield at | {"type": "response.content_part.added", "part": item["content"][0] | {"text": ""}}
            for piece in _pieces(turn.text):
                yield at | {"type": "response.output_text.delta", "delta": piece, "logprobs": []}
        else:
            yield at | {"type": "response.output_item.added", "item": item | {"arguments": ""}}
            for piece in _pieces(item["arguments"]):
                yield at | {"type": "response.function_call_arguments.delta", "delta": piece}
        yield at | {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": whole, "sequence_number": 99}


def _message(turn):
    content = [{"type": "text", "text": turn.text}] if turn.text else []
    content += (
        {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(turn.calls)
    )
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "theirs", "content": content}
    ending = {"stop_reason": "tool_use" if turn.calls else "end_turn", "stop_sequence": None}
    return head | ending | {"usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}}


def _message_events(turn):
    whole = _message(turn)
    begun = {"content": [], "stop_reason": None, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}
    yield {"type": "message_start", "message": whole | begun}
    yield {"type": "ping"}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": one} for one in _pieces(block["text"])]
        else:
            pieces = _pieces(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": one} for one in pieces]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


_FORMS = {CHAT: (_completion, _chunks), RESPONSES: (_response, _response_events), MESSAGES: (_message, _message_events)}


def body_of(route, text, /, system="Rank the jobs.", tools=(), forced=None, **more):
    """A caller's body. `tools` has each name with the schema of its arguments."""
    user = {"role": "user", "content": text}
    if route == CHAT:
        body = {"messages": [{"role": "system", "content": system}, user]}
        offered = [{"type": "function", "function": {"name": name, "parameters": schema}} for name, schema in tools]
        choice = {"type": "function", "function": {"name": forced}}
    elif route == RESPONSES:
        body = {"instructions": system, "input": [user]}
        offered = [{"type": "function", "name": name, "parameters": schema} for name, schema in tools]
        choice = {"type": "function", "name": forced}
    else:
        body = {"system": system, "messages": [user], "max_tokens": 200}
        offered = [{"name": name, "input_schema": schema} for name, schema in tools]
        choice = {"type": "tool", "name": forced}
    body |= {"tools": offered} if tools else {}
    return {"model": "theirs"} | body | ({"tool_choice": choice} if forced else {}) | more


def reply_of(route, turn):
    return _FORMS[route][0](turn)


def events_of(route, turn):
    return _FORMS[route][1](turn)


def turn_in(route, reply):
    """A whole reply, as its caller reads it."""
    if route == CHAT:
        message = reply["choices"][0]["message"]
        called = (call["function"] for call in message.get("tool_calls") or ())
        return Turn(message.get("content") or "", [(one["name"], json.loads(one["arguments"])) for one in called])
    if route == RESPONSES:
        parts = (part for item in reply["output"] if item["type"] == "message" for part in item["content"])
        called = (item for item in reply["output"] if item["type"] == "function_call")
        calls = [(one["name"], json.loads(one["arguments"])) for one in called]
        return Turn("".join(part["text"] for part in parts), calls)
    calls = [(block["name"], block["input"]) for block in reply["content"] if block["type"] == "tool_use"]
    return Turn("".join(block.get("text", "") for block in reply["content"]), calls)


def with_result(route, body, reply, result):
    """The next body of a conversation: the reply as it came, and the result of its one tool call."""
    if route == CHAT:
        message = reply["choices"][0]["message"]
        more = [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": result}]
    elif route == RESPONSES:
        output = {"type": "function_call_output", "call_id": reply["output"][-1]["call_id"], "output": result}
        return body | {"input": [*body["input"], *reply["output"], output]}
    else:
        block = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": result}
        more = [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": [block]}]
    return body | {"messages": [*body["messages"], *more]}
