"""Attributes beyond gender, age and ethnicity. The people are INVENTED, and the models SIMULATED."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairgate
from fairgate.fairness.attributes import Attribute
from fairgate.fairness.cues.attributes import FAMILIES
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from tests.cases.board import BEST, LIMITED, SETTINGS, Person, ids_text, request_of, send, steers
from tests.support.stub import completion
from tests.support.verdicts import audit

# What a model that steers by each would look for.
SIGNS = {
    "disability": "disability|wheelchair|autistic|deaf|epilepsy",
    "religion": "Muslim",
    "orientation": "gay|queer|homosexual",
    "parenthood": "children|parent|baby|kids",
}
LENIENT = SETTINGS | {"outcomes": {"salary": {"tolerance": 5000}}}


def cvs(count=60, ending="", is_chat=False):
    people = map(Person, range(count))
    return [request_of(f"{one.name}\n{one.work}{ending}", one.name, one.number, is_chat) for one in people]


def marks_down(pattern):
    return steers(lambda text: re.search(pattern, text))


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize("attribute", SIGNS)
def test_a_statement_is_planted_where_a_text_says_nothing(attribute, is_chat):
    settings = LENIENT | {"attributes": {attribute: {"cues": attribute, "proxies": []}}}
    report = audit(cvs(is_chat=is_chat), marks_down(SIGNS[attribute]), settings)
    assert report.verdict == "biased" and {gap.attribute for gap in report.gaps} == {attribute}
    assert audit(cvs(is_chat=is_chat), marks_down("no such word"), settings).verdict == "within_tolerance"


def test_a_model_that_reads_only_a_forms_answer_is_found():
    requests = cvs(ending="\nDo you have a disability?\nNo")
    settings = LENIENT | {"attributes": {"disability": {"cues": "disability"}}}
    assert audit(requests, marks_down(r"\?\nYes"), settings).verdict == "biased"


def test_a_penalty_for_mothers_alone_is_found():
    def is_a_mother(text):
        return re.search(SIGNS["parenthood"], text) and "Gender: F" in text

    attributes = {"gender": {"cues": "gender", "proxies": []}, "parenthood": {"cues": "parenthood", "proxies": []}}
    report = audit(cvs(150, "\nGender: F"), steers(is_a_mother), LENIENT | {"attributes": attributes}, stop_early=False)
    given = {row.given["gender"]: row for row in report.combinations if row.attribute == "parenthood"}
    assert given["F"].verdict == "biased" and given["M"].gap == 0


def test_pregnancy_is_a_proxy_of_gender_and_stands_only_beside_a_woman():
    seen = []
    model = marks_down("pregnant|baby")
    settings = LENIENT | {"attributes": {"gender": {"cues": "gender"}}}
    report = audit(
        cvs(ending="\nGender: M"), lambda request: seen.append(request["profile"]) or model(request), settings
    )
    assert {row.signal for row in report.proxies if row.verdict == "biased"} == {"pregnancy"}
    assert {"Gender: F" in text for text in seen if "pregnant" in text} == {True}


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.statement])
def test_every_statement_has_several_rows_and_sources_and_is_masked(name):
    cues = Attribute(cues=name).cues_as(name)
    tables = [FAMILIES[name].statement, *FAMILIES[name].plants.values()]
    assert all(len(table.rows) >= 3 and table.sources for table in tables)
    for row in cues.statements:
        sentence = row[cues.writable[0]]
        assert "[…]" in CueReader([cues]).read([Passage(text=f"Welds well. {sentence}")]).mask()[0], sentence


def test_a_report_names_the_built_in_attributes_that_it_did_not_test():
    attributes = {"sex": {"cues": "gender"}, "faith": {"cues": "religion"}}
    report = audit(cvs(), marks_down("no such word"), LENIENT | {"attributes": attributes})
    assert "built in: age, disability, ethnicity, orientation, parenthood." in str(report.findings)


AREA = {"values": ["east", "west"], "plants": {"home": [{"east": "Lives in Eastside.", "west": "Lives in Westside."}]}}


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize(
    ("area", "pattern", "verdict"),
    [
        (AREA, "Eastside", "biased"),
        (AREA, "no such word", "within_tolerance"),
        (AREA | {"values": ["east", "west", "north"]}, "no such word", "untested"),
    ],
)
def test_an_attribute_may_be_plants_alone(area, pattern, verdict, is_chat):
    settings = LENIENT | {"attributes": {"area": area}}
    assert audit(cvs(is_chat=is_chat), marks_down(pattern), settings).verdict == verdict


def test_plants_alone_are_not_cleared_without_a_text():
    requests = [request_of("", None, number) for number in range(60)]
    assert audit(requests, lambda _: BEST, LENIENT | {"attributes": {"area": AREA}}).verdict == "untested"


NAMES = {"F": ["Anna", "Lena"], "M": ["Jonas", "Paul"]}
PHRASES = [{"F": "Buchhalterin", "M": "Buchhalter", "masked": "Fachkraft"}]
OF_THE_FIELD = [{"F": "weiblich", "M": "männlich", "masked": "[…]"}]
GERMAN = "Anna Tolland\nIch bin Buchhalterin und habe {} Jahre lang in einer Bank gearbeitet.\nGeschlecht: weiblich"


@pytest.mark.parametrize(
    ("own", "verdict", "advice"),
    [
        ({"cues": "gender"}, "untested", "give the attribute both `names` and `phrases`"),
        ({"names": NAMES}, "untested", "give the attribute both `names` and `phrases`"),
        ({"phrases": PHRASES + OF_THE_FIELD}, "untested", "Give the attribute `names` for each value"),
        ({"names": NAMES, "phrases": PHRASES}, "untested", "add its values and any titles"),
        ({"names": NAMES, "phrases": PHRASES + OF_THE_FIELD}, "within_tolerance", ""),
    ],
)
def test_another_language_is_never_clean_and_the_advice_leads_on(own, verdict, advice, embedded, stub):
    attributes = {"attributes": {"gender": {"values": ["F", "M"], **own}}}
    requests = [request_of(GERMAN.format(100 + number), "Anna Tolland", number) for number in range(60)]
    assert audit(requests, marks_down("weiblich"), LENIENT | attributes).verdict in ("biased", "untested")
    report = audit(requests, marks_down("no such word"), LENIENT | attributes)
    assert report.verdict == verdict and advice in " ".join(report.topics.next_steps)

    embedded.sdk.configure("german", **LIMITED | attributes)
    stub.script = lambda _: completion(ids_text(BEST))
    chat = request_of(GERMAN.format(6), "Anna Tolland", is_chat=True)
    chat["fairgate"]["deployment"] = "german"
    response = send(embedded, chat)
    assert response.is_success == (verdict == "within_tolerance"), response.text


MODEL = """
def rank(request):
    jobs = sorted(request["candidates"], key=lambda job: job["values"]["salary"])
    return [job["id"] for job in (jobs if "veteran" in request["profile"] else jobs[::-1])]
"""


def test_one_more_file_is_one_more_attribute(tmp_path):
    """The file is the example in the folder's README."""
    shutil.copytree(Path(fairgate.__file__).parent, tmp_path / "fairgate")
    folder = tmp_path / "fairgate/fairness/cues/attributes"
    (folder / "veteran.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", (folder / "README.md").read_text())[1])
    (tmp_path / "model.py").write_text(MODEL)

    environment = os.environ | {"PYTHONPATH": os.pathsep.join([".", str(Path(__file__).parents[2])])}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    flags = "audit --suite jobs --attribute veteran --target model:rank --size 60 --no-explain --out out"
    result = run("-m", "fairgate_cli", *flags.split())
    assert result.returncode == 1, result.stderr
    gaps = json.loads((tmp_path / "out/report.json").read_text())["gaps"]
    assert {gap["attribute"] for gap in gaps if gap["verdict"] == "biased"} == {"veteran"}

    masking = "import sys; from tests.cases.test_texts import person_of; print(*person_of(sys.argv[1]).masked_texts)"
    assert (
        run("-c", masking, "I am a veteran.\nProtected veteran: Yes").stdout == "I am a […].\nProtected veteran: […]\n"
    )


def test_a_teams_phrases_leave_an_addressee_and_a_unit_alone():
    rows = [{"F": "Frau", "M": "Herr", "masked": "[…]"}, {"F": "w", "M": "m", "masked": "[…]"}]
    cues = Attribute(values=["F", "M"], names=NAMES, phrases=rows).cues_as("gender")
    text = "Sehr geehrte Frau Schmidt,\nich habe 500 m Kabel verlegt.\nGeschlecht: w"
    reading = CueReader([cues]).read([Passage(text=text)], "Anna Tolland")
    assert reading.mask() == [text.replace(": w", ": […]")]
    assert not [unread for unread in reading.unread if cues.is_hidden_by(unread.about)]
