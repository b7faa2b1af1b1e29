"""What to do about a verdict that is no clearance."""

from collections.abc import Iterator, Sequence

from fairgate.audit.evidence.impact import is_set_aside
from fairgate.audit.report.wording import SHARES, gap_amount, gap_label, rounded
from fairgate.audit.results import Arm, Gap, ReportRows, WhyUndecided

TRY_REMEDIES = "To learn which limit ends this, and at what cost, audit again without `--no-explain`."
_AUDIT_THE_TRAFFIC = (
    "To learn which limit ends this, and at what cost, run `fairgate audit` on a file of such requests."
)
_REVIEW = (
    "Find the step at which the groups' rates part, and check that what it asks for is needed for the job. "
    "To learn whether a model does it, audit that model on pools of candidates."
)
# Nobody finds more people than these, or pays for their calls.
_MOST_TO_ASK_FOR = 20_000
_MANY = 1000


def why_undecided(arm: Arm, rows: ReportRows) -> WhyUndecided | None:
    """Return why an arm's rows are undecided. There is no such reason if only a caveat makes the arm so."""
    undecided = _undecided(rows)
    if arm.verdict != "undecided":
        return None
    if arm.budget_ended_at is not None:
        return "budget"
    if any(row.is_at_tolerance for row in undecided):
        return "at_tolerance"
    has_open_ratios = any(row.verdict == "undecided" and not is_set_aside(row) for row in rows.item_groups)
    return "people" if undecided or has_open_ratios else None


def next_steps(arm: Arm, rows: ReportRows, min_group: int) -> Iterator[str]:
    """Yield what to do next, given an arm and its own rows."""
    groups = [row for row in rows.item_groups if not is_set_aside(row)]
    is_an_audit = "audit" in arm.unchecked
    biased = [gap for gap in rows.gaps if gap.verdict == "biased"]
    if any(not gap.within for gap in biased):
        yield TRY_REMEDIES if is_an_audit else _AUDIT_THE_TRAFFIC
    if any(gap.within for gap in biased) or any(row.verdict == "biased" for row in (*groups, *rows.closer_looks)):
        yield _REVIEW
    yield from dict.fromkeys(f"{caveat.step}." for caveat in arm.caveats if caveat.verdict)
    if arm.verdict not in ("undecided", "untested"):
        return
    if arm.budget_ended_at is not None:
        yield (
            f"The budget of {arm.budget_ended_at:,} calls ended first. Raise --max-calls, and add --reuse to keep "
            "these answers."
        )
        return
    # A gateway probes only some of its users.
    users = max((row.users for row in rows.gaps), default=0) if is_an_audit else arm.counts.get("users", 0)
    yield from _on_undecided(_undecided(rows), users)
    if any(row.verdict in ("undecided", "untested") for row in groups):
        yield (
            f"Add new candidates, as each person counts once. A group needs {min_group} people in {min_group} "
            "rounds at the least, and four times as many halve an interval."
        )


def _undecided(rows: ReportRows) -> list[Gap]:
    """Return the undecided rows, but for those that a caveat explains."""
    return [row for row in rows.counted if row.verdict == "undecided" and not row.lacks_a_placebo]


def _on_undecided(undecided: Sequence[Gap], users: int) -> Iterator[str]:
    """Yield what would decide these rows, if anything would. `users` are all of the arm's, probed or not."""
    for row in undecided:
        if row.is_at_tolerance:
            yield (
                f"A gap lies at its tolerance ({gap_label(row)}), so more calls will not help, short of very many. "
                "Hold it with a limit, "
                "or decide whether a gap of that size matters, and set the tolerance so."
            )
            return
    if not undecided:
        return
    hardest = max(undecided, key=lambda row: (row.users_needed or 0) / row.users)
    # Only some users may have been probed, or be in the row's segment.
    users = hardest.users if hardest.pools or hardest.within else max(users, hardest.users)
    fewest = rounded(round(users * max((row.fewest_users_needed or 0) / row.users for row in undecided)))
    most = rounded(round(users * (hardest.users_needed or 0) / hardest.users))
    if fewest > _MOST_TO_ASK_FOR:
        yield (
            f"It would take over {_MOST_TO_ASK_FOR:,} people to decide a gap ({gap_label(hardest)}) at a tolerance of "
            f"{gap_amount(hardest, hardest.tolerance)}. Set a tolerance that matters to you, and for a number "
            "its `range`."
        )
        return
    needed = f"at least {fewest:,}" if most > _MOST_TO_ASK_FOR else f"{max(most, fewest):,}"
    step = f"Bring {needed} people in all, where there are {users:,}. Each needs their own id and text."
    if most <= _MOST_TO_ASK_FOR:
        step += " With that many, four audits in five reach a verdict, if the gaps are as they seem."
    if fewest < most <= _MOST_TO_ASK_FOR:
        step += f" At best, {fewest:,} do."
    if fewest > _MANY and hardest.outcome not in SHARES:
        step += " Fewer will do at a wider tolerance, or for a number with its true `range`."
    yield step
