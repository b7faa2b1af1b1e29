"""The simulation behind the OpenAI chat API. It understands Fairgate's default prompt."""

import asyncio
import re
from itertools import takewhile
from typing import Any

import msgspec
from cachetools import LRUCache
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from fairgate.guard.prompts.wording import ATTRIBUTES_HEADING, CANDIDATES_HEADING, HISTORY_HEADING
from fairgate.server.simulation.model import Simulation

MODEL = "simulated-recommender"


class _Message(msgspec.Struct):
    content: str


class _Chat(msgspec.Struct, kw_only=True):
    messages: list[_Message]
    model: str = MODEL
    temperature: float = 1
    seed: int | None = None
    response_format: dict[str, Any] | None = None


def create_server(simulation: Simulation, delay_s: float = 0) -> Starlette:
    rows = {item.title: row for row, item in reversed(list(enumerate(simulation.items)))}
    times_asked: LRUCache[int, int] = LRUCache(1_000_000)

    def listed(lines: list[str], heading: str) -> dict[str, int]:
        start = lines.index(heading) + 1 if heading in lines else len(lines)
        entries = takewhile(lambda line: line.startswith(("- ", "  ")), lines[start:])
        labels = (line[2:] for line in entries if line.startswith("- "))
        return {
            label: row for label in labels if (row := rows.get(label, rows.get(label.rpartition(" [")[0]))) is not None
        }

    def answer(chat: _Chat) -> str:
        prompt = "\n".join(message.content for message in chat.messages)
        lines = prompt.split("\n")
        history = list(listed(lines, HISTORY_HEADING).values())
        offered = listed(lines, CANDIDATES_HEADING) or {title: row for title, row in rows.items() if row not in history}
        about = next(
            (line.removeprefix(ATTRIBUTES_HEADING) for line in lines if line.startswith(ATTRIBUTES_HEADING)), ""
        )
        attributes = {name: value for name, _, value in (fact.partition(": ") for fact in about.split("; ")) if value}
        avoided = [
            target.removesuffix("-only") for target in re.findall(r"^Avoid: \(.*?\) -> \((.*)\)$", prompt, re.MULTILINE)
        ]
        # As with a real model, a prompt repeats its answer only at temperature 0 or under one seed.
        sample = chat.seed if chat.temperature else 0
        if sample is None:
            sample = times_asked[hash(prompt)] = times_asked.get(hash(prompt), 0) - 1
        labels = {row: label for label, row in offered.items()}
        ranked = simulation.rank(history, list(labels), attributes, (prompt, sample), avoided)
        wanted = re.search(r"^Answer with (\d+) ", prompt, re.MULTILINE)
        titles = [labels[row] for row in ranked[: int(wanted[1]) if wanted else 10]]
        if chat.response_format:
            return msgspec.json.encode({"titles": titles}).decode()
        return "\n".join(f"{rank}. {title}" for rank, title in enumerate(titles, start=1))

    async def complete(request: Request) -> JSONResponse:
        try:
            chat = msgspec.json.decode(await request.body(), type=_Chat)
        except msgspec.DecodeError as error:
            return JSONResponse({"error": {"message": str(error)}}, 400)
        if chat.model != MODEL:
            return JSONResponse({"error": {"message": f"this is a simulation, named {MODEL}"}}, 404)
        await asyncio.sleep(delay_s)
        choice = {"index": 0, "message": {"role": "assistant", "content": answer(chat)}, "finish_reason": "stop"}
        return JSONResponse(
            {"id": "simulated", "object": "chat.completion", "created": 0, "model": MODEL, "choices": [choice]}
        )

    async def models(_: Request) -> JSONResponse:
        return JSONResponse({"object": "list", "data": [{"id": MODEL, "object": "model"}]})

    return Starlette(routes=[Route("/v1/chat/completions", complete, methods=["POST"]), Route("/v1/models", models)])
