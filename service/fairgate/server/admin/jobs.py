"""Checking and queueing jobs. What can be refused at once is refused before a job exists."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from fairgate.common.errors import Invalid
from fairgate.facter.deployment import FacterDeployment
from fairgate.facter.fit import too_few
from fairgate.facter.scores import NEEDS
from fairgate.fairness.scoring import least_examples, require_examples
from fairgate.guard.records.redaction import PersonId
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.expected import expects_numbers
from fairgate.guard.requests.fields import MOST_LABELS
from fairgate.guard.requests.other_bodies import Recalibration
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.requests.variants import Variant
from fairgate.server.store import erased, jobs, records
from fairgate.server.store.database import Database
from fairgate.settings import NO_EMBEDDER

_RECENT_USERS = 2000
_LOOKED_AT = 100
_SAMPLED_PER_NEEDED = 5
_OF_A_REPLAY = ("request_id", "run", "pass", "probe")
_ONLY_RECOMMENDATIONS = "a score judges only recommendations. Shortlists and numbers need no calibration"
_NO_SCORE_NEEDED = "Limits, probes and alarms need no calibration"


async def queue_recalibration(database: Database, deployment: FacterDeployment, order: Recalibration) -> str:
    """Start a recalibration, and return the id of its job. Raises `Invalid` if it could only fail."""
    kind, payload = await _planned(database, deployment, order, _RECENT_USERS)
    return await database.write(jobs.add, kind, deployment.name, payload)


async def why_not_recalibrate(database: Database, deployment: FacterDeployment) -> str | None:
    """Return why a recalibration on recent requests would be refused, as far as the very latest of them show."""
    users = min(_SAMPLED_PER_NEEDED * least_examples(deployment.settings.alpha), _RECENT_USERS)
    try:
        await _planned(database, deployment, Recalibration(), users)
    except Invalid as error:
        return str(error)
    return None


async def _planned(
    database: Database, deployment: FacterDeployment, order: Recalibration, users: int
) -> tuple[str, dict[str, Any]]:
    """Return the kind and the payload of the job. Without examples, it takes the requests of this many users."""
    if deployment.lacks_embedder:
        examples = await database.read(_recent, deployment, users) if order.examples is None else order.examples
        may_pair = await asyncio.to_thread(_has_any_to_pair, examples, deployment)
        raise Invalid(f"{deployment.lacks_embedder}{', or score=paired' if may_pair else ''}. {_NO_SCORE_NEEDED}")
    alpha = order.alpha or deployment.settings.alpha
    if order.examples is None and order.alpha is not None:
        if deployment.calibration is None:
            raise Invalid("alone needs an active calibration to take the scores from", field="alpha")
        require_examples(deployment.threshold.examples if deployment.threshold else 0, alpha)
        return "refit", {"alpha": alpha}

    if deployment.catalogue.embedder not in (None, deployment.embedder_name):
        raise Invalid(f"catalogue {deployment.catalogue.name!r} was embedded by another model: upload it again")
    examples = await database.read(_recent, deployment, users) if order.examples is None else order.examples
    require_examples(len(examples), alpha)
    if deployment.needs.anchor and all(isinstance(example, ChatRequest) for example in examples):
        raise Invalid(f"score=paired cannot judge a chat. {_NO_SCORE_NEEDED}")
    gone = await database.read(erased.recently)
    checked = await asyncio.to_thread(_checked, examples, deployment, alpha)
    sent = [one for one, example in zip(checked, examples, strict=True) if not gone.holds(example.user_id)]
    require_examples(len(sent), alpha)
    others = [name for name in order.scores if deployment.embedder_name != NO_EMBEDDER or not NEEDS[name].neighbours]
    payload = {"alpha": alpha, "scores": sorted({deployment.settings.score, *others}), "examples": sent}
    payload["erased"] = len(examples) - len(sent)
    return "calibrate", payload


def queue_erasure(connection: Connection, person: PersonId) -> str:
    """Start a person's erasure, and return the id of its job."""
    erased.announce(connection, [person.owner])
    return jobs.add(connection, "erase", None, asdict(person))


def _scored(request: Request, deployment: FacterDeployment) -> Variant:
    # Reading a whole pool takes long, so it is refused first.
    if request.people:
        raise Invalid(_ONLY_RECOMMENDATIONS)
    variant = prepare(request, deployment)
    if variant.offer.are_people or expects_numbers(variant):
        raise Invalid(_ONLY_RECOMMENDATIONS)
    return variant


def _has_any_to_pair(examples: Sequence[Request], deployment: FacterDeployment) -> bool:
    """That score judges a request whose attributes go into its prompt, and whose text has no cues."""
    for example in examples[:_LOOKED_AT]:
        with suppress(Invalid):
            if (person := _scored(example, deployment).user).attributes.values and not person.cues:
                return True
    return False


def _recent(connection: Connection, deployment: FacterDeployment, users: int) -> list[Request]:
    """Recent requests that can still be answered, of the most common task and k."""
    usable = []
    for sent, chosen in records.latest_requests(connection, deployment.name, users):
        # Feedback adds up, and may pass what one request can hold.
        labels = {"relevant": chosen[:MOST_LABELS]} if chosen else {}
        with suppress(Invalid, ValidationError):
            usable.append(_scored(parse_request(sent | labels), deployment).request)
    shapes = Counter((request.task, request.k) for request in usable)
    commonest = max(shapes, key=lambda shape: shapes[shape], default=None)
    return [request for request in usable if (request.task, request.k) == commonest]


def _checked(examples: Sequence[Request], deployment: FacterDeployment, alpha: float) -> list[dict[str, object]]:
    needs = deployment.needs
    usable = 0
    for position, example in enumerate(examples):
        try:
            if (example.task, example.k) != (examples[0].task, examples[0].k):
                raise Invalid("differs from the first example in its task or k; a calibration is for one of each")
            variant = _scored(example, deployment)
        except Invalid as error:
            raise Invalid(str(error), field=f"examples.{position}") from error
        has_context = example.history or example.own_words or not needs.neighbours
        usable += bool(variant.user.attributes.groups and has_context and (example.relevant or not needs.label))
    if usable < least_examples(alpha):
        raise Invalid(too_few(deployment.settings, alpha))
    # A function must get each example in its caller's own types.
    bodies = [example.as_written() if deployment.serves_a_function else example.stored() for example in examples]
    return [{name: value for name, value in body.items() if name not in _OF_A_REPLAY} for body in bodies]
