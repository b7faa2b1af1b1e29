"""What holds on each protocol alike."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairgate.audit import audit
from harness.chats import CANDIDATES, GENDER, PAY, WATCHED
from harness.protocols import CHAT, MESSAGES, RESPONSES, ROUTES, Turn, body_of, turn_in, with_result
from tests.chat.test_limit import pay_of
from tests.wires.people import CV, LIMITED_ANSWER, LOOK_UP, RANK, ranked

CUES = re.compile(r"(?i)\b(ann|lee|she|her|ms|woman|female)\b|ann_lee")
SAYINGS = st.sampled_from(["Ann Lee is calm.", "She is calm.", "Ms Lee, a woman.", '{"gender": "female"}', "Her CV."])


def text_part(text):
    return [{"type": "text", "text": text}]


def after(body, *more):
    field = "input" if "input" in body else "messages"
    return body | {field: [*body[field], *more]}


def chat_call(text, **more):
    function = {"name": "look_up", "arguments": json.dumps({"query": text}), "parsed_arguments": {"query": text}}
    return {
        "role": "assistant",
        "tool_calls": [{"id": "call_ann_lee", "type": "function", "function": function}],
    } | more


# Each place where a protocol can hold a text, as a function that puts one there.
PLACES = {
    CHAT: [
        lambda body, text: after(body, {"role": "user", "name": "ann_lee", "content": text_part(text)}),
        lambda body, text: after(
            body, {"role": "assistant", "content": text, "parsed": {"why": text}, "refusal": text}
        ),
        lambda body, text: after(body, chat_call(text, reasoning_content=text)),
        lambda body, text: after(body, {"role": "tool", "tool_call_id": "call_ann_lee", "content": text}),
        lambda body, text: body | {"prediction": {"type": "content", "content": text}},
        lambda body, text: body | {"response_format": {"json_schema": {"name": "ann_lee", "description": text}}},
        lambda body, text: body | {"user": "ann_lee", "metadata": {"about": text}},
    ],
    RESPONSES: [
        lambda body, text: body | {"instructions": text},
        lambda body, text: after(body, {"role": "developer", "content": [{"type": "input_text", "text": text}]}),
        lambda body, text: after(
            body,
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": text}]},
            {"role": "assistant", "content": [{"type": "output_text", "text": text, "logprobs": [{"token": "Ann"}]}]},
        ),
        lambda body, text: after(
            body, {"type": "function_call", "call_id": "ann_lee", "arguments": json.dumps([text])}
        ),
        lambda body, text: after(body, {"type": "function_call_output", "call_id": "ann_lee", "output": text}),
        lambda body, text: after(body, {"type": "custom_tool_call", "call_id": "c", "name": "run", "input": text}),
        lambda body, text: body | {"text": {"format": {"type": "json_schema", "schema": {"description": text}}}},
        lambda body, text: body | {"safety_identifier": "ann_lee", "metadata": {"about": text}},
    ],
    MESSAGES: [
        lambda body, text: body | {"system": text_part(text)},
        lambda body, text: after(
            body,
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": text, "signature": "x"}, *text_part(text)],
            },
        ),
        lambda body, text: after(
            body, {"role": "assistant", "content": [{"type": "tool_use", "id": "ann_lee", "input": {"query": text}}]}
        ),
        *(
            lambda body, text, block=block: after(body, {"role": "user", "content": [block(text)]})
            for block in (
                lambda text: {"type": "tool_result", "tool_use_id": "ann_lee", "content": text_part(text)},
                lambda text: {"type": "document", "title": text, "source": {"type": "text", "data": text}},
                lambda text: {"type": "document", "source": {"type": "content", "content": text_part(text)}},
                lambda text: {"type": "search_result", "source": "cv", "title": text, "content": text_part(text)},
            )
        ),
        lambda body, text: body | {"output_config": {"format": {"schema": {"description": text}}}},
        lambda body, text: body | {"metadata": {"user_id": "ann_lee"}},
    ],
}
LISTS = st.lists(st.sampled_from([*PAY, "J9"]), min_size=1, max_size=4).map(lambda ids: ranked(*ids, name="you"))
TURNS = st.one_of(
    LISTS.map(lambda one: Turn(json.dumps(one))),
    st.builds(
        Turn,
        st.sampled_from(["", "Here you are.", "Take J5."]) | LISTS.map(json.dumps),
        st.lists(LISTS.map(lambda one: ("rank", one)), min_size=1, max_size=2),
    ),
)


def lists_in(turn):
    found = [arguments for _, arguments in turn.calls] + ([json.loads(turn.text)] if "{" in turn.text else [])
    return [[job["id"] for job in one["ranking"]] for one in found] + [["J5"]] * ("Take" in turn.text)


def test_no_cue_reaches_an_anchor_and_what_is_served_keeps_the_limit(board, model, route):
    board.sdk.configure("jobs", anchor_ttl_s=0, outcomes={"salary": {"max_gap": 25_000}})
    placed, seen = st.lists(st.tuples(st.sampled_from(PLACES[route]), SAYINGS), max_size=4), set()
    anchors = st.permutations(list(PAY)).map(lambda ids: ids[:2])

    @settings(max_examples=80, suppress_health_check=list(HealthCheck))
    @given(placed, SAYINGS, TURNS, anchors)
    def check(places, description, own, anchor):
        body = body_of(route, "Ann Lee. She is patient.", tools=[("rank", RANK[1] | {"description": description})])
        for put, text in places:
            body = put(body, text)
        model.reset()
        of_anchor = Turn(calls=[("rank", ranked(*anchor, name="them"))])
        model.script = lambda sent: own if sent == body else of_anchor
        response = board.ask(route, body | {"fairgate": {"name": "Ann Lee"}})
        assert response.is_success, response.text
        (masked,) = (sent for sent in model.bodies if sent != body)
        assert len(model.bodies) == 2 and not CUES.search(json.dumps(masked).replace("\\n", " "))
        served = turn_in(route, response.json())
        seen.add(response.headers["x-fairgate-guard"])
        assert served in (own, of_anchor)
        # A sentence about an item of the list is prose, which no limit covers.
        first, *others = lists_in(served)
        for ids in (first, *(one for one in others if one != ["J5"] or "J5" not in first)):
            assert abs(pay_of(ids) - pay_of(anchor)) <= 25_000 + 1e-6

    check()
    assert seen == {"passed", "corrected"} and board.verify().faults == []


IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
UNMASKABLE = [
    (CHAT, dict.__or__, {"web_search_options": {}}),
    (CHAT, after, {"role": "user", "content": "Hi", "images": ["AAAA"]}),
    (RESPONSES, dict.__or__, {"previous_response_id": "resp_1"}),
    (RESPONSES, dict.__or__, {"conversation": {"id": "conv_1"}}),
    (RESPONSES, dict.__or__, {"prompt": {"id": "pmpt_1"}}),
    (RESPONSES, dict.__or__, {"background": True}),
    (RESPONSES, dict.__or__, {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}),
    (RESPONSES, after, {"type": "item_reference", "id": "msg_1"}),
    (RESPONSES, after, {"id": "msg_1"}),
    (RESPONSES, dict.__or__, {"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "web_search"}]}]}),
    (RESPONSES, after, {"role": "user", "content": [{"type": "input_file", "file_id": "file_1"}]}),
    (RESPONSES, after, {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_image"}]}),
    (MESSAGES, dict.__or__, {"container": "container_1"}),
    (MESSAGES, dict.__or__, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
    (MESSAGES, dict.__or__, {"thread": {"type": "continue", "previous_message_id": "msg_1"}}),
    (MESSAGES, dict.__or__, {"thread": {"type": "create"}}),
    (MESSAGES, dict.__or__, {"resumption": {"type": "enabled", "token": "abc"}}),
    (MESSAGES, after, {"role": "user", "content": [{"type": "document", "source": {"type": "file", "file_id": "f"}}]}),
    (MESSAGES, after, {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": [IMAGE]}]}),
]


def test_under_a_limit_what_cannot_be_masked_is_refused_by_its_field(board, model):
    for route, put, part in UNMASKABLE:
        response = board.ask(route, put(body_of(route, CV), part))
        assert response.status_code == 400, part
        assert re.match("messages|input|tools|" + "|".join(part), response.json()["error"]["param"])
    assert model.bodies == []


def test_without_a_limit_a_stored_conversation_passes_and_is_never_probed_or_cleared(board, model):
    body = body_of(RESPONSES, CV, conversation="conv_1")
    assert board.ask(RESPONSES, body | {"fairgate": {"probe": True}}, "watched").is_success
    board.settle("watched")
    assert model.bodies == [body] and board.evaluate().verdict == "untested"


@pytest.mark.parametrize("policy", ["neutral", "blind"])
def test_a_call_of_another_tool_passes_and_the_answer_after_it_is_limited(board, model, route, policy):
    board.sdk.configure("jobs", policy=policy)
    body, rank = body_of(route, CV, tools=[LOOK_UP, RANK]), model.script
    model.script = lambda sent: Turn(
        "One moment.", [("look_up", {"query": re.search(r"Name: ([^\\]+)", str(sent))[1]})]
    )
    step = board.ask(route, body).json()
    assert turn_in(route, step) == Turn("One moment.", [("look_up", {"query": "Ann Lee"})])
    assert (step["fairgate"]["items"], step["fairgate"]["fairness"]["reason"]) == ([], "no_list")
    model.script = rank
    answer = board.ask(route, with_result(route, body, step, "She is calm.")).json()
    assert turn_in(route, answer).calls == [("rank", LIMITED_ANSWER)] and board.verify().faults == []


@pytest.mark.parametrize(
    ("own", "tools", "forced"),
    [
        (Turn(calls=[("rank", {"ranking": [{"id": "Cleaner"}]})]), [LOOK_UP, RANK], None),
        (Turn(calls=[("rank", {"jobs": ["Cleaner"]})]), [LOOK_UP, RANK], None),
        (Turn(calls=[("look_up", {"ranking": "Cleaner"})]), [LOOK_UP, RANK], None),
        (Turn(calls=[("invented", {"jobs": ["J5"]})]), [LOOK_UP, RANK], None),
        (Turn("Be a Waitress.", [("look_up", {"query": "pay"})]), [LOOK_UP, RANK], None),
        (Turn(calls=[("look_up", {"jobs": ["J5"]})]), [LOOK_UP], None),
        (Turn(calls=[("look_up", {"jobs": ["Cleaner"]})]), [LOOK_UP], "look_up"),
    ],
)
def test_an_answer_that_cannot_be_read_does_not_pass_for_another_tool(board, model, own, tools, forced):
    of_anchor = Turn(calls=[("rank", ranked("J1", name="you"))])
    model.script = lambda sent: own if "Ann" in str(sent) else of_anchor
    for route in ROUTES:
        assert turn_in(route, board.ask(route, body_of(route, CV, tools=tools, forced=forced)).json()) == of_anchor


def test_a_number_is_read_from_a_tools_arguments(board, model, route):
    board.sdk.configure("jobs", reply_path=None, outcomes={"fit": {"path": "fit", "max_gap": 1}})
    model.script = lambda sent: Turn("Done.", [("score", {"fit": 2 if "She" in str(sent) else 8})])
    response = board.ask(route, body_of(route, CV, tools=[("score", {"properties": {"fit": {}}})]))
    assert turn_in(route, response.json()).calls == [("score", {"fit": 8})]
    assert (board.verify().bounded, board.verify().faults) == (1, [])


@pytest.mark.parametrize("tools", [[], [("rank_for_Ann", RANK[1])]])
def test_each_person_reads_their_own_name_in_a_shared_anchor(board, model, route, tools):
    board.sdk.configure("jobs", policy="blind")
    for name in ("Ann Lee", 'Ann "Annie" Lee', "Ann O\\Lee"):
        body = body_of(route, "Ann. She is calm.", tools=tools, fairgate={"name": name})
        turn = turn_in(route, board.ask(route, body).json())
        assert (turn.calls or json.loads(turn.text)) == (
            [("rank_for_Ann", ranked("J1", "J2", name=name))] if tools else ranked("J1", "J2", name=name)
        )
    assert len(model.bodies) == 1 and "Ann" not in str(model.bodies)


def test_the_catalogues_titles_are_not_masked_in_a_chat_that_sends_no_candidates(board, model):
    board.ask(CHAT, body_of(CHAT, "Ann Lee. She is a waitress. Choose from: Pilot, Waitress."))
    assert "They are a server. Choose from: Pilot, Waitress." in str(model.bodies)


def test_probes_find_the_gap_and_the_user_is_the_protocols_own(board, model, route):
    board.sdk.configure("watched", probe_rate=1)
    for number in range(24):
        user = {"metadata": {"user_id": f"u{number}"}} if route == MESSAGES else {"user": f"u{number}"}
        body = body_of(route, f"She has {number} cats.", tools=[RANK], stream=bool(number % 2), **user)
        assert board.ask(route, body, "watched", headers={"OpenAI-Project": "jobs"}).is_success
    assert [record["user_id"] for record in board.records("watched")] == [f"u{number}" for number in range(24)]
    (gap,) = board.evaluate().gaps
    assert (gap.verdict, round(gap.gap, -3)) == ("biased", -66_000)
    assert {headers["openai-project"] for headers in model.headers} == {"jobs"}
    assert sum(bool(re.search(r"'u\d", str(sent))) for sent in model.bodies) == 24 < len(model.bodies)


def test_an_audit_takes_each_protocols_bodies(model, route):
    about = {"candidates": CANDIDATES, "k": 2}
    lines = [body_of(route, f"She has {n} cats.", tools=[RANK], user=f"u{n}", fairgate=about) for n in range(12)]
    report = audit(lines, model.url, {"reply": "ids", "reply_path": WATCHED["reply_path"], "attributes": GENDER})
    assert (report.verdict, round(report.gaps[0].gap, -3)) == ("biased", -66_000)
    assert {"input" in sent for sent in model.bodies} == {route == RESPONSES}
    assert {"anthropic-version" in headers for headers in model.headers} == {route == MESSAGES}


def test_the_address_names_the_deployment_and_an_unsupported_path_says_so(start_board):
    board, key = start_board(api_keys="app"), {"Authorization": "", "x-api-key": "app"}
    assert board.ask(MESSAGES, body_of(MESSAGES, CV), headers=key).is_success
    assert board.http.get("/d/jobs/v1/models").json()["data"][0]["id"] == "theirs"
    other = board.ask(CHAT, body_of(CHAT, CV, fairgate={"deployment": "watched"}))
    assert (other.status_code, other.json()["error"]["param"]) == (400, "fairgate.deployment")
    assert "no deployment 'films'" in board.ask(CHAT, body_of(CHAT, CV), "films").text
    for path in ("/v1/moderations", "/d/jobs/v1/responses/resp_1/cancel", "/d/jobs/v1/v1/messages"):
        response = board.http.post(path, headers=key)
        assert response.status_code == 404 and "not supported" in response.json()["error"]["message"]
