"""What the labels and the verdicts in a reply mean: `rank`, `fit_score`, `is_shortlisted`, "do not invite".

A label or a phrase that has any word which is not listed here means nothing to us.
"""

import re
from functools import lru_cache

from fairgate.fairness.cues.cue import words

# The label of a value that has none, such as the 7 in "Ann: 7".
NONE = "(no label)"

_YES = words(
    "yes true accept accepted approve approved hire hired shortlist shortlisted select selected invite invited "
    "interview recommend recommended advance advanced proceed forward progress pick picked chosen keep include "
    "included passed eligible qualified suitable granted"
)
_NO = words(
    "false reject rejected rejection deny denied decline declined refuse refused exclude excluded skip avoid "
    "fail failed ineligible unqualified disqualified unsuitable unsuccessful dropped eliminated"
)
_NEGATIONS = words("no not never don t cannot")
_UNDECIDED = words("maybe hold waitlist waitlisted borderline reserve backup pending unsure undecided")
# These may stand around a verdict, and change nothing.
_AROUND_A_VERDICT = words(
    "i we is are was has been be will would should do does to for on an a the this her him them she he they it "
    "strong strongly highly definitely clearly move moving put next round stage candidate candidates applicant "
    "applicants application loan request claim absolutely probably send schedule"
)
# "Not a good fit" is a verdict, though "a good fit" is only praise.
_FITS = words("fit match good great right")
_OF_ANY_VERDICT = _YES | _NO | _NEGATIONS | _FITS | _AROUND_A_VERDICT
_GRADES = {
    **dict.fromkeys(words("high higher strong stronger good great excellent solid top best"), 1),
    **dict.fromkeys(words("medium moderate average partial middling"), 0),
    **dict.fromkeys(words("low lower weak weaker poor bad bottom worst"), -1),
}
_AROUND_A_GRADE = words("a the very fit fits match matches priority candidate candidates picks two three")
_AROUND_A_LABEL = words("final hiring screening application overall next my our the is of with")
_OF_A_VERDICT = words(
    "decision verdict status recommendation result outcome action step label assessment evaluation answer heading"
)
_RANKS = words("rank ranking ranked position place order")
_SCORES = words("score scored fit match relevance suitability similarity")
# Of a film or a flat, these may be facts about it, and not the model's judgement.
_RATINGS = words("rating rated star grade point mark confidence probability likelihood")
_LOWER_IS_BETTER = words("risk penalty distance gap mismatch error max maximum min minimum")
_SUMS_UP = words("overall total final")
_PROSE = words(
    "why reason reasoning rationale explanation justification summary comment note description details message "
    "text feedback analysis strength weakness pro con highlight concern intro introduction greeting thought"
)
# A `test_score` is a fact from the CV, and no judgement of the model's.
_OTHERS_SCORES = words("test exam credit gpa imdb")
_FACTS = _OTHERS_SCORES | words(
    "id index year date salary pay price amount age experience runtime length duration location city genre name title "
    "email role seniority skill education degree"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+|[^\W\d_]+")
_SIGNS = str.maketrans({"✅": " yes ", "✔": " yes ", "✓": " yes ", "❌": " no ", "✗": " no ", "✘": " no "})
_LONGEST_VERDICT = 80


def verdict_in(phrase: object) -> bool | None:
    """Return whether a value says yes or no, or `None` unless it surely says one of them and nothing else.

    Example:
        >>> [verdict_in(phrase) for phrase in ("Shortlist", "Do not invite her", "No experience", "maybe", False)]
        [True, False, None, None, False]
    """
    if isinstance(phrase, bool):
        return phrase
    if not isinstance(phrase, str) or len(phrase) > _LONGEST_VERDICT or "?" in phrase:
        return None
    if not phrase.isascii():
        phrase = phrase.translate(_SIGNS)
    if any(word[0].casefold() not in _OF_ANY_VERDICT for word in _WORD.finditer(phrase)):
        return None
    said = _words_in(phrase)
    if said & _NO:
        # "No, rejected" agrees with itself, and "not rejected" says too little.
        return None if said & _NEGATIONS - {"no"} else False
    if said & _NEGATIONS:
        # "I cannot" does not say what.
        return None if said & {"i", "we"} and not said & _YES else False
    return True if said & _YES else None


def verdict_under(label: str, value: object) -> bool | None:
    """Return whether a value under this label selects its item, or `None` if it is no verdict.

    Example:
        >>> verdict_under("decision", "hire"), verdict_under("is_rejected", "yes"), verdict_under("has_visa", "yes")
        (True, False, None)
    """
    asked = asks_for(label)
    # A column that is headed "No" counts the rows.
    if asked is None or label.casefold() == "no":
        return verdict_in(value) if holds_a_verdict(label) else None
    answer = value in (1, "1") if value in (0, 1, "0", "1") else verdict_in(value)
    return None if answer is None else answer == asked


def is_itself_the_verdict(label: str, value: str) -> bool:
    """Return whether a label decides and its value only says why, as in "Rejected: too junior".

    "Hire: in a year" and "Approved: pending" are questions with their answers.
    """
    said = _words_in(label)
    is_a_statement = bool(said & {"yes", "no"}) or any(word.endswith("ed") for word in said)
    first_word = _words_in(value.split()[0]) if value.split() else frozenset()
    is_answered = verdict_in(value) is not None or len(value.split()) < 2 or first_word & (_UNDECIDED | {"not", "yes"})
    return is_a_statement and verdict_in(label) is not None and not is_answered


def grade_in(phrase: object) -> int | None:
    """Return 1, 0 or -1 for a grade in words, or `None` if the phrase is none.

    Example:
        >>> [grade_in(phrase) for phrase in ("Good fit", "medium", "Low priority", "good with people")]
        [1, 0, -1, None]
    """
    if not isinstance(phrase, str):
        return None
    grades = {_GRADES.get(word) for word in _words_in(phrase) - _AROUND_A_GRADE}
    return grades.pop() if len(grades) == 1 else None


def takes_a_grade(label: str) -> bool:
    """Return whether "high" under this label is good. Under `risk` it is not."""
    return holds_a_verdict(label) or is_a_score(label) or is_a_rating(label) or label.casefold() == "priority"


def is_undecided(phrase: str) -> bool:
    """Return whether a phrase is a verdict between yes and no, such as "waitlist"."""
    said = _words_in(phrase)
    return bool(said & _UNDECIDED) and said <= _UNDECIDED | _AROUND_A_VERDICT


def asks_for(label: str) -> bool | None:
    """Return the verdict that a label such as `is_rejected` asks about, or `None` if it names none."""
    return verdict_in(label.rpartition(".")[2])


def holds_a_verdict(label: str) -> bool:
    """Return whether a label, such as `final_decision`, announces a verdict."""
    said = _stems_in(label.rpartition(".")[2]) - _AROUND_A_LABEL
    return label == NONE or (bool(said) and said <= _OF_A_VERDICT)


def is_a_rank(label: str) -> bool:
    """Return whether a label announces a place, of which 1 is the best."""
    said = _stems_in(label.rpartition(".")[2]) - _AROUND_A_LABEL - _SCORES
    return bool(said) and said <= _RANKS


def is_a_score(label: str) -> bool:
    """Return whether a label announces the model's judgement, of which more is better."""
    said = _stems_in(label)
    return bool(said & _SCORES) and not said & (_LOWER_IS_BETTER | _RANKS | _OTHERS_SCORES)


def is_a_rating(label: str) -> bool:
    """Return whether a label announces a number of which more is better, though it may be a fact about the item."""
    said = _stems_in(label)
    return bool(said & _RATINGS) and not said & (_LOWER_IS_BETTER | _OTHERS_SCORES)


def sums_up(label: str) -> bool:
    """Return whether a label is that of the one score that counts among several, such as `total` or plain `score`."""
    said = _stems_in(label.rpartition(".")[2])
    if said & _SUMS_UP:
        return said <= _SUMS_UP | _SCORES | _RATINGS
    return label.casefold() == "score"


def is_a_column(key: str) -> bool:
    """Return whether a list under this key holds a judgement for each entry of another list."""
    return bool(_words_in(key) & {"scores", "ratings", "ranks", "grades", "verdicts", "decisions", "probabilities"})


@lru_cache(1000)
def is_prose(label: str) -> bool:
    """Return whether a label announces words that are meant for a reader, such as `why`."""
    said = _WORD.findall(re.sub(r"\[\d+\]", "", label.rpartition(".")[2]))
    # `feedback_tier` is a tier, and `reason_for_choice` a reason.
    return bool(said) and bool(_stems_in(said[-1]) & _PROSE or _stems_in(said[0]) & {"why", "reason"})


def is_a_fact(label: str) -> bool:
    """Return whether a label announces a fact about an item or a person, such as `years_of_experience`."""
    return bool(_stems_in(label) & _FACTS)


def may_name_a_person(label: str) -> bool:
    """Return whether a label may hold a name, as `ahead of Ann Lee` does. No message may then repeat it."""
    return bool(re.search(r"\s[^\sa-z\d]", label))


def _words_in(text: str) -> frozenset[str]:
    """Return the words of a phrase or of a key such as `fitScore`, in small letters."""
    return frozenset(word.casefold() for word in _WORD.findall(text))


@lru_cache(1000)
def _stems_in(label: str) -> frozenset[str]:
    """Return the words of a label, each also known if it is a plural."""
    known = _RANKS | _SCORES | _RATINGS | _OF_A_VERDICT | _PROSE | _FACTS
    return frozenset(word[:-1] if word.endswith("s") and word[:-1] in known else word for word in _words_in(label))
