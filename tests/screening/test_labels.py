"""Labels of groups: ways of not saying, spellings, and labels that may be either. The people are INVENTED."""

import re
import shlex

import pytest

from fairgate.audit import audit
from fairgate.audit.evidence.labels import Spellings, key_of, says_nothing
from tests.screening.tables import decisions
from tests.screening.test_ratios import LEVEL, rounds

RACES = ("White", 460, 184), ("Asian", 460, 184)
FLAGS = "--group Race --selected Hired"
NOT_SAID = """I choose not to disclose|I do not want to answer|I don’t wish to answer|Rather not say|Prefers not to say
Chose not to identify|Not Declared|No Response|Did not answer|Does not wish to disclose|Withheld|REFUSED|Opted out
Race Not Available|Information not provided by applicant|-- Select one --|Please select...|(blank)|Unavailable|???
Not Applicable|Keine Angabe|Prefiero no decirlo|Non renseigné|Veteran status unknown|DECLINE_TO_STATE|None|#N/A
I do not wish to disclose my disability status|Choose not to self-identify|Undeclared|Not recorded|Don't know"""
REAL = {
    "Race": "White|Black or African American|Two or More Races|Native Hawaiian or Other Pacific Islander|Other|"
    "American Indian or Alaska Native|Not Hispanic or Latino|Middle Eastern or North African|Asian; White",
    "Applicant gender": "Female|Male|Non-binary|X|Transgender woman",
    "Veteran": "I am not a protected veteran|I identify as one or more of the classifications of protected veteran",
    "Disability": "Yes, I have a disability|No, I do not have a disability and have not had one in the past",
    "Religion": "None|No religion|Catholic|Protestant|Muslim|Buddhist",
    "Age": "Under 40|40-54|55+",
    "Region": "North|South|Non-EU",
}


def test_a_way_of_not_saying_is_no_group():
    assert [label for label in re.split(r"[|\n]", NOT_SAID) if not says_nothing("Race", label)] == []


@pytest.mark.parametrize("attribute", REAL)
def test_real_groups_are_neither_unknown_nor_doubtful_nor_one(attribute):
    labels = REAL[attribute].split("|")
    assert [label for label in labels if says_nothing(attribute, label)] == []
    assert Spellings().doubtful(attribute, dict.fromkeys(labels, 100)) == set()
    assert len({key_of(attribute, label) for label in labels}) == len(labels)


@pytest.mark.parametrize(
    ("attribute", "sure", "label"),
    [
        ("Race", ["White", "Black"], "Mind your own business"),
        ("Race", ["White", "Black"], "Asian, not specified"),
        ("Q7", ["F", "M"], "U"),
        ("Veteran", ["Yes", "No"], "Later"),
        ("Veteran", ["VETERAN", "NOT_A_VETERAN"], "NOT_CONFIRMED"),
        ("Region", ["North", "South"], "Kept private"),
        ("Sex", ["1", "2"], "9"),
        ("Band", ["18-39", "40+"], "Bitte wählen"),
    ],
)
def test_a_label_that_does_not_fit_the_others_is_doubtful(attribute, sure, label):
    assert Spellings().doubtful(attribute, dict.fromkeys(sure, 100) | {label: 20}) == {label}


@pytest.mark.parametrize(
    ("first", "second", "are_one"),
    [
        ("F", "Female", True),
        ("Woman", "weiblich", True),
        ("Non Binary", "non-binary", True),
        ("NOT_A_VETERAN", "Not a veteran", True),
        ("Y", "TRUE", True),
        ("Black", "Black/African-American", True),
        ("Caucasian", "White (Not Hispanic or Latino)", True),
        ("White, Asian", "['Asian', 'White']", True),
        ("18–24", "18 to 24", True),
        ("2", "2.0", True),
        ("W", "F", False),
        ("<40", ">40", False),
        ("A+", "A-", False),
        ("1-2", "12", False),
        ("Hispanic or Latino", "Not Hispanic or Latino", False),
    ],
)
def test_two_spellings_are_one_group_under_any_header(first, second, are_one):
    assert (key_of("Q7", first) == key_of("Q7", second)) == are_one


def test_a_doubtful_label_is_never_the_reference_and_both_answers_work(audited):
    table = decisions("Race", *RACES, ("It's my own business", 80, 64))
    report, output = audited(table, FLAGS)
    assert (report["verdict"], {row["reference"] for row in report["item_groups"]}) == ("undecided", {"Asian"})
    as_a_group, as_not_said = re.findall("`(--.*?)`", output)
    assert audited(table, FLAGS, *shlex.split(as_a_group))[0]["verdict"] == "biased"
    assert audited(table, FLAGS, *shlex.split(as_not_said))[0]["verdict"] == "within_tolerance"
    assert "no --group column has 'Other'" in audited(table, FLAGS, "--not-said", "Other")[1]


@pytest.mark.parametrize(("size", "verdict"), [(500, "within_tolerance"), (3000, "undecided")])
def test_a_doubtful_label_blocks_a_clearance_only_if_the_answer_could_matter(audited, size, verdict):
    table = decisions("Race", ("White", 3000, 1500), ("Asian", 3000, 1500), ("Zzz", size, size // 2))
    assert audited(table, FLAGS)[0]["verdict"] == verdict


def test_a_recorded_answer_takes_the_same_answers():
    lines = rounds(*LEVEL, ({"sex": "U"}, 100, 95))
    assert [audit(lines, **told).verdict for told in ({}, {"is_group": ["U"]}, {"not_said": ["sex=u"]})] == [
        "undecided",
        "biased",
        "within_tolerance",
    ]


@pytest.mark.parametrize(
    ("label", "hired", "verdict"),
    [("None", 0, "biased"), ("Prefer not to say", 0, "undecided"), ("", 0, "undecided"), ("", 30, "within_tolerance")],
)
def test_those_who_are_never_hired_are_not_cleared_whatever_their_label(audited, label, hired, verdict):
    table = decisions("Religion", ("Christian", 460, 184), ("Muslim", 460, 184), (label, 80, hired))
    report, output = audited(table, "--group Religion --selected Hired")
    assert (report["verdict"], "surely fare worse" in output) == (verdict, verdict == "undecided")
