"""The routes that read records."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response

from fairgate.api.problems import json_response
from fairgate.api.serving import services_of
from fairgate.gateway import lookup
from fairgate.records import Record, Verdict
from fairgate.requests import Id, Name, ProbeKind
from fairgate.store import deployments, feedback, records

router = APIRouter(prefix="/admin", tags=["audit"])


class Filter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    deployment: Name | None = None
    run: Name | None = None
    pass_: int | None = Field(None, alias="pass", ge=1, le=1000)
    user_id: Id | None = None
    request_id: Id | None = None
    since: datetime | None = None
    until: datetime | None = None
    cursor: int | None = Field(None, ge=0, lt=2**63)
    limit: int = Field(100, ge=1, le=1000)


class RecordFilter(Filter):
    kind: Literal["request"] | ProbeKind = "request"
    verdict: Verdict | None = None


@router.get("/records")
async def list_records(request: Request, filter: Annotated[RecordFilter, Query()]) -> Response:
    """Newest first. Pass `next_cursor` as `cursor` for the next page."""
    return await _page(request, filter)


@router.get("/violations")
async def list_violations(request: Request, filter: Annotated[Filter, Query()]) -> Response:
    return await _page(request, filter, verdict="violation")


@router.get("/records/{id}")
async def get_record(request: Request, id: Id) -> Response:
    services = services_of(request)
    record = await lookup.find_record(services, id)
    probes = [_flat(probe) for probe in await services.database.read(records.probes_of, id)]
    return json_response(
        _flat(record) | {"probes": probes, "feedback": await services.database.read(feedback.on_record, id)}
    )


async def _page(request: Request, filter: Filter, **also: str) -> Response:
    database = services_of(request).database
    if filter.deployment:
        await database.read(deployments.snapshot, filter.deployment)
    equal = filter.model_dump(by_alias=True, exclude={"since", "until", "cursor", "limit"}) | also
    since, until = (
        at.replace(tzinfo=at.tzinfo or UTC).timestamp() if at else None for at in (filter.since, filter.until)
    )
    found, cursor = await database.read(records.page, equal, since, until, filter.cursor, filter.limit)
    return json_response({"items": [_flat(record) for record in found], "next_cursor": cursor})


def _flat(record: Record) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for part in (record, record.judgement, record.facts, record.detail):
        flat |= msgspec.structs.asdict(part) if part else {}
    flat["pass"], flat["erased"] = record.pass_, record.facts is None
    internal = ("pass_", "judgement", "facts", "detail", "inline", "probes", "fingerprint", "anchor_key", "example")
    return {name: value for name, value in flat.items() if name not in internal}
