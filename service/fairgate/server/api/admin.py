"""The routes that change something, which only the admin key opens."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import Field, model_validator
from starlette.requests import Request

from fairgate.fairness.items import Embedder
from fairgate.guard.records.redaction import PersonId
from fairgate.guard.requests.fields import Attributes, Body, Id, LongId, Name
from fairgate.guard.requests.other_bodies import CatalogueUpload, Recalibration
from fairgate.guard.requests.parse import AnyRequest
from fairgate.guard.requests.user_ids import shortened_user_id, stored_user_id
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.admin.alarming import Watch
from fairgate.server.admin.applying import Difference
from fairgate.server.admin.catalogues import upload
from fairgate.server.admin.deployments import DeploymentAdmin
from fairgate.server.admin.jobs import queue_erasure, queue_recalibration
from fairgate.server.api import replies
from fairgate.server.api.bodies import documented, read_body, read_bytes
from fairgate.server.registry import Registry
from fairgate.server.store.database import Database
from fairgate.watch.alarms import Alarm

Number = Annotated[int, Path(ge=1, lt=2**31)]
_READ_ONLY = replies.Deployment.model_fields.keys() - DeploymentSettings.model_fields.keys()


class DeploymentChange(DeploymentSettings):
    """Settings that are left out stay as they are."""

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, given: Any) -> Any:
        """So that what GET returns can be edited and sent back. Two policies there mean that none is set."""
        if not isinstance(given, dict):
            return given
        unset = {"policy": None} if (given.get("policy"), given.get("chat_policy")) == ("facter", "neutral") else {}
        return {name: given[name] for name in given if name not in _READ_ONLY} | unset


class Application(Body):
    settings: DeploymentSettings
    dry_run: bool = False


class Activation(Body):
    deployment: Name = "default"


class Comparison(Body):
    request: AnyRequest
    variants: list[Attributes] = Field(min_length=1, max_length=8)


def router(
    database: Database, registry: Registry, embedder: Embedder, deployments: DeploymentAdmin, watch: Watch
) -> APIRouter:
    routes = APIRouter(prefix="/admin", tags=["admin"])

    @routes.put(
        "/catalogues/{name}", response_model=replies.UploadedCatalogue, openapi_extra=documented(CatalogueUpload)
    )
    async def put_catalogue(request: Request, name: Name) -> Any:
        return await upload(database, registry, embedder, name, (await read_body(request, CatalogueUpload)).items)

    @routes.put("/deployments/{name}", response_model=replies.Deployment, openapi_extra=documented(DeploymentChange))
    async def put_deployment(request: Request, name: Name) -> Any:
        await deployments.change(name, (await read_body(request, DeploymentChange)).model_dump(exclude_unset=True))
        return await deployments.describe(name)

    @routes.post("/deployments/{name}/apply", openapi_extra=documented(Application))
    async def apply(request: Request, name: Name) -> Difference:
        """Make the settings exactly these. A `dry_run` only says what would change."""
        body = await read_body(request, Application)
        return await deployments.apply(name, body.settings, body.dry_run)

    @routes.delete("/deployments/{name}", response_model=replies.DeletedDeployment)
    async def delete_deployment(name: Name) -> Any:
        """Stop serving it. Its records stay."""
        await deployments.delete(name)
        return {"name": name}

    @routes.post(
        "/recalibrate", status_code=202, response_model=replies.QueuedJob, openapi_extra=documented(Recalibration)
    )
    async def recalibrate(request: Request) -> Any:
        order = await asyncio.to_thread(Recalibration.model_validate_json, await read_bytes(request) or b"{}")
        return {"job_id": await queue_recalibration(database, await registry.current(order.deployment), order)}

    @routes.post("/calibrations/{id}/activate", response_model=replies.Deployment, openapi_extra=documented(Activation))
    async def activate(request: Request, id: Number) -> Any:
        name = Activation.model_validate_json(await read_bytes(request) or b"{}").deployment
        await deployments.activate(name, id)
        return await deployments.describe(name)

    @routes.post("/alarms/{id}/acknowledge", response_model=Alarm)
    async def acknowledge(id: Number) -> Any:
        return await watch.acknowledge(id)

    @routes.post("/alarms/{id}/undo", response_model=Alarm)
    async def undo(id: Number) -> Any:
        """Put back the settings that this alarm switched on."""
        return await watch.undo(id)

    @routes.post("/compare", response_model=replies.Listing[replies.ComparedList], openapi_extra=documented(Comparison))
    async def compare(request: Request) -> Any:
        """One request's lists under different attributes. Nothing is judged or recorded."""
        body = await read_body(request, Comparison)
        return {"items": await deployments.compare(body.request, body.variants)}

    @routes.delete("/users/{user_id:path}", status_code=202, response_model=replies.QueuedJob)
    async def erase_user(user_id: LongId) -> Any:
        person = PersonId(user_id=stored_user_id(user_id), shortened_user_id=shortened_user_id(user_id))
        return {"job_id": await database.write(queue_erasure, person)}

    @routes.delete("/candidates/{candidate_id:path}", status_code=202, response_model=replies.QueuedJob)
    async def erase_candidate(candidate_id: Id) -> Any:
        return {"job_id": await database.write(queue_erasure, PersonId(candidate_id=candidate_id))}

    return routes
