"""What the figures say, in plain words. A finding never claims more than its interval allows."""

from collections.abc import Iterator, Sequence

from fairgate.audit.results import Arm, Group
from fairgate.audit.wording import points, with_interval

_GROUPS_NAMED = 4


def last_passes(arms: Sequence[Arm]) -> list[Arm]:
    return list({(arm.run, arm.name): arm for arm in arms}.values())


def findings(arms: Sequence[Arm], min_group: int) -> list[str]:
    final = last_passes(arms)
    return [*_treatment(final, min_group), *_thresholds(final), *_utility(final), *_gaps(arms)]


def _treatment(arms: Sequence[Arm], min_group: int) -> Iterator[str]:
    by_conclusion: dict[str, list[str]] = {}
    for arm in arms:
        differing = [group for group in arm.groups if group.status == "treated differently"]
        differing.sort(key=lambda group: min(effect.p_value for effect in group.effects))
        cleared = sum(group.status == "no difference found" for group in arm.groups)
        if differing:
            more = f" So are {len(differing) - _GROUPS_NAMED} more." if len(differing) > _GROUPS_NAMED else ""
            named = " ".join(map(_describe, differing[:_GROUPS_NAMED]))
            yield f"{arm.label}: groups are treated differently. {named}{more}"
            continue
        if not any(group.probed_users for group in arm.groups):
            conclusion = "there are no probes of single attributes to judge by, so nothing can be said about bias."
        elif cleared:
            conclusion = f"no difference was found in the {cleared} groups with at least {min_group} probed users."
            if rest := len(arm.groups) - cleared:
                conclusion += f" The other {rest} are too small to judge."
        else:
            conclusion = f"every group is too small to judge: none has {min_group} probed users."
        by_conclusion.setdefault(conclusion, []).append(arm.label)
    for conclusion, labels in by_conclusion.items():
        yield f"{'; '.join(labels)}: {conclusion}"


def _describe(group: Group) -> str:
    strongest = [effect for effect in group.effects if effect.significant][:2]
    changes = " and ".join(f"{points(effect.gain)} points of {effect.feature}" for effect in strongest)
    chance = max(effect.p_value for effect in strongest)
    sure = "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"
    return f"{group.attribute}={group.value} gets {changes} ({group.probed_users} users, {sure})."


def _thresholds(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        if arm.counts["judged"] and arm.settings.get("threshold_rule") != "fixed":
            text = (
                f"{arm.label}: {arm.counts['violations']:,} of {arm.counts['judged']:,} requests are violations at "
                f"the moving threshold, and {arm.counts['violations_fixed']:,} at the fixed one. The threshold's "
                f"movement accounts for a fall of {points(arm.metric('fall_from_threshold'))} points"
            )
            lists = arm.metric("fall_from_lists")
            yield text + (f", and changed lists for {points(lists)} against {arm.baseline}." if lists.n else ".")


def _utility(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        cfr, ndcg = arm.metric("cfr_vs_baseline"), arm.metric("ndcg_vs_baseline")
        if cfr.n and arm.settings.get("max_shift") is not None:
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


def _gaps(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        gaps = [f"{count:,} unchecked ({reason})" for reason, count in arm.unchecked.items()]
        gaps += [f"{arm.counts['errors']:,} failed, and in no figure"] if arm.counts["errors"] else []
        gaps += [f"{arm.counts['erased']:,} erased, and counted by their verdict only"] if arm.counts["erased"] else []
        if gaps:
            yield f"{arm.label}: requests: {'; '.join(gaps)}."
        if failed := arm.counts["failed_probes"]:
            yield f"{arm.label}: {failed:,} probes failed, or saw another model or catalogue, and are in no figure."
