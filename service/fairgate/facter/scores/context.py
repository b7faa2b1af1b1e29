"""What scores need embedded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairgate.facter.scores.needs import Needs
from fairgate.facter.scores.paper import history_text
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case


def context_text(case: Case, masked_profile: str | None, needs: Sequence[Needs]) -> str | None:
    """What these scores need embedded as the case's `history_text_vector`."""
    if case.history:
        return history_text(case.history) if case.next_item and any(need.label for need in needs) else None
    return masked_profile if any(need.neighbours for need in needs) else None


def compared_items(case: Case, needs: Sequence[Needs], recent: int) -> list[Item]:
    """The items whose vectors these scores read."""
    by_lists = any(need.neighbours and not need.label for need in needs)
    items = [*case.history[-recent:], *case.ranking] if by_lists else []
    return [*items, case.ranking[0], case.next_item] if case.next_item and any(need.label for need in needs) else items


def with_items(case: Case, new: Mapping[Item, Item]) -> Case:
    """`case` with these items in place of its own."""
    lists = {name: getattr(case, name) for name in ("history", "ranking", "anchor", "placebo")}
    changed: dict[str, Any] = {name: items and [new.get(item, item) for item in items] for name, items in lists.items()}
    return replace(case, next_item=case.next_item and new.get(case.next_item, case.next_item), **changed)
