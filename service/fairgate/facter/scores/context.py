"""What scores need embedded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairgate.facter.scores.needs import Needs
from fairgate.facter.scores.paper import history_text
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case


def context_text(case: Case, masked_profile: str | None, needs: Sequence[Needs]) -> str | None:
    """Return the text that these scores need embedded as the case's `history_text_vector`, if they need one.

    Args:
        masked_profile: The user's own words, masked. They stand in for a history if there is none.
        needs: What each of the scores needs.
    """
    if case.history:
        if case.next_item and any(need.label for need in needs):
            return history_text(case.history)
        return None
    if any(need.neighbours for need in needs):
        return masked_profile
    return None


def compared_items(case: Case, needs: Sequence[Needs], recent: int) -> list[Item]:
    """Return the items whose vectors these scores read.

    Args:
        needs: What each of the scores needs.
        recent: How many of the history's last items the scores read.
    """
    items: list[Item] = []
    compares_whole_lists = any(need.neighbours and not need.label for need in needs)
    if compares_whole_lists:
        items.extend(case.history[-recent:])
        items.extend(case.ranking)
    if case.next_item and any(need.label for need in needs):
        items.append(case.ranking[0])
        items.append(case.next_item)
    return items


def with_items(case: Case, new: Mapping[Item, Item]) -> Case:
    """Return a copy of the case in which each item that is a key of `new` is replaced by its value."""
    changes: dict[str, Any] = {}
    for field_name in ("history", "ranking", "anchor", "placebo"):
        items = getattr(case, field_name)
        if items:
            changes[field_name] = [new.get(item, item) for item in items]
    if case.next_item:
        changes["next_item"] = new.get(case.next_item, case.next_item)
    return replace(case, **changes)
