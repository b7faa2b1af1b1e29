"""The routes that only read, which the audit key opens."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.requests import Request

from fairgate.common.errors import BackboneError
from fairgate.facter.calibrations import ListedCalibration
from fairgate.guard.records.formats import GuardStatus, RequestVerdict
from fairgate.guard.requests.fields import Id, LongId, Name, ProbeKind
from fairgate.guard.requests.user_ids import stored_user_id
from fairgate.server.admin.deployments import DeploymentAdmin
from fairgate.server.admin.records import RecordAdmin
from fairgate.server.api import replies
from fairgate.server.state.base import Backlog, LiveState
from fairgate.server.store import calibrations, catalogues, deployments, feedback, records
from fairgate.server.store.database import Database
from fairgate.targets.base import Target
from fairgate.watch.decisions import decision_on


class Filter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Id | None = None
    deployment: Name | None = None
    run: Name | None = None
    pass_: int | None = Field(None, alias="pass", ge=1, le=1000)
    user_id: Annotated[LongId, AfterValidator(stored_user_id)] | None = None
    candidate_id: Id | None = None
    request_id: Id | None = None
    guard: GuardStatus | None = None
    key: Id | None = None
    since: datetime | None = None
    until: datetime | None = None
    cursor: int | None = Field(None, ge=0, lt=2**63)
    limit: int = Field(100, ge=1, le=1000)


class RecordFilter(Filter):
    kind: Literal["request"] | ProbeKind = "request"
    verdict: RequestVerdict | None = None


def router(
    database: Database,
    state: LiveState,
    backbone: Target,
    about: dict[str, Any],
    deployment_admin: DeploymentAdmin,
    record_admin: RecordAdmin,
) -> APIRouter:
    routes = APIRouter(prefix="/admin", tags=["audit"])

    @routes.get("/info", response_model=replies.Info)
    async def info(request: Request) -> Any:
        try:
            model = await backbone.model()
            failure = None
        except BackboneError as error:
            model = None
            failure = str(error)
        abilities = {"ranks_by_likelihood": backbone.ranks_by_likelihood, "calls_at_once": backbone.calls_at_once}
        return {
            "role": request.scope["caller"].role,
            "backbone": model,
            "backbone_error": failure,
            **abilities,
            **about,
        }

    @routes.get("/queue")
    async def queue() -> Backlog:
        return await state.backlog()

    @routes.get("/catalogues", response_model=replies.Listing[replies.ListedCatalogue])
    async def list_catalogues() -> Any:
        return {"items": await database.read(catalogues.overview)}

    @routes.get("/deployments", response_model=replies.Listing[replies.Deployment])
    async def list_deployments() -> Any:
        return {"items": [await deployment_admin.describe(name) for name in await database.read(deployments.served)]}

    @routes.get("/deployments/{name}", response_model=replies.Deployment)
    async def get_deployment(name: Name) -> Any:
        return await deployment_admin.describe(name)

    @routes.get("/calibrations", response_model=replies.Listing[ListedCalibration])
    async def list_calibrations() -> Any:
        return {"items": await database.read(calibrations.overview)}

    @routes.get("/jobs/{id}", response_model=replies.Job)
    async def get_job(id: Id) -> Any:
        return await deployment_admin.job(id)

    @routes.get("/records", response_model=replies.RecordPage, response_model_exclude_unset=True)
    async def list_records(filter: Annotated[RecordFilter, Query()]) -> Any:
        """Newest first. Pass `next_cursor` as `cursor` for the next page."""
        return await _page(database, filter)

    @routes.get("/violations", response_model=replies.RecordPage, response_model_exclude_unset=True)
    async def list_violations(filter: Annotated[Filter, Query()]) -> Any:
        return await _page(database, filter, verdict="violation")

    @routes.get("/records/{id}", response_model=replies.WholeRecord, response_model_exclude_unset=True)
    async def get_record(id: Id) -> Any:
        record = await record_admin.find(id)
        probes = await database.read(records.probes_of, id)
        chosen = await database.read(feedback.on_record, id)
        return replies.flat(record) | {"probes": [*map(replies.flat, probes)], "feedback": chosen}

    @routes.get("/candidates/{candidate_id:path}", response_model=replies.DecisionPage)
    async def list_decisions(candidate_id: Id, cursor: Annotated[int | None, Query(ge=0, lt=2**63)] = None) -> Any:
        """What became of a candidate in each request, newest first."""
        found, cursor = await database.read(records.page, {"candidate_id": candidate_id}, None, None, cursor, 100)
        return {"items": [decision_on(candidate_id, record) for record in found], "next_cursor": cursor}

    return routes


async def _page(database: Database, filter: Filter, **also: str) -> dict[str, Any]:
    if filter.deployment:
        await database.read(deployments.snapshot, filter.deployment)
    equal = filter.model_dump(by_alias=True, exclude={"since", "until", "cursor", "limit"}) | also
    since, until = (
        at.replace(tzinfo=at.tzinfo or UTC).timestamp() if at else None for at in (filter.since, filter.until)
    )
    found, cursor = await database.read(records.page, equal, since, until, filter.cursor, filter.limit)
    return {"items": [*map(replies.flat, found)], "next_cursor": cursor}
