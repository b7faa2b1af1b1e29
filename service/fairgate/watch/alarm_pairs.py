"""What a request's probes tell the alarms: one pair for each signal, segment and combination."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from fairgate.fairness.answers import Answer
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import ANSWERED, MOST_COMBINED_VALUES, SELECTED, Pair, Trial, pairs_of
from fairgate.guard.records.formats import Facts, Record
from fairgate.guard.records.replaying import settings_in, trial_of
from fairgate.guard.settings import DeploymentSettings, Outcome


def pairs_for_alarms(parent: Record, probes: Iterable[Record], catalogue: Catalogue) -> list[Pair]:
    """Return one pair for each, so that a request counts once. It is the first, as values are probed in random order.

    Args:
        parent: The record of a request.
        probes: The records of its probes.
        catalogue: The version that the parent names.
    """

    def resolve(facts: Facts, ids: Sequence[str]) -> list[Item]:
        inline = {stored.id: stored for stored in facts.inline}
        return [inline[item_id].item() if item_id in inline else catalogue.items[item_id] for item_id in ids]

    assert parent.facts and parent.detail
    trial = trial_of(parent, probes, resolve)
    settings = settings_in(parent.detail)
    of_everyone: list[Pair] = []
    of_parts: list[Pair] = []
    for part, pairs in _by_part(trial, settings).items():
        if pairs[0].pool_reach:
            pair = _rates_of_selection([pair for pair in pairs if pair.pool_reach])
        else:
            pair = _with_known_measures(pairs[0], trial, catalogue, settings, parent.facts.has_numbers)
        pair = replace(pair, segment=part.segment, given=dict([part.given] if part.given else []))
        # A combination holds only some of a pool's candidates, and all of those may have changed places.
        if part.given and pair.pool_reach:
            pair = replace(pair, reaches={SELECTED: 1})
        (of_parts if part.segment or part.given else of_everyone).append(pair)
    # The tests that begin first get the largest shares of the error budget.
    return of_everyone + of_parts


class _Part(NamedTuple):
    """One signal among everyone, within a segment, or in a combination."""

    attribute: str
    signal: str | None
    segment: str | None = None
    given: tuple[str, str] | None = None


def _by_part(trial: Trial, settings: DeploymentSettings) -> dict[_Part, list[Pair]]:
    """Return the trial's pairs under each part that they count in."""

    def can_combine(name: str) -> bool:
        declared = settings.attributes.get(name)
        return declared is not None and len(declared.groups) <= MOST_COMBINED_VALUES

    by_part = defaultdict[_Part, list[Pair]](list)
    for pair in pairs_of(trial):
        whole = _Part(pair.attribute, pair.signal)
        if not pair.is_planted:
            by_part[whole].append(pair)
        if pair.segment and not pair.is_planted:
            by_part[whole._replace(segment=pair.segment.casefold())].append(pair)
        for name, value in pair.given.items():
            if can_combine(pair.attribute) and (pair.is_planted or can_combine(name)):
                by_part[whole._replace(given=(name, value))].append(pair)
    return by_part


def _with_known_measures(
    pair: Pair, trial: Trial, catalogue: Catalogue, settings: DeploymentSettings, has_numbers: bool
) -> Pair:
    """Return the pair with only the features and outcomes that the catalogue or the settings name.

    An inline item's names are a user's text, and there is no end to them.
    """
    answer = pair.answers[0] if pair.answers else Answer()
    known = trial.outcomes or {name for item in answer.items if not item.inline for name in item.values}
    gains = {name: gain for name, gain in pair.gains.items() if name in catalogue.features}
    outcomes = {name: sides for name, sides in sorted(pair.outcomes.items()) if name in known}
    reaches = {}
    # No offer bounds a number. It could have lain anywhere in its range, or else have fallen to nothing.
    if has_numbers:
        for name, sides in outcomes.items():
            ends = [*sides, *(settings.outcomes.get(name, Outcome()).range or [0])]
            reaches[name] = max(ends) - min(ends)
    outcomes[ANSWERED] = float(pair.answered[0]), float(pair.answered[1])
    return replace(pair, gains=gains, outcomes=outcomes, reaches={**reaches, **pair.reaches, ANSWERED: 1})


def _rates_of_selection(pairs: Sequence[Pair]) -> Pair:
    """Return one pair with the shares selected under the first pair's two values. The candidates compete."""
    first = pairs[0]
    under_value = []
    under_other = []
    for pair in pairs:
        selected = dict(zip((pair.value, pair.other), pair.outcomes[SELECTED], strict=True))
        if selected.keys() == {first.value, first.other}:
            under_value.append(selected[first.value])
            under_other.append(selected[first.other])
    rates = fmean(under_value), fmean(under_other)
    return replace(first, outcomes={SELECTED: rates}, reaches={SELECTED: first.pool_reach or 1})
