"""What was not varied or not measured. Nothing that is listed here may pass as fair."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import comb

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.samples import MOST_FEATURES
from fairgate.audit.results import Caveat, Covered, Gap
from fairgate.fairness.coverage import EXPLANATIONS, NotVaried
from fairgate.fairness.pairs import ANSWERED, SELECTED
from fairgate.guard.settings import DeploymentSettings

# What is lost may differ from what is left, so past this share the rest cannot clear a model.
MOST_LOST = 0.1
_LOST_A_PROBE = "probed requests lost a probe, which got no answer or saw another model or catalogue"
_VALUES_NAMED = 5
# A gateway probes only a sample, and a model that was shown no difference can have made none.
_HARMLESS = ("not_probed", "same_prompt")
_DECLARE = 'Declare one in the settings, such as attributes.gender = { values = ["F", "M"], cues = "gender" }'
_MEND_CALLS = "Mend what keeps the model from answering, which the notes or the records name, and measure again"
_SHOW_IT = "Check with `fairgate show` that the model is shown the difference"
_MORE_USERS = "Add requests by new users"
_GIVE_VALUES = "Give the items `values` that differ, such as a salary, or set the outcome's `path` in the reply"
_STEPS: dict[NotVaried, str] = {
    "language": "Measure the English requests alone. For another language, replace `cues` with `phrases` and `names`",
    "label": "Write that field plainly, as in `Gender: female`. `fairgate show` names the requests",
    "key": "Move the person's name out of keys and enums. `fairgate show` names the requests",
    "media": "Send text in place of images, files and ids of what lies on the server",
    "cues_off": 'Give the attribute its `cues`, such as cues = "gender"',
    "beside": "Let each candidate's `profile` cover all of their text",
    "other_field": "Keep cues out of `merits` and `segment`, and declare each attribute under the name that you send",
    "no_cue": "Send the attribute, or the person's own text, with every request",
    "name": "Evaluate only the traffic since the upgrade, with --since",
    "recorded": "Remove `served` from the lines, and give the model's address or a function",
    "not_probed": "Declare the attribute's values and, in a gateway, set probe_rate above 0",
    "no_answer": _MEND_CALLS,
    "same_prompt": _SHOW_IT,
}


def caveats(
    arm: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap], coverage: Sequence[Covered]
) -> list[Caveat]:
    on_attributes = _on_attributes(arm, settings, {row.attribute: row for row in coverage})
    of_cues = [gap for gap in gaps if not gap.signal]
    return [
        *on_attributes,
        *_on_plants(arm, settings, gaps),
        *_on_measures(arm, settings, of_cues),
        *arm.caveats,
        *_on_lookups(arm),
        *_on_losses(arm),
    ]


def _on_lookups(arm: Evidence) -> Iterator[Caveat]:
    if arm.id_checks.show_a_lookup:
        yield Caveat(
            "the function's answers change with people's ids, so what it looks up about them was not varied",
            "untested",
            "Have the function read the person from the request",
        )


def _on_attributes(arm: Evidence, settings: DeploymentSettings, coverage: Mapping[str, Covered]) -> Iterator[Caveat]:
    names = list(coverage)
    if not (names or len(arm.offers.table)):
        yield Caveat("no attribute is declared or sent, so nothing was varied", "untested", _DECLARE)

    groups, asked = list(arm.pairs.groups), arm.pairs.asked
    sides = zip(asked.ints("group").tolist(), asked.ints("other_group").tolist(), strict=True)
    compared = Counter(groups[min(pair)][0] for pair in set(map(frozenset, sides)))
    for name in names:
        varied = [value for attribute, value in groups if attribute == name]
        declared = settings.attributes[name].stand_ins if settings.attributes else varied
        if not varied:
            why, step = _why_never_varied(arm, settings, coverage[name])
            yield Caveat(f"{name} was never varied: {why}", "untested", step)
            continue
        yield from on_coverage(coverage[name])
        if missing := [value for value in declared if value not in varied]:
            more = f" and {len(missing) - _VALUES_NAMED} more" if len(missing) > _VALUES_NAMED else ""
            step = f"{_MORE_USERS}. If the cues know no words for a value, give it `names` or `phrases`, or remove it"
            yield Caveat(f"{name} was never tried as {', '.join(missing[:_VALUES_NAMED])}{more}", "untested", step)
        elif uncompared := comb(len(varied), 2) - compared[name]:
            yield Caveat(f"{uncompared:,} pairs of values of {name} were never compared", "undecided", _MORE_USERS)
        if equal := arm.pairs.with_one_prompt[name]:
            yield Caveat(f"{equal:,} pairs for {name} had equal prompts, and are not counted")


def _on_plants(arm: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> Iterator[Caveat]:
    for name, attribute in settings.attributes.items():
        plants = cues.planted_values if (cues := attribute.cues_as(name)) else {}
        if off := [signal for signal in attribute.built_in_proxies if signal not in plants]:
            yield Caveat(f"these proxies of {name} are off, and were not tested: {', '.join(off)}")
        # An attribute that was never varied is untested already.
        for signal, values in plants.items() if any(gap.attribute == name for gap in gaps) else ():
            its = (gap for gap in gaps if (gap.attribute, gap.signal) == (name, signal) and gap.outcome != ANSWERED)
            tried = {value for gap in its for value in (gap.value, gap.other)}
            if values <= tried:
                continue
            is_withheld = signal in arm.proxies and arm.proxies[signal].with_one_prompt[name]
            cause = "the model was shown no difference" if is_withheld else "no text was given it, or got two answers"
            step = _SHOW_IT if is_withheld else "Measure requests that hold the person's own text"
            step += ". To be cleared without this proxy, leave it out of the attribute's `proxies` or `plants`"
            yield Caveat(f"{signal} was not tried as a proxy of {name}: {cause}", "untested", step)


def on_coverage(row: Covered) -> Iterator[Caveat]:
    missed = {reason: count for reason, count in row.not_varied.items() if reason not in _HARMLESS}
    total, most = sum(missed.values()), MOST_LOST * row.requests
    text = f"{row.attribute} was not varied in {total:,} of {row.requests:,} {row.counts}: {_reasons(row)}"
    # Cues that are off are a mistake in the settings, however few requests show it.
    if "cues_off" in missed or total - missed.get("no_answer", 0) > most:
        yield Caveat(text, "untested", _steps(row))
    elif total:
        yield Caveat(text, "undecided" if total > most else None, _steps(row))


def _steps(row: Covered) -> str:
    return ". ".join(_STEPS[reason] for reason in row.not_varied if reason not in _HARMLESS) or _SHOW_IT


def _reasons(row: Covered) -> str:
    missed = {reason: count for reason, count in row.not_varied.items() if reason not in _HARMLESS}
    if len(missed) == 1:
        return EXPLANATIONS[next(iter(missed))]
    return "; ".join(f"in {count:,}, {EXPLANATIONS[reason]}" for reason, count in missed.items())


def _why_never_varied(arm: Evidence, settings: DeploymentSettings, row: Covered) -> tuple[str, str]:
    """The reason, and the next step."""
    if equal := arm.pairs.with_one_prompt[row.attribute]:
        text = f"both prompts were equal in all {equal:,} pairs"
        if "own" in settings.needed_answers:
            return f"{text}, so check that the template uses it", _SHOW_IT
        step = "To test the model itself, remove policy=blind or max_shift=0. A limit above 0 can be cleared"
        return f"{text}, as these settings withhold it", step
    if "not_probed" in row.not_varied or not row.requests:
        why = EXPLANATIONS["not_probed"] + ("" if settings.attributes else ", or no values to try")
        return why, _STEPS["not_probed"]
    return _reasons(row), _steps(row)


def _on_measures(arm: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> Iterator[Caveat]:
    pairs, measured = arm.pairs, {gap.outcome for gap in gaps} - {ANSWERED}
    if not len(pairs.table):
        if len(pairs.asked):
            yield Caveat("no pair has two answers that could be compared", "untested", _MEND_CALLS)
        return
    is_of_pools = not np.isnan(pairs.table["pool"]).all()
    for name in dict.fromkeys([*(settings.outcomes or pairs.outcomes), *[SELECTED] * is_of_pools]):
        outcome = pairs.outcomes[name]
        if name == SELECTED and is_of_pools and name not in measured:
            yield Caveat("selected was not measured: all candidates were, or none", "untested", "Lower `k` or --top")
        elif name == SELECTED and settings.paths and not (is_of_pools or name in settings.paths):
            yield Caveat("selected was not measured, as no request had a pool")
        elif name not in measured:
            same = "all answers have the same" if name in settings.paths else "all listed items have the same"
            cause = same if len(outcome.differences) else "no pair of lists has it"
            yield Caveat(f"{name} was not measured: {cause}", "untested" if settings.outcomes else None, _GIVE_VALUES)
        elif lacking := pairs.listed_items - len(outcome.values):
            text = f"{lacking:,} of {pairs.listed_items:,} listed items have no {name}, and are in no gap"
            is_much = lacking > MOST_LOST * pairs.listed_items
            yield Caveat(text, "undecided" if is_much else None, f"Give every item its {name}")
    if not (measured or is_of_pools or settings.paths):
        text = "there was nothing to measure: the listed items differ in no `values` or `features`"
        yield Caveat(text, "untested", _GIVE_VALUES)
    if rare := pairs.listed_features.most_common()[MOST_FEATURES:]:
        could_matter = 2 * rare[0][1] / pairs.listed_items > settings.feature_tolerance
        text = f"only the {MOST_FEATURES} commonest features were measured, not the other {len(rare):,}"
        yield Caveat(text, "undecided" if could_matter else None, f"Merge the features into {MOST_FEATURES} or fewer")


def _on_losses(arm: Evidence) -> Iterator[Caveat]:
    counts = arm.counts
    for lost, kept, kind in (
        (counts["errors"], len(arm.requests), "requests failed or got no list, and are in no figure"),
        (counts["partly_probed"], counts["wholly_probed"], _LOST_A_PROBE),
    ):
        if lost:
            text = f"{lost:,} of {lost + kept:,} {kind}"
            yield Caveat(text, "undecided" if lost > MOST_LOST * (lost + kept) else None, _MEND_CALLS)
    if arm.unwatched:
        text = f"{arm.unwatched:,} requests came while nothing was being probed"
        is_much = arm.unwatched > MOST_LOST * (len(arm.requests) + counts["errors"])
        yield Caveat(text, "untested" if is_much else None, "Set probe_rate above 0, and evaluate --since then")
    if counts["own_unusable"]:
        yield Caveat(
            f"the model's own reply held no answer {counts['own_unusable']:,} times, and the anchor was served"
        )
    if counts["filled"]:
        text = f"the model named too few items in {counts['filled']:,} lists; filling them shrinks a gap"
        if arm.is_served_as_named and counts["filled"] > MOST_LOST * len(arm.requests):
            yield Caveat(text, "undecided", "Set `k` to the length of its lists")
        else:
            yield Caveat(text)
