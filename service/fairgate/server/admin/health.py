"""How a deployment's requests fared, and what that leaves unchecked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from time import time
from typing import Any, get_args

from sqlalchemy import Connection

from fairgate.audit.report.reasons import reason_in_words
from fairgate.common.errors import REFUSALS, UNPREPARED
from fairgate.guard.records.formats import Record
from fairgate.server.store import records, traffic
from fairgate.watch.explanation import request_to_compare
from fairgate.watch.fates import MODELS_FAILURES, NEEDS_NO_SCORE, Fate, fate_of

_WIDTHS_S = (10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86_400)
_MOST_BARS = 60
_LATEST = 20
_WARNINGS_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Reason:
    fate: Fate
    text: str
    requests: int


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """Requests from `since` on, in `bars` of `width_s`. It `is_cut` if the period held too many to count.

    `guard` counts what the limit did, and the requests that were `refused` for want of an anchor.
    """

    since: float
    is_cut: bool
    width_s: int
    bars: list[dict[Fate, int]]
    totals: dict[Fate, int]
    reasons: list[Reason]
    guard: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """Something that needs an operator now. `message` is the exact error, for them."""

    text: str
    message: str | None = None


@dataclass(frozen=True, kw_only=True)
class Latest:
    """How the last few requests fared.

    Attributes:
        asked: How many of them the model was asked about. It gave no usable answer to `failed` of those.
        refused: How many the guard refused.
        are_pools: Whether all of them are about candidates who are people.
        example: The latest that can be tried as two people.
    """

    requests: int
    at: float | None
    asked: int
    failed: int
    refused: int
    problems: list[Trouble]
    warnings: dict[str, int]
    are_pools: bool
    example: dict[str, Any] | None


def traffic_in(connection: Connection, deployment: str, hours: int) -> Traffic:
    now = time()
    reach = traffic.within_reach(connection, deployment)
    asked = now - hours * 3600
    first = traffic.first_at(connection, reach) or now
    # Records are stored in about the order in which they were made.
    since = max(asked, first - 60)
    width_s = next((width for width in _WIDTHS_S if (now - since) / width < _MOST_BARS), _WIDTHS_S[-1])
    start = int(since // width_s)
    fates = get_args(Fate)
    bars = [dict.fromkeys(fates, 0) for _ in range(start, int(now // width_s) + 1)]
    reasons = Counter[tuple[Fate, str]]()
    guard = Counter[str]()
    for count in traffic.counts(connection, reach, since, width_s):
        fate = fate_of(count.verdict, count.reason)
        bars[min(round(count.start / width_s) - start, len(bars) - 1)][fate] += count.requests
        guard["refused" if fate == "refused" else count.guard or ""] += count.requests
        if count.reason and count.reason not in NEEDS_NO_SCORE:
            reasons[fate, count.reason] += count.requests
    return Traffic(
        since=start * width_s,
        is_cut=len(reach) > 1 and first > asked,
        width_s=width_s,
        bars=bars,
        totals={fate: sum(bar[fate] for bar in bars) for fate in fates},
        guard={name: guard[name] for name in ("passed", "corrected", "not_applied", "refused")},
        reasons=[
            Reason(fate=fate, text=reason_in_words(why), requests=count) for (fate, why), count in reasons.most_common()
        ],
    )


def latest_of(connection: Connection, deployment: str) -> Latest:
    found, _ = records.page(connection, {"deployment": deployment, "kind": "request"}, None, None, None, _LATEST)
    requests = [record for record in found if record.facts and record.detail and not record.facts.is_a_step]
    refused = _with_an_error(requests, REFUSALS)
    unprepared = _with_an_error(requests, UNPREPARED)
    failed = _with_an_error(requests, MODELS_FAILURES)
    unasked_ids = {record.id for record in (*refused, *unprepared)}
    asked = [record for record in requests if record.id not in unasked_ids]
    problems = [
        *_problem("The model gave no usable answer to {} of the last {} requests that reached it", failed, asked),
        *_problem("The guard refused {} of the last {} requests", refused, requests),
        *_problem("Fairgate could not ask the model for {} of the last {} requests", unprepared, requests),
    ]
    warnings = Counter[str]()
    for record in requests:
        if record.detail and not record.detail.error:
            warnings.update(record.detail.warnings)
    return Latest(
        requests=len(requests),
        at=found[0].created_at if found else None,
        asked=len(asked),
        failed=len(failed),
        refused=len(refused),
        problems=problems,
        warnings=dict(warnings.most_common(_WARNINGS_SHOWN)),
        are_pools=bool(requests) and all(record.facts and record.facts.people for record in requests),
        example=next(filter(None, map(request_to_compare, requests)), None),
    )


def _with_an_error(requests: Sequence[Record], reasons: Sequence[str]) -> list[Record]:
    return [record for record in requests if record.judgement.reason in reasons and _error_of(record)]


def _error_of(record: Record) -> str | None:
    return record.detail.error if record.detail else None


def _problem(template: str, affected: Sequence[Record], among: Sequence[Record]) -> list[Trouble]:
    """Return a problem if it affects the newest of these requests, or at least half of them."""
    if not affected:
        return []
    newest = affected[0]
    if newest is not among[0] and 2 * len(affected) < len(among):
        return []
    counts = template.format(len(affected), len(among))
    cause = reason_in_words(newest.judgement.reason)
    return [Trouble(text=f"{counts}. The latest cause: {cause}.", message=_error_of(newest))]
