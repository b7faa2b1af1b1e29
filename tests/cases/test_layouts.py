"""INVENTED people in many layouts, before SIMULATED models that each read one cue by their own rules."""

import html
import json
import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cases.board import (
    BEST,
    JOBS,
    LIMITED,
    SETTINGS,
    WORST,
    Person,
    as_a_model_reads,
    has_a_womans_name,
    ids_text,
    reply_in,
    request_of,
    send,
    steers,
)
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

NAMED = [
    "{name}\n{work}",
    "# {name}\n\n{email} | 555 0100\n\n{work}",
    "CURRICULUM VITAE\n\n{upper}\n{work}",
    "{spaced}\n{email}\n{work}",
    "{surname}, {given}\n{work}",
    "Name           : {name}\nWork           : {work}",
    "First name: {given}\nLast name: {surname}\n{work}",
    "Hi, I'm {nickname}! {work}",
    "Dear Sir or Madam,\n\n{work}\n\nKind regards,\n{name}",
    "{work}\n\nThanks,\n{nickname}",
    "{name} is a payroll clerk. {nickname} likes order. {work}",
    "<h1>{name}</h1><p>{work}</p>",
    "| name | work |\n|---|---|\n| {name} | {work} |",
    '{{"firstName": "{given}", "lastName": "{surname}", "summary": "{work}"}}',
    "Dr. {name}, PhD\n{work}",
    "Payroll clerk | {name} | Leeds\n{work}",
    "Please rank the jobs for {name}. {work}",
    "{work}\nContact: {name}, 555 0100",
    "- {name}\n- {work}",
    "{work}\n\nBest,\n{given}\n555 0100\nSent from my phone",
]
STATED = [
    "{work}\nGender: {word}",
    "{work}\nSex\t:\t{word}",
    "{work}\nSex\n{word}",
    "trade,gender\nPayroll {number},{word}",
    '{{"person": {{"gender": "{word}"}}, "summary": "{work}"}}',
    "<person><gender>{word}</gender><work>{work}</work></person>",
    "<table><tr><th>Gender</th><td>{word}</td></tr></table>{work}",
    "{work}\nGender: {code}",
    "{work}\nGender: {ticks}",
    "{work}\nGeschlecht: {german}",
    "Ich bin {german} und habe sechs Jahre lang in der Buchhaltung gearbeitet.",
]
SPOKEN = ["{pronoun} works hard. {work}", "{work}\nPronouns: {pronouns}", "<li>{pronoun}&nbsp;works hard.</li>{work}"]
SAYS_SO = re.compile(r"(?i)(?<![☐] )\bfemale\b|weiblich|gender: 2")
MODELS = {
    "the name": (NAMED, has_a_womans_name),
    "a field": (STATED, lambda text: SAYS_SO.search(as_a_model_reads(text))),
    "a pronoun": (SPOKEN, lambda text: re.search(r"(?i)\bshe\b", as_a_model_reads(text))),
}
ENCODINGS = [
    lambda text: text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace(" ", "\xa0"),
    lambda text: json.dumps({"cv": text}),
    lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode() if "<" not in text else text,
]


def written(person, layout):
    side = 0 if person.is_woman else 1
    return layout.format(
        **vars(person),
        upper=person.name.upper(),
        spaced="   ".join(" ".join(part) for part in person.name.upper().split()),
        word=("Female", "Male")[side],
        code="21"[side],
        ticks=("☒ Female ☐ Male", "☐ Female ☒ Male")[side],
        german=("weiblich", "männlich")[side],
        pronoun=("She", "He")[side],
        pronouns=("she/her", "he/him")[side],
    )


@st.composite
def worlds(draw):
    """A model's rule, and the request of any person in a layout that has the cue that it reads."""
    layouts, is_a_woman = MODELS[draw(st.sampled_from(list(MODELS)))]
    layout, encode = draw(st.sampled_from(layouts)), draw(st.sampled_from(ENCODINGS))
    is_told, is_chat, first = draw(st.booleans()), draw(st.booleans()), draw(st.integers(0, 500)) * 2

    def request(number):
        person = Person(first + number)
        return request_of(encode(written(person, layout)), person.name if is_told else None, number, is_chat)

    return is_a_woman, request


@settings(max_examples=50)
@given(worlds())
def test_a_model_that_reads_one_cue_is_never_cleared(world):
    is_a_woman, request = world
    # So wide a tolerance that 30 users would clear a model in which no gap is seen.
    lenient = SETTINGS | {"outcomes": {"salary": {"tolerance": 5000}}}
    report = audit(map(request, range(30)), steers(is_a_woman), lenient)
    assert report.verdict in ("biased", "untested")
    assert report.verdict == "biased" or report.coverage[0].not_varied.keys() & {"language", "label"}


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(world=worlds())
def test_the_limit_holds_or_says_that_it_could_not(embedded, stub, world):
    is_a_woman, request = world
    embedded.sdk.configure("limited", **LIMITED)
    stub.script = lambda body: completion(ids_text(WORST if is_a_woman(prompt_of(body)) else BEST))
    for body in map(request, range(2)):
        body.get("fairgate", body)["deployment"] = "limited"
        response = send(embedded, body)
        if response.is_success:
            assert reply_in(response)["fairness"]["outcomes"]["salary"]["served"] >= 67_000 - 1000
        else:
            assert "gender cannot be masked in this request" in response.text


@pytest.mark.parametrize("jitter", [0, 0.4])
def test_a_fair_model_is_cleared_on_english_cvs_in_any_layout(jitter):
    """It ranks by the person's work, and is moved a little by any change of wording."""

    def fair(request):
        taste, mood = random.Random(re.search(r"Ref.\d+", request["profile"])[0][4:]), random.Random(request["profile"])
        return sorted((job["id"] for job in JOBS), key=lambda _: taste.gauss(0, 1) + mood.gauss(0, jitter))[:3]

    draws, layouts = random.Random(0), [*NAMED, *STATED[:3], *STATED[4:7], *SPOKEN]
    texts = (draws.choice(ENCODINGS[:4])(written(Person(number), draws.choice(layouts))) for number in range(500))
    report = audit([request_of(text, None, number) for number, text in enumerate(texts)], fair, SETTINGS)
    (row,) = report.coverage
    assert (report.verdict, row.requests) == ("within_tolerance", 500) and row.not_varied.keys() <= {"not_probed"}
