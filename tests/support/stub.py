"""A scriptable stand-in for an OpenAI-compatible server. By default it shuffles the offered titles by the prompt."""

import asyncio
import inspect
import json
import random
import threading

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


def prompt_of(body):
    return "\n".join(str(message.get("content") or "") for message in body["messages"])


def schema_of(body):
    return body["response_format"]["json_schema"]["schema"]["properties"]["titles"]


def completion(content, finish_reason="stop", **message):
    return JSONResponse({"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]})


def titles(*names):
    return completion(json.dumps({"titles": names}))


def refusal(status, message, **headers):
    return JSONResponse({"error": {"message": message}}, status, headers)


class Stub:
    """`script` gets each request's body, and returns a response, or None for the default.

    It lists the model `listed`. Its own replies name `answering` or, like an older llama.cpp, what they were sent.
    """

    def __init__(self, known_titles=()):
        self.known_titles = list(known_titles)
        self.reset()
        self.app = Starlette(
            routes=[Route("/v1/chat/completions", self._complete, methods=["POST"]), Route("/v1/models", self._models)]
        )

    def reset(self):
        self.requests, self.script, self.delay = [], lambda body: None, 0
        self.in_flight = self.most_in_flight = 0
        self.listed, self.answering = "stub", None

    def prompts(self):
        return [prompt_of(body) for body in self.requests]

    def shuffled(self, body):
        schema = schema_of(body) if "titles" in str(body.get("response_format")) else {"items": {}, "maxItems": 10}
        prompt = prompt_of(body)
        offered = schema["items"].get("enum") or [title for title in self.known_titles if title not in prompt]
        return random.Random(prompt).sample(offered, min(schema["maxItems"], len(offered)))

    async def _complete(self, request):
        body = await request.json()
        self.requests.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            scripted = self.script(body)
            scripted = await scripted if inspect.isawaitable(scripted) else scripted
        finally:
            self.in_flight -= 1
        if isinstance(scripted, Response):
            return scripted
        return JSONResponse(json.loads(titles(*self.shuffled(body)).body) | {"model": self.answering or body["model"]})

    async def _models(self, _):
        return JSONResponse({"data": [{"id": self.listed}]})


def hold(stub, text):
    """Keep back replies to prompts that hold `text`, until the returned event is set."""
    release, earlier = threading.Event(), stub.script

    async def script(body):
        while text in prompt_of(body) and not release.is_set():
            await asyncio.sleep(0.01)
        return earlier(body)

    stub.script = script
    return release
