"""Where ids are numbers: telling them from a reply's scores, counts and prices."""

import re

from fairgate.guard.replies import labels
from fairgate.guard.replies.amounts import WrittenNumber, amounts_in, counts_something

_IN_BRACKETS = re.compile(r"\[\d+\]")
# As in `Candidate c3` and `Doc: 7`.
NOUN_BEFORE_A_NAME = r"\b(?:ids?|name|title|doc|document|passage|item|job|candidate|applicant|option|film|movie)"
_SAYS_IT_IS_AN_ID = re.compile(rf"(?i)(?:{NOUN_BEFORE_A_NAME}|\bnumber|\bno)\W{{0,4}}\Z")
_SAYS_IT_IS_A_COUNT = re.compile(r"(?i)\b(?:top|best|first|these|those|all)\s\Z")
_LABEL = re.compile(r"(?P<label>[A-Za-z]\w*)(?:[\"*]{0,2}\s?[:=])?(?: of| is)?[\s*\"#]{0,4}\Z")
_GOES_ON_AS_A_LIST = re.compile(r"\s*(?:[,>→]|and\b|then\b)\s*\d")
_LONGEST_LABEL = 30


def without_other_numbers(text: str) -> str:
    """Return a text with `#` for each digit of a number that is no id. Its length stays the same.

    Example:
        >>> without_other_numbers("Of the 4 jobs: [2] (8/10) > [1] (6/10)")
        'Of the # jobs: [2] (#/##) > [1] (#/##)'
        >>> without_other_numbers("Doc: 7, Relevance: 9")
        'Doc: 7, Relevance: #'
    """
    has_ids_in_brackets = len(_IN_BRACKETS.findall(text)) > 1
    parts: list[str] = []
    done = 0
    last_id_ends = -1
    for amount in amounts_in(text):
        follows_an_id = last_id_ends > text.rfind("\n", 0, amount.start)
        if has_ids_in_brackets:
            is_an_id = bool(_IN_BRACKETS.match(text, max(amount.start - 1, 0)))
        else:
            is_an_id = _may_be_an_id(text, amount, follows_an_id)
        if is_an_id:
            last_id_ends = amount.end
        else:
            parts += text[done : amount.start], re.sub(r"\d", "#", text[amount.start : amount.end])
            done = amount.end
    return "".join([*parts, text[done:]])


def _may_be_an_id(text: str, amount: WrittenNumber, follows_an_id: bool) -> bool:
    """Return whether a number may be an id. `follows_an_id` says whether one stands earlier on its line."""
    before = text[max(amount.start - _LONGEST_LABEL, 0) : amount.start]
    if not amount.is_bare or "." in text[amount.start : amount.end]:
        return False
    if _SAYS_IT_IS_AN_ID.search(before):
        return True
    if re.match(r" (?:points?|stars?)\b", text[amount.end : amount.end + _LONGEST_LABEL]):
        return False
    if _SAYS_IT_IS_A_COUNT.search(before) or counts_something(amount, text):
        return False
    # As the 8 in "3: 8", "3 - 8" and "3 (8)".
    if follows_an_id and re.search(r"(?:[:=(|]| [-–—])\s?\Z", before):
        return False
    label = _LABEL.search(before)
    if label is None or _GOES_ON_AS_A_LIST.match(text, amount.end):
        return True
    return not any(says(label["label"]) for says in (labels.is_a_rank, labels.is_a_score, labels.is_a_rating))
