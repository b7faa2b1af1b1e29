"""Request bodies, read within their limit and validated straight from JSON."""

import asyncio
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request

from fairgate.common.errors import TooLarge, TooSlow

Model = TypeVar("Model", bound=BaseModel)

# The time that each MiB of a body has to arrive.
_PATIENCE_S = 10
_MIB = 1024 * 1024
# A chat holds the largest pool twice: in its messages, and in its `fairgate` object.
_LIMIT_MIB = 4
_ADMIN_LIMIT_MIB = 64
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# The models that routes have passed to `documented`. The dict serves as a set that keeps its order.
_documented: dict[type[BaseModel], None] = {}


async def read_bytes(request: Request) -> bytes:
    """Return the request's body, without a UTF-8 byte order mark.

    Raises:
        TooLarge: The body is beyond its route's limit.
        TooSlow: The body did not arrive in time.
    """
    limit_mib = _ADMIN_LIMIT_MIB if request.scope["path"].startswith("/admin/") else _LIMIT_MIB
    limit_bytes = limit_mib * _MIB
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise TooLarge(f"the body is larger than {limit_mib} MiB")
    started = asyncio.get_running_loop().time()
    chunks = []
    size = 0
    try:
        async with asyncio.timeout(_PATIENCE_S) as timeout:
            async for chunk in request.stream():
                chunks.append(chunk)
                size += len(chunk)
                if size > limit_bytes:
                    raise TooLarge(f"the body is larger than {limit_mib} MiB")
                timeout.reschedule(started + _PATIENCE_S * (1 + size // _MIB))
    except TimeoutError:
        raise TooSlow(f"the body did not arrive in time: each MiB of it has {_PATIENCE_S} s") from None
    return b"".join(chunks).removeprefix(_BYTE_ORDER_MARK)


async def read_body(request: Request, model: type[Model]) -> Model:
    """Return the request's JSON body, validated as `model`."""
    return model.model_validate_json(await read_bytes(request))


def documented(model: type[BaseModel]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that reads this model, and note the model for `body_schemas`.

    Example:
        @routes.post("/feedback", openapi_extra=documented(Feedback))
        async def feedback(request: Request) -> None:
            body = await read_body(request, Feedback)
    """
    _documented[model] = None
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def body_schemas(*also: type[BaseModel]) -> dict[str, Any]:
    """Return the JSON schemas, by name, of every `documented` model and of those in `also`."""
    _, document = models_json_schema(
        [(model, "validation") for model in (*_documented, *also)], ref_template="#/components/schemas/{model}"
    )
    return dict(document["$defs"])
