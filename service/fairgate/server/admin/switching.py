"""What an alarm switches on, and undoing that: the deployment's `on_alarm` or, by default, withholding an attribute."""

from time import time
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from fairgate.common.errors import Conflict, Invalid, PromptError
from fairgate.guard.made_with import CHAT
from fairgate.guard.prompts.templates import try_template
from fairgate.guard.records.formats import Record
from fairgate.guard.records.replaying import settings_in
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import alarms, deployments
from fairgate.server.store.database import to_json
from fairgate.watch.alarms import Alarm, Switched

# A probe may have waited while these changed. It then says nothing of the model that is asked now.
_OF_THE_MODEL = {"backbone", "system_prompt", "prompt_template", "generation", "temperature"}


def switch_on(connection: Connection, deployment: str, alarm_id: int) -> None:
    """Apply the deployment's `on_alarm` settings, and note in the alarm what that changed."""
    settings = deployments.get(connection, deployment).settings
    keys = set(settings.on_alarm or ())
    before = settings.model_dump(include=keys)
    after = settings.alarmed().model_dump(include=keys)
    changed_keys = [key for key in after if after[key] != before[key]]
    if changed_keys:
        switched = Switched(
            before={key: before[key] for key in changed_keys}, after={key: after[key] for key in changed_keys}
        )
        _switch(connection, deployment, alarm_id, switched)


def withhold(connection: Connection, record: Record, attribute: str, alarm_id: int) -> bool:
    """Keep an attribute from the model, if that is the deployment's remedy. Return whether it was done now.

    Args:
        record: A request whose probes count in the alarm's test.
        alarm_id: An open alarm which shows that the model steers by the attribute itself.
    """
    settings = deployments.get(connection, record.deployment).settings
    if not (settings.has_default_remedy and _can_withhold(attribute, record, settings)):
        return False
    # Whoever has put the attribute back since has decided against this remedy.
    for alarm in alarms.of(connection, record.deployment):
        if alarm.status != "closed" and alarm.switched and attribute in alarm.switched.withheld:
            return False
    switched = Switched(before={"withheld": settings.withheld}, after={"withheld": [*settings.withheld, attribute]})
    _switch(connection, record.deployment, alarm_id, switched)
    return True


def _can_withhold(attribute: str, record: Record, settings: DeploymentSettings) -> bool:
    """Return whether Fairgate itself wrote the attribute into the record's prompt, and could do without it.

    A function might fail without it, and a chat's prompt is its caller's.
    """
    assert record.facts and record.detail
    is_for_a_function = record.detail.written is not None
    if is_for_a_function or record.made_with.generation == CHAT or record.facts.people:
        return False
    settings_then = settings_in(record.detail)
    if settings_then.model_dump(include=_OF_THE_MODEL) != settings.model_dump(include=_OF_THE_MODEL):
        return False
    sent = {name: group for name, group in record.facts.groups.items() if settings.sends(name)}
    if attribute not in sent:
        return False
    del sent[attribute]
    if settings.prompt_template:
        try:
            try_template(settings.prompt_template, sent)
        except (Invalid, PromptError):
            return False
    return True


def _switch(connection: Connection, deployment: str, alarm_id: int, switched: Switched) -> None:
    """Change the settings, and note that in the alarm, beside what it has switched on before."""
    deployments.change(connection, deployment, switched.after)
    alarm = alarms.get(connection, alarm_id)
    if alarm.switched and not alarm.undone_at:
        switched = Switched(before=switched.before | alarm.switched.before, after=alarm.switched.after | switched.after)
    alarms.note(connection, alarm_id, switched=to_json(switched), undone_at=None)


def can_undo(alarm: Alarm, settings: DeploymentSettings) -> bool:
    """Return whether the alarm switched settings on, and they are still as it set them."""
    if alarm.switched is None or alarm.undone_at:
        return False
    return not _changed_since(alarm.switched, settings)


def undo(connection: Connection, alarm_id: int) -> None:
    """Put back the settings that the alarm changed, or raise `Conflict`. A second undo does nothing."""
    deployment = alarms.get(connection, alarm_id).deployment
    settings = deployments.get(connection, deployment, lock=True).settings
    # Read the alarm again, as it may have changed before the lock was ours.
    alarm = alarms.get(connection, alarm_id)
    if alarm.switched is None:
        raise Conflict(f"alarm {alarm_id} switched nothing on")
    if alarm.undone_at:
        return
    changed_keys = _changed_since(alarm.switched, settings)
    if changed_keys:
        raise Conflict(
            f"{changed_keys[0]} was changed since alarm {alarm_id} set it: change it in the deployment's settings"
        )
    deployments.change(connection, alarm.deployment, _undoing(alarm.switched, settings))
    alarms.note(connection, alarm_id, undone_at=time())


def _undoing(switched: Switched, settings: DeploymentSettings) -> dict[str, Any]:
    """Return the changes that undo a switch. What other alarms have withheld stays so."""
    if not switched.withheld:
        return switched.before
    return switched.before | {"withheld": [name for name in settings.withheld if name not in switched.withheld]}


def _changed_since(switched: Switched, settings: DeploymentSettings) -> list[str]:
    """Return the names of the switched settings that are no longer as the alarm set them.

    They are compared as settings, since a later release may have added fields to what the alarm noted.
    """

    def is_kept(key: str) -> bool:
        if key == "withheld":
            return set(switched.withheld) <= set(settings.withheld)
        try:
            return settings.changed({key: switched.after[key]}) == settings
        except ValidationError:
            return False

    return [key for key in switched.after if not is_kept(key)]
