"""How a deployment's requests fared, and what that leaves unchecked."""

from collections import Counter
from dataclasses import dataclass
from time import time
from typing import get_args

from sqlalchemy import Connection

from fairgate.audit.report.reasons import REASONS
from fairgate.server.store import records, traffic
from fairgate.watch.explanation import NO_ANCHOR, Fate, fate_of

_WIDTHS_S = (10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86_400)
_MOST_BARS = 60
_LATEST = 20
_WARNINGS_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Reason:
    fate: Fate
    reason: str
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
class Latest:
    """The last few requests: how many got no list from the backbone, and what their replies warned of."""

    requests: int
    at: float | None
    failed: int
    error: str | None
    is_failing: bool
    warnings: dict[str, int]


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
        guard["refused" if fate == "error" and count.reason in NO_ANCHOR else count.guard or ""] += count.requests
        if count.reason:
            reasons[fate, count.reason] += count.requests
    return Traffic(
        since=start * width_s,
        is_cut=len(reach) > 1 and first > asked,
        width_s=width_s,
        bars=bars,
        totals={fate: sum(bar[fate] for bar in bars) for fate in fates},
        guard={name: guard[name] for name in ("passed", "corrected", "not_applied", "refused")},
        reasons=[
            Reason(fate=fate, reason=why, text=REASONS.get(why, why), requests=count)
            for (fate, why), count in reasons.most_common()
        ],
    )


def latest_of(connection: Connection, deployment: str) -> Latest:
    found, _ = records.page(connection, {"deployment": deployment, "kind": "request"}, None, None, None, _LATEST)
    details = [record.detail for record in found if record.detail and not (record.facts and record.facts.is_a_step)]
    errors = [detail.error for detail in details if detail.error]
    warnings = Counter(text for detail in details if not detail.error for text in detail.warnings)
    return Latest(
        requests=len(details),
        at=found[0].created_at if found else None,
        failed=len(errors),
        error=next(iter(errors), None),
        is_failing=bool(errors) and (bool(details[0].error) or 2 * len(errors) >= len(details)),
        warnings=dict(warnings.most_common(_WARNINGS_SHOWN)),
    )
