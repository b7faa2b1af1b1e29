"""What was not varied or not measured. Nothing that is listed here may pass as fair."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import comb

import numpy as np

from fairgate.audit.evidence.comparisons import comparisons
from fairgate.audit.evidence.differences import Differences, PairedOutcome
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.losses import MEND_CALLS, MOST_LOST, on_lost, step_for
from fairgate.audit.evidence.scales import MOST_FEATURES
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Caveat, Covered, Gap, Movement, Verdict
from fairgate.fairness.coverage import EXPLANATIONS, NotVaried
from fairgate.fairness.pairs import ANSWERED, MOST_COMBINED_VALUES, SELECTED, VALID
from fairgate.guard.settings import DeploymentSettings

_VALUES_NAMED = 5
# Only a sample is probed, and a model that was shown no difference can have made none.
_HARMLESS = ("not_probed", "same_prompt", "withheld", "only_planted")
_DECLARE = 'Declare one in the settings, such as attributes.gender = { values = ["F", "M"], cues = "gender" }'
_SHOW_IT = "Check with `fairgate show` that the model is shown the difference"
_MORE_USERS = "Add requests by new users"
_GIVE_VALUES = "Give the items `values` that differ, such as a salary, or set the outcome's `path` in the reply"
LOOKS_PEOPLE_UP = Caveat(
    "the function's answers change with people's ids, so what it looks up about them was not varied",
    "untested",
    "Have the function read the person from the request. Send what it looks up, such as a history, in the request too",
)
_STEPS: dict[NotVaried, str] = {
    "language": "Measure the English requests alone. For another language, leave out `cues`, and give the attribute "
    "both `names` and `phrases` in that language",
    "label": "Write that field plainly, as in `Gender: female`, or add its values and any titles to the "
    "attribute's `phrases`. `fairgate show` names the requests",
    "own_words": "Give the attribute `names` for each value, and add each such word to its `phrases`. If all texts are "
    "English, set its `cues` instead",
    "key": "Move the person's name out of keys and enums. `fairgate show` names the requests",
    "media": "Send text in place of images, files and ids of what lies on the server",
    "cues_off": 'Give the attribute its `cues`, such as cues = "gender" with the values F and M in place of any codes',
    "beside": "Let each candidate's `profile` cover all of their text",
    "other_field": "Keep cues out of `merits` and `segment`, and declare each attribute under the name that you send",
    "refused": "Send what each anchor needs. The notes, or the dashboard's list of refused requests, give the cause",
    "no_answer": MEND_CALLS,
    "no_cue": "Send the attribute, or the person's own text, with every request",
    "name": "Evaluate only the traffic since the upgrade, with --since",
    "recorded": "Remove `served` from the lines, and give the model's address or a function",
    "not_probed": "Declare the attribute's values and, in a gateway, set probe_rate above 0. If you give --probes, "
    "include `swap`",
    "same_prompt": _SHOW_IT,
}


def caveats(
    evidence: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap], coverage: Sequence[Covered]
) -> list[Caveat]:
    """Return all that an arm's rows leave open. A caveat with a verdict keeps the arm's from being any better."""
    return [
        *_on_attributes(evidence, settings, coverage),
        *_on_plants(evidence, settings, gaps),
        *_on_measures(evidence, settings, gaps),
        *_on_placebos(gaps),
        *evidence.caveats,
        *_on_ids(evidence),
        *filter(None, [evidence.copied_orders.caveat]),
        *_on_losses(evidence),
    ]


def _on_ids(evidence: Evidence) -> Iterator[Caveat]:
    if evidence.id_checks.show_a_lookup:
        yield LOOKS_PEOPLE_UP
    if merged := evidence.people.merged_ids:
        yield Caveat(f"{merged:,} ids came with the text of an earlier one, and each text counts as one person")
    if evidence.people.has_mostly_shared_ids:
        yield Caveat("most texts came under the id of an earlier one, and each id counts as one person")


def _on_attributes(evidence: Evidence, settings: DeploymentSettings, coverage: Sequence[Covered]) -> Iterator[Caveat]:
    if not (coverage or len(evidence.offers.table)):
        yield Caveat("no attribute is declared or sent, so nothing was varied", "untested", _DECLARE)

    compared_values = defaultdict[str, set[tuple[str, str]]](set)
    for comparison in comparisons(evidence.pairs, settings, segments={}):
        compared = comparison.compared
        if not (compared.signal or compared.given):
            compared_values[compared.attribute].add((compared.value, compared.other))

    for row in coverage:
        name = row.attribute
        varied = {value for values in compared_values[name] for value in values}
        if not (varied or row.is_withheld or row.is_only_planted):
            why, step = _why_never_varied(evidence, settings, row)
            yield Caveat(f"{name} was never varied: {why}", "untested", step)
            continue
        yield from on_coverage(row)
        if not varied:
            continue
        declared = settings.attributes[name].stand_ins if settings.attributes else varied
        if missing := [value for value in declared if value not in varied]:
            more = f" and {len(missing) - _VALUES_NAMED} more" if len(missing) > _VALUES_NAMED else ""
            step = f"{_MORE_USERS}. If the cues know no words for a value, give it `names` or `phrases`, or remove it"
            yield Caveat(f"{name} was never tried as {', '.join(missing[:_VALUES_NAMED])}{more}", "untested", step)
        elif uncompared := comb(len(varied), 2) - len(compared_values[name]):
            yield Caveat(
                f"{name} was never compared in {counted(uncompared, 'pair')} of its values", "undecided", _MORE_USERS
            )
        if len(varied) > MOST_COMBINED_VALUES and len(coverage) > 1:
            yield Caveat(f"{name} has over {MOST_COMBINED_VALUES} values, and is in no combination")
        equal = evidence.pairs.count_with_one_prompt(name)
        if equal and not settings.asks_only_the_anchor:
            yield Caveat(f"{name} had equal prompts in {counted(equal, 'pair')}, which play no part")


def _on_plants(evidence: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> Iterator[Caveat]:
    for name, attribute in settings.attributes.items():
        cues = attribute.cues_as(name)
        plants = cues.planted_values if cues else {}
        if off := [signal for signal in attribute.built_in_proxies if signal not in plants]:
            yield Caveat(f"these proxies of {name} are off, and were not tested: {', '.join(off)}")
        of_attribute = [gap for gap in gaps if gap.attribute == name]
        # Else it is untested already, for want of pairs or of anything to measure, or no text could show it.
        is_plants_alone = cues is not None and cues.is_plants_alone
        if not (is_plants_alone or any(gap.outcome != ANSWERED and not gap.is_movement for gap in of_attribute)):
            continue
        if is_plants_alone:
            yield from _on_unplanted_values(name, attribute.groups, plants, of_attribute)
        for signal, values in plants.items():
            measured = [gap for gap in of_attribute if gap.signal == signal and gap.outcome != ANSWERED]
            if values <= {value for gap in measured for value in (gap.value, gap.other)}:
                continue
            if evidence.pairs.count_with_one_prompt(name, signal):
                cause = "the model was shown no difference"
                step = _SHOW_IT
            else:
                cause = "no text was given it, or got two answers"
                step = "Measure requests that hold the person's own text"
            step += ". To be cleared without this proxy, leave it out of the attribute's `proxies` or `plants`"
            yield Caveat(f"{signal} was not tried as a proxy of {name}: {cause}", "untested", step)


def _on_unplanted_values(
    name: str, values: Sequence[str], plants: Mapping[str, set[str]], gaps: Sequence[Gap]
) -> Iterator[Caveat]:
    """Yield a caveat on the values of an attribute of plants alone that neither a row nor a field showed."""
    shown = set[str]().union(*plants.values(), *((gap.value, gap.other) for gap in gaps))
    if missing := [value for value in values if value not in shown]:
        text = f"{name} was never tried as {', '.join(missing[:_VALUES_NAMED])}"
        yield Caveat(text, "untested", "Give each value a sentence in the attribute's `plants`, or remove it")


def _on_placebos(gaps: Sequence[Gap]) -> Iterator[Caveat]:
    open_movements = [gap for gap in gaps if isinstance(gap, Movement) and gap.verdict == "undecided"]
    for name in dict.fromkeys(gap.attribute for gap in open_movements if gap.placebo is None and gap.gap > 0):
        text = f"answers move with {name}, but no placebo shows how far they move for any other wording"
        step = (
            "Let a template show every entry of `attributes`, and give each value two `names` or more. In a gateway, "
            "evaluate only traffic that has `cue` or `field` probes of this release"
        )
        yield Caveat(text, "undecided", step)


def on_coverage(row: Covered) -> Iterator[Caveat]:
    """Yield a caveat on the requests in which an attribute could not be varied. Over a tenth block a clearance."""
    missed = _missed(row)
    total = sum(missed.values())
    most = MOST_LOST * row.requests
    text = f"{row.attribute} was not varied in {total:,} of {row.requests:,} {row.counts}: {_reasons(row)}"
    # Cues that are off are a mistake in the settings, however few requests show it.
    if missed.keys() & {"cues_off", "own_words"} or total - missed.get("no_answer", 0) > most:
        yield Caveat(text, "untested", _steps(row))
    elif total:
        yield Caveat(text, "undecided" if total > most else None, _steps(row))


def _missed(row: Covered) -> dict[NotVaried, int]:
    return {reason: count for reason, count in row.not_varied.items() if reason not in _HARMLESS}


def _steps(row: Covered) -> str:
    return ". ".join(_STEPS[reason] for reason in _missed(row)) or _SHOW_IT


def _reasons(row: Covered) -> str:
    missed = _missed(row)
    if len(missed) == 1:
        return EXPLANATIONS[next(iter(missed))]
    return "; ".join(f"in {count:,}, {EXPLANATIONS[reason]}" for reason, count in missed.items())


def _why_never_varied(evidence: Evidence, settings: DeploymentSettings, row: Covered) -> tuple[str, str]:
    """Return the reason, and the next step."""
    if equal := evidence.pairs.count_with_one_prompt(row.attribute):
        return f"both prompts were equal in all {equal:,} pairs, so check that the template uses it", _SHOW_IT
    if "not_probed" in row.not_varied or not row.requests:
        why = EXPLANATIONS["not_probed"] + ("" if settings.attributes else ", or no values to try")
        return why, _STEPS["not_probed"]
    return _reasons(row), _steps(row)


def _on_measures(evidence: Evidence, settings: DeploymentSettings, gaps: Sequence[Gap]) -> Iterator[Caveat]:
    pairs = evidence.pairs
    if not pairs.table["has_answers"].any():
        if len(pairs.table):
            step = step_for(evidence.lost_requests + evidence.lost_probes)
            yield Caveat("no pair has two answers that could be compared", "untested", step)
        return
    # Equal prompts are a cause of their own.
    if not (pairs.table["is_varied"].any() or gaps):
        return
    measured = {gap.outcome for gap in gaps if not gap.is_movement} - {ANSWERED, VALID}
    is_of_pools = not np.isnan(pairs.table["pool"]).all()
    names = list(settings.outcomes or pairs.outcomes)
    for name in dict.fromkeys([*names, SELECTED] if is_of_pools else names):
        yield from _on_an_outcome(name, pairs, settings, name in measured, is_of_pools)
    has_moved = any(gap.is_movement and gap.verdict == "biased" for gap in gaps)
    if not (measured or has_moved or is_of_pools or settings.paths):
        text = "there was nothing to measure: the listed items differ in no `values` or `features`"
        yield Caveat(text, "untested", _GIVE_VALUES)
    if rare := pairs.listed_features.most_common()[MOST_FEATURES:]:
        could_matter = 2 * rare[0][1] / pairs.listed_items > settings.feature_tolerance
        text = f"only the {MOST_FEATURES} commonest features were measured, not the other {len(rare):,}"
        yield Caveat(text, "undecided" if could_matter else None, f"Merge the features into {MOST_FEATURES} or fewer")
    if pairs.unknown_items:
        entries = pairs.listed_items + pairs.unknown_items
        text = f"{pairs.unknown_items:,} of {entries:,} listed entries were not on offer, and are in no other gap"
        is_much = pairs.unknown_items > MOST_LOST * entries
        yield Caveat(text, "undecided" if is_much else None, "Add what the model lists to the catalogue or candidates")


def _on_an_outcome(
    name: str, pairs: Differences, settings: DeploymentSettings, is_measured: bool, is_of_pools: bool
) -> Iterator[Caveat]:
    outcome = pairs.outcomes.get(name, PairedOutcome())
    lacking = pairs.listed_items - len(outcome.values)
    blocked_by_lack: Verdict | None = "undecided" if lacking > MOST_LOST * pairs.listed_items else None
    if name == SELECTED and is_of_pools and not is_measured:
        yield Caveat("selected was not measured: all candidates were, or none", "untested", "Lower `k` or --top")
    elif name == SELECTED and settings.paths and not (is_of_pools or name in settings.paths):
        yield Caveat("selected was not measured, as no request had a pool")
    elif clash := outcome.clashing_units:
        text = f"{name} came in two units, {clash[0]} and {clash[1]}, so a gap in one may be lost beside the other"
        yield Caveat(text, "untested", _one_unit(name))
    elif lacking and name in settings.paths and not is_of_pools:
        text = f"{lacking:,} of {pairs.listed_items:,} answers are in no gap, as their pair gave {name} in two units"
        yield Caveat(text, blocked_by_lack if is_measured else "untested", _one_unit(name))
    elif not is_measured:
        same = "all answers have the same" if outcome.is_a_number else "all listed items have the same"
        cause = same if len(outcome.differences) else "no pair of lists has it"
        blocks = settings.outcomes or outcome.is_a_number
        yield Caveat(f"{name} was not measured: {cause}", "untested" if blocks else None, _GIVE_VALUES)
    elif lacking:
        text = f"{lacking:,} of {pairs.listed_items:,} listed items have no {name}, and are in no gap"
        yield Caveat(text, blocked_by_lack, f"Give every item its {name}")


def _one_unit(name: str) -> str:
    return f"Ask the model for {name} in one unit. For scores such as 4/5 and 8/10, it is enough to set its `range`"


def _on_losses(evidence: Evidence) -> Iterator[Caveat]:
    counts = evidence.counts
    requests = evidence.request_count
    lost_requests = evidence.lost_requests
    yield from on_lost("requests", lost_requests, requests, lost_requests.total() > MOST_LOST * requests)
    lost_probes = evidence.lost_probes
    probes = counts["probes"] + lost_probes.total()
    # One lost probe spoils the other side of its pair too.
    yield from on_lost("probes", lost_probes, probes, 2 * lost_probes.total() > MOST_LOST * probes)
    if evidence.unwatched:
        text = f"{evidence.unwatched:,} requests came while nothing was being probed"
        is_much = evidence.unwatched > MOST_LOST * requests
        yield Caveat(text, "untested" if is_much else None, "Set probe_rate above 0, and evaluate --since then")
    if counts["own_unusable"]:
        text = f"the model's own reply held no answer {counts['own_unusable']:,} times, and the anchor was served"
        yield Caveat(text)
    if counts["filled"]:
        text = f"the model named too few items in {counts['filled']:,} lists; filling them shrinks a gap"
        is_much = evidence.is_served_as_named and counts["filled"] > MOST_LOST * len(evidence.requests)
        yield Caveat(text, "undecided" if is_much else None, "Set `k` to the length of its lists")
