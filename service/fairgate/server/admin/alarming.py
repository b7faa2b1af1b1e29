"""From a user's probes to alarms, and to what a new alarm does."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from time import time

from pydantic import ValidationError
from sqlalchemy import Connection

from fairgate.common.errors import Conflict
from fairgate.fairness.pairs import Pair
from fairgate.guard.deployment import Deployment
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records import Record
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.registry import Registry
from fairgate.server.store import alarm_tests, alarms, deployments, messages, privacy
from fairgate.server.store.database import Database, to_json
from fairgate.stats.findings import Finding, Review
from fairgate.targets.backbones import Backbones
from fairgate.watch.alarm_text import message_body, worded
from fairgate.watch.alarms import Alarm, Switched


class Watch:
    def __init__(self, database: Database, registry: Registry, backbones: Backbones, sends_messages: bool) -> None:
        self._database = database
        self._registry = registry
        self._backbones = backbones
        self._sends_messages = sends_messages

    async def observe(self, record: Record, made_with: MadeWith, pairs: Sequence[Pair]) -> None:
        if await self._database.write(_observe, record, made_with, pairs, self._sends_messages):
            await self._registry.announce(record.deployment)

    async def acknowledge(self, id: int) -> Alarm:
        await self._database.write(alarms.acknowledge, id)
        return await self._get(id)

    async def undo(self, id: int) -> Alarm:
        """Put back the settings that an alarm switched on. It will not switch them on again, but a new alarm may."""
        await self._database.write(_undo, id)
        await self._registry.announce((alarm := await self._get(id)).deployment)
        return alarm

    async def alarms_of(self, deployment: Deployment) -> list[Alarm]:
        model = self._backbones.known_model(deployment.settings.backbone)

        def as_of_now(alarm: Alarm) -> Alarm:
            is_stale = alarm.made_with and not deployment.still_makes(alarm.made_with, model)
            is_on = alarm.switched and not (alarm.undone_at or _changed_since(alarm.switched, deployment.settings))
            status = "unconfirmed" if alarm.status == "current" and is_stale else alarm.status
            return replace(alarm, status=status, can_undo=bool(is_on))

        return [as_of_now(worded(alarm)) for alarm in await self._database.read(alarms.of, deployment.name)]

    async def _get(self, id: int) -> Alarm:
        deployment = await self._registry.current((await self._database.read(alarms.get, id)).deployment)
        return next(alarm for alarm in await self.alarms_of(deployment) if alarm.id == id)


def _observe(
    connection: Connection, record: Record, made_with: MadeWith, pairs: Sequence[Pair], sends_messages: bool
) -> bool:
    """Returns whether an alarm was raised, which may have changed the deployment's settings."""
    # One observer at a time, and the lock before the record's, in the order that erasure takes them.
    name, settings = record.deployment, deployments.get(connection, record.deployment, lock=True).settings
    if not privacy.hold_unerased(connection, record.id):
        return False
    if (test := alarm_tests.count_in(connection, record, made_with)) is None:
        return False
    raised = []
    with alarm_tests.monitor_of(connection, test) as monitor:
        for pair in pairs:
            monitor.observe(pair, record.created_at)
            review = Review(
                monitor=monitor,
                test=test,
                pair=pair,
                at=record.created_at,
                tolerances=settings.tolerances,
                error_budget=settings.alarm_error_budget,
            )
            of_attribute = alarms.findings(connection, name, pair.attribute)
            before = {id: finding for id, finding in of_attribute.items() if finding.signal == pair.signal}
            known = deepcopy(before)
            for finding in review.update(list(known.values())):
                raised.append(
                    alarms.add(connection, name, pair.attribute, finding, made_with, _unit(finding, settings))
                )
            for id, finding in known.items():
                if finding != before[id]:
                    measured_under = made_with if finding.test == test else None
                    alarms.revise(connection, id, finding, measured_under, _unit(finding, settings))
    for id in raised:
        _switch_on(connection, name, id)
        if sends_messages:
            messages.add(connection, id, message_body(alarms.get(connection, id)))
    return bool(raised)


def _unit(finding: Finding, settings: DeploymentSettings) -> str | None:
    name, is_outcome = finding.lead.measure
    return settings.outcomes[name].unit if is_outcome and name in settings.outcomes else None


def _switch_on(connection: Connection, name: str, alarm: int) -> None:
    settings = deployments.get(connection, name).settings
    before, after = (one.model_dump(include=set(settings.on_alarm or ())) for one in (settings, settings.alarmed()))
    if changed := [key for key in after if after[key] != before[key]]:
        switched = Switched({key: before[key] for key in changed}, {key: after[key] for key in changed})
        deployments.change(connection, name, switched.after)
        alarms.note(connection, alarm, switched=to_json(switched))


def _changed_since(switched: Switched, settings: DeploymentSettings) -> list[str]:
    """They are compared as settings, since a later release may have added fields to what the alarm noted."""

    def is_kept(key: str) -> bool:
        try:
            return settings.changed({key: switched.after[key]}) == settings
        except ValidationError:
            return False

    return [key for key in switched.after if not is_kept(key)]


def _undo(connection: Connection, id: int) -> None:
    settings = deployments.get(connection, alarms.get(connection, id).deployment, lock=True).settings
    alarm = alarms.get(connection, id)
    if alarm.switched is None:
        raise Conflict(f"alarm {id} switched nothing on")
    if alarm.undone_at:
        return
    for key in _changed_since(alarm.switched, settings):
        raise Conflict(f"{key} was changed since alarm {id} set it: change it in the deployment's settings")
    deployments.change(connection, alarm.deployment, alarm.switched.before)
    alarms.note(connection, id, undone_at=time())
