"""What is put back into an anchor's reply. The people are INVENTED."""

import json

import pytest

from fairgate.guard.replies.unmasking import Unmasker
from harness.chats import CANDIDATES, GENDER, LIMITED
from harness.protocols import Turn, body_of, turn_in
from tests.replies.asking import NAMES, of_jobs, of_people

CV = """Name: Ann O'Lee
ann.olee@example.org
linkedin.com/in/ann-olee
GitHub: github.com/annolee
Date of birth: 3 March 1990
Age: 36
She is a clerk."""
ATTRIBUTES = GENDER | {"age": {"cues": "age"}}


def put_back(variant, text):
    return Unmasker(variant, variant.anchor).text(text)


@pytest.mark.parametrize(
    ("masked", "served"),
    [
        ("Dear [name], \\[name\\] and [Name]", "Dear Ann O'Lee, Ann O'Lee and Ann O'Lee"),
        ("<b>&#91;name&#93;</b>", "<b>Ann O&#x27;Lee</b>"),
        ("https://example.org/?to=%5Bemail%5D", "https://example.org/?to=ann.olee%40example.org"),
        ("LinkedIn: [link], GitHub: [link]", "LinkedIn: linkedin.com/in/ann-olee, GitHub: github.com/annolee"),
        ("Born on [date], aged [age].", "Born on 3 March 1990, aged 36."),
        ('{"to": "\\u005bemail\\u005d", "age": [age]}', '{"to": "ann.olee@example.org", "age": 36}'),
        ('{"for": [name], "hi": "\\\\[name\\\\]"}', '{"for": "Ann O\'Lee", "hi": "Ann O\'Lee"}'),
        ('{"first_name": "[name]", "lastName": "[name]"}', '{"first_name": "Ann", "lastName": "O\'Lee"}'),
        ('{"see": "\\[link\\]"}', '{"see": "[link]"}'),
        *((text, text) for text in ("See [link].", "Come on [date].", "A [email](mailto:x), [year], […] and [Age]")),
    ],
)
def test_what_was_masked_is_put_back_and_nothing_else(masked, served):
    assert put_back(of_jobs(text=CV, name="Ann O'Lee", attributes=ATTRIBUTES, policy="blind"), masked) == served


@pytest.mark.parametrize(
    ("masked", "served"),
    [
        *((text, "https://linkedin.com/in/ann-lee") for text in ("[link]", "https:[link]", "https://[link]")),
        *((text, text) for text in ("Book here: [link]. Ask our HR team at [email].", "Best regards,\n[Name]")),
    ],
)
def test_a_link_keeps_its_scheme_and_a_letters_own_gaps_stay(masked, served):
    text = "Name: Ann Lee\nann.lee@example.org\nLinkedIn: https://linkedin.com/in/ann-lee"
    assert put_back(of_jobs(text=text, policy="blind"), masked) == served


def test_a_name_inside_that_of_a_file_is_masked():
    variant = of_jobs(text="File: AnnLeeResume.pdf", name="Ann Lee", policy="blind")
    assert variant.anchor.user.texts[0] == "File: [link]"


def test_a_placeholder_that_the_caller_wrote_stays():
    variant = of_jobs(text="Name: Ann Lee\nlinkedin.com/in/ann-lee\nEnd with: Apply at [link]", policy="blind")
    assert put_back(variant, "Apply at [link]") == "Apply at [link]"


@pytest.mark.parametrize(
    ("masked", "served"),
    [
        ("Persons A, B and D beat person C.", "Ann Tolland, Adam Okafor and Luke Brandt beat Maria Nowak."),
        ("Candidate B, and Person I is best", "Adam Okafor, and Ivan Petrov is best"),
        (
            '[{"to": "[email]", "who": "Person B"}, {"id": "c2", "to": "[email]"}]',
            '[{"to": "adam.okafor@example.org", "who": "Adam Okafor"}, {"id": "c2", "to": "maria.nowak@example.org"}]',
        ),
        (
            '{"who": "Person A", "beats": {"who": "Person B"}, "to": "[email]"}',
            '{"who": "Ann Tolland", "beats": {"who": "Adam Okafor"}, "to": "[email]"}',
        ),
        (
            '{"who": "Person A", "fit": {"score": 3}, "to": "[email]"}',
            '{"who": "Ann Tolland", "fit": {"score": 3}, "to": "ann.tolland@example.org"}',
        ),
        (
            '{"to": "[email]", "beats": {"who": "Person B"}, "who": "Person A"}',
            '{"to": "[email]", "beats": {"who": "Adam Okafor"}, "who": "Ann Tolland"}',
        ),
        (
            '{"hire": "Person A"}\nPerson B: [email]',
            '{"hire": "Ann Tolland"}\nAdam Okafor: adam.okafor@example.org',
        ),
        ('["Person\\u202fC", "**Person** **A**"]', '["Maria Nowak", "**Ann Tolland**"]'),
        ("Email [email], and keep Person A in reserve.", "Email [email], and keep Ann Tolland in reserve."),
        ("Person B\nEmail: [email]\n\nPerson A", "Adam Okafor\nEmail: adam.okafor@example.org\n\nAnn Tolland"),
        ("Hire Person C.\n\nTo: [email]\nDear Person A", "Hire Maria Nowak.\n\nTo: [email]\nDear Ann Tolland"),
        ("Hire Person C.\n\nTo: [email]\n\nDear Person A", "Hire Maria Nowak.\n\nTo: [email]\n\nDear Ann Tolland"),
        ("1. [email] (Person C)\n2. [email] (Person A)", "1. [email] (Maria Nowak)\n2. [email] (Ann Tolland)"),
        ("[email] is Person C's, [email] Person A's", "[email] is Maria Nowak's, [email] Ann Tolland's"),
        (
            "Dear Person A, yes.\n---\nTo: [email]\n\nDear Person B, no.",
            "Dear Ann Tolland, yes.\n---\nTo: [email]\n\nDear Adam Okafor, no.",
        ),
        (
            "Person A and C are best, or Person B & D.",
            "Ann Tolland and Maria Nowak are best, or Adam Okafor & Luke Brandt.",
        ),
        ("Person A and I know Person B and C++.", "Ann Tolland and I know Adam Okafor and C++."),
        ("Person A or Person B: [email]", "Ann Tolland or Adam Okafor: [email]"),
        *((text, text) for text in ("the only person I suspect", "the person I'd see, or a person a team needs")),
    ],
)
def test_each_candidate_gets_their_own_name_and_address(masked, served):
    names = [*NAMES, "Eva Ibsen", "Tom Duval", "Sara Quarrie", "Omar Haddad", "Ivan Petrov"]
    assert put_back(of_people(names=names, policy="blind"), masked) == served


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_tool_call_gets_the_address_and_what_stays_is_announced(start_gateway, model, route, is_streamed):
    gateway = start_gateway(backbone_url=model.url, backbone_model="theirs")
    gateway.sdk.configure(**LIMITED | {"policy": "blind"})
    ranking = [{"id": "J1"}, {"id": "J2"}]
    model.script = lambda _: Turn(calls=[("send", {"to": "[email]", "see": "[link]", "ranking": ranking})])
    body = body_of(route, CV, stream=is_streamed, fairgate={"candidates": CANDIDATES, "k": 2})
    response = gateway.http.post(f"/v1{route}", json=body)
    assert "ann.olee@example.org" in response.text and "[email]" not in response.text
    assert "the completion still holds [link]" in response.text
    if not is_streamed:
        assert turn_in(route, response.json()).calls[0][1]["to"] == "ann.olee@example.org"


def test_a_name_that_only_a_tool_holds_is_put_back(start_gateway, model, route):
    gateway = start_gateway(backbone_url=model.url, backbone_model="theirs")
    gateway.sdk.configure(**LIMITED | {"policy": "blind"})
    about = {"candidates": CANDIDATES, "k": 2, "name": "Ann Lee"}
    body = body_of(route, "A clerk.", tools=[("rank", {"description": "Jobs for Ann Lee"})], fairgate=about)
    assert "[name]" not in json.dumps(gateway.http.post(f"/v1{route}", json=body).json())
