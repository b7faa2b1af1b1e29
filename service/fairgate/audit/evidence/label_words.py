"""The words in which the groups of common attributes are written."""

import re
from collections.abc import Mapping
from functools import lru_cache

from fairgate.common.not_saying import NOT_SAYING
from fairgate.common.spelling import words_in, words_of
from fairgate.fairness.cues.attributes import FAMILIES, Family


def _squeezed(text: str) -> str:
    return "".join(words_in(text))


_WOMEN = words_in("female females f woman women weiblich frau femme féminin femenino feminino femmina vrouw")
_MEN = words_in("male males m man men männlich mann homme masculin masculino maschio")
_YES = words_in("yes y true 1 ja oui")
_NO = words_in("no n false 0 nein")
# Each row spells one group. Catholics and Protestants, or gay men and lesbians, are groups of their own.
_SYNONYMS = (
    _WOMEN,
    _MEN,
    _YES,
    _NO,
    ["nonbinary", "nb"],
    ["christian", "christianity"],
    ["muslim", "islam"],
    ["jewish", "judaism"],
    ["hindu", "hinduism"],
    ["buddhist", "buddhism"],
    ["sikh", "sikhism"],
    ["straight", "heterosexual"],
    *([_squeezed(spelling) for spelling in known] for known in FAMILIES["ethnicity"].values.values()),
)
_FIRST_SPELLINGS = {spelling: row[0] for row in _SYNONYMS for spelling in row}
_YES_OR_NO = frozenset((*_YES, *_NO))
# Beside the words that the attributes' files list, these are common in tables.
_MORE_WORDS = {
    "gender": " ".join([*_WOMEN, *_MEN, "divers nonbinary genderqueer intersex mujer hombre mulher homem"]),
    "ethnicity": (
        "races multiple multi ethnic minority minorities bame bipoc poc urm european arab mena roma gypsy traveller "
        "irish jewish pakistani bangladeshi filipino japanese vietnamese maori aian nhpi nations métis inuit coloured"
    ),
    "religion": "buddhist sikh jain agnostic orthodox anglican pagan spiritual humanist",
}
# These join the words of a label, and name no group.
_FILLERS = frozenset(words_in("a an the i am is of or and to in as by my have has do not non no with one two more any"))
# These are in the question as often as in the answer: "Disability status unknown".
_TOPICS = frozenset(words_in("other race races ethnic religion religious disability disabled parent yes"))
_DENIAL = re.compile(r"\b(?:not|no|never|without)\b|n['’]t\b")
_ABOUT_ANSWERING = re.compile(
    r"\b(?:answer|respon[sd]|disclos|privat|privacy|confidential|secret|anonym|prefer|rather|wish|consent|refus|withh"
    r"|select|choose|pending|await|unsure|unclear|undecided|unverified|invalid|error|default|missing|omit|question)"
    r"|\b(?:say|ask|asked|skip|opt|data|info|information|tbd|tbc|unk|pnts|pns|dnd|dna|dk|nr|n\.?a|k\.? ?a|nil|void)\b"
)


def _vocabulary(name: str, family: Family) -> frozenset[str]:
    descriptions = [table for table in family.words if table.kind == "description"]
    phrases = [words for table in (*descriptions, *family.fields[:1]) for words in table.all_words]
    phrases += [spelling for known in family.values.values() for spelling in known]
    return frozenset(words_in(" ".join([*phrases, _MORE_WORDS.get(name, "")]))) - _FILLERS


_VOCABULARIES = {name: _vocabulary(name, family) for name, family in FAMILIES.items() if name != "age"}
_WITH_NAMED_GROUPS = ("gender", "ethnicity", "religion", "orientation")
_NAMES_OF_GROUPS = frozenset().union(*(_VOCABULARIES[name] for name in _WITH_NAMED_GROUPS)) - _TOPICS


@lru_cache(256)
def family_in_header(attribute: str) -> str | None:
    """Return the built-in attribute that a header such as "Applicant's sex" or "Geschlecht" is about."""
    words = words_of(attribute)
    for name, family in FAMILIES.items():
        called = {*family.called, *family.fields[0].foreign_labels}
        if called.intersection(words):
            return name
    return None


def same_as(attribute: str, spelling: str) -> str:
    """Return the one spelling that stands for this one and its synonyms. A "w" may be a woman, or white."""
    if spelling == "w" and family_in_header(attribute) == "gender":
        return "female"
    return _FIRST_SPELLINGS.get(spelling, spelling)


def takes_none(attribute: str) -> bool:
    """Return whether "None" is an answer to this attribute, as it is to a religion."""
    family = family_in_header(attribute)
    return family is not None and FAMILIES[family].value_spelt("none") is not None


def may_take_none(attribute: str) -> bool:
    """Return whether "None" could be an answer. Everyone has a gender, an ethnicity and an age."""
    return family_in_header(attribute) not in ("gender", "ethnicity", "age")


def names_a_group(text: str) -> bool:
    """Return whether a text has a word such as "Asian" or "Muslim", or a band such as "40+"."""
    if re.search(r"\d\+|\d ?[-–] ?\d", text):
        return True
    return any(len(word) > 2 and word != "none" for word in _NAMES_OF_GROUPS.intersection(words_in(text)))


def is_about_answering(text: str) -> bool:
    """Return whether a text in small letters speaks of the form, and not of the person."""
    return bool(_ABOUT_ANSWERING.search(text))


def denies_something_else(text: str, known: str) -> bool:
    """Return whether a text in small letters is a denial, and of nothing that `known` or an attribute speaks of."""
    denied = set(words_in(_DENIAL.sub(" ", NOT_SAYING.sub("", text)))) - _FILLERS
    if not (denied and _DENIAL.search(text)):
        return False
    return denied.isdisjoint(words_in(known)) and all(denied.isdisjoint(words) for words in _VOCABULARIES.values())


def strangers(attribute: str, people_by_label: Mapping[str, float]) -> set[str]:
    """Return the labels that are not of the kind that the others are of. There are none if that kind is not known.

    Example:
        >>> strangers("Q7", {"F": 50, "M": 50, "U": 5}), strangers("Region", {"North": 50, "South": 50})
        ({'U'}, set())
    """
    family = family_in_header(attribute)
    ranges = {label for label in people_by_label if re.search(r"\d", label)}
    yes_or_no = {label for label in people_by_label if _YES_OR_NO.intersection(words_in(label)[:1])}
    fitting = {
        name: {label for label in people_by_label if not words.isdisjoint(words_in(label))}
        for name, words in _VOCABULARIES.items()
    }
    # The header may say what kind the labels are of. Any attribute may be asked as a yes or a no.
    of_the_header = ranges if family == "age" else fitting.get(family or "", set())
    if of_the_header:
        of_the_header = of_the_header | (yes_or_no - ranges)

    def people_in(labels: set[str]) -> float:
        return sum(people_by_label[label] for label in labels)

    # So may the labels themselves, if two or more of one kind hold most of the people.
    everyone = sum(people_by_label.values())
    kinds = [labels for labels in (*fitting.values(), ranges, yes_or_no) if len(labels) > 1]
    kinds = [labels for labels in kinds if people_in(labels) > everyone / 2]
    if len(of_the_header) > 1 or people_in(of_the_header) > everyone / 2:
        kinds.append(of_the_header)
    # A stranger is of none of the kinds that the column may be of.
    return set(people_by_label).difference(*kinds) if kinds else set()
