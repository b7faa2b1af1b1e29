"""What the figures say, in plain words. A finding never claims more than its interval allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fairgate.audit.results import Arm, Estimate, Topics
from fairgate.audit.summary import summary
from fairgate.audit.verdicts import Rows
from fairgate.audit.wording import REASONS, with_interval
from fairgate.deployment import DeploymentSettings


def last_passes(arms: Sequence[Arm]) -> list[Arm]:
    return list({(arm.run, arm.name): arm for arm in arms}.values())


def findings(arms: Sequence[Arm], rows: Rows, min_group: int) -> Topics:
    final = last_passes(arms)
    topics = summary(final, rows, min_group)
    topics.not_checked += _unjudged(arms)
    topics.research += [*_thresholds(final), *_neighbours(final), *_utility(final)]
    return topics


def is_limited(arm: Arm) -> bool:
    return DeploymentSettings.model_validate(arm.settings).is_limited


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
    rise = Estimate(fall.value and -fall.value, fall.high and -fall.high, fall.low and -fall.low)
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
        cfr, ndcg = arm.metric("cfr_vs_baseline"), arm.metric("ndcg_vs_baseline")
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
    if not any(arm.metric("ndcg").n for arm in arms):
        yield "No request has a label or feedback, so accuracy is not measured."
    elif any(arm.counts["clicked"] for arm in arms):
        yield "Feedback says nothing of items that were never shown, so it cannot tell whether attributes help."


def _unjudged(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        counts = [
            f"{count:,} unchecked ({reason}), as {REASONS.get(reason, 'they could not be scored')}"
            for reason, count in arm.unchecked.items()
            if reason != "audit"
        ]
        if erased := arm.counts["erased"]:
            counts.append(f"{erased:,} erased, and counted by their verdict only")
        if counts:
            yield f"{arm.label}: requests: {'; '.join(counts)}."
