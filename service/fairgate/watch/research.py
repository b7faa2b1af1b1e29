"""What the study's figures say, in plain words. A finding never claims more than its interval allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fairgate.audit.report.wording import with_interval
from fairgate.audit.results import Arm
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.intervals import Estimate


def research_findings(arms: Sequence[Arm]) -> list[str]:
    return [*_thresholds(arms), *_neighbours(arms), *_utility(arms)]


def is_limited(arm: Arm) -> bool:
    return bool(DeploymentSettings.model_validate(arm.settings).limit)


def _thresholds(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        if arm.counts["judged"] and arm.settings.get("threshold_rule") != "fixed":
            text = (
                f"{arm.label}: {arm.counts['violations']:,} of {arm.counts['judged']:,} requests are violations at "
                f"the moving threshold, and {arm.counts['violations_fixed']:,} at the fixed one. The threshold's "
                f"movement {_lowers(arm.metric('fall_from_threshold'))}"
            )
            lists = arm.metric("fall_from_lists")
            yield text + (f". Against {arm.baseline}, the change of lists {_lowers(lists)}." if lists.n else ".")


def _lowers(fall: Estimate) -> str:
    if not round(fall.value or 0, 3):
        return "leaves that rate as it is"
    if (fall.value or 0) > 0:
        return f"lowers that rate by {with_interval(fall, 1, scale=100)} percentage points"
    rise = Estimate(value=fall.value and -fall.value, low=fall.high and -fall.high, high=fall.low and -fall.low)
    return f"raises that rate by {with_interval(rise, 1, scale=100)} percentage points"


def _neighbours(arms: Sequence[Arm]) -> Iterator[str]:
    labels = defaultdict[tuple[int, int], list[str]](list)
    for arm in arms:
        if arm.counts["with_neighbour"] < arm.metric("delta").n:
            labels[arm.counts["with_neighbour"], arm.metric("delta").n].append(arm.label)
    for (count, requests), names in labels.items():
        some = f"{count:,} of {requests:,} requests had a neighbour. For the rest, Δ is 0."
        none = "no request had a neighbour, so the fairness term Δ is 0 and says nothing."
        yield f"{'; '.join(names)}: {some if count else none}"


def _utility(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        cfr = arm.metric("cfr_vs_baseline")
        ndcg = arm.metric("ndcg_vs_baseline")
        if (cfr.n or ndcg.n) and is_limited(arm):
            changes = [
                f"{name} by {with_interval(e, signed=True)}" for name, e in (("CFR", cfr), ("NDCG", ndcg)) if e.n
            ]
            yield f"{arm.label}: against {arm.baseline}, it changes {' and '.join(changes)}."
        bought = arm.metric("ndcg_vs_blind") if arm.metric("ndcg_vs_blind").n else arm.metric("ndcg_from_attributes")
        if arm.baseline or arm.settings.get("policy") == "blind" or bought.low is None or bought.high is None:
            continue
        verdict = "they help" if bought.low > 0 else "they hurt" if bought.high < 0 else "no gain from them is shown"
        amount = f"{with_interval(bought, signed=True)} of NDCG (n = {bought.n:,})"
        yield f"{arm.label}: the attributes buy {amount}, so {verdict}."
