"""What a request's probes tell the alarms: one pair for each signal."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from fairgate.fairness.answers import Answer
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import ANSWERED, SELECTED, Pair, Trial, pairs_of
from fairgate.guard.records.formats import Facts, Record
from fairgate.guard.records.replaying import trial_of


def pairs_for_alarms(parent: Record, probes: Iterable[Record], catalogue: Catalogue) -> list[Pair]:
    """Return the first pair of each signal, as a request counts once. Values are probed in random order, so it is any.

    Args:
        parent: The record of a request.
        probes: The records of its probes.
        catalogue: The version that the parent names.
    """

    def resolve(facts: Facts, ids: Sequence[str]) -> list[Item]:
        inline = {stored.id: stored for stored in facts.inline}
        return [inline[item_id].item() if item_id in inline else catalogue.items[item_id] for item_id in ids]

    assert parent.facts
    trial = trial_of(parent, probes, resolve)
    by_signal: dict[tuple[str, str | None], list[Pair]] = {}
    for pair in pairs_of(trial):
        by_signal.setdefault((pair.attribute, pair.signal), []).append(pair)

    found = []
    for pairs in by_signal.values():
        if pairs[0].pool_reach:
            found.append(_rates_of_selection(pairs))
        else:
            found.append(_with_known_measures(pairs[0], trial, catalogue, parent.facts.has_numbers))
    return found


def _with_known_measures(pair: Pair, trial: Trial, catalogue: Catalogue, has_numbers: bool) -> Pair:
    """Return the pair with only the features and outcomes that the catalogue or the settings name.

    An inline item's names are a user's text, and there is no end to them.
    """
    answer = pair.answers[0] if pair.answers else Answer()
    known = trial.outcomes or {name for item in answer.items if not item.inline for name in item.values}
    gains = {name: gain for name, gain in pair.gains.items() if name in catalogue.features}
    outcomes = {name: sides for name, sides in sorted(pair.outcomes.items()) if name in known}
    reaches = {}
    # No offer bounds a number. It could have fallen to nothing, unless a limit says otherwise.
    if has_numbers:
        reaches = {name: max(map(abs, sides)) for name, sides in outcomes.items()}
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
