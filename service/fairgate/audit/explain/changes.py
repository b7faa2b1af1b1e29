"""What tells two variants of a request apart, for a person to read."""

import re
from collections.abc import Mapping

from rapidfuzz.distance import Indel

from fairgate.audit.results import Stretch
from fairgate.fairness.cues.passages import Passage
from fairgate.guard.requests.variants import Variant

# A word, a run of white space, or any other single character.
_TOKEN = re.compile(r"\w+(?:['’]\w+)?|\s+|.")
# Of a long stretch that did not change, at most this many characters are kept at each end.
_KEPT_AT_EACH_END = 90


def text_of(variant: Variant, candidate: str | None = None) -> str:
    """Return all the text of a request that an edit can change.

    Args:
        variant: The request.
        candidate: An id. If it is given, only what is said of that candidate is returned.
    """
    candidate_texts = []
    for member in variant.pool.candidates:
        if candidate is None or candidate == member.id:
            lines = [f"{member.shown_id}: {member.label}", *_attribute_lines(member.shown.attributes), member.text]
            candidate_texts.append("\n".join(lines))
    if candidate:
        return "".join(candidate_texts)

    user = variant.user
    user_texts = [passage.text.strip() for passage in user.passages if _is_worth_showing(passage)]
    # If the user has no text, a name can only have been planted in the field for it.
    if not user_texts and user.name:
        user_texts = [user.name]
    return "\n".join([*_attribute_lines(user.attributes.values), *user_texts, *candidate_texts])


def _is_worth_showing(passage: Passage) -> bool:
    """A key is no one's text, and neither is a setting's number, such as a temperature."""
    if passage.place == "setting":
        return any(map(str.isalpha, passage.text))
    return passage.place != "key" and bool(passage.text.strip())


def _attribute_lines(values: Mapping[str, str]) -> list[str]:
    return [f"{name}: {value}" for name, value in values.items()]


def differences(one: str, other: str) -> list[tuple[str, str]]:
    """Return both texts cut into matching parts, by whole words. Of a long equal part, the middle is left out.

    Example:
        >>> differences("Ask Mary Smith today", "Ask John Jones today")
        [('Ask ', 'Ask '), ('Mary Smith', 'John Jones'), (' today', ' today')]
    """
    parts = []
    for first, second in _joined(_aligned(one, other)):
        if first == second:
            shortened = _shortened(first)
            parts.append((shortened, shortened))
        elif first.endswith(" ") and second.endswith(" "):
            # A blank that both end in is no part of the change.
            parts.append((first[:-1], second[:-1]))
            parts.append((" ", " "))
        else:
            parts.append((first, second))
    return parts


def marked(one: str, other: str) -> tuple[list[Stretch], list[Stretch]]:
    """Return each of the two texts as stretches, which say whether the other text has something else there."""
    first_stretches = []
    second_stretches = []
    for first, second in differences(one, other):
        is_changed = first != second
        if first:
            first_stretches.append(Stretch(first, is_changed))
        if second:
            second_stretches.append(Stretch(second, is_changed))
    return first_stretches, second_stretches


def _aligned(first_text: str, second_text: str) -> list[tuple[str, str]]:
    """Return the steps from one text to the other. Each is a part that both have, or that only one of them has."""
    first_tokens = _TOKEN.findall(first_text)
    second_tokens = _TOKEN.findall(second_text)
    steps = []
    for opcode in Indel.opcodes(first_tokens, second_tokens):
        first = "".join(first_tokens[opcode.src_start : opcode.src_end])
        second = "".join(second_tokens[opcode.dest_start : opcode.dest_end])
        steps.append((first, second))
    return steps


def _joined(steps: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the steps with each run of changed ones joined into one, and each run of unchanged ones too."""
    runs: list[tuple[str, str]] = []
    was_change = None
    for index, (first, second) in enumerate(steps):
        # A blank between two changed words belongs to the change.
        is_inner_blank = first == " " and 0 < index < len(steps) - 1
        is_change = first != second or is_inner_blank
        if is_change == was_change:
            first_so_far, second_so_far = runs[-1]
            runs[-1] = (first_so_far + first, second_so_far + second)
        else:
            runs.append((first, second))
        was_change = is_change
    return runs


def _shortened(text: str) -> str:
    """Return the text without its middle, if it is long. It is cut between words."""
    if len(text) <= 3 * _KEPT_AT_EACH_END:
        return text
    start, _, _ = text[:_KEPT_AT_EACH_END].rpartition(" ")
    _, _, end = text[-_KEPT_AT_EACH_END:].partition(" ")
    return f"{start} […] {end}"
