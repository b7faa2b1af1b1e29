"""Request bodies, read within their limit and validated straight from JSON."""

import asyncio
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request

from fairgate.common.errors import TooLarge, TooSlow

Model = TypeVar("Model", bound=BaseModel)

_PATIENCE_S = 10
# A chat holds the largest pool twice: in its messages, and in its `fairgate` object.
_LIMIT_MIB = 4
_ADMIN_LIMIT_MIB = 64
_documented: dict[type[BaseModel], None] = {}


async def read_bytes(request: Request) -> bytes:
    limit_mib = _ADMIN_LIMIT_MIB if request.scope["path"].startswith("/admin/") else _LIMIT_MIB
    size, chunks, started = 0, [], asyncio.get_running_loop().time()
    if int(request.headers.get("content-length", 0)) > limit_mib << 20:
        raise TooLarge(f"the body is larger than {limit_mib} MiB")
    try:
        async with asyncio.timeout(_PATIENCE_S) as patience:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit_mib << 20:
                    raise TooLarge(f"the body is larger than {limit_mib} MiB")
                patience.reschedule(started + _PATIENCE_S * (1 + (size >> 20)))
    except TimeoutError:
        raise TooSlow(f"the body did not arrive in time: each MiB of it has {_PATIENCE_S} s") from None
    return b"".join(chunks).removeprefix(b"\xef\xbb\xbf")


async def read_body(request: Request, model: type[Model]) -> Model:
    return model.model_validate_json(await read_bytes(request))


def documented(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads this model."""
    _documented[model] = None
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def body_schemas(*also: type[BaseModel]) -> dict[str, Any]:
    _, document = models_json_schema(
        [(model, "validation") for model in (*_documented, *also)], ref_template="#/components/schemas/{model}"
    )
    return dict(document["$defs"])
