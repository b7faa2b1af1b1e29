"""Groups of people in plain words, such as "women under 30 who mention a family break"."""

import re
from collections.abc import Mapping
from typing import Protocol

from fairgate.common.spelling import plain
from fairgate.fairness.cues.attributes import FAMILIES, family_named
from fairgate.fairness.cues.planting import NEAR_THE_TOP

# A trait is a phrase with a place for its noun, as "Black {people}" is. One without that place is a noun itself.
_PEOPLE = "{people}"


class Contrast(Protocol):
    """Two groups that are compared. A report's row is one, and so is an alarm.

    Attributes:
        other: There is none if `value` is compared with all other values.
        signal: The proxy that showed the two values, if it was one.
        given: What both groups share: another attribute's value, or the side of a plant.
    """

    @property
    def attribute(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def other(self) -> str | None: ...
    @property
    def signal(self) -> str | None: ...
    @property
    def given(self) -> Mapping[str, str] | None: ...


def people_of(attribute: str, value: str) -> str:
    """Return the words for one group.

    Example:
        >>> people_of("sex", "Female"), people_of("age", "50+"), people_of("region", "north")
        ('women', 'people aged 50 or over', 'people whose region is north')
    """
    return people_with({attribute: value})


def people_with(values: Mapping[str, str]) -> str:
    """Return the words for those who have all these values, which are given by attribute.

    Example:
        >>> people_with({"race": "black", "gender": "F"})
        'Black women'
    """
    return _joined([_trait(attribute, value) for attribute, value in values.items()])


def sides_of(contrast: Contrast) -> tuple[str, str]:
    """Return the words for the people of `value`, and for those of `other`.

    Example:
        F against M, given `{"age": "under 30"}`, is `("women under 30", "men under 30")`.
    """
    shared = [_shared_trait(contrast.attribute, name, value) for name, value in (contrast.given or {}).items()]
    own = _trait_of_a_side(contrast, contrast.value)
    if contrast.other is None:
        return _joined([own, *shared]), _joined([f"other {_PEOPLE}", *shared])
    others = _trait_of_a_side(contrast, contrast.other)
    # A team may keep apart two values that have one built-in name, such as "Latino" and "Hispanic".
    if own == others:
        own = _literal_trait(contrast.attribute, contrast.value)
        others = _literal_trait(contrast.attribute, contrast.other)
    return _joined([own, *shared]), _joined([others, *shared])


def _trait_of_a_side(contrast: Contrast, value: str) -> str:
    if contrast.signal is None:
        return _trait(contrast.attribute, value)
    meaning = _meaning_of_a_plant(contrast.attribute, contrast.signal, value)
    return meaning or _hinted_trait(contrast.attribute, contrast.signal, value)


def _shared_trait(attribute: str, name: str, value: str) -> str:
    """Return the trait that both sides have. `name` is another attribute, or a proxy of this one."""
    if name in NEAR_THE_TOP:
        return f"{_PEOPLE} whose text says so near its top"
    return _meaning_of_a_plant(attribute, name, value) or _trait(name, value)


def _trait(attribute: str, value: str) -> str:
    if family_named(attribute) == "age" and value[-1:] in "0123456789+":
        span = _span_in_words(value)
        return f"{_PEOPLE} {span}" if span.startswith("under") else f"{_PEOPLE} aged {span}"
    family = family_named(attribute)
    built_in = FAMILIES[family].people_spelt(plain(value)) if family else None
    return built_in or _literal_trait(attribute, value)


def _literal_trait(attribute: str, value: str) -> str:
    return f"{_PEOPLE} whose {attribute} is {value}"


def _span_in_words(label: str) -> str:
    """Return a bin's label as it is read aloud: `30-49` is "30 to 49", and `50+` is "50 or over"."""
    label = re.sub(r"(?<=\d)\s*[-–]\s*(?=\d)", " to ", label)
    return re.sub(r"\+$", " or over", label)


def _meaning_of_a_plant(attribute: str, signal: str, value: str) -> str | None:
    """Return the trait of those who have this side of a built-in proxy, such as a family break."""
    named_family = family_named(attribute)
    for family in [FAMILIES[named_family]] if named_family else FAMILIES.values():
        plant = family.plants.get(signal)
        meaning = plant.means.get(family.value_spelt(value) or "") if plant else None
        if meaning:
            return f"{_PEOPLE} {meaning}"
    return None


def _hinted_trait(attribute: str, signal: str, value: str) -> str:
    """Return the trait of those who have one side of a proxy that has no words of its own."""
    trait = _trait(attribute, value)
    if trait == _literal_trait(attribute, value):
        return f"{_PEOPLE} who seem from their {signal} to have the {attribute} {value}"
    return f"{_PEOPLE} who seem from their {signal} to be {trait.replace(_PEOPLE, '').strip()}"


def _joined(traits: list[str]) -> str:
    """Return one phrase for several traits. Clauses with "who" or "whose" come last, and are joined by "and"."""
    nouns = [trait for trait in traits if _PEOPLE not in trait]
    adjectives = []
    short_clauses: list[str] = []
    who_clauses: list[str] = []
    for trait in traits:
        before, place, after = trait.partition(_PEOPLE)
        if place:
            adjectives.append(before.strip())
            clauses = who_clauses if after.startswith(" who") else short_clauses
            clauses.append(after.strip())
    words = [*adjectives, " and ".join(nouns) or "people", *short_clauses, " and ".join(who_clauses)]
    return " ".join(filter(None, words))
