"""What the dashboard reads with the audit key. These routes serve it alone, and are no part of the stable API."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.requests import Request

from fairgate.common.errors import REFUSALS
from fairgate.guard.records.formats import GuardStatus, RequestVerdict
from fairgate.guard.requests.fields import Id, LongId, Name
from fairgate.guard.requests.user_ids import stored_user_id
from fairgate.server.admin.overview import Overviews
from fairgate.server.admin.records import RecordAdmin
from fairgate.server.store import records
from fairgate.server.store.database import Database
from fairgate.watch.candidate_page import tell
from fairgate.watch.rows import row_of

_ROWS_ON_A_PAGE = 15
_DECISIONS_ON_A_PAGE = 25
Cursor = Annotated[int | None, Field(ge=0, lt=2**63)]


class RowFilter(BaseModel):
    """A refusal is neither a failure nor an answer, so a `verdict` or a `guard` other than `refused` leaves it out."""

    model_config = ConfigDict(extra="forbid")

    id: Id | None = None
    user_id: Annotated[LongId, AfterValidator(stored_user_id)] | None = None
    request_id: Id | None = None
    verdict: RequestVerdict | None = None
    guard: GuardStatus | Literal["refused"] | None = None
    cursor: Cursor = None


def router(database: Database, record_admin: RecordAdmin, overviews: Overviews) -> APIRouter:
    routes = APIRouter(prefix="/admin", include_in_schema=False)

    @routes.get("/deployments/{name}/overview", response_model=None)
    async def get_overview(request: Request, name: Name, hours: Annotated[int, Query(ge=1, le=24 * 31)] = 24) -> Any:
        return await overviews.of(name, hours, may_act=request.scope["caller"].role == "admin")

    @routes.get("/deployments/{name}/rows", response_model=None)
    async def list_rows(name: Name, wanted: Annotated[RowFilter, Query()]) -> Any:
        equal = wanted.model_dump(exclude={"cursor"}) | {"deployment": name, "kind": "request"}
        conditions = []
        if wanted.guard == "refused":
            del equal["guard"]
            conditions.append(records.has_reason(REFUSALS, database.engine.dialect.name))
        elif wanted.guard or wanted.verdict:
            conditions.append(~records.has_reason(REFUSALS, database.engine.dialect.name))
        found, cursor = await database.read(
            records.page, equal, None, None, wanted.cursor, _ROWS_ON_A_PAGE, *conditions
        )
        return {"items": [row_of(record) for record in found], "next_cursor": cursor}

    @routes.get("/records/{id}/explanation", response_model=None)
    async def get_explanation(id: Id) -> Any:
        return await record_admin.explain(id)

    # The id is in the query, as a browser would rewrite some in a path, such as `..`.
    @routes.get("/candidate-page", response_model=None)
    async def get_candidate_page(id: Id, cursor: Cursor = None) -> Any:
        found, cursor = await database.read(
            records.page, {"candidate_id": id}, None, None, cursor, _DECISIONS_ON_A_PAGE
        )
        return {"items": [tell(id, record) for record in found], "next_cursor": cursor}

    return routes
