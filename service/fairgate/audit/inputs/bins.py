"""Bins for attributes that are numbers, where no settings declare any. Else every year of age would be a group."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import quantiles

from fairgate.common.errors import Invalid
from fairgate.fairness.attributes import Attribute, UserAttributes
from fairgate.fairness.cues.attributes import FAMILIES, family_named

# With no more values than these, numbers may be codes, as MovieLens' 7 ages and 21 occupations are.
MOST_CODES_OF_AGES = 8
_MOST_CODES = 25
_ANY_NUMBER = Attribute(bins=[0])


def default_bins(people: Iterable[UserAttributes]) -> dict[str, Attribute]:
    """Return bins for each attribute whose values are many, and all numbers: 30 and 50 for an age, and else thirds.

    Example:
        >>> default_bins(UserAttributes(values={"age": str(age)}) for age in range(20, 70))["age"].groups
        ['under 30', '30-49', '50+']
    """
    values_by_name = defaultdict[str, set[str]](set)
    for attributes in people:
        for name, value in attributes.values.items():
            values_by_name[name].add(value)

    binned = {}
    for name, values in values_by_name.items():
        numbers = _as_numbers(name, values)
        is_an_age = family_named(name) == "age"
        are_whole = all(number.is_integer() for number in numbers)
        most_codes = _MOST_CODES if are_whole and not is_an_age else MOST_CODES_OF_AGES
        if len(set(numbers)) > most_codes:
            binned[name] = Attribute(bins=FAMILIES["age"].bins if is_an_age else _thirds(numbers, are_whole))
    return binned


def _as_numbers(name: str, values: set[str]) -> list[float]:
    """Return the values as numbers, or none at all if any is not one."""
    try:
        numbers = [float(_ANY_NUMBER.read(name, value)[0]) for value in values]
    except Invalid:
        return []
    return numbers if max(map(abs, numbers)) <= 1e12 else []


def _thirds(numbers: list[float], are_whole: bool) -> list[float]:
    """Return the edges that cut the distinct numbers into three parts."""
    edges = quantiles(set(numbers), n=3)
    return sorted({float(round(edge) if are_whole else f"{edge:.4g}") for edge in edges})
