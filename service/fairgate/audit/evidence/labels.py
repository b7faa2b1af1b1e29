"""What a label such as "Female" or "Prefer not to say" stands for: a group, no group, or it is not sure which."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from fairgate.audit.evidence import label_words
from fairgate.common.not_saying import NOT_SAYING
from fairgate.common.spelling import is_missing, plain
from fairgate.stats.tables import GroupKey

_BETWEEN_CHOICES = re.compile(r"[;|,/&\n]|\s(?:or|and|\+)\s")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d])[\s'’.\-\u2010–]+(?=[^\W\d])")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\s*(?:[-\u2010–—]|to)\s*(?=\d)")
# The EEO-1 form adds this to every race but one.
_NOT_HISPANIC = re.compile(r"(?<=\w),? \(?(?:not|non)[ -]hispanic(?: or latin[oax]|/latin[oax])?\)?$")
_NONE = re.compile(r"(?i)none(?: (?:declared|disclosed|reported|stated|known|recorded|identified|indicated))?")
# Systems add a code or their country to a label: "F - Female", "Female (F)", "Asian (United States of America)".
_ADDED_BY_A_SYSTEM = re.compile(
    r"^(?:[a-z]|\d{1,2}) ?[-–:=.)] (?=[a-z]{2})"
    r"|(?<=[a-z]) \((?:[a-z]{1,2}|\d{1,2}|usa|united (?:states(?: of america)?|kingdom)|canada|australia)\)$"
)
# The US form on disability spells its answers out: "No, I do not have a disability".
_YES_OR_NO_SPELT_OUT = re.compile(r"^(yes|no)[,.] i (?:have|had|am|do)\b.*")
# Surveys code a missing answer as a negative number, or as one that is far beyond the others.
_CODE_FOR_NONE = re.compile(r"-\d+|9*[789]|77+|88+")


@lru_cache(4096)
def key_of(attribute: str, label: str) -> str:
    """Return what all spellings of one group share.

    Example:
        >>> key_of("Q7", "F") == key_of("Q7", "Woman"), key_of("Race", "Asian; White") == key_of("Race", "white|asian")
        (True, True)
    """
    text = plain(label.replace("_", " ")).casefold()
    text = _ADDED_BY_A_SYSTEM.sub("", text).replace("2 or more", "two or more")
    text = _YES_OR_NO_SPELT_OUT.sub(r"\1", text)
    text = _NOT_HISPANIC.sub("", re.sub(r"\b(do|does|have|is)n['’]?t\b", r"\1 not", text))
    if re.search(r"\d", text):
        text = _BETWEEN_NUMBERS.sub("-", re.sub(r"^(\d+)\.0+$", r"\1", text))
        return label_words.same_as(attribute, text.replace(" ", ""))
    choices = (_BETWEEN_LETTERS.sub("", choice.strip(" []{}'\"")) for choice in _BETWEEN_CHOICES.split(text))
    return ";".join(sorted({label_words.same_as(attribute, choice) for choice in choices if choice})) or text


@lru_cache(4096)
def says_nothing(attribute: str, label: str) -> bool:
    """Return whether a label surely stands for no group.

    Example:
        >>> says_nothing("Race", "I_DONT_WISH_TO_ANSWER"), says_nothing("Race", "Asian, not specified")
        (True, False)
    """
    text = plain(label.replace("_", " "))
    if _NONE.fullmatch(text):
        return not label_words.may_take_none(attribute)
    if is_missing(text) or not text.strip("?*-–—… "):
        return True
    rest, count = NOT_SAYING.subn("", text)
    return count > 0 and not label_words.names_a_group(rest)


class Spellings:
    """Gives each attribute and each group one name: the first spelling that was seen.

    Args:
        is_group: The labels that the user says are groups, each as `LABEL` or `ATTRIBUTE=LABEL`.
        not_said: Those that the user says are ways of not saying.

    Attributes:
        attributes: Each attribute's name, by its case-folded form.
        markers: How often each attribute had each label that stands for no group.

    Example:
        spellings = Spellings()
        spellings.groups({"Gender": "Female"})  # {"Gender": "Female"}
        spellings.groups({"gender": "F", "race": "unknown"})  # {"Gender": "Female"}
    """

    def __init__(self, is_group: Iterable[str] = (), not_said: Iterable[str] = ()) -> None:
        self.attributes: dict[str, str] = {}
        self.markers = Counter[GroupKey]()
        self._groups: dict[GroupKey, str] = {}
        self._is_group = tuple(is_group)
        self._not_said = tuple(not_said)

    def groups(self, attributes: Mapping[str, str]) -> dict[str, str]:
        """Return a person's known groups in their first spellings, sorted by attribute."""
        groups = {}
        for written_name, label in attributes.items():
            name = self.attributes.setdefault(written_name.casefold(), written_name)
            if not label:
                continue
            is_unknown = says_nothing(name, label) and not is_named_by(self._is_group, name, label)
            if is_unknown or is_named_by(self._not_said, name, label):
                self.markers[name, label] += 1
            else:
                groups[name] = self._groups.setdefault((name, key_of(name, label)), label)
        return dict(sorted(groups.items()))

    def doubtful(self, attribute: str, people_by_label: Mapping[str, float]) -> set[str]:
        """Return those of an attribute's labels that may be ways of not saying.

        Example:
            >>> Spellings().doubtful("Race", {"White": 90, "Asian": 80, "Ask me later": 10})
            {'Ask me later'}
        """
        labels = list(people_by_label)
        doubts = label_words.strangers(attribute, people_by_label)
        doubts.update(label for label in labels if _reads_as_no_answer(attribute, label, labels))
        doubts = {label for label in doubts if not is_named_by(self._is_group, attribute, label)}
        # Where every label is odd, that is just how this attribute is written.
        return doubts if len(doubts) < len(labels) else set()


def is_named_by(answers: Iterable[str], attribute: str, label: str) -> bool:
    """Return whether any of the user's answers, each `LABEL` or `ATTRIBUTE=LABEL`, is about this label."""
    for answer in answers:
        has_the_attribute = answer.casefold().startswith(f"{attribute.casefold()}=")
        named = answer[len(attribute) + 1 :] if has_the_attribute else answer
        if key_of(attribute, named) == key_of(attribute, label):
            return True
    return False


def _reads_as_no_answer(attribute: str, label: str, labels: Sequence[str]) -> bool:
    """Return whether a label's own words raise a doubt, whatever the attribute is."""
    key = key_of(attribute, label)
    if _CODE_FOR_NONE.fullmatch(key):
        codes = {other.removesuffix(".0") for other in labels}
        return int(key) < 0 or (str(int(key) - 1) not in codes and "1" in codes)
    text = plain(label.replace("_", " ")).casefold()
    # "None" may say that someone is no veteran, or that nobody knows.
    if _NONE.fullmatch(text):
        return not (text == "none" and label_words.takes_none(attribute))
    if NOT_SAYING.search(text) or label_words.is_about_answering(text):
        return True
    # "Not a veteran" denies what the header or another label says. "Not confirmed" denies nothing that is known.
    others = " ".join([attribute, *(other for other in labels if other != label)])
    return label_words.denies_something_else(text, others)
