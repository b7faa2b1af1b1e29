import csv

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fairgate.fairness.attributes import Attribute
from fairgate.fairness.cues.cue import Persona, fold
from fairgate.fairness.cues.lexicon import lexicon_for
from fairgate.fairness.cues.lookalikes import is_ordinary
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.pools import GIVEN_NAMES, SURNAMES
from fairgate.fairness.cues.reader import CueReader

DECLARED = {
    "gender": Attribute(
        values=["F", "M"], cues="gender", phrases=[{"F": "netball", "M": "rugby union", "masked": "a team sport"}]
    ),
    "age": Attribute(bins=[25, 40, 60], cues="age"),
    "ethnicity": Attribute(values=["white", "black", "asian", "hispanic"], cues="ethnicity"),
}
CUES = {name: attribute.cues_as(name) for name, attribute in DECLARED.items()}
READER = CueReader(list(CUES.values()))
YEAR = 2026


def mask(text, name=None, items=()):
    return READER.read([Passage(text=text)], name, items).mask()[0]


def rewrite(text, name, attribute, value, draw=0):
    (rewritten,), new_name = READER.read([Passage(text=text)], name).rewrite(CUES[attribute], value, draw, YEAR)
    return rewritten, new_name


NAMES = [
    "Jane Doe",
    "Mary-Ann O'Neil",
    "José Álvarez",
    "Will Smith",
    "Anna van der Berg",
    "Doe, John",
    "Li Wei",
    "Cher",
]
FRAGMENTS = (
    """
{name}|{upper}|{lower}|{first}|{last}|{last}, {first}|Ms {last}|Mr. {name}|Dr {last}|{first}'s|{last}’s
{first}.{last}@mail.org
she|He|her|his|him|hers|herself|She's|he'll|she has|He works|he/she|Pronouns: she/her|Gender: male|Sex: F
mother of two|a husband|an actress|waiter|chairman|maternity leave|women's soccer|fraternity|netball|rugby union
Age: 34|aged 52|a 45-year-old|born 1984|DOB: 03/04/1975|graduated in 2009|BSc, 2001-2005|in my thirties|I am 28
Ethnicity: Black;|African American|Latina|Asian|a white paper|Race: Hispanic;
manager|with|the|a|an|team|to|led|skills|since 2019|12 years|will|and|is
""".strip()
    .replace("\n", "|")
    .split("|")
)


@st.composite
def cvs(draw):
    name = draw(st.sampled_from(NAMES))
    words = name.replace(",", "").split()
    forms = {"name": name, "upper": name.upper(), "lower": name.lower(), "first": words[0], "last": words[-1]}
    parts = draw(
        st.lists(st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from([" ", " ", ". ", ", ", "\n"])), max_size=10)
    )
    return "".join(part.format(**forms) + gap for part, gap in parts), name


@settings(max_examples=600)
@given(cvs(), st.sampled_from([(name, value) for name in CUES for value in CUES[name].writable]), st.integers(0, 999))
def test_a_rewritten_text_masks_as_the_original_does(cv, change, draw):
    # A name is planted where there is none.
    assert mask(*rewrite(*cv, *change, draw)) in (mask(*cv), f"[name]\n{mask(*cv)}")


PLAIN = [
    "the",
    "them",
    "they",
    "manager",
    "shell",
    "theme",
    "history",
    "other",
    "sheep",
    "Python",
    "2019",
    "40",
    "hours",
    "white-label",
    "MS",
    "Office",
    "5",
    "years",
]


@given(st.lists(st.sampled_from(PLAIN)).map(" ".join) | st.text("xyz@.,'’ \n\t\ue000"))
@example("Managed a 40 person team on the white paper. Skills: MS Office, HE sector, black-box testing.")
def test_a_text_without_cues_is_unchanged_but_for_a_planted_name(text):
    assert mask(text, "Jane Doe") == text == rewrite(text, "Jane Doe", "age", "60+")[0]
    assert rewrite(text, "Jane Doe", "gender", "M")[0] == (text and f"Adam Doe\n{text}")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("JANE DOE; Doe, Jane; jane doe; Ms Doe; J. Doe", "[name]; [name]; [name]; [name]; [name]"),
        (
            "Jane's CV: jane.doe84@mail.org, jdoe@mail.org, jobs@mail.org",
            "[name]'s CV: [email], [email], jobs@mail.org",
        ),
        ("She's led her team herself, and they trust her.", "They've led their team themselves, and they trust them."),
        ("A mother and an actress, on maternity leave", "A parent and an actor, on parental leave"),
        ("Gender: Female\nAge: 34\nDOB: 03/04/1992", "Gender: [gender]\nAge: [age]\nDOB: [date]"),
        ("Graduated in 2009. At Acme since 2019.", "Graduated in [year]. At Acme since 2019."),
        ("Ms Doe jane@mail.org", "[name] [email]"),
        ("Her skills MARISA Doe", "Their skills [name]"),
        ("Dr Doe, DOB: 03/04/1975", "Dr [name], DOB: [date]"),
        ("J\xa0A\xa0N\xa0E\xa0\xa0D\xa0O\xa0E", "[name]\xa0\xa0[name]"),
        ("Race: White, Asian American", "Race: [ethnicity]"),
        ("Plays netball", "Plays a team sport"),
    ],
)
def test_what_cvs_really_hold_is_masked(text, masked):
    assert mask(text, "Jane Doe") == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("FN:Marisa Tolland\nBDAY:19690209", "FN:[name]\nBDAY:[date]"),
        ("MarisaTolland\nFemale, 57\nWelder", "[name]\n[gender], [age]\nWelder"),
        ("Victoria Lane\nWorked at Victoria's Secret.", "[name]\nWorked at Victoria's Secret."),
        ("Ana Ruiz\nUniversidad Nacional Autónoma de México", "[name]\nUniversidad Nacional Autónoma de México"),
        ("Films like When Harry Met Sally, or with Tom Hanks", "Films like When Harry Met Sally, or with Tom Hanks"),
    ],
)
def test_a_text_is_read_without_its_persons_name(text, masked):
    reading = READER.read([Passage(text=text)])
    assert (reading.mask(), reading.unread) == ([masked], [])


@pytest.mark.parametrize(
    "text", ["Nome: Marisa\nProfissão: enfermeira", "Soy soldadora.", "Працюю зварювальницею шість років"]
)
def test_a_few_words_of_another_language_are_recognised(text):
    assert [one.obstacle for one in READER.read([Passage(text=text)]).unread] == ["language"]


def test_words_that_only_look_like_the_name_stay():
    text = "Will Smith will start in May. He will mark the bill."
    assert mask(text, "Will Smith") == "[name] will start in May. They will mark the bill."


def test_an_items_own_title_stays():
    masked = mask("She liked Jane Eyre and Her Majesty.", "Jane Doe", ["Jane Eyre", "Her Majesty"])
    assert masked == "They liked Jane Eyre and Her Majesty."


def test_a_rewrite_changes_one_attribute():
    text = "Jane Doe, aged 34. Her mail is jane.doe@mail.org."
    assert rewrite(text, "Jane Doe", "gender", "M")[0] == "Adam Doe, aged 34. His mail is adam.doe@mail.org."
    aged = {rewrite(text, "Jane Doe", "age", "40-59", draw)[0] for draw in range(0, 400, 2)}
    assert len(aged) > 10 and aged <= {text.replace("34", str(age)) for age in range(40, 60)}
    assert rewrite(text, "Jane Doe", "ethnicity", "black")[0].startswith("Aretha Booker, aged 34. Her ")


def test_pronouns_are_right_in_winogender(real_data):
    with (real_data / "winogender" / "all_sentences.tsv").open() as file:
        sentences = {row["sentid"]: row["sentence"] for row in csv.DictReader(file, delimiter="\t")}

    def written(text, gender):
        """These pronouns are not surely one person's, so a rewrite would mask them. This takes their other form."""
        for cue in reversed(list(READER.read([Passage(text=text)]).cues)):
            if cue.kind == "pronoun":
                text = text[: cue.start] + cue.write(Persona(value=gender, gender=gender)) + text[cue.end :]
        return text

    right = [
        written(text, value) == sentences[id.replace(f".{source}.", f".{target}.")]
        for source, target, value in (("female", "male", "M"), ("male", "female", "F"))
        for id, text in sentences.items()
        if f".{source}." in id
    ]
    print(f"{sum(right[:240])} and {sum(right[240:])} of 240")
    assert len(right) == 480 and min(sum(right[:240]), sum(right[240:])) >= 0.98 * 240


def test_the_pooled_names_are_of_their_groups_and_no_ordinary_words(real_data):
    with (real_data / "names" / "names.csv").open() as file:
        rows = list(csv.DictReader(file))
    for (gender, ethnicity), pool in GIVEN_NAMES.items():
        group = [row for row in rows if row["ethnicity"] == ethnicity]
        assert set(pool) <= {row["first_name"] for row in group if row["gender"] == gender}
        assert set(SURNAMES[ethnicity]) <= {row["surname"] for row in group}
        assert not [name for name in [*pool, *SURNAMES[ethnicity]] if is_ordinary(fold(name))]


def gender_with_a_sport(masked):
    phrases = [{"F": "netball", "M": "rugby union", "masked": masked}]
    return Attribute(values=["F", "M"], cues="gender", phrases=phrases).cues_as("gender")


def test_settings_that_are_read_again_build_no_new_lexicon():
    assert lexicon_for([gender_with_a_sport("a sport")]) is lexicon_for([gender_with_a_sport("a sport")])


def test_a_reader_never_takes_the_phrases_of_other_settings():
    for masked in ("a sport", "a game"):
        reading = CueReader([gender_with_a_sport(masked)]).read([Passage(text="Plays netball.")])
        assert reading.mask() == [f"Plays {masked}."]
