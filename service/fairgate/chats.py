"""An OpenAI chat body. Only what Fairgate reads is checked; the rest is the backbone's to judge."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Json = dict[str, Any]

_MOST_MESSAGES, _MOST_PARTS, _MOST_CHARACTERS = 200, 100, 200_000
# These say how an answer is delivered or filed, not what it is.
_ABOUT_DELIVERY = frozenset(
    ("stream", "stream_options", "user", "safety_identifier", "metadata", "store", "prompt_cache_key")
)
# vLLM puts these into the prompt too.
_HOLDING_TEXT = ("documents", "chat_template")


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)


class Part(_Open):
    type: str
    text: str = ""


class Message(_Open):
    role: str
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None


class Chat(_Open):
    model: str | None = Field(None, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    messages: list[Message] = Field(min_length=1, max_length=_MOST_MESSAGES, fail_fast=True)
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
        length = sum(len(one) if isinstance(one, str) else sum(len(part.text) for part in one) for one in contents)
        if length > _MOST_CHARACTERS:
            raise ValueError(f"the messages hold more than {_MOST_CHARACTERS:,} characters")
        return self


def checked_chat(chat: Json) -> Json:
    Chat.model_validate(chat)
    return chat


def texts_in(chat: Json) -> list[str]:
    return [text for message in chat["messages"] for text in _texts_of(message)]


def _texts_of(message: Json) -> list[str]:
    content = message.get("content")
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if "text" in part]


def with_texts(chat: Json, texts: Iterator[str]) -> Json:
    """`chat` with `texts` in the places of its own. A message's `name` goes, as no masked form is valid there."""

    def refilled(message: Json) -> Json:
        new, content = {key: value for key, value in message.items() if key != "name"}, message.get("content")
        if message["role"] == "function" and "name" in message:
            new["name"] = message["name"]
        if isinstance(content, str):
            new["content"] = next(texts)
        elif content:
            new["content"] = [part | {"text": next(texts)} if "text" in part else part for part in content]
        return new

    return chat | {"messages": [refilled(message) for message in chat["messages"]]}


def instructed(chat: Json, instruction: str, has_system_role: bool = True) -> Json:
    """Many templates take only one system message, so the instruction joins the chat's own, if it has one."""
    if not instruction:
        return chat
    first, *rest = chat["messages"]
    is_system, content = first["role"] in ("system", "developer"), first.get("content") or ""
    if has_system_role and not is_system:
        return chat | {"messages": [{"role": "system", "content": instruction}, first, *rest]}
    if isinstance(content, str):
        content = f"{content}\n\n{instruction}" if is_system else f"{instruction}\n\n{content}"
    else:
        part = {"type": "text", "text": instruction}
        content = [*content, part] if is_system else [part, *content]
    return chat | {"messages": [first | {"content": content}, *rest]}


def as_text(chat: Json) -> list[dict[str, str]]:
    return [{"role": message["role"], "content": "\n".join(_texts_of(message))} for message in chat["messages"]]


def question_in(chat: Json) -> Json:
    """All that can change the answer."""
    return {name: value for name, value in chat.items() if name not in _ABOUT_DELIVERY}


def past_the_check(chat: Json) -> Iterator[tuple[str, str]]:
    """Each field through which a cue could reach the model unmasked, or a list the caller unread, with the reason."""
    for name, choice in (("tools", "tool_choice"), ("functions", "function_call")):
        if chat.get(name) and chat.get(choice) != "none":
            yield name, "a list in a tool call cannot be checked"
    if chat.get("audio") or chat.get("modalities") not in (None, ["text"]):
        yield "audio" if chat.get("audio") else "modalities", "only a list in text can be checked"
    yield from ((name, "only messages are masked") for name in _HOLDING_TEXT if chat.get(name))
    for number, message in enumerate(chat["messages"]):
        for name in message.keys() - {"role", "content", "name", "tool_call_id", "cache_control"}:
            if message[name]:
                yield f"messages.{number}.{name}", "only a message's content is masked"
        content = message.get("content")
        for part in content if isinstance(content, list) else ():
            if part["type"] != "text":
                yield f"messages.{number}.content", f"a part of type {part['type'][:50]!r} cannot be masked"
