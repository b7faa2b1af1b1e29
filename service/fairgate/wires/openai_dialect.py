"""The ways in which servers differ in taking a chat request, as learned from their refusals."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairgate.common.errors import BackboneError, PromptTooLong
from fairgate.wires.base import Prompt

_TOO_LONG = re.compile(
    r"input_tokens|exceed_context_size|context[ _](length|size|window)|maximum model length|max_model_len|too long"
    r"|exceeds the maximum number of tokens|`max_new_tokens` must be <=|`inputs` must have less than",
    re.I,
)
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens\W{1,3}(is too large|must be (less|at most))", re.I)
_NO_SYSTEM_ROLE = re.compile(r"must alternate|system (role|message)s? (is |are )?not supported", re.I)
_ABOUT_THE_SCHEMA = re.compile(r"response_format|json_schema|grammar|structured output", re.I)
_SCHEMA_TOO_LARGE = re.compile(r"too many states|at most \d+ enum values", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown (name|param|field)|unrecognized|not permitted|unavailable|deprecated", re.I
)
_REASONING_TOKENS = 4096
_LONGEST_TITLE_TOKENS = 128


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What a server turned out to need. `room` is for the answer alone, for reasoning too, or all that is left."""

    system_role: bool = True
    schema: Literal["json_schema", "value"] | None = "json_schema"
    token_limit: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    room: Literal["answer", "reasoning", "all"] = "answer"
    refused: frozenset[str] = frozenset()
    too_many_choices: int | None = None
    # One odd title can upset a grammar compiler, which says nothing about the next request.
    skips_schema_once: bool = False

    @classmethod
    def of(cls, host: str) -> "Dialect":
        """Anthropic ignores these without a word, so they cannot be learned."""
        return cls(schema=None, refused=frozenset({"seed"})) if host == "api.anthropic.com" else cls()

    def request(self, model: str, prompt: Prompt) -> dict[str, Any]:
        messages = prompt.messages
        if not self.system_role:
            messages = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
        tokens = _answer_tokens(prompt) + (_REASONING_TOKENS if self.room == "reasoning" else 0)
        request = {
            "model": model,
            "messages": messages,
            "temperature": prompt.temperature,
            "seed": prompt.seed,
            self.token_limit: None if self.room == "all" or not prompt.form else tokens,
            "response_format": self._response_format(prompt),
        }
        return {name: value for name, value in request.items() if value is not None and name not in self.refused}

    def warnings(self, prompt: Prompt) -> list[str]:
        """A gap is measured between two lists, so noise that the settings ruled out must not come back unannounced."""
        warnings = ["the model takes no temperature, and samples at its own"] if "temperature" in self.refused else []
        if "seed" in self.refused and prompt.seed is not None and (prompt.temperature or warnings):
            warnings.append("the model takes no seed, so a list and its anchor do not share their sampling noise")
        return warnings

    def adapted(self, prompt: Prompt, status: int, body: bytes) -> "Dialect":
        """The dialect to try after this refusal. Raises `BackboneError` if there is none."""
        text = body.decode(errors="replace")
        is_too_long, is_unsupported = status == 413 or _TOO_LONG.search(text), _UNSUPPORTED.search(text)
        if status in (401, 403, 404):
            raise refusal(status, body)
        if self.system_role and refuses_system_role(body):
            return replace(self, system_role=False)
        if self.room == "reasoning" and (is_too_long or _LIMIT_TOO_HIGH.search(text)):
            return replace(self, room="all")
        if is_too_long:
            raise PromptTooLong("the prompt does not fit the model's context")
        if is_unsupported and self.token_limit == "max_tokens" and "max_completion_tokens" in text:
            return replace(self, token_limit="max_completion_tokens")
        named = {name for name in ("temperature", "seed") if re.search(rf"\b{name}\b", text)} - self.refused
        if is_unsupported and named:
            return replace(self, refused=self.refused | named)
        if self._response_format(prompt):
            if _SCHEMA_TOO_LARGE.search(text) and self._lists_choices(prompt):
                return replace(self, too_many_choices=len(prompt.choices or ()))
            if self.schema == "json_schema" and "missing field `value`" in text:
                return replace(self, schema="value")
            if _ABOUT_THE_SCHEMA.search(text) or _SCHEMA_TOO_LARGE.search(text):
                return replace(self, schema=None) if is_unsupported else replace(self, skips_schema_once=True)
        raise refusal(status, body)

    def _lists_choices(self, prompt: Prompt) -> bool:
        count = len(prompt.choices or ())
        return count > 0 and (self.too_many_choices is None or count < self.too_many_choices)

    def _response_format(self, prompt: Prompt) -> dict[str, Any] | None:
        if not (prompt.structured and self.schema) or self.skips_schema_once:
            return None
        if prompt.schema:
            name, schema, is_strict = "merits", prompt.schema, _is_plain(prompt.schema)
        elif prompt.form:
            choices = list(prompt.choices or ()) if self._lists_choices(prompt) else []
            name, schema, is_strict = "ranking", _list_schema(prompt.form, prompt.k, choices), _fits_strict(choices)
        else:
            return None
        if self.schema == "value":
            return {"type": "json", "value": schema}
        return {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": is_strict}}


def _list_schema(field: str, k: int, choices: list[str]) -> dict[str, Any]:
    # No `uniqueItems`: vLLM rejects it. Grounding removes repeats.
    title = {"type": "string", "enum": choices} if choices else {"type": "string"}
    titles = {"type": "array", "items": title, "minItems": k, "maxItems": k}
    return {"type": "object", "properties": {field: titles}, "required": [field], "additionalProperties": False}


def _is_plain(schema: dict[str, Any]) -> bool:
    """Whether all its fields are required, and are single values. OpenAI surely takes such a one as strict."""
    fields = schema["properties"]
    return fields.keys() == set(schema.get("required", ())) and all(
        isinstance(one, dict)
        and one.get("type") in ("string", "integer", "number", "boolean")
        and one.keys() <= {"type", "enum", "description", "minimum", "maximum"}
        and _fits_strict([*map(str, one.get("enum", ()))])
        for one in fields.values()
    )


def _fits_strict(choices: list[str]) -> bool:
    """OpenAI enforces only a strict schema, and refuses one past these limits."""
    text = "".join(choices)
    return len(choices) <= 1000 and len(text) <= (15_000 if len(choices) > 250 else 119_000) and '"' not in text


def _answer_tokens(prompt: Prompt) -> int:
    """A token is rarely shorter than two ASCII characters, but any other character may take one for each byte."""
    if not prompt.choices:
        return 32 + prompt.k * (28 if prompt.messages[-1]["content"].isascii() else 68)
    longest = max(len(choice.encode()) - len(choice.encode("ascii", "ignore")) // 2 for choice in prompt.choices)
    return 32 + prompt.k * (min(longest, _LONGEST_TITLE_TOKENS) + 4)


def refuses_system_role(body: bytes) -> bool:
    return bool(_NO_SYSTEM_ROLE.search(body.decode(errors="replace")))


def is_about_the_request(body: bytes) -> bool:
    """llama.cpp reports template and grammar errors as 500."""
    text = body.decode(errors="replace")
    return bool(_NO_SYSTEM_ROLE.search(text) or _ABOUT_THE_SCHEMA.search(text) or "exceed_context_size" in text)


def refusal(status: int, body: bytes) -> BackboneError:
    text = f"the model server answered {status}: {' '.join(body.decode(errors='replace').split())[:200]}"
    if status in (401, 403):
        text = f"the model server refused the key ({status}): check BACKBONE_KEY"
    elif status == 404:
        text = "the model server has no such model or route (404): check BACKBONE_MODEL, and BACKBONE_URL, "
        text += "which for most servers ends in /v1"
    error = BackboneError(text)
    error.answered = status, body
    return error
