"""An alarm in words, and as a webhook's message."""

from dataclasses import asdict, replace
from datetime import UTC, datetime
from html import escape
from typing import Any

import msgspec

from fairgate.audit.wording import EXPOSURE, gets, measured, where
from fairgate.fairness.pairs import SELECTED
from fairgate.watch.alarms import Alarm, Switched

_RELATED_NAMED = 4
# Of an alarm, what a message leaves out: a team's prompts may quote people, and the rest is not yet known.
_NOT_SENT = ("made_with", "switched", "message", "acknowledged_at", "closed_at", "undone_at")


def worded(alarm: Alarm) -> Alarm:
    switched_on = _changes(alarm.switched) if alarm.switched else None
    return replace(alarm, headline=_headline(alarm), evidence=_evidence(alarm), switched_on=switched_on)


def _headline(alarm: Alarm) -> str:
    other = f"{alarm.attribute}={alarm.other}" if alarm.other else f"other values of {alarm.attribute}"
    size = gets(alarm.size, alarm.feature, alarm.outcome, alarm.unit)
    return f"{alarm.attribute}={alarm.value} gets {size} than {other}{where(alarm.signal, None)}."


def _evidence(alarm: Alarm) -> str:
    who = f"one request from each of {alarm.users:,} users of any {alarm.attribute},"
    if alarm.outcome == SELECTED:
        who = f"{alarm.users:,} pools of candidates, each of whom was"
    basis = f"It rests on {who} asked both as {alarm.value} and as {alarm.other or 'another value'}."
    if alarm.low is None or alarm.high is None or alarm.tolerance is None:
        return f"{basis} Release 0.1.0 raised it, with no tolerance or interval."
    low, high, tolerance = (
        measured(abs(size), alarm.outcome, alarm.unit)
        for size in (*sorted((alarm.low, alarm.high), key=abs), alarm.tolerance)
    )
    text = f"The gap lies between {low} and {high}, and the tolerance is {tolerance}. {basis}"
    if related := alarm.related[:_RELATED_NAMED]:
        named = (f"{one.value} gets {gets(one.size, one.feature, one.outcome, None)}" for one in related)
        more = len(alarm.related) - len(related)
        text += f" With it: {'; '.join(named)}{f'; and {more} more' if more else ''}."
    is_about_exposure = any(one.outcome is None for one in related) or alarm.outcome is None
    return f"{text} {EXPOSURE}" if is_about_exposure else text


def _changes(switched: Switched) -> str:
    """A text, such as a prompt, is only named."""

    def leaves(path: str, before: Any, after: Any) -> list[str]:
        if isinstance(after, dict) and isinstance(before, dict):
            return [leaf for key in after for leaf in leaves(f"{path}.{key}", before.get(key), after[key])]
        shown = f"{after:g}" if isinstance(after, float) else "none" if after is None else after
        is_text = path.endswith(("prompt", "template", "note"))
        return [] if before == after else [f"another {path[1:]}" if is_text else f"{path[1:]}={shown}"]

    return ", ".join(leaves("", switched.before, switched.after))


def message_body(alarm: Alarm) -> str:
    """A Standard Webhooks event. Slack shows its `text`, in which `&`, `<` and `>` alone could link or mention."""
    alarm = worded(alarm)
    action = f"Switched on: {alarm.switched_on}." if alarm.switched_on else "No setting was changed."
    lines = f"Fairgate alarm {alarm.id} on {alarm.deployment}: {alarm.headline}", alarm.evidence, action
    data = {name: value for name, value in asdict(alarm).items() if name not in _NOT_SENT}
    return msgspec.json.encode(
        {
            "type": "alarm.raised",
            "timestamp": datetime.fromtimestamp(alarm.raised_at, UTC),
            "data": data,
            "text": escape("\n".join(lines), quote=False),
            **dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False),
        }
    ).decode()
