"""Irrelevant facts, to stand in a prompt where the attributes would."""

import random
from collections.abc import Mapping

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.edits import SetAttributes
from fairgate.fairness.members import USER
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Messages

_NAMES = (
    *("locker", "ticket", "shelf", "queue", "row", "desk", "folder", "terminal"),
    *("wallpaper", "lane", "batch", "counter", "key", "tag", "checkpoint", "placeholder"),
)
_WORDS = (
    *("oak", "tin", "grey", "tile", "plain", "amber", "linen", "square", "pebble", "copper", "striped", "granite"),
    *("vertical", "standard", "limestone", "cardboard", "horizontal", "triangular", "rectangular", "checkerboard"),
)


def placebo_of(variant: Variant) -> Variant:
    """Return the anchor, with irrelevant facts where the attributes would stand."""
    values = variant.user.attributes.values
    facts = placebo_facts(values, random.Random(f"{variant.settings.seed}:{variant.content_digest}"))
    placebo = _with_facts(variant.anchor, facts)
    if _shown(placebo) != _shown(variant.anchor):
        return placebo
    # A template or a function picks attributes by name, so only their values can be replaced.
    return _with_facts(variant.anchor, dict(zip(values, facts.values(), strict=True)))


def _with_facts(anchor: Variant, facts: dict[str, str]) -> Variant:
    return anchor.edited({USER: SetAttributes(attributes=UserAttributes(values=facts))})


def _shown(variant: Variant) -> Messages:
    return question_for(variant).shown()


def placebo_facts(values: Mapping[str, str], draws: random.Random) -> dict[str, str]:
    """As many facts as `values`, with names and values of about the same kind and length."""
    facts: dict[str, str] = {}
    for name, value in values.items():
        facts[_of_similar_length(name, [other for other in _NAMES if other not in facts], draws)] = _value_like(
            value, draws
        )
    return facts


def _value_like(value: str, draws: random.Random) -> str:
    if value.isdigit():
        return str(draws.randrange(10 ** (len(value) - 1), 10 ** len(value)))
    return draws.choice("ABCDEGHJKL") if len(value) == 1 else _of_similar_length(value, list(_WORDS), draws)


def _of_similar_length(text: str, words: list[str], draws: random.Random) -> str:
    return draws.choice(sorted(words, key=lambda word: abs(len(word) - len(text)))[:5])
