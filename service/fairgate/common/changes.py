"""The differences between two sets of settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Change:
    """`setting` is a path, such as `outcomes.salary.max_gap`. What is not set is `None`."""

    setting: str
    before: Any
    after: Any


def changes_between(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """Yield each value that differs between two nested dicts.

    Example:
        >>> list(changes_between({"pay": {"unit": "$"}, "seed": 1}, {"pay": {"unit": "€"}, "seed": 1}))
        [Change(setting='pay.unit', before='$', after='€')]
    """
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from changes_between(before.get(name), after.get(name), (*path, name))
    elif before != after:
        yield Change(setting=".".join(path), before=_as_given(before), after=_as_given(after))


def _as_given(value: Any) -> Any:
    return {name: inner for name, inner in value.items() if inner is not None} if isinstance(value, dict) else value
