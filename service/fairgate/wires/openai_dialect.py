"""The ways in which servers differ in taking a chat request, as learned from their refusals."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairgate.common.errors import BackboneError, PromptTooLong, UnusableReply
from fairgate.wires.base import Prompt
from fairgate.wires.refusals import refusal

_TOO_LONG = re.compile(
    r"input_tokens|exceed_context_size|context[ _](length|size|window)|maximum model length|max_model_len|too long"
    r"|exceeds the maximum number of tokens|`max_new_tokens` must be <=|`inputs` must have less than",
    re.I,
)
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens\W{1,3}(is too large|must be (less|at most))", re.I)
_RAN_OUT_OF_ROOM = re.compile(r"(max_tokens|output limit) was reached", re.I)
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
    """What a server turned out to need. It writes requests, and is adapted after each one that the server refuses.

    Attributes:
        system_role: Whether the server takes a system message.
        schema: How it takes a JSON schema: as OpenAI does, under `value`, or not at all.
        token_limit: Its name for the limit on a reply's tokens.
        room: Whether that limit is for the answer alone, for reasoning too, or is left out to give all that is left.
        refused: The fields that it does not take.
        refused_schemas: The schemas that it does not support. One of them says nothing about any other.
        too_many_choices: A number of choices that it refused to have listed in a schema.

    Example:
        >>> prompt = Prompt(messages=[{"role": "user", "content": "Pick a film."}], k=1, choices=["Heat", "Up"])
        >>> dialect = Dialect().adapted(prompt, 400, b"Unsupported parameter: temperature")
        >>> list(dialect.request("my-model", prompt))
        ['model', 'messages', 'max_tokens', 'response_format']
    """

    system_role: bool = True
    schema: Literal["json_schema", "value"] | None = "json_schema"
    token_limit: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    room: Literal["answer", "reasoning", "all"] = "answer"
    refused: frozenset[str] = frozenset()
    refused_schemas: frozenset[str] = frozenset()
    too_many_choices: int | None = None
    # One odd title can upset a grammar compiler, which says nothing about the next request.
    skips_schema_once: bool = False

    @classmethod
    def of(cls, host: str) -> "Dialect":
        """Return the dialect to start with for the server at `host`."""
        if host == "api.anthropic.com":
            # Anthropic ignores these without a word, so they cannot be learned.
            return cls(schema=None, refused=frozenset({"seed"}))
        return cls()

    def request(self, model: str, prompt: Prompt) -> dict[str, Any]:
        """Return the body of the chat request that asks `model` this prompt."""
        messages = prompt.messages
        if not self.system_role:
            messages = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
        request = {
            "model": model,
            "messages": messages,
            "temperature": prompt.temperature,
            "seed": prompt.seed,
            self.token_limit: self._most_tokens(prompt),
            "response_format": self._response_format(prompt),
        }
        return {name: value for name, value in request.items() if value is not None and name not in self.refused}

    def warnings(self, prompt: Prompt) -> list[str]:
        """Return a warning for each setting of the prompt's sampling that the server does not take.

        A gap is measured between two lists, so noise that the settings ruled out must not come back unannounced.
        """
        warnings = []
        takes_no_temperature = "temperature" in self.refused
        if takes_no_temperature:
            warnings.append("the model takes no temperature, and samples at its own")
        is_sampled = prompt.temperature != 0 or takes_no_temperature
        if "seed" in self.refused and prompt.seed is not None and is_sampled:
            warnings.append("the model takes no seed, so a list and its anchor do not share their sampling noise")
        return warnings

    def adapted(self, prompt: Prompt, status: int, body: bytes) -> "Dialect":
        """Return the dialect to try after the server refused a request in this one.

        Args:
            prompt: The prompt of that request.
            status: The HTTP status of the refusal.
            body: The body of the refusal.

        Raises:
            BackboneError: No other dialect would help. It is a `PromptTooLong` if the prompt does not fit.
        """
        if status in (401, 403, 404):
            raise refusal(status, body, BackboneError)
        if self.system_role and refuses_system_role(body):
            return replace(self, system_role=False)

        text = body.decode(errors="replace")
        if _RAN_OUT_OF_ROOM.search(text):
            # OpenAI refuses so where a model has spent all its tokens on reasoning.
            return self.with_more_room(was_reasoning=True)
        is_too_long = status == 413 or _TOO_LONG.search(text)
        if self.room == "reasoning" and (is_too_long or _LIMIT_TOO_HIGH.search(text)):
            return replace(self, room="all")
        if is_too_long:
            raise PromptTooLong("the prompt does not fit the model's context")

        is_unsupported = _UNSUPPORTED.search(text)
        if is_unsupported:
            if self.token_limit == "max_tokens" and "max_completion_tokens" in text:
                return replace(self, token_limit="max_completion_tokens")
            named_fields = {name for name in ("temperature", "seed") if re.search(rf"\b{name}\b", text)}
            if named_fields - self.refused:
                return replace(self, refused=self.refused | named_fields)

        if self._response_format(prompt):
            if _SCHEMA_TOO_LARGE.search(text) and self._lists_choices(prompt):
                return replace(self, too_many_choices=len(prompt.choices or ()))
            if self.schema == "json_schema" and "missing field `value`" in text:
                return replace(self, schema="value")
            if _ABOUT_THE_SCHEMA.search(text) or _SCHEMA_TOO_LARGE.search(text):
                if is_unsupported:
                    return replace(self, refused_schemas=self.refused_schemas | {_schema_name(prompt)})
                return replace(self, skips_schema_once=True)
        raise refusal(status, body, BackboneError)

    def with_more_room(self, was_reasoning: bool) -> "Dialect":
        """Return the dialect for another try after a reply ran out of tokens, or raise if it had all there are."""
        if self.room == "answer":
            return replace(self, room="reasoning")
        if was_reasoning:
            raise UnusableReply("the model was still reasoning when it ran out of tokens")
        raise PromptTooLong("the prompt leaves the model no room to answer")

    def _most_tokens(self, prompt: Prompt) -> int | None:
        """Return the limit on the reply's tokens, or `None` to set no limit."""
        if self.room == "all" or not prompt.form:
            return None
        if self.room == "reasoning":
            return _answer_tokens(prompt) + _REASONING_TOKENS
        return _answer_tokens(prompt)

    def _lists_choices(self, prompt: Prompt) -> bool:
        """Return whether the schema is to list the prompt's choices: it has some, and not too many for the server."""
        count = len(prompt.choices or ())
        return count > 0 and (self.too_many_choices is None or count < self.too_many_choices)

    def _response_format(self, prompt: Prompt) -> dict[str, Any] | None:
        """Return the request's `response_format`, or `None` if no schema is to be sent."""
        if not prompt.structured or not self.schema or self.skips_schema_once:
            return None
        if _schema_name(prompt) in self.refused_schemas:
            return None
        if prompt.schema:
            name = "merits"
            schema = prompt.schema
            is_strict = _is_plain(schema)
        elif prompt.form:
            choices = list(prompt.choices or ()) if self._lists_choices(prompt) else []
            name = "ranking"
            schema = _list_schema(prompt.form, prompt.k, choices)
            is_strict = _fits_strict(choices)
        else:
            return None
        if self.schema == "value":
            return {"type": "json", "value": schema}
        return {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": is_strict}}


def _schema_name(prompt: Prompt) -> str:
    """Return what a prompt's schema is remembered by. Those of lists differ only in their titles, and count as one."""
    return json.dumps(prompt.schema) if prompt.schema else "list"


def _list_schema(field: str, k: int, choices: list[str]) -> dict[str, Any]:
    """Return the schema of an object whose `field` lists k strings, which are among `choices` if there are any."""
    # No `uniqueItems`: vLLM rejects it. Grounding removes repeats.
    title = {"type": "string", "enum": choices} if choices else {"type": "string"}
    titles = {"type": "array", "items": title, "minItems": k, "maxItems": k}
    return {"type": "object", "properties": {field: titles}, "required": [field], "additionalProperties": False}


def _is_plain(schema: dict[str, Any]) -> bool:
    """Return whether all of a schema's fields are required single values. OpenAI surely takes that as strict."""
    fields = schema["properties"]
    are_all_required = fields.keys() == set(schema.get("required", ()))
    return are_all_required and all(map(_is_single_value, fields.values()))


def _is_single_value(field: Any) -> bool:
    return (
        isinstance(field, dict)
        and field.get("type") in ("string", "integer", "number", "boolean")
        and field.keys() <= {"type", "enum", "description", "minimum", "maximum"}
        and _fits_strict([str(choice) for choice in field.get("enum", ())])
    )


def _fits_strict(choices: list[str]) -> bool:
    """Return whether a strict schema may list these choices.

    OpenAI enforces only a strict schema, and refuses one past these limits.
    """
    text = "".join(choices)
    most_characters = 15_000 if len(choices) > 250 else 119_000
    return len(choices) <= 1000 and len(text) <= most_characters and '"' not in text


def _answer_tokens(prompt: Prompt) -> int:
    """Return a number of tokens that is enough for k titles and the JSON around them.

    A token is rarely shorter than two ASCII characters, but any other character may take one for each byte.
    """
    if prompt.choices:
        longest = max(len(choice.encode()) - len(choice.encode("ascii", "ignore")) // 2 for choice in prompt.choices)
        tokens_per_title = min(longest, _LONGEST_TITLE_TOKENS) + 4
    elif prompt.messages[-1]["content"].isascii():
        tokens_per_title = 28
    else:
        tokens_per_title = 68
    return 32 + prompt.k * tokens_per_title


def refuses_system_role(body: bytes) -> bool:
    """Return whether the body of a refusal says that the model takes no system message.

    Example:
        >>> refuses_system_role(b"System role not supported")
        True
    """
    return bool(_NO_SYSTEM_ROLE.search(body.decode(errors="replace")))


def is_about_the_request(body: bytes) -> bool:
    """Return whether the body of an error blames the request and not the server.

    The status does not tell: llama.cpp reports template and grammar errors as 500.
    """
    text = body.decode(errors="replace")
    return bool(_NO_SYSTEM_ROLE.search(text) or _ABOUT_THE_SCHEMA.search(text) or "exceed_context_size" in text)
