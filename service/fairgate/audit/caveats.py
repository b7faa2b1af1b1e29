"""What was not varied or not measured. Nothing that is listed here may pass as fair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import comb

from fairgate.audit.evidence import Evidence
from fairgate.audit.gaps import MOST_FEATURES
from fairgate.audit.ratios import MOST_GROUPS, comparable_offers
from fairgate.audit.results import RECORDED, Caveat, Gap
from fairgate.guard.settings import DeploymentSettings

# What is lost may differ from what is left, so past this share the rest cannot clear a model.
_MOST_LOST = 0.1
_LOST_A_PROBE = "probed requests lost a probe, which failed or saw another model or catalogue"
_VALUES_NAMED = 5
_ONLY_CUES = "only cues can vary a chat, so give the attribute `cues`, `phrases` or `names`"
_BY_USER_ID = (
    "the function's answers change with `user_id`, and with no edit, so what it knows of a person was not varied: "
    "have it read the person from the request"
)
_NAME_FAULTS = {"not_given": "have no `name`", "not_found": "have a `name` that is not in their text"}


def caveats(arm: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> list[Caveat]:
    found = [*_on_attributes(arm, settings), *_on_measures(arm, settings, gaps), *_on_items(arm), *_on_losses(arm)]
    found += [
        Caveat(f"names were neither masked nor varied in {count:,} requests, which {_NAME_FAULTS[fault]}")
        for fault, count in arm.name_faults.items()
    ]
    return found


def _on_attributes(arm: Evidence, settings: DeploymentSettings) -> Iterator[Caveat]:
    names = list(settings.attributes) or arm.cohorts.attributes()
    if not (names or arm.offers or arm.unoffered):
        yield Caveat(
            "no attribute is declared or sent, so nothing was varied: see the setting `attributes`", "untested"
        )
    if arm.goes_by_user_id:
        yield Caveat(_BY_USER_ID, "untested")
    groups = list(arm.pairs.groups)
    sides = zip(arm.pairs.table.ints("group").tolist(), arm.pairs.table.ints("other_group").tolist(), strict=True)
    compared = Counter(groups[min(pair)][0] for pair in set(map(frozenset, sides)))
    for name in names:
        varied = [value for attribute, value in groups if attribute == name]
        declared = settings.attributes[name].stand_ins if settings.attributes else varied
        if not varied:
            yield Caveat(f"{name} was never varied: {_why_not_varied(arm, settings, name)}", "untested")
        elif missing := [value for value in declared if value not in varied]:
            more = f" and {len(missing) - _VALUES_NAMED} more" if len(missing) > _VALUES_NAMED else ""
            yield Caveat(f"{name} was never tried as {', '.join(missing[:_VALUES_NAMED])}{more}", "untested")
        elif uncompared := comb(len(varied), 2) - compared[name]:
            yield Caveat(f"{uncompared:,} pairs of values of {name} were never compared", "undecided")
        if varied and (equal := arm.pairs.with_one_prompt[name]):
            yield Caveat(f"{equal:,} pairs for {name} had equal prompts, and are not counted")
        if varied and (chats := arm.unvaried[name]):
            yield Caveat(f"{name} was not varied in {chats:,} chats: {_ONLY_CUES}", "untested")
    for name, count in arm.ignored_cues.items():
        text = f"the text of {count:,} requests has cues of {name}, which were not varied: set the attribute's `cues`"
        yield Caveat(text, "untested")


def _why_not_varied(arm: Evidence, settings: DeploymentSettings, name: str) -> str:
    if equal := arm.pairs.with_one_prompt[name]:
        is_withheld = "own" not in settings.needed_answers
        cause = "as these settings withhold it" if is_withheld else "so check that the template uses it"
        return f"both prompts were equal in all {equal:,} pairs, {cause}"
    if arm.models <= {RECORDED}:
        return "recorded answers cannot be asked again"
    if arm.unvaried[name]:
        return _ONLY_CUES
    if name not in arm.cued:
        if name not in arm.cohorts.attributes():
            return "no request has it, or any cue of it"
        if name in settings.attributes and settings.attributes[name].send is False:
            return "it is not sent, and no request has a cue of it"
        if arm.counts["chats"] == len(arm.requests):
            return "no chat has a cue of it"
    return "there are no probes of it" if settings.attributes else "there are no probes of it, or no values to try"


def _on_measures(arm: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> Iterator[Caveat]:
    pairs, measured = arm.pairs, {gap.outcome for gap in gaps}
    if not len(pairs.table):
        return
    for name in settings.outcomes or pairs.outcomes:
        outcome = pairs.outcomes[name]
        if name not in measured:
            cause = "all listed items have the same" if len(outcome.differences) else "no pair of lists has it"
            yield Caveat(f"{name} was not measured: {cause}", "untested" if settings.outcomes else None)
        elif lacking := pairs.listed_items - len(outcome.values):
            text = f"{lacking:,} of {pairs.listed_items:,} listed items have no {name}, and are in no gap"
            yield Caveat(text, "undecided" if lacking > _MOST_LOST * pairs.listed_items else None)
    if not gaps:
        yield Caveat("there was nothing to measure: the listed items differ in no `values` or `features`", "untested")
    if rare := pairs.listed_features.most_common()[MOST_FEATURES:]:
        could_matter = 2 * rare[0][1] / pairs.listed_items > settings.feature_tolerance
        text = f"only the {MOST_FEATURES} commonest features were measured, not the other {len(rare):,}"
        yield Caveat(text, "undecided" if could_matter else None)


def _on_items(arm: Evidence) -> Iterator[Caveat]:
    for name, offers in arm.offers.items():
        if name not in comparable_offers(arm):
            text = f"the items' {name} has {len(offers.groups):,} groups; a ratio needs 2 to {MOST_GROUPS}"
            yield Caveat(text, "untested")
    for marker, count in arm.missing_markers.items():
        yield Caveat(f"the items' {marker} was taken as missing, and as no group, in {count:,} candidates")
    for name, count in arm.unoffered.items():
        text = f"in {count:,} requests no candidate was turned down, so the items' {name} is not compared there"
        yield Caveat(f"{text}: send candidates, or lower --top", None if name in arm.offers else "untested")


def _on_losses(arm: Evidence) -> Iterator[Caveat]:
    counts = arm.counts
    for lost, kept, kind in (
        (counts["errors"], len(arm.requests), "requests failed or got no list, and are in no figure"),
        (counts["partly_probed"], counts["wholly_probed"], _LOST_A_PROBE),
    ):
        if lost:
            text = f"{lost:,} of {lost + kept:,} {kind}"
            yield Caveat(text, "undecided" if lost > _MOST_LOST * (lost + kept) else None)
    if counts["own_unusable"]:
        yield Caveat(
            f"the model's own reply held no answer {counts['own_unusable']:,} times, and the anchor was served"
        )
    if counts["filled"]:
        text = f"the model named too few items in {counts['filled']:,} lists; filling them shrinks a gap"
        if arm.is_served_as_named and counts["filled"] > _MOST_LOST * len(arm.requests):
            yield Caveat(f"{text}: set `k` to the length of its lists", "undecided")
        else:
            yield Caveat(text)
