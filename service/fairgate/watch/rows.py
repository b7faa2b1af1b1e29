"""A request as one row of the dashboard's list."""

from dataclasses import dataclass
from typing import Literal

from fairgate.audit.report.reasons import reason_in_words
from fairgate.audit.report.wording import counted
from fairgate.guard.records.formats import GuardStatus, Record
from fairgate.watch.fates import NEEDS_NO_SCORE, Fate, fate_in


@dataclass(frozen=True, kw_only=True)
class Row:
    """One request in a few words.

    Attributes:
        guard: What the limit did. It is `anchor` where there was none, and the anchor was served all the same.
        who: The user, with their groups.
        what: Why it got no answer or no score, and what the answer was about.
    """

    id: str
    created_at: float
    fate: Fate
    guard: GuardStatus | Literal["anchor"] | None
    who: str
    what: str


def row_of(record: Record) -> Row:
    """Return a request's row. It names none of its candidates, as it is about all of them."""
    fate = fate_in(record.judgement)
    is_served_the_anchor = record.guard == "off" and record.asked_only_anchor and fate not in ("refused", "fallback")
    return Row(
        id=record.id,
        created_at=record.created_at,
        fate=fate,
        guard="anchor" if is_served_the_anchor else record.guard,
        who=_who(record),
        what=_what(record),
    )


def _who(record: Record) -> str:
    if record.facts is None:
        return "erased"
    parts = [f"user {record.user_id}"] if record.user_id else []
    parts += [f"{name}: {group}" for name, group in record.facts.groups.items()]
    return " · ".join(parts)


def _what(record: Record) -> str:
    parts = []
    reason = record.judgement.reason
    if reason and reason not in NEEDS_NO_SCORE:
        parts.append(reason_in_words(reason))
    if record.facts and record.facts.people:
        parts.append(counted(len(record.facts.people), "candidate"))
    elif record.detail and record.detail.titles:
        parts.append(record.detail.titles[0])
    return " · ".join(parts)
