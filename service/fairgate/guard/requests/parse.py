"""From JSON to a checked request, whichever route or protocol it is for."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, PlainValidator, create_model

from fairgate.common.errors import Invalid
from fairgate.guard.requests.bodies import ChatOptions, ChatRequest, RecommendRequest, Request
from fairgate.guard.requests.user_ids import user_id_in
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json, Wire

_LONGEST_CHAT = 200_000


def parse_request(body: Any) -> Request:
    """Return the request in a body. Raises `Invalid`, or pydantic's `ValidationError`.

    Args:
        body: A `/recommend` body, a chat of any protocol, or either as it is `stored`. A chat that fits two protocols
            may name its route as `url`.

    Example:
        >>> parse_request({"user_id": 42, "candidates": ["J1", "J2"], "k": 1}).task
        'rerank'
    """
    if isinstance(body, dict) and (chat := _chat_in(body)):
        return chat
    request = RecommendRequest.model_validate(body)
    request._written = body
    return request


AnyRequest = Annotated[Request, PlainValidator(parse_request, json_schema_input_type=RecommendRequest)]


def chat_request(wire: Wire, body: Json) -> ChatRequest:
    """Return the request in a chat of this protocol, which must have a `fairgate` object."""
    if body.get("fairgate") is None:
        remedy = 'pass extra_body={"fairgate": {...}}, or use the address /d/DEPLOYMENT/v1'
        raise Invalid(f"is missing: {remedy}", field="fairgate")
    refuse_misplaced_merits(body)
    options: ChatOptions = dict(chat_model(wire).model_validate(body))["fairgate"]
    if "k" not in options.model_fields_set and options.candidates:
        offered_ids = {entry if isinstance(entry, str) else entry.id for entry in options.candidates}
        options.k = min(options.k, len(offered_ids))
    chat = Chat(wire=wire, body=_without(body, "fairgate"))
    options.user_id = options.user_id or user_id_in(chat)
    _check_length(chat, options)
    request = ChatRequest.model_construct(**dict(options), chat=chat)
    request._written = body["fairgate"]
    return request


def refuse_misplaced_merits(row: Json) -> None:
    """Raise `Invalid` if a chat, or a log's row about one, has `merits` where nothing would read them."""
    holders = {"merits": row, "metadata.merits": row.get("metadata"), "extra_body.merits": row.get("extra_body")}
    for field, holder in holders.items():
        if isinstance(holder, dict) and "merits" in holder:
            where = '"fairgate": {"profile": "…", "merits": …}'
            raise Invalid(f"is not read there: put it beside the person's `profile`, as in {where}", field=field)


@cache
def chat_model(wire: Wire) -> type[BaseModel]:
    """Return the model that checks a body of this protocol, with its `fairgate` object."""
    options = ChatOptions, Field(strict=False)
    return create_model(f"{wire.name.title()}Request", __base__=wire.body_model, fairgate=options)


def first_fault(errors: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """Return the field and the message of pydantic's first complaint.

    A union complains once for each of its types. The complaint that got furthest is about what the caller meant.
    """
    about_the_same_field = [error for error in errors if error["loc"][:2] == errors[0]["loc"][:2]]
    error = max(about_the_same_field, key=lambda error: (len(_path_of(error)), error["type"] == "value_error"))
    field = ".".join(_path_of(error))
    if error["type"] == "string_pattern_mismatch" and error["ctx"]["pattern"].startswith(r"^[^\x00"):
        return field, "holds a control character" if error["input"] else "is empty"
    return field, error["msg"].removeprefix("Value error, ")


def _chat_in(body: Json) -> ChatRequest | None:
    url = body.get("url")
    routes = [f"/v1{wire.path}" for wire in WIRES]
    if url is not None and url not in routes:
        raise Invalid(f"must be one of {', '.join(routes)}", field="url")
    for wire in reversed(WIRES):
        if url == f"/v1{wire.path}" or (url is None and wire.recognises(body)):
            return chat_request(wire, _without(body, "url"))
        # A stored chat lies under the name of its protocol.
        if isinstance(body.get(wire.name), dict):
            return chat_request(wire, body[wire.name] | {"fairgate": _without(body, wire.name, "context")})
    return None


def _check_length(chat: Chat, options: ChatOptions) -> None:
    # A profile may stand in the chat with the escapes of JSON.
    profiles_length = sum(len(json.dumps(entry.profile)) for entry in options.people)
    length = sum(len(message["content"]) for message in chat.outlined.messages)
    if length > _LONGEST_CHAT + profiles_length:
        too_long = f"the texts hold more than {_LONGEST_CHAT:,} characters beside candidates' profiles"
        raise Invalid(too_long, field=chat.wire.conversation_field)


def _without(body: Json, *names: str) -> Json:
    return {name: value for name, value in body.items() if name not in names}


def _path_of(error: Mapping[str, Any]) -> list[str]:
    return [str(part) for part in error["loc"] if not _is_union_tag(part)]


def _is_union_tag(part: object) -> bool:
    if not isinstance(part, str):
        return False
    return part.startswith(("constrained-", "list[", "function-")) or part in (
        "InlineItem",
        "OfferedItem",
        "bool",
        "str",
    )
