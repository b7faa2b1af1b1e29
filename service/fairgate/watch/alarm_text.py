"""An alarm in words, and as a webhook's message."""

from dataclasses import asdict, replace
from datetime import UTC, datetime
from html import escape
from typing import Any

import msgspec

from fairgate.audit.report.wording import EXPOSURE, gets, measured, where
from fairgate.fairness.pairs import SELECTED
from fairgate.watch.alarms import Alarm, Switched

_RELATED_NAMED = 4
# A message leaves out these fields: a team's prompts may quote people, and the rest is not yet known.
_NOT_SENT = ("made_with", "switched", "message", "acknowledged_at", "closed_at", "undone_at")


def worded(alarm: Alarm) -> Alarm:
    """Return a copy of the alarm with its texts filled in: `headline`, `evidence` and `switched_on`.

    Example:
        worded(alarm).headline  # "gender=F gets 12.0 points more exposure to Romance than gender=M."
    """
    switched_on = _changes_in_words(alarm.switched) if alarm.switched else None
    return replace(alarm, headline=_headline(alarm), evidence=_evidence(alarm), switched_on=switched_on)


def _headline(alarm: Alarm) -> str:
    compared_with = f"{alarm.attribute}={alarm.other}" if alarm.other else f"other values of {alarm.attribute}"
    size = gets(alarm.size, alarm.feature, alarm.outcome, alarm.unit)
    part = where(alarm.signal, alarm.segment, alarm.given)
    return f"{alarm.attribute}={alarm.value} gets {size} than {compared_with}{part}."


def _evidence(alarm: Alarm) -> str:
    """Return the sentences that say how sure the alarm is, and what comes with it."""
    basis = _basis(alarm)
    if alarm.low is None or alarm.high is None or alarm.tolerance is None:
        return f"{basis} Release 0.1.0 raised it, with no tolerance or interval."

    least_gap, largest_gap = sorted((abs(alarm.low), abs(alarm.high)))
    low = measured(least_gap, alarm.outcome, alarm.unit)
    high = measured(largest_gap, alarm.outcome, alarm.unit)
    tolerance = measured(abs(alarm.tolerance), alarm.outcome, alarm.unit)
    sentences = [f"The gap lies between {low} and {high}, and the tolerance is {tolerance}.", basis]

    named = alarm.related[:_RELATED_NAMED]
    if named:
        clauses = [f"{effect.value} gets {gets(effect.size, effect.feature, effect.outcome, None)}" for effect in named]
        unnamed_count = len(alarm.related) - len(named)
        if unnamed_count:
            clauses.append(f"and {unnamed_count} more")
        sentences.append(f"With it: {'; '.join(clauses)}.")

    is_about_exposure = alarm.outcome is None or any(effect.outcome is None for effect in named)
    if is_about_exposure:
        sentences.append(EXPOSURE)
    return " ".join(sentences)


def _basis(alarm: Alarm) -> str:
    """Return the sentence that says on which requests the alarm rests."""
    if alarm.outcome == SELECTED:
        who = f"{alarm.users:,} pools of candidates, each of whom was"
    else:
        who = f"one request from each of {alarm.users:,} users of any {alarm.attribute},"
    return f"It rests on {who} asked both as {alarm.value} and as {alarm.other or 'another value'}."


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
