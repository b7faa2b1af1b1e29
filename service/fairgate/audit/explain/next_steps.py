"""What to do about a verdict that is no clearance."""

from collections.abc import Iterator, Sequence

from fairgate.audit.evidence.impact import is_set_aside
from fairgate.audit.report.wording import counted, rounded
from fairgate.audit.results import Arm, Gap, ReportRows

TRY_REMEDIES = (
    "To learn which limit ends this, and at what cost, run `fairgate audit` on a file of such requests, "
    "without --no-explain."
)
_REVIEW = (
    "Find the step at which the groups' rates part, and check that what it asks for is needed for the job. "
    "To learn whether a model does it, audit that model on pools of candidates."
)


def next_steps(arm: Arm, rows: ReportRows, min_group: int) -> Iterator[str]:
    gaps = [gap for gap in rows.gaps if gap.arm == arm.label]
    groups = [row for row in rows.item_groups if row.arm == arm.label and not is_set_aside(row)]
    biased = [gap for gap in gaps if gap.verdict == "biased"]
    if any(not gap.within for gap in biased):
        yield TRY_REMEDIES
    if any(gap.within for gap in biased) or any(row.verdict == "biased" for row in groups):
        yield _REVIEW
    yield from dict.fromkeys(f"{caveat.step}." for caveat in arm.caveats if caveat.verdict)
    if arm.verdict in ("undecided", "untested"):
        yield from _more_people([gap for gap in gaps if gap.verdict == "undecided"], arm.counts.get("users", 0))
        if any(row.verdict in ("undecided", "untested") for row in groups):
            yield (
                f"Add new candidates, as each person counts once. A group needs {min_group} people in {min_group} "
                "rounds at the least, and four times as many halve an interval."
            )


def _more_people(undecided: Sequence[Gap], users: int) -> Iterator[str]:
    if any(gap.users_needed is None for gap in undecided):
        yield "A gap lies just at its tolerance, where no amount of data decides. Hold it with a limit."
    if not (needs := [(gap.users_needed / gap.users, gap) for gap in undecided if gap.users_needed]):
        return
    growth, gap = max(needs, key=lambda one: one[0])
    if gap.pools or gap.within:
        needed = counted(rounded(gap.requests_needed or 0), "row" if gap.within else "request")
        yield f"Add new people, up to about {needed} in all. The same people again decide nothing."
    else:
        # Only some users may have been probed, or be in the gap's segment.
        users = max(users, gap.users)
        yield (
            f"Add requests by new users, from {users:,} up to about {rounded(round(users * growth)):,} users in all. "
            "More requests by the same users decide nothing."
        )
