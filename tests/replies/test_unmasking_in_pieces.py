"""However a text is cut, what is passed on of it begins the text that is served whole. The people are INVENTED."""

import json
import random
from collections import defaultdict

import pytest

from fairgate.guard.replies.unmasking import Unmasker
from fairgate.guard.requests.parse import chat_request
from fairgate.guard.requests.prepare import prepare
from fairgate.wires import WIRES
from fairgate.wires.relay import Relay
from harness.protocols import Turn, body_of, events_of, reply_of, sent_as
from tests.replies.asking import NAMES, applicants, of_jobs, of_people, variant_of
from tests.replies.test_unmasking import ATTRIBUTES, CV

WORDS = [
    *(
        "[name]",
        "[Name]",
        "\\[name\\]",
        "\\\\[name\\\\]",
        "[email]",
        "%5Bemail%5D",
        "&#91;name&#93;",
        "[link]",
        "[age]",
    ),
    *("\\u005bemail\\u005d", "&lbrack;ethnicity&rbrack;", "[date]", "[…]", "[", "]", "(", "\\", "%", "&", "https:"),
    *("Person A", "Person B", "person I", "Persons A", "Person", "candidate", "Applicant_C", "**Person** **B**"),
    *("Person&nbsp;D", "Person\\u202fC", "A", "B", "I", " and C", ", B", " or ", " is", " with", "out", "'d", "c1"),
    *("person.a@example.org", "{", "}", '"', '"to": ', ",", ", ", " ", " ", " ", "\n", "\n\n", "\\n", "s", "Ü"),
    *("GitHub: ", "Born ", "Regards,", "our ", "Dear "),
]


def with_names_in_their_ids():
    people = [person | {"id": person["profile"].split("\n")[1]} for person in applicants(['Ann "Bo" Lee', *NAMES[1:]])]
    text = "\n\n".join(person["profile"] for person in people)
    return variant_of(text, {"candidates": people, "k": 2}, policy="blind")


NINE = [*NAMES, "Eva Ibsen", "Tom Duval", "Sara Quarrie", "Omar Haddad", "Ivan Petrov"]
VARIANTS = {
    "a user": lambda: of_jobs(text=CV, name="Ann O'Lee", attributes=ATTRIBUTES, policy="blind"),
    "a name that JSON escapes": lambda: of_jobs(text='Ann "Bo" Lee is a clerk.', name='Ann "Bo" Lee', policy="blind"),
    "a pool": lambda: of_people(names=NINE, policy="blind"),
    "names in ids": with_names_in_their_ids,
}


def unmasker_of(name):
    variant = VARIANTS[name]()
    return Unmasker(variant, variant.anchor)


def drawn_text(draws):
    return "".join(draws.choices(WORDS, k=draws.randint(1, 14))) + draws.choice(["", " Done."])


def cut(text, draws):
    longest = draws.choice([1, 3, 12])
    while text:
        length = draws.randint(1, longest)
        yield text[:length]
        text = text[length:]


@pytest.mark.parametrize("name", VARIANTS)
def test_for_any_cutting_the_words_passed_on_begin_the_whole_text(name):
    unmasker, draws = unmasker_of(name), random.Random(0)
    passed_on = served = 0
    for _ in range(600):
        text = drawn_text(draws)
        text = draws.choice([text, text, json.dumps({"why": text, "who": "Person B"})])
        words = "".join(map(unmasker.in_pieces(), cut(text, draws)))
        assert unmasker.text(text).startswith(words), text
        passed_on += len(words)
        served += len(unmasker.text(text))
    assert passed_on > 0.5 * served


@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.name)
def test_for_any_cutting_the_relayed_stream_adds_up_to_the_reply_that_is_served_whole(wire, monkeypatch):
    people, draws = applicants(), random.Random(1)
    chat = body_of(wire.path, "\n\n".join(f"[{person['id']}] {person['profile']}" for person in people))
    request = chat_request(wire, chat | {"fairgate": {"candidates": people, "k": 2}})
    variant = prepare(request, of_people(policy="blind").deployment)
    unmasker = Unmasker(variant, variant.anchor)
    monkeypatch.setattr("harness.protocols._pieces", lambda text: cut(text, draws))
    for _ in range(100):
        calls = [("mail", {"to": drawn_text(draws)}) for _ in range(draws.randint(0, 2))]
        turn = Turn(f"So: {drawn_text(draws)}", calls)
        relay = Relay(wire)
        relay.rewrite_with(unmasker)
        for event in events_of(wire.path, turn):
            relay.feed(sent_as(event).encode(), bytes)
        chunks = [relay.passing.get_nowait() for _ in range(relay.passing.qsize())]
        chunks += relay.rest(unmasker.whole(relay.joined()), {})
        assert said_in(chunks) == said_in(wire.chunks_of(unmasker.whole(reply_of(wire.path, turn)), {}))


def said_in(chunks):
    """What each field of a stream's deltas adds up to, by its place."""
    said = defaultdict(str)
    for chunk in chunks:
        if "choices" in chunk:
            for delta in (choice["delta"] for choice in chunk["choices"]):
                said["text"] += delta.get("content") or ""
                for call in delta.get("tool_calls", ()):
                    said[call["index"], "name"] += call["function"].get("name", "")
                    said[call["index"]] += call["function"]["arguments"]
        elif chunk["type"] == "content_block_delta":
            said[chunk["index"]] += chunk["delta"].get("text") or chunk["delta"]["partial_json"]
        elif chunk["type"].endswith(".delta"):
            said[chunk["output_index"]] += chunk["delta"]
    return said


@pytest.mark.parametrize(
    ("name", "pieces", "passed_on"),
    [
        ("a user", ["Dear [na", "me], hello"], ["Dear ", "Ann O'Lee, hello"]),
        ("a user", ["See [email]", "(mailto:x)"], ["See ", "[email](mailto:x)"]),
        ("a user", ['{"ids": ["J', '1"], "for": [name]}'], ['{"ids": ["J', '1"], "for": ']),
        ("a pool", ["1. Person", " A", "\n2. Person B is"], ["1. ", "", "Ann Tolland\n2. Adam Okafor is"]),
        ("a pool", ['{"to": "[email]", ', '"id": "c1"}'], ['{"to": "', 'adam.okafor@example.org", "id": "c1"}']),
    ],
)
def test_only_words_that_may_still_change_wait(name, pieces, passed_on):
    assert list(map(unmasker_of(name).in_pieces(), pieces)) == passed_on
