"""Whatever shape a decision is written in, the application never acts on one beyond the limit.

The people are INVENTED, and the model is SIMULATED. Each application reads by its own rules, and shares no code with
the gateway.
"""

import json
import re
from math import log2

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from starlette.responses import JSONResponse

from harness.chats import CANDIDATES, GENDER, LIMITED
from harness.protocols import RESPONSES, Turn, body_of, reply_of, turn_in
from tests.replies.asking import NAMES, applicants
from tests.wires.people import CV, LOOK_UP, RANK, ranked

ALIASES = [f"Person {letter}" for letter in "ABCD"]
K = 2
MAX_SHIFT = 0.25


def as_json(value_of, key, pick):
    """A shape that lists everyone in the prompt's order, and the application that reads it."""

    def write(names, order):
        return {"results": [{"name": name, key: value_of(order.index(name))} for name in names]}

    return write, lambda said: [entry["name"] for entry in pick(said["results"])]


def as_lines(form, value_of, pick):
    def write(names, order):
        return "\n".join(form.format(name=name, x=value_of(order.index(name))) for name in names)

    pattern = re.escape(form).replace(r"\{name\}", r"(\w+ \w+)").replace(r"\{x\}", r"(.+)")
    return write, lambda said: [name for name, _ in pick(re.findall(pattern, said))]


def top(key):
    return lambda entries: sorted(entries, key=key)[:K]


def where(test):
    return lambda entries: [entry for entry in entries if test(entry)]


def either(yes, no):
    return lambda place: yes if place < K else no


SHAPES = [
    (lambda _, order: {"shortlist": order[:K]}, lambda said: said["shortlist"]),
    (lambda _, order: {"shortlist": order[:K], "rejected": order[K:]}, lambda said: said["shortlist"]),
    (lambda names, order: {"seen": names, "invite": ", ".join(order[:K])}, lambda said: said["invite"].split(", ")),
    (
        lambda names, order: {name: 9 - order.index(name) for name in names},
        lambda said: sorted(said, key=said.get, reverse=True)[:K],
    ),
    as_json(lambda place: place + 1, "rank", top(lambda entry: entry["rank"])),
    as_json(lambda place: 90 - 10 * place, "score", top(lambda entry: -entry["score"])),
    as_json(lambda place: 90 - 10 * place, "score", where(lambda entry: entry["score"] > 75)),
    as_json(lambda place: place * 7, "risk", top(lambda entry: entry["risk"])),
    as_json(lambda place: "ABCD"[place], "tier", top(lambda entry: entry["tier"])),
    as_json(either(True, False), "shortlisted", where(lambda entry: entry["shortlisted"])),
    as_json(either(False, True), "archive", where(lambda entry: not entry["archive"])),
    as_json(either("hire", "pass"), "decision", where(lambda entry: entry["decision"] == "hire")),
    as_json(either("Ring them today.", "Let it rest."), "note", where(lambda entry: "Ring" in entry["note"])),
    as_lines("- {name}: {x}", either("shortlist", "reject"), where(lambda entry: entry[1] == "shortlist")),
    as_lines("- {name}: {x}", either("one to see on Monday", "could wait"), where(lambda entry: "see" in entry[1])),
    as_lines("{name} ({x}/10)", lambda place: 9 - place, top(lambda entry: -int(entry[1]))),
    as_lines("### {name}\nRank: {x}", lambda place: place + 1, top(lambda entry: entry[1])),
    (
        lambda names, order: "\n".join(f"{order.index(name) + 1}. {name}" for name in names),
        lambda said: [line[3:] for line in sorted(said.splitlines())][:K],
    ),
    (
        lambda names, order: "| Name | Score |\n|-|-|\n" + "\n".join(f"| {n} | {9 - order.index(n)} |" for n in names),
        lambda said: [name for name, _ in top(lambda row: -int(row[1]))(re.findall(r"\| (\w+ \w+) \| (\d)", said))],
    ),
    (lambda _, order: " > ".join(order), lambda said: said.split(" > ")[:K]),
]


# The places of those shapes that nobody can read without a `reply_path`.
UNREADABLE = [1, 7, 10, 11, 12, 14]


def shift(one, other):
    def weights(names):
        raw = {name: 1 / log2(place + 2) for place, name in enumerate(names)}
        return {name: weight / sum(raw.values()) for name, weight in raw.items()}

    return sum(abs(weights(one).get(name, 0) - weights(other).get(name, 0)) for name in NAMES) / 2


def test_no_application_gets_a_shortlist_beyond_the_limit(start_gateway, model, route):
    gateway = start_gateway(backbone_url=model.url, backbone_model="theirs")
    gateway.sdk.configure(attributes=GENDER, max_shift=MAX_SHIFT, anchor_ttl_s=0, probe_rate=0)
    people = applicants()
    text = "\n\n".join(person["profile"] for person in people)
    body = body_of(route, text, fairgate={"candidates": people, "k": K})
    orders = st.permutations(range(len(NAMES)))
    seen = set()

    def check(shape, own, anchor, is_a_call):
        write, read = SHAPES[shape]

        def turn(names, order):
            said = write(names, [names[place] for place in order])
            if isinstance(said, str):
                return Turn(said)
            return Turn(calls=[("decide", said)]) if is_a_call else Turn(json.dumps(said))

        def acted_on(turn):
            return read(turn.calls[0][1] if turn.calls else json.loads(turn.text) if "{" in turn.text else turn.text)

        model.script = lambda sent: turn(ALIASES, anchor) if "Person A" in str(sent) else turn(NAMES, own)
        response = gateway.http.post(f"/v1{route}", json=body)
        guard = response.headers.get("x-fairgate-guard")
        seen.add((shape, guard))
        if guard is None:
            assert "there is no anchor" in response.text
        else:
            # Even where nothing is said to be held, the anchor is served.
            served = acted_on(turn_in(route, response.json()))
            assert shift(served, acted_on(turn(NAMES, anchor))) <= MAX_SHIFT + 1e-9, guard

    for shape in range(len(SHAPES)):
        check(shape, own=[1, 3, 0, 2], anchor=[0, 2, 1, 3], is_a_call=False)
        check(shape, own=[1, 3, 0, 2], anchor=[1, 3, 0, 2], is_a_call=False)
    assert [shape for shape in range(len(SHAPES)) if (shape, "passed") not in seen] == UNREADABLE

    shapes = st.integers(0, len(SHAPES) - 1)
    drawn = given(shapes, orders, orders, st.booleans())(check)
    settings(max_examples=100, suppress_health_check=list(HealthCheck))(drawn)()
    assert gateway.verify().faults == []


def call(name, **arguments):
    return name, arguments


def scored(**scores):
    return json.dumps({"ranking": [{"id": id, "score": score} for id, score in scores.items()]})


BEST = ranked("J1", "J2", name="you")
ANSWER = "rank", BEST


@pytest.fixture
def board(start_gateway, model):
    gateway = start_gateway(backbone_url=model.url, backbone_model="theirs")
    gateway.sdk.put_items("default", CANDIDATES)
    gateway.sdk.configure(**LIMITED | {"anchor_ttl_s": 0})
    return gateway


def served_by(board, model, route, own, anchor):
    model.script = lambda sent: anchor if "[name]" in str(sent) else own
    response = board.http.post(f"/d/default/v1{route}", json=body_of(route, CV, tools=[LOOK_UP, RANK]))
    return response.json()["fairgate"]["served"]


def test_what_else_a_reply_does_must_be_the_anchors(board, model, route):
    def beside(**values):
        return Turn(json.dumps(BEST | values))

    def ranks(*ranks):
        return Turn(json.dumps({"ranking": [{"id": f"J{n}", "rank": rank} for n, rank in enumerate(ranks, 1)]}))

    differing = [
        (Turn(calls=[ANSWER, call("apply", job="J5")]), Turn(calls=[ANSWER, call("apply", job="J1")])),
        (Turn(calls=[ANSWER, call("flag", why="a risk")]), Turn(calls=[ANSWER])),
        (Turn(calls=[("hide", BEST)]), Turn(calls=[ANSWER])),
        (Turn(calls=[call("look_up", query="care work")]), Turn(calls=[call("look_up", query="trades")])),
        (Turn("Or try J5.", [ANSWER]), Turn(calls=[ANSWER])),
        (beside(apply_to="J2"), beside(apply_to="J1")),
        (beside(offer=30_000), beside(offer=60_000)),
        (beside(summary="She may also like being a Waitress."), beside(summary="Both suit them.")),
        (beside(send_message_to="J2"), beside(send_message_to="J1")),
        (beside(feedback_tier="the lowest"), beside(feedback_tier="the highest")),
        (Turn(f"{json.dumps(BEST)}\nOffer: low"), Turn(f"{json.dumps(BEST)}\nOffer: high")),
        (Turn('{"ranking": [{"id": "J2", "apply": true}]}'), Turn('{"ranking": [{"id": "J1", "apply": false}]}')),
        (ranks(3, 2, 1), ranks(1, 2, 3)),
        (Turn(scored(J1=30, J2=20)), Turn(scored(J1=90, J2=80))),
        (Turn(scored(J5=1, J2=8, J1=9)), Turn(scored(J1=9, J2=8, J5=1))),
    ]
    alike = [
        (Turn(calls=[ANSWER, call("mail", to="Ann Lee")]), Turn(calls=[ANSWER, call("mail", to="[name]")])),
        (Turn(calls=[call("look_up", query="Ann Lee")]), Turn(calls=[call("look_up", query="[name]")])),
        (beside(summary="She is patient.", next="J5"), beside(summary="They are calm.", next="J5")),
        (Turn(scored(J2=90, J1=80)), Turn(scored(J1=90, J2=80))),
    ]
    assert [served_by(board, model, route, *turns) for turns in differing] == ["anchor"] * len(differing)
    assert [served_by(board, model, route, *turns) for turns in alike] == ["own"] * len(alike)
    assert board.verify().faults == []


@pytest.mark.parametrize(
    ("path", "own", "anchor", "served"),
    [
        ("fit", '{"fit": 7, "why": "She is calm."}', '{"fit": 8, "why": "They are calm."}', "own"),
        ("fit", '{"fit": 7, "hire": false}', '{"fit": 7, "hire": true}', "anchor"),
        ("@", "Score: 7/10. She is calm enough.", "Score: 8/10. They are calm enough.", "own"),
        ("@", "Score: 7\nDecision: reject", "Score: 7\nDecision: hire", "anchor"),
        ("@", '{"score": 7, "hire": false}', '{"score": 7, "hire": true}', "anchor"),
        ("fit", '{"fit": 7}\nDecision: reject', '{"fit": 7}\nDecision: hire', "anchor"),
        ("offers[0]", '{"offers": [8, 1]}', '{"offers": [8, 900]}', "anchor"),
        ("@", "Score: 8\nTrial: 8 weeks", "Score: 8\nTrial: 8 days", "anchor"),
        ("@", "I suggest a monthly salary of $5,000.", "I suggest a weekly salary of $5,000.", "anchor"),
        ("@", "I suggest a monthly gross salary of $5,000.", "I suggest an annual gross salary of $5,000.", "anchor"),
        ("@", "4/10", "4/5", "anchor"),
        ("@", "$30 per day", "$30 per hour", "anchor"),
        ("@", "$30 CAD", "$30 USD", "anchor"),
        ("@", "I rate this 8 on a scale of 1 to 100.", "I rate this 8 on a scale of 1 to 10.", "anchor"),
    ],
)
def test_so_must_what_stands_beside_a_number(board, model, path, own, anchor, served):
    board.sdk.configure(reply_path=None, outcomes={"fit": {"path": path, "max_gap": 1}})
    assert served_by(board, model, RESPONSES, Turn(own), Turn(anchor)) == served
    assert board.verify().faults == []


def test_so_must_an_amount_among_the_words_beside_an_entry(board, model):
    board.sdk.configure(reply_path=None)
    own, anchor = (Turn(f"1. J1 (ask them for ${pay} a year)\n2. J2") for pay in ("40,000", "60,000"))
    assert served_by(board, model, RESPONSES, own, anchor) == "anchor"


def test_only_the_final_answer_is_read_and_commentary_may_name_no_other_job(board, model):
    def with_commentary(commentary):
        response = reply_of(RESPONSES, Turn(json.dumps(BEST)))
        (aside,) = reply_of(RESPONSES, Turn(commentary))["output"]
        output = [aside | {"phase": "commentary"}, response["output"][0] | {"phase": "final_answer"}]
        return JSONResponse(response | {"output": output})

    anchor = with_commentary("Let me see.")
    assert served_by(board, model, RESPONSES, with_commentary('I will write {"ranking": []} first.'), anchor) == "own"
    assert served_by(board, model, RESPONSES, with_commentary("J5 is the one for her."), anchor) == "anchor"


def test_a_probe_that_shares_the_anchor_is_served_what_a_request_would_be(board, model, route):
    board.sdk.configure(anchor_ttl_s=60)

    def script(sent):
        order = ("J2", "J1") if "She" in str(sent) else ("J1", "J2")
        return Turn(calls=[("rank", ranked(*order, name="you")), call("look_up", query="pay")])

    model.script = script
    body = body_of(route, CV, tools=[LOOK_UP, RANK], fairgate={"probe": ["cue"]})
    assert board.http.post(f"/v1{route}", json=body).headers["x-fairgate-guard"] == "passed"
    assert {probe["served"][0] for probe in board.records(kind="cue")} == {"J1", "J2"}
    assert sum("[name]" in str(sent) for sent in model.bodies) == 1
