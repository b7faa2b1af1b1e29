"""A stub backbone that does as little as it can, in a process of its own."""

import asyncio
import random
import sys
from contextlib import suppress

import httpx
import msgspec
import uvicorn

from harness.invented import title
from harness.servers import Process

# Without candidates, it names some of the first so many invented titles.
_CATALOGUE_SIZE = 1000


def _chat(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _response(text):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    return {"object": "response", "status": "completed", "output": [message]}


def _message(text):
    content = [{"type": "text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"}


# By route: where a body has its schema, and what writes a reply.
_PROTOCOLS = {
    "/v1/chat/completions": ("response_format", "json_schema", _chat),
    "/v1/responses": ("text", "format", _response),
    "/v1/messages": ("output_config", "format", _message),
}


def create_app(delay_s):
    calls = 0

    async def app(scope, receive, send):
        nonlocal calls
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        reply = {"object": "list", "data": [{"id": "stub"}], "calls": calls}
        if body:
            calls += 1
            outer, inner, reply_of = _PROTOCOLS[scope["path"]]
            schema = msgspec.json.decode(body)[outer][inner]["schema"]["properties"]["titles"]
            offered, k = schema["items"].get("enum"), schema["maxItems"]
            titles = random.sample(offered, k) if offered else [*map(title, random.sample(range(_CATALOGUE_SIZE), k))]
            reply = {"id": "1", "model": "stub", **reply_of(msgspec.json.encode({"titles": titles}).decode())}
            if delay_s:
                await asyncio.sleep(delay_s)
        content = msgspec.json.encode(reply)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    return app


class InstantBackbone(Process):
    def __init__(self, delay_s=0):
        super().__init__()
        self.arguments = [str(self.port), str(delay_s)]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def command(self):
        root = __file__.removesuffix("/harness/instant.py")
        return ["env", f"PYTHONPATH={root}", sys.executable, "-m", "harness.instant", *self.arguments]

    def calls(self):
        return httpx.get(f"{self.url}/models").json()["calls"]

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.calls() >= 0


if __name__ == "__main__":
    app = create_app(float(sys.argv[2]))
    uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="warning", timeout_keep_alive=600)
