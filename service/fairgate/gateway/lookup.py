"""Finding one record wherever it is, and labelling it."""

from contextlib import suppress

from fairgate.deployment import DeploymentSettings
from fairgate.errors import Invalid, NotFound, StateDown, Unavailable
from fairgate.gateway.services import Services
from fairgate.records import Record
from fairgate.requests import Feedback
from fairgate.store import feedback, privacy, records


async def find_record(services: Services, id: str) -> Record:
    # The queue comes first: a record that has left it is already in the database.
    queued = None
    with suppress(StateDown):
        queued = await services.state.queued(id)
    if stored := await services.database.read(records.get, id):
        return stored
    if queued:
        await services.database.read(privacy.anonymise_erased, [queued])
        return queued
    if (await services.state.backlog()).oldest_s > services.settings.request_id_ttl_s:
        raise Unavailable("the record may still be queued: the workers are behind")
    raise NotFound(f"no record {id!r}", field="id")


async def add_feedback(services: Services, given: Feedback) -> None:
    record = await find_record(services, given.id)
    if record.facts is None or record.detail is None or record.kind != "request":
        raise NotFound(f"no record {given.id!r}", field="id")
    settings = DeploymentSettings.model_validate(record.detail.settings)
    catalogue = await services.registry.catalogues.get(settings)
    for id in given.relevant:
        if id not in catalogue.items and id not in (record.facts.candidates or ()):
            raise Invalid(f"{id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")
    await services.database.write(feedback.add, record, given.relevant)
