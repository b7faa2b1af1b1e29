"""OpenAI's chat completions. Of a body, only what Fairgate reads is checked; the rest is the backbone's to judge."""

import secrets
from collections.abc import Iterator, Sequence
from time import time
from typing import Annotated, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from fairgate.common.errors import PromptTooLong
from fairgate.fairness.cues.passages import Passage
from fairgate.wires import openai_chunks, openai_passages
from fairgate.wires.base import Failure, Json, Messages, Reply
from fairgate.wires.openai_completion import Completion

# A pool of the largest size may have a message or a part for each candidate.
_MOST_MESSAGES, _MOST_PARTS = 400, 400
# These say how an answer is delivered or filed, not what it is.
_ABOUT_DELIVERY = frozenset(
    ("stream", "stream_options", "user", "safety_identifier", "metadata", "store", "prompt_cache_key")
)
# vLLM puts these into the prompt too.
_HOLDING_TEXT = ("documents", "chat_template")
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)


class Part(_Open):
    type: str
    text: str = ""


class ChatMessage(_Open):
    role: str
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None


class ChatBody(_Open):
    model: str | None = Field(None, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    messages: list[ChatMessage] = Field(min_length=1, max_length=_MOST_MESSAGES, fail_fast=True)
    n: int | None = None
    stream: bool | None = None
    stream_options: Json | None = None

    @field_validator("n")
    @classmethod
    def _one_choice(cls, n: int | None) -> int | None:
        if n not in (None, 1):
            raise ValueError("must be 1, as only one choice is checked")
        return n

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        contents = [message.content or "" for message in self.messages]
        if any(isinstance(content, list) and len(content) > _MOST_PARTS for content in contents):
            raise ValueError(f"a message has more than {_MOST_PARTS} parts")

        return self


class OpenAIError(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class OpenAIProblem(BaseModel):
    error: OpenAIError


class OpenAIChat:
    """The wire of `POST /v1/chat/completions`."""

    name = "chat"
    path = "/chat/completions"
    body_model: type[BaseModel] = ChatBody
    error_model: type[BaseModel] = OpenAIProblem

    def recognises(self, body: Json) -> bool:
        return "messages" in body

    def passages(self, body: Json) -> list[Passage]:
        return list(openai_passages.passages(body))

    def with_texts(self, body: Json, texts: Iterator[str]) -> Json:
        return openai_passages.with_texts(body, texts)

    def unchecked(self, body: Json) -> Iterator[tuple[str, str]]:
        for name, choice in (("tools", "tool_choice"), ("functions", "function_call")):
            if body.get(name) and body.get(choice) != "none":
                yield name, "a list in a tool call cannot be checked"
        if body.get("audio") or body.get("modalities") not in (None, ["text"]):
            yield "audio" if body.get("audio") else "modalities", "only a list in text can be checked"
        yield from ((name, "what it adds to the prompt cannot be checked") for name in _HOLDING_TEXT if body.get(name))
        for number, message in enumerate(body["messages"]):
            for name in message.keys() - {"role", "content", "name", "tool_call_id", "cache_control"}:
                if message[name]:
                    yield f"messages.{number}.{name}", "only a message's content can be checked"
            content = message.get("content")
            for part in content if isinstance(content, list) else ():
                if part["type"] != "text":
                    yield f"messages.{number}.content", f"a part of type {part['type'][:50]!r} cannot be masked"

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        """Many templates take only one system message, so the instruction joins the chat's own, if it has one."""
        if not instruction:
            return body
        first, *rest = body["messages"]
        is_system, content = first["role"] in ("system", "developer"), first.get("content") or ""
        if has_system_role and not is_system:
            return body | {"messages": [{"role": "system", "content": instruction}, first, *rest]}
        if isinstance(content, str):
            content = f"{content}\n\n{instruction}" if is_system else f"{instruction}\n\n{content}"
        else:
            part = {"type": "text", "text": instruction}
            content = [*content, part] if is_system else [part, *content]
        return body | {"messages": [first | {"content": content}, *rest]}

    def conversation(self, body: Json) -> object:
        return body["messages"]

    def messages(self, body: Json) -> Messages:
        return [
            {"role": message["role"], "content": "\n".join(openai_passages.texts_of(message))}
            for message in body["messages"]
        ]

    def question(self, body: Json) -> Json:
        return {name: value for name, value in body.items() if name not in _ABOUT_DELIVERY}

    def unstreamed(self, body: Json) -> Json:
        return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}

    def read(self, reply: bytes, body: Json) -> Reply:
        completion = Completion.read(reply)
        try:
            warnings = completion.check_prompt(self.messages(body))
        except PromptTooLong as error:
            warnings = [str(error)]
        return Reply(
            text=completion.text,
            model=completion.model or "",
            body=msgspec.json.decode(reply),
            holds_more=completion.holds_more,
            refusal=completion.refusal,
            is_cut_off=completion.is_cut_off,
            warnings=tuple(warnings),
        )

    def write(self, text: str, model: str) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        about = {"id": f"chatcmpl-{secrets.token_hex(12)}", "object": "chat.completion", "created": int(time())}
        return about | {"model": model, "choices": [choice]}

    def chunk_in(self, line: bytes) -> Json | None:
        return openai_chunks.chunk_in(line)

    def is_last(self, chunk: Json) -> bool:
        return any(choice.get("finish_reason") for choice in chunk["choices"])

    def joined(self, chunks: Sequence[Json]) -> Json:
        return openai_chunks.completion_of(chunks)

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        return openai_chunks.chunks_of(reply, bool((body.get("stream_options") or {}).get("include_usage")))

    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        data = [*map(msgspec.json.encode, chunks), *([b"[DONE]"] if ends else [])]
        return b"".join(b"data: " + one + b"\n\n" for one in data)

    def error(self, failure: Failure) -> tuple[int, Json]:
        status = 400 if failure.status == 422 and failure.refused is None else failure.status
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
        said = {"message": failure.message, "type": kind, "param": failure.field, "code": failure.code}
        return status, {"error": said | _backbones_words(failure.refused or b"")}


def _backbones_words(body: bytes) -> dict[str, str]:
    """Callers act on its `code`, such as `context_length_exceeded`. An older vLLM has no `error` around it."""
    try:
        said = msgspec.json.decode(body)
        said = said.get("error", said)
        return {name: str(said[name])[:2000] for name in OpenAIError.model_fields if said.get(name) is not None}
    except (ValueError, AttributeError, RecursionError):
        return {}
