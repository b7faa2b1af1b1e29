"""The chat completions format, and the ways in which servers differ in speaking it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from fairgate.backbones.base import Prompt
from fairgate.errors import BackboneError, PromptTooLong

_TOO_LONG = re.compile(
    r"input_tokens|exceed_context_size|context[ _](length|size|window)|maximum model length|max_model_len|too long",
    re.I,
)
_NO_SYSTEM_ROLE = re.compile(r"must alternate|system (role|message)s? (is |are )?not supported", re.I)
_NO_SCHEMA = re.compile(r"response_format|json_schema|grammar|structured output", re.I)
REASONING_TOKENS = 4096


@dataclass(frozen=True)
class Dialect:
    """What this server turned out to need. All but `schema` is kept once a request has succeeded with it."""

    system_role: bool = True
    schema: bool = True
    reasoning_tokens: int = 0


class _Message(msgspec.Struct):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    model: str | None = None


def chat_request(model: str, prompt: Prompt, dialect: Dialect) -> dict[str, Any]:
    messages = prompt.messages
    if not dialect.system_role:
        messages = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
    # A token is rarely shorter than two characters.
    title_tokens = max(map(len, prompt.choices)) // 2 if prompt.choices else 24
    request: dict[str, Any] = {
        "model": model,
        "messages": messages,
        "temperature": prompt.temperature,
        "max_tokens": 32 + prompt.k * (min(title_tokens, 64) + 4) + dialect.reasoning_tokens,
    }
    if prompt.seed is not None:
        request["seed"] = prompt.seed
    if prompt.structured and dialect.schema:
        # No `uniqueItems`: vLLM rejects it. Grounding removes repeats.
        title = {"type": "string", "enum": prompt.choices} if prompt.choices else {"type": "string"}
        titles = {"type": "array", "items": title, "minItems": prompt.k, "maxItems": prompt.k}
        schema = {
            "type": "object",
            "properties": {"titles": titles},
            "required": ["titles"],
            "additionalProperties": False,
        }
        request["response_format"] = {"type": "json_schema", "json_schema": {"name": "ranking", "schema": schema}}
    return request


def is_about_the_request(body: bytes) -> bool:
    """llama.cpp reports template and grammar errors as 500."""
    text = body.decode(errors="replace")
    return bool(_NO_SYSTEM_ROLE.search(text) or _NO_SCHEMA.search(text) or "exceed_context_size" in text)


def adapt(dialect: Dialect, status: int, body: bytes) -> Dialect:
    text = body.decode(errors="replace")
    if status not in (401, 403, 404):
        if dialect.system_role and _NO_SYSTEM_ROLE.search(text):
            return replace(dialect, system_role=False)
        if status == 413 or _TOO_LONG.search(text):
            raise PromptTooLong("the prompt does not fit the backbone's context")
        if dialect.schema and _NO_SCHEMA.search(text):
            return replace(dialect, schema=False)
    raise refusal(status, body)


def refusal(status: int, body: bytes) -> BackboneError:
    if status in (401, 403):
        return BackboneError(f"the backbone refused the key ({status}): check BACKBONE_KEY")
    if status == 404:
        return BackboneError("the backbone has no such model or route (404): check BACKBONE_MODEL and BACKBONE_URL")
    return BackboneError(f"the backbone answered {status}: {' '.join(body.decode(errors='replace').split())[:200]}")


def first_choice(body: bytes) -> tuple[_Choice, str | None]:
    """With the model that the reply names."""
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        return completion.choices[0], completion.model
    except (ValueError, IndexError) as error:
        raise BackboneError("the backbone's reply is not a chat completion") from error


def ran_out_while_reasoning(choice: _Choice) -> bool:
    content = choice.message.content or ""
    apart = not content and bool(choice.message.reasoning_content or choice.message.reasoning)
    return choice.finish_reason == "length" and (apart or ("<think>" in content and "</think>" not in content))
