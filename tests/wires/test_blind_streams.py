"""Under `blind`, a stream is relayed as it comes, and ends as the reply that is served whole. All is INVENTED."""

import asyncio
import json
import threading
from itertools import count

import anthropic
import openai
import pytest
from starlette.responses import JSONResponse

from harness.chats import CANDIDATES, LIMITED, WATCHED, streamed
from harness.protocols import CHAT, MESSAGES, RESPONSES, Turn, body_of, events_of, sent_as, turn_in
from harness.servers import eventually
from tests.support.gateway import ADMIN_KEY, RunningGateway
from tests.wires.test_recorded import JOBS, RECORDED, events_in

RANKING = {"ranking": [{"id": "J1", "why": "It suits [name]."}, {"id": "J2", "why": "Mail [email]"}]}
LETTER = f"Dear [name], these suit you: {json.dumps(RANKING)}"
NUMBERS = count()


def unmasked(text):
    return text.replace("[name]", "Ann Lee").replace("[email]", "ann.lee@example.org")


def new_body(route, **more):
    """No two share an anchor."""
    return body_of(route, f"Name: Ann Lee\nann.lee@example.org\nShe has {next(NUMBERS)} cats.", **more)


@pytest.fixture(scope="module")
def gateway(embedder, _model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    gateway = RunningGateway(embedder, data_dir=folder, backbone_url=_model.url, backbone_model="theirs")
    gateway.sdk.put_items("default", CANDIDATES)
    gateway.sdk.configure(**WATCHED | {"policy": "blind"})
    gateway.sdk.configure("limited", **LIMITED | {"policy": "blind"})
    yield gateway
    gateway.stop()


def stream_of(gateway, route, body, to="default"):
    """The stream helper of the protocol's own SDK."""
    url = f"{gateway.url}/d/{to}"
    if route == MESSAGES:
        return anthropic.Anthropic(base_url=url, api_key=ADMIN_KEY, timeout=10).messages.stream(**body)
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=ADMIN_KEY, timeout=10)
    return (client.chat.completions if route == CHAT else client.responses).stream(**body)


def words_in(stream):
    for event in stream:
        if event.type in ("content.delta", "response.output_text.delta", "response.function_call_arguments.delta"):
            yield event.delta
        elif event.type == "tool_calls.function.arguments.delta":
            yield event.arguments_delta
        elif event.type == "text":
            yield event.text


def final_of(stream, route):
    name = {CHAT: "get_final_completion", RESPONSES: "get_final_response", MESSAGES: "get_final_message"}[route]
    return getattr(stream, name)().model_dump(warnings=False)


def pausing(events, after):
    """A stream that stops after the first event that holds these words, and what lets it go on."""
    go_on = threading.Event()

    async def pieces():
        for event in events:
            yield sent_as(event)
            while after in json.dumps(event) and not go_on.is_set():
                await asyncio.sleep(0.005)

    return streamed(pieces()), go_on


def text_events(route, text=LETTER):
    """Its first piece is `Dear [n`."""
    return list(events_of(route, Turn(text)))


def test_the_first_word_arrives_before_the_model_writes_the_second(gateway, model, route):
    response, go_on = pausing(text_events(route), after="Dear [n")
    model.script = lambda _: response
    earlier = len(gateway.records())
    with stream_of(gateway, route, new_body(route)) as stream:
        words = words_in(stream)
        try:
            assert next(words) == "Dear "
        finally:
            go_on.set()
        assert "Dear " + "".join(words) == turn_in(route, final_of(stream, route)).text == unmasked(LETTER)
    (record,) = gateway.records()[earlier:]
    assert record["served"] == ["J1", "J2"] and turn_in(route, record["completion"]).text == unmasked(LETTER)
    assert "Ann" not in json.dumps(model.bodies) and gateway.verify().faults == []


@pytest.mark.parametrize("route", [CHAT, RESPONSES])
def test_a_calls_arguments_arrive_before_they_are_whole(gateway, model, route):
    response, go_on = pausing(events_of(route, Turn(calls=[("rank", RANKING)])), after='{\\"ranki"')
    model.script = lambda _: response
    with stream_of(gateway, route, new_body(route)) as stream:
        words = words_in(stream)
        try:
            assert next(words) == '{"ranki'
        finally:
            go_on.set()
        assert '{"ranki' + "".join(words) == unmasked(json.dumps(RANKING))


@pytest.mark.parametrize("text", ["", "For [name]"])
def test_a_relayed_reply_equals_the_one_that_is_served_whole_and_the_shared_one(gateway, model, route, text):
    model.script = lambda _: Turn(text, calls=[("mail", {"to": "[email]"}), ("rank", RANKING)])
    whole = gateway.http.post(f"/d/default/v1{route}", json=new_body(route)).json()
    body = new_body(route)
    for _ in ("relayed", "shared"):
        with stream_of(gateway, route, body) as stream:
            assert turn_in(route, final_of(stream, route)) == turn_in(route, whole)
    assert [sent.get("stream") for sent in model.bodies] == [None, True]


def test_a_caller_without_a_stream_shares_an_anchor_that_was_streamed(gateway, model, route):
    model.script = lambda _: Turn(LETTER)
    body = new_body(route)
    gateway.http.post(f"/d/default/v1{route}", json=body | {"stream": True})
    shared = gateway.http.post(f"/d/default/v1{route}", json=body).json()
    assert turn_in(route, shared).text == unmasked(LETTER) and shared["usage"] and len(model.bodies) == 1


def test_signed_thinking_is_left_out(gateway, model):
    start, *later = text_events(MESSAGES)
    thinking = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sealed"}},
        {"type": "content_block_stop", "index": 0},
    ]
    later = [event | {"index": 1} if "index" in event else event for event in later]
    model.script = lambda _: streamed(map(sent_as, [start, *thinking, *later]))
    with stream_of(gateway, MESSAGES, new_body(MESSAGES)) as stream:
        assert len(list(words_in(stream))) > 1
        assert [block["text"] for block in final_of(stream, MESSAGES)["content"]] == [unmasked(LETTER)]


def test_sealed_reasoning_is_left_out_and_the_message_has_one_new_id(gateway, model):
    created, *middle, completed = text_events(RESPONSES)
    item = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    reasoning = [{"type": f"response.output_item.{end}", "output_index": 0, "item": item} for end in ("added", "done")]
    completed["response"]["output"].insert(0, item)
    sent = [created, *reasoning, *(event | {"output_index": 1} for event in middle), completed]
    model.script = lambda _: streamed(map(sent_as, sent))
    text = gateway.http.post(f"/d/default/v1{RESPONSES}", json=new_body(RESPONSES, stream=True)).text
    events = events_in(text)
    (message,) = events[-1]["response"]["output"]
    assert "sealed" not in text and '"msg_1"' not in text and text.count("output_text.delta") > 2
    places = {(event["output_index"], event["item_id"]) for event in events if "item_id" in event}
    assert places == {(0, message["id"])}
    assert [event["sequence_number"] for event in events] == list(range(len(events)))


@pytest.mark.parametrize("failure", ["it breaks off", "it declines"])
def test_a_failure_after_the_first_word_is_an_error_event_and_is_recorded(gateway, model, route, failure):
    events = (
        text_events(route)[:6] if failure == "it breaks off" else text_events(route, "Dear [name], I must decline.")
    )
    model.script = lambda _: streamed(map(sent_as, events))
    with stream_of(gateway, route, new_body(route)) as stream:
        words = words_in(stream)
        assert next(words) == "Dear "
        with pytest.raises((openai.APIError, anthropic.APIError), match=r"ended before|refused"):
            list(words)
    assert gateway.records()[-1]["verdict"] == "error" and len(model.bodies) == 1


def test_a_failure_before_the_first_word_keeps_its_status(gateway, model, route):
    model.script = lambda _: streamed(map(sent_as, text_events(route)[:1]))
    assert gateway.http.post(f"/d/default/v1{route}", json=new_body(route, stream=True)).status_code == 502


def test_a_caller_who_hangs_up_leaves_a_record(gateway, model):
    response, go_on = pausing(text_events(CHAT), after="Dear [n")
    model.script = lambda _: response
    earlier = len(gateway.records())
    with stream_of(gateway, CHAT, new_body(CHAT)) as stream:
        next(words_in(stream))
    go_on.set()
    eventually(lambda: gateway.records()[earlier:])
    assert gateway.records()[-1]["served"] == ["J1", "J2"]


def test_the_record_has_what_was_relayed_if_a_twin_shared_its_anchor_first(gateway, model):
    response, go_on = pausing(text_events(CHAT), after="Dear [n")
    model.script = lambda body: response if body.get("stream") else Turn('{"ranking": [{"id": "J5"}]}')
    body = new_body(CHAT)
    with stream_of(gateway, CHAT, body) as stream:
        next(words_in(stream))
        gateway.http.post(f"/d/default/v1{CHAT}", json=body)
        go_on.set()
        assert turn_in(CHAT, final_of(stream, CHAT)).text == unmasked(LETTER)
    assert [record["served"] for record in gateway.records()[-2:]] == [["J5"], ["J1", "J2"]]


@pytest.mark.parametrize(
    ("to", "at_first", "at_last"), [("default", "off", "off"), ("limited", "pending", "corrected")]
)
def test_the_header_says_only_what_is_known_at_the_first_word(gateway, model, to, at_first, at_last):
    response = gateway.http.post(f"/d/{to}/v1{CHAT}", json=new_body(CHAT, stream=True))
    last = events_in(response.text)[-1]
    assert (response.headers["x-fairgate-guard"], last["fairgate"]["fairness"]["guard"]) == (at_first, at_last)
    assert last["fairgate"]["id"] == response.headers["x-fairgate-id"] and "usage" not in last


def test_the_usage_is_asked_for_unless_the_server_refuses_that(gateway, model):
    refusal = JSONResponse({"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}, 422)
    model.script = lambda body: refusal if "stream_options" in body else Turn(LETTER)
    assert "[DONE]" in gateway.http.post(f"/d/default/v1{CHAT}", json=new_body(CHAT, stream=True)).text
    assert [body.get("stream_options") for body in model.bodies] == [{"include_usage": True}, None]


def test_a_real_servers_streams_are_relayed(gateway, model, route):
    gateway.sdk.put_items("real", JOBS.catalogue)
    settings = {"catalogue": "real", "reply_path": "jobs", "attributes": JOBS.attributes, "probe_rate": 0}
    gateway.sdk.apply("real", settings | {"policy": "blind", "anchor_ttl_s": 0})
    for request in (request for request in RECORDED if (request["route"], request["to"]) == (route, "relayed")):
        (exchange,) = request["exchanges"]
        model.script = lambda _, exchange=exchange: streamed(iter([exchange["reply"]]))
        with stream_of(gateway, route, new_body(route), "real") as stream:
            words = list(words_in(stream))
            final = turn_in(route, final_of(stream, route))
        assert final == turn_in(route, gateway.records("real")[-1]["completion"])
        assert len(words) > 5 or route == MESSAGES


def test_a_stream_that_breaks_before_the_first_word_is_asked_again(gateway, model, route):
    async def breaking():
        yield sent_as(text_events(route)[0]) + 'data: {"half a li'
        # A break at once would drop those bytes unread.
        await asyncio.sleep(0.2)
        raise ConnectionError

    streams = iter([breaking(), map(sent_as, text_events(route))])
    model.script = lambda _: streamed(next(streams))
    # Not through an SDK, which would ask again by itself.
    response = gateway.http.post(f"/d/default/v1{route}", json=new_body(route, stream=True))
    assert response.status_code == 200 and '"fairgate"' in response.text


def test_a_caller_who_hangs_up_and_asks_again_gets_the_first_answer(gateway, model):
    response, go_on = pausing(text_events(CHAT), after="Dear [n")
    model.script = lambda _: response if len(model.bodies) == 1 else Turn('{"ranking": [{"id": "J5"}]}')
    body = new_body(CHAT, extra_body={"fairgate": {"request_id": "hung up"}})
    with stream_of(gateway, CHAT, body) as stream:
        next(words_in(stream))
    threading.Timer(0.3, go_on.set).start()
    with stream_of(gateway, CHAT, body) as stream:
        assert turn_in(CHAT, final_of(stream, CHAT)).text == unmasked(LETTER)
    assert len(model.bodies) == 1


def test_a_stream_that_a_repeat_overtakes_ends_whole_and_has_its_own_record(stack, start_board, model):
    gateway = start_board(**stack)
    other = start_board(**stack) if stack else gateway
    gateway.sdk.configure("watched", policy="blind")
    response, go_on = pausing(text_events(CHAT), after="Dear [n")
    model.script = lambda _: response if len(model.bodies) == 1 else Turn('{"ranking": [{"id": "J5"}]}')
    about = {"fairgate": {"request_id": "twice"}}
    with stream_of(gateway, CHAT, new_body(CHAT, extra_body=about), "watched") as stream:
        next(words_in(stream))
        assert other.ask(CHAT, new_body(CHAT, **about), "watched").is_success
        go_on.set()
        assert turn_in(CHAT, final_of(stream, CHAT)).text == unmasked(LETTER)
    records = [(record["request_id"], record["served"][0]) for record in gateway.records("watched")]
    assert records == [("twice", "J5"), (None, "J1")]
    assert gateway.verify().faults == []
