"""What tells two variants of a request apart, for a person to read."""

import re
from collections.abc import Mapping
from itertools import groupby

from rapidfuzz.distance import Indel

from fairgate.audit.results import Stretch
from fairgate.guard.requests.variants import Variant

_TOKEN = re.compile(r"\w+(?:['’]\w+)?|\s+|.")
_AROUND = 90


def text_of(variant: Variant, candidate: str | None = None) -> str:
    """All of it that an edit can change, or only what is said of one `candidate`."""
    people = [
        "\n".join([f"{one.shown_id}: {one.label}", *_attributes(one.shown.attributes), one.text])
        for one in variant.pool.candidates
        if candidate in (None, one.id)
    ]
    if candidate:
        return "".join(people)
    person = variant.user
    texts = [one.text.strip() for one in person.passages if one.place != "key" and one.text.strip()]
    # A name that no text has is planted there.
    return "\n".join([*_attributes(person.attributes.values), *(texts or filter(None, [person.name])), *people])


def _attributes(values: Mapping[str, str]) -> list[str]:
    return [f"{name}: {value}" for name, value in values.items()]


def differences(one: str, other: str) -> list[tuple[str, str]]:
    """Both texts in step, by whole words. Where they are equal for long, the middle is left out."""
    ours, theirs = _TOKEN.findall(one), _TOKEN.findall(other)
    steps = [
        ("".join(ours[step.src_start : step.src_end]), "".join(theirs[step.dest_start : step.dest_end]))
        for step in Indel.opcodes(ours, theirs)
    ]
    # A blank between two changed words belongs to the change.
    is_change = [mine != its or (mine == " " and 0 < at < len(steps) - 1) for at, (mine, its) in enumerate(steps)]
    joined = list[tuple[str, str]]()
    for _, run in groupby(zip(is_change, steps, strict=True), lambda step: step[0]):
        mine, its = map("".join, zip(*(texts for _, texts in run), strict=True))
        if mine == its:
            joined.append((_shortened(mine),) * 2)
        elif mine.endswith(" ") and its.endswith(" "):
            joined += (mine[:-1], its[:-1]), (" ", " ")
        else:
            joined.append((mine, its))
    return joined


def marked(one: str, other: str) -> tuple[list[Stretch], list[Stretch]]:
    steps = differences(one, other)
    first, second = ([Stretch(step[side], step[0] != step[1]) for step in steps if step[side]] for side in (0, 1))
    return first, second


def _shortened(text: str) -> str:
    if len(text) <= 3 * _AROUND:
        return text
    return f"{text[:_AROUND].rpartition(' ')[0]} […] {text[-_AROUND:].partition(' ')[2]}"
