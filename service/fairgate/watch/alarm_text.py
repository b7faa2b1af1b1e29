"""An alarm in words, and as a webhook's message."""

from dataclasses import asdict, replace
from datetime import UTC, datetime
from html import escape
from typing import Any

import msgspec

from fairgate.audit.report.sentences import of_the_interval
from fairgate.audit.report.statements import GroupDifference, of_related, of_the_signal
from fairgate.audit.report.wording import EXPOSURE, counted
from fairgate.fairness.pairs import ANSWERED, SELECTED
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.watch.alarms import Alarm, Related, Switched

# A message leaves out these fields: a team's prompts may quote people, and the rest is not yet known.
_NOT_SENT = ("made_with", "switched", "message", "acknowledged_at", "closed_at", "undone_at")


def worded(alarm: Alarm, settings: DeploymentSettings) -> Alarm:
    """Return a copy of the alarm with its texts filled in: `headline`, `evidence` and `switched_on`.

    Example:
        worded(alarm, settings).headline  # "Women are shown more Romance than men, by 12.0 points of exposure."
    """
    lead = _difference(alarm, alarm, settings)
    related = [_difference(alarm, effect, settings) for effect in alarm.related]
    evidence = [*_how_sure(alarm, lead, settings), of_the_signal(lead), of_related(related)]
    if any(difference.outcome is None for difference in (lead, *related)):
        evidence.append(EXPOSURE)
    return replace(
        alarm,
        headline=lead.statement,
        evidence=" ".join(filter(None, evidence)),
        switched_on=_changes_in_words(alarm.switched) if alarm.switched else None,
    )


def _difference(alarm: Alarm, effect: Alarm | Related, settings: DeploymentSettings) -> GroupDifference:
    """Return the alarm's own effect, or one that comes with it, in the form that reports state."""
    outcome = settings.outcomes.get(effect.outcome or "", Outcome())
    return GroupDifference(
        attribute=alarm.attribute,
        value=effect.value,
        other=alarm.other if effect.value == alarm.value else None,
        size=effect.size,
        outcome=effect.outcome,
        outcome_kind="number" if outcome.path else "of_items",
        feature=effect.feature,
        unit=alarm.unit if effect.outcome == alarm.outcome else outcome.unit,
        signal=alarm.signal,
        segment=alarm.segment,
        given=alarm.given,
    )


def _how_sure(alarm: Alarm, lead: GroupDifference, settings: DeploymentSettings) -> list[str]:
    """Return the sentences on the alarm's interval and tolerance, and on the requests that it rests on."""
    if alarm.outcome == SELECTED:
        basis = f"It rests on {counted(alarm.users, 'pool')} of candidates, each of whom was asked about both ways."
    else:
        basis = f"It rests on one request from each of {counted(alarm.users, 'user')}, asked about both ways."
    if alarm.low is None or alarm.high is None or alarm.tolerance is None:
        return [basis, "Release 0.1.0 raised it, with no tolerance or interval."]
    tolerance = f"the tolerance is {lead.amount(abs(alarm.tolerance))} ({_source_of_the_tolerance(alarm, settings)})"
    return [f"{of_the_interval(lead, alarm.low, alarm.high)}, and {tolerance}.", basis]


def _source_of_the_tolerance(alarm: Alarm, settings: DeploymentSettings) -> str:
    """An alarm keeps its tolerance, but not how that came about, so this names the setting that rules it."""
    if alarm.outcome in (None, ANSWERED):
        return "the setting `feature_tolerance`"
    setting = f"`outcomes.{alarm.outcome}.tolerance`"
    is_set = settings.tolerances.outcomes.get(alarm.outcome or "") == abs(alarm.tolerance or 0)
    return f"the setting {setting}" if is_set else f"Fairgate's default, which {setting} replaces"


def _changes_in_words(switched: Switched) -> str:
    phrases = [f"withholding {name} from the model" for name in switched.withheld]
    others = {key: value for key, value in switched.after.items() if key != "withheld"}
    return ", ".join([*phrases, *_changes_at([], switched.before, others)])


def _changes_at(path: list[str], before: Any, after: Any) -> list[str]:
    """Return a phrase for each setting that differs at or below this path. A text, such as a prompt, is only named."""
    if isinstance(after, dict) and isinstance(before, dict):
        phrases = []
        for key in after:
            phrases += _changes_at([*path, str(key)], before.get(key), after[key])
        return phrases
    if before == after:
        return []
    name = ".".join(path)
    if name.endswith(("prompt", "template", "note")):
        return [f"another {name}"]
    if after is None:
        return [f"{name}=none"]
    if isinstance(after, float):
        return [f"{name}={after:g}"]
    return [f"{name}={after}"]


def message_body(alarm: Alarm) -> str:
    """Return the JSON that is posted to the webhook for a new, `worded` alarm, as a Standard Webhooks event.

    Slack shows its `text`. In that, only `&`, `<` and `>` could link or mention, so they are escaped.
    """
    action = f"Switched on: {alarm.switched_on}." if alarm.switched_on else "No setting was changed."
    lines = [f"Fairgate alarm {alarm.id} on {alarm.deployment}: {alarm.headline}", alarm.evidence, action]
    if alarm.not_held:
        lines.append(alarm.not_held)
    if alarm.can_undo:
        lines.append(f"To undo that, use the dashboard or POST /admin/alarms/{alarm.id}/undo.")
    event = {
        "type": "alarm.raised",
        "timestamp": datetime.fromtimestamp(alarm.raised_at, UTC),
        "data": {name: value for name, value in asdict(alarm).items() if name not in _NOT_SENT},
        "text": escape("\n".join(lines), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    return msgspec.json.encode(event).decode()
