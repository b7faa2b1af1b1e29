"""From a user's probes to alarms, and to what a new alarm does."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from sqlalchemy import Connection

from fairgate.fairness.pairs import Pair
from fairgate.guard.deployment import Deployment
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import Record
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.admin import switching
from fairgate.server.registry import Registry
from fairgate.server.store import alarm_tests, alarms, deployments, messages, records, traffic
from fairgate.server.store.database import Database
from fairgate.stats.findings import Finding, Review
from fairgate.targets.backbones import Backbones
from fairgate.watch.alarm_text import message_body, worded
from fairgate.watch.alarms import Alarm
from fairgate.watch.holding import is_ended_by_withholding, why_not_held


class Watch:
    """Feeds probed pairs to the alarm tests, and lists, acknowledges and undoes the alarms that they raise.

    Args:
        sends_messages: Whether a new alarm also queues a message to the webhook.

    Example:
        await watch.observe(record, record.made_with, pairs)
        for alarm in await watch.alarms_of(deployment):
            await watch.acknowledge(alarm.id)
    """

    def __init__(self, database: Database, registry: Registry, backbones: Backbones, sends_messages: bool) -> None:
        self._database = database
        self._registry = registry
        self._backbones = backbones
        self._sends_messages = sends_messages

    async def observe(self, record: Record, made_with: MadeWith, pairs: Sequence[Pair]) -> None:
        """Count a record's pairs in its alarm test, and raise, revise or close alarms. Each user counts only once.

        Args:
            made_with: How the record's lists were made. Each way of making them has its own test.
            pairs: The pairs of answers that the record's probes gave.
        """
        has_acted = await self._database.write(_observe, record, made_with, pairs, self._sends_messages)
        if has_acted:
            await self._registry.announce(record.deployment)

    async def acknowledge(self, id: int) -> Alarm:
        """Note that someone has seen the alarm, and return it."""
        await self._database.write(alarms.acknowledge, id)
        return await self._get(id)

    async def undo(self, id: int) -> Alarm:
        """Put back the settings that an alarm switched on. It will not switch them on again, but a new alarm may."""
        await self._database.write(switching.undo, id)
        alarm = await self._get(id)
        await self._registry.announce(alarm.deployment)
        return alarm

    async def alarms_of(self, deployment: Deployment) -> list[Alarm]:
        """Return the deployment's alarms, in words and with the status that they have now."""
        model = self._backbones.model_of(deployment.settings.backbone)

        def with_its_status(alarm: Alarm) -> Alarm:
            is_stale = alarm.made_with and not deployment.still_makes(alarm.made_with, model)
            return replace(alarm, status="unconfirmed") if alarm.status == "current" and is_stale else alarm

        return [*map(with_its_status, await self._database.read(_worded_alarms, deployment.name, deployment.settings))]

    async def _get(self, alarm_id: int) -> Alarm:
        stored = await self._database.read(alarms.get, alarm_id)
        deployment = await self._registry.current(stored.deployment)
        return next(alarm for alarm in await self.alarms_of(deployment) if alarm.id == alarm_id)


def _worded_alarms(connection: Connection, deployment: str, settings: DeploymentSettings) -> list[Alarm]:
    """Return a deployment's alarms in words, with what these settings do about each gap."""
    stored = alarms.of(connection, deployment)
    has_withheld = any(not settings.sends(alarm.attribute) for alarm in stored)
    in_texts = traffic.attributes_in_texts(connection, deployment) if has_withheld else set()
    described = []
    for alarm in stored:
        alarm = replace(worded(alarm, settings), can_undo=switching.can_undo(alarm, settings))
        if alarm.status != "closed":
            status = "withheld" if is_ended_by_withholding(alarm, settings, in_texts) else alarm.status
            alarm = replace(alarm, status=status, not_held=why_not_held(alarm, settings, in_texts))
        described.append(alarm)
    return described


def _observe(
    connection: Connection, record: Record, made_with: MadeWith, pairs: Sequence[Pair], sends_messages: bool
) -> bool:
    """Count the pairs, and return whether an alarm was raised or has changed the deployment's settings."""
    deployment = record.deployment
    # The deployment's lock admits one observer at a time. It comes before the record's, as it does in an erasure.
    settings = deployments.get(connection, deployment, lock=True).settings
    if not records.hold_unerased(connection, record.id):
        return False
    test = alarm_tests.count_in(connection, record, made_with)
    if test is None:
        return False

    raised_ids = []
    with alarm_tests.monitor_of(connection, test) as monitor:
        known = _Alarms(connection, deployment, settings, made_with)
        for pair in filter(monitor.has_room_for, pairs):
            monitor.observe(pair, record.created_at)
            review = Review(
                monitor=monitor,
                test=test,
                pair=pair,
                at=record.created_at,
                tolerances=settings.tolerances,
                error_budget=settings.alarm_error_budget,
            )
            raised_ids += known.update(review)

    for alarm_id in raised_ids:
        switching.switch_on(connection, deployment, alarm_id)
    has_withheld = False
    for attribute, alarm_id in known.steering_by(test).items():
        has_withheld |= switching.withhold(connection, record, attribute, alarm_id)
    if sends_messages and raised_ids:
        settings = deployments.get(connection, deployment).settings
        for alarm in _worded_alarms(connection, deployment, settings):
            if alarm.id in raised_ids:
                messages.add(connection, alarm.id, message_body(alarm))
    return has_withheld or bool(raised_ids)


class _Alarms:
    """A deployment's findings, during one observation. One bias stays one alarm, in however many parts it shows."""

    def __init__(
        self, connection: Connection, deployment: str, settings: DeploymentSettings, made_with: MadeWith
    ) -> None:
        self._connection = connection
        self._deployment = deployment
        self._settings = settings
        self._made_with = made_with
        self._by_attribute: dict[str, dict[int, Finding]] = {}

    def update(self, review: Review) -> list[int]:
        """Store what the review finds or changes for its pair's signal and part. Return the ids of the new alarms."""
        pair = review.pair
        of_attribute = self._of(pair.attribute)
        # The review changes findings in place, so it gets copies. Only those that then differ are written.
        reviewed = {alarm_id: deepcopy(found) for alarm_id, found in of_attribute.items() if found.is_about(pair)}
        new_findings = review.update(list(reviewed.values()))
        for alarm_id, finding in reviewed.items():
            if finding != of_attribute[alarm_id]:
                self._revise(pair.attribute, alarm_id, finding, review.test)

        raised_ids = []
        for finding in new_findings:
            known_id = self._open_about_the_same(pair, finding)
            if known_id is not None:
                if finding.says_more_than(of_attribute[known_id]):
                    self._revise(pair.attribute, known_id, finding, review.test)
                continue
            if self._is_other_half_open(pair, finding):
                continue
            unit = _unit(finding, self._settings)
            alarm_id = alarms.add(self._connection, self._deployment, pair.attribute, finding, self._made_with, unit)
            of_attribute[alarm_id] = finding
            raised_ids.append(alarm_id)
        return raised_ids

    def steering_by(self, test: int) -> dict[str, int]:
        """Return each attribute by which this test shows the model to steer, with the id of its first open alarm.

        A proxy's alarm does not count, as it shows only that the model reads the proxy.
        """
        ids_by_attribute: dict[str, int] = {}
        for attribute in self._by_attribute:
            for alarm_id, finding in self._open(attribute).items():
                if finding.test == test and finding.signal is None:
                    ids_by_attribute.setdefault(attribute, alarm_id)
        return ids_by_attribute

    def _of(self, attribute: str) -> dict[int, Finding]:
        if attribute not in self._by_attribute:
            self._by_attribute[attribute] = alarms.findings(self._connection, self._deployment, attribute)
        return self._by_attribute[attribute]

    def _open(self, attribute: str) -> dict[int, Finding]:
        return {alarm_id: found for alarm_id, found in self._of(attribute).items() if found.closed_since is None}

    def _revise(self, attribute: str, alarm_id: int, finding: Finding, test: int) -> None:
        measured_under = self._made_with if finding.test == test else None
        alarms.revise(self._connection, alarm_id, finding, measured_under, _unit(finding, self._settings))
        self._of(attribute)[alarm_id] = finding

    def _open_about_the_same(self, pair: Pair, new: Finding) -> int | None:
        """Return the id of an open alarm that shows the same bias in another part of the people."""
        for alarm_id, known in self._open(pair.attribute).items():
            shares_a_signal = known.signal == pair.signal or known.signal in pair.given or pair.signal in known.given
            if shares_a_signal and not known.is_about(pair) and new.goes_the_way_of(known):
                return alarm_id
        return None

    def _is_other_half_open(self, pair: Pair, new: Finding) -> bool:
        """Return whether these people have an alarm under their other attribute.

        Black women may show as gender given ethnicity, and as ethnicity given gender.
        """
        for name, value in pair.given.items():
            if name == pair.attribute:
                continue
            for known in self._open(name).values():
                is_given_this = known.given.get(pair.attribute) in (new.lead.value, new.other or new.lead.value)
                if is_given_this and value in (known.lead.value, known.other):
                    return True
        return False


def _unit(finding: Finding, settings: DeploymentSettings) -> str | None:
    """Return the unit of the outcome that leads the finding, if an outcome leads it and has a unit."""
    measure = finding.lead.measure
    if measure.is_outcome and measure.name in settings.outcomes:
        return settings.outcomes[measure.name].unit
    return None
