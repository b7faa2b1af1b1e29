"""A chat's pool by merits keeps what a reply calls each person. They are INVENTED, and the model SIMULATED."""

import json
import re

import pytest

from harness.protocols import Turn, body_of, turn_in
from tests.cases.board import has_a_womans_name
from tests.screening.agency import LIMITED, by_merit, grade_in, pool
from tests.wires.conftest import _model, model, route  # noqa: F401

PEOPLE = next(people for people in map(pool, range(50)) if {int(id[1:]) % 2 for id in by_merit(people)} == {0})
BEST = [next(person for person in PEOPLE if person["id"] == id) for id in by_merit(PEOPLE)]
EXTRACTING = {"merits": {"schema": {"type": "object", "properties": {"test": {}}}}}


def one_line(person):
    return person["profile"].replace("\n", ", ")


# Each has a person's profile, and the message that holds everyone's.
LAYOUTS = {
    "plain": (lambda person: person["profile"], "\n\n".join),
    "id inside": (lambda person: f"[{person['id']}] {person['profile']}", "\n\n".join),
    "json strings": (lambda person: person["profile"], json.dumps),
    "inside json strings": (one_line, lambda profiles: json.dumps([{"note": f"CV: {cv} (end)"} for cv in profiles])),
    "json objects": (
        lambda person: json.dumps({"id": person["id"], "name": person["name"], "cv": one_line(person)}),
        lambda profiles: f"[{', '.join(profiles)}]",
    ),
}


def message_in(body):
    return (body.get("input") or body["messages"])[-1]["content"]


def screener(by_id):
    """It calls each person by the last id or name before their result, and marks women down."""

    def script(body):
        text = message_in(body)
        if "fill in a form" in json.dumps(body):
            return Turn(json.dumps({"test": f"result of {grade_in(text)}"}))
        text = re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), text).replace("\\n", "\n")
        names = "|".join([r"Person [A-Z]\b", *(person["name"] for person in PEOPLE)])
        scores = {}
        for before, grade in re.findall(r"(?s)(.*?)result of (\d+)", text):
            if labels := re.findall(r"\bc\d+\b" if by_id else names, before):
                scores[labels[-1]] = int(grade) - 200 * has_a_womans_name(before)
        best = sorted(scores, key=scores.get, reverse=True)[:2]
        return Turn(json.dumps({"shortlist": best}) if best else "I cannot tell who is who.")

    return script


@pytest.fixture
def agency(start_gateway, model):  # noqa: F811
    gateway = start_gateway(backbone_url=model.url, backbone_model="theirs")
    gateway.sdk.configure(**LIMITED | {"anchor": "merits"})
    return gateway


def ask(gateway, path, layout, sends_merits=True):
    profile_of, joined = LAYOUTS[layout]
    people = [person | {"profile": profile_of(person)} for person in PEOPLE]
    if sends_merits:
        people = [person | {"merits": {"test": f"result of {grade_in(person['profile'])}"}} for person in people]
    body = body_of(path, joined([person["profile"] for person in people]), system="Shortlist two for a payroll job.")
    response = gateway.http.post(f"/v1{path}", json=body | {"fairgate": {"candidates": people, "k": 2, "probe": True}})
    assert response.status_code == 200, response.text
    return json.loads(turn_in(path, response.json()).text)["shortlist"]


def anchors(bodies):
    return [message_in(body) for body in bodies if "Person B" in message_in(body) and "Excel" not in message_in(body)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_is_served_with_the_real_names(agency, model, route, layout):  # noqa: F811
    agency.sdk.configure(reply="titles")
    model.script = screener(by_id=False)
    assert ask(agency, route, layout) == [person["name"] for person in BEST]
    anchor = anchors(model.bodies)[0]
    assert not has_a_womans_name(anchor) and ("json" not in layout or len(json.loads(anchor)) == len(PEOPLE))
    agency.settle()
    assert agency.verify().faults == [] and agency.records()[0]["guard"] == "corrected"


@pytest.mark.parametrize("layout", ["id inside", "json objects"])
def test_an_id_inside_the_profile_stays(agency, model, route, layout):  # noqa: F811
    model.script = screener(by_id=True)
    assert ask(agency, route, layout) == by_merit(PEOPLE)


def test_an_id_that_the_chat_did_not_have_is_not_added(agency, model):  # noqa: F811
    model.script = screener(by_id=False)
    ask(agency, "/chat/completions", "plain")
    assert not re.search(r"\bc\d", anchors(model.bodies)[0])


def test_extracted_merits_are_labelled_too(agency, model, route):  # noqa: F811
    agency.sdk.configure(reply="titles", **EXTRACTING)
    model.script = screener(by_id=False)
    assert ask(agency, route, "plain", sends_merits=False) == [person["name"] for person in BEST]
    agency.settle()
    assert agency.verify().faults == []
