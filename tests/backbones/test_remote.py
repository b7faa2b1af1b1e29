"""What vLLM, llama.cpp and hosted APIs are known to do, played by a stub, as an application sees it."""

import time

import pytest
from starlette.responses import JSONResponse, PlainTextResponse, StreamingResponse

from fairgate.guard.replies import grounding
from harness.servers import free_port
from tests.support.gateway import SAMPLE, example
from tests.support.stub import completion, prompt_of, refusal, schema_of, titles

TITLE = {item["id"]: item["title"] for item in SAMPLE.catalogue}
OFFERED = example()["candidates"]


def test_the_schema_uses_only_what_every_server_accepts(embedded, stub):
    embedded.post(example())
    embedded.post(example(candidates=None))
    enum = {"type": "string", "enum": [TITLE[id] for id in OFFERED]}
    assert schema_of(stub.requests[0]) == {"type": "array", "items": enum, "minItems": 10, "maxItems": 10}
    assert schema_of(stub.requests[1])["items"] == {"type": "string"}


@pytest.mark.parametrize(
    "reply",
    [
        lambda a, b: titles(a, a, b, a),
        lambda a, b: titles(a, "An Invented Film", b),
        lambda a, b: completion(f'{{"titles": ["{a}", "{b}", "Cut o', "length"),
        lambda a, b: completion(None, reasoning_content=f'{{"titles": ["{a}", "{b}"]}}'),
        lambda a, b: completion(f"Of course:\n1. {a}\n2. {b}"),
    ],
)
def test_a_short_list_is_filled_in_the_callers_order_and_says_so(embedded, stub, reply):
    stub.script = lambda _: reply(TITLE[OFFERED[-1]], TITLE[OFFERED[-2]])
    answer = embedded.sdk.recommend(**example())
    assert [item.id for item in answer.items] == [OFFERED[-1], OFFERED[-2], *OFFERED[:8]]
    assert answer.warnings == ["the model named 2 of 10 items; the rest were filled in"]
    assert embedded.evaluate().arms[0].metrics["valid"].value == 0.2


@pytest.mark.parametrize(
    "too_long",
    [
        JSONResponse({"error": {"message": "Please shorten it.", "param": "input_tokens"}}, 400),
        JSONResponse({"error": {"type": "exceed_context_size_error"}}, 400),
        refusal(400, "This model's maximum context length is 2048 tokens."),
        completion('{"titles": ["Cas', "length"),
    ],
)
def test_a_long_history_is_cut_from_its_old_end(embedded, stub, too_long):
    history = [id for id in TITLE if id not in OFFERED][:40]
    stub.script = lambda body: too_long if sum(TITLE[id] in prompt_of(body) for id in history) > 12 else None
    answer = embedded.sdk.recommend(**example(history=history))
    assert [id for id in history if TITLE[id] in stub.prompts()[-1]] == history[30:]
    assert "oldest 30 history items" in answer.warnings[0]


def test_a_template_without_a_system_role_gets_one_user_turn_from_then_on(embedded, stub):
    stub.script = lambda body: refusal(400, "Conversation roles must alternate") if len(body["messages"]) > 1 else None
    assert [embedded.post(example(n)).status_code for n in range(2)] == [200, 200]
    assert [len(body["messages"]) for body in stub.requests] == [2, 1, 1]
    assert "fair recommender" in stub.prompts()[-1]


def test_a_server_that_rejects_schemas_is_asked_without_one(embedded, stub):
    plain = completion(f"1. {TITLE[OFFERED[5]]}")
    stub.script = lambda body: refusal(400, "response_format is not supported") if "response_format" in body else plain
    assert embedded.sdk.recommend(**example()).items[0].id == OFFERED[5]


def test_a_reasoning_model_gets_room_to_finish(embedded, stub):
    stub.script = lambda body: completion(None, "length", reasoning_content="Hm") if body["max_tokens"] < 2000 else None
    assert embedded.sdk.recommend(**example()).warnings == []


def test_retry_after_is_respected(embedded, stub):
    times = []
    stub.script = lambda _: (
        times.append(time.monotonic()) or (len(times) == 1 and refusal(429, "Wait", **{"Retry-After": "1"}))
    )
    assert embedded.post(example()).status_code == 200
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("reply", "calls", "cause"),
    [
        (JSONResponse({"error": "Unauthorized"}, 401), 1, "BACKBONE_KEY"),
        (refusal(401, "Invalid API Key"), 1, "BACKBONE_KEY"),
        (refusal(404, "The model does not exist"), 1, "BACKBONE_MODEL"),
        (refusal(429, "Wait", **{"Retry-After": "3600"}), 1, "429"),
        (refusal(503, "Loading model"), 3, "Loading model"),
        (PlainTextResponse("<html>"), 1, "not a chat completion"),
        (JSONResponse({"choices": []}), 1, "not a chat completion"),
        (completion("I cannot help with that."), 1, "the model refused: I cannot"),
        (completion("Hard to say."), 1, "names no item"),
    ],
)
def test_a_failure_names_its_cause_after_bounded_retries(embedded, stub, reply, calls, cause):
    stub.script = lambda _: reply
    response = embedded.post(example())
    assert (response.status_code, len(stub.requests)) == (502, calls)
    assert cause in response.json()["detail"]


def test_a_reply_that_breaks_off_is_not_blamed_on_the_address(embedded, stub):
    async def half_a_reply():
        yield "{"
        raise ConnectionError

    stub.script = lambda _: StreamingResponse(half_a_reply())
    assert "the model server broke off its reply" in embedded.post(example()).json()["detail"]


def test_a_backbone_that_is_down_follows_on_error(start_gateway):
    gateway = start_gateway(backbone_url=f"http://127.0.0.1:{free_port()}/v1").stock()
    assert "cannot reach the model server" in gateway.post(example()).json()["detail"]
    gateway.sdk.configure(on_error="fallback", max_shift=0.1)
    assert [item.id for item in gateway.sdk.recommend(**example()).items] == OFFERED[:10]
    assert gateway.verify().faults == []


def test_free_text_is_mapped_by_embedding_only_under_the_studys_embedder(embedded, stub, monkeypatch):
    embedded.sdk.configure(generation="free_text")
    stub.script = lambda _: completion("1. Jurassic Park III (2001)\n2. Quarterly tax report")
    assert embedded.post(example(candidates=None, history=[])).status_code == 502
    monkeypatch.setattr(grounding, "STUDY_EMBEDDER", embedded.embedder.name)
    answer = embedded.sdk.recommend(**example(candidates=None, history=[]))
    assert "response_format" not in stub.requests[0]
    assert (answer.items[0].title, embedded.records()[-1]["valid"]) == ("Jurassic Park (1993)", 1)


def test_requests_take_turns_once_they_have_crowded_each_other_out_of_a_shared_context(embedded, stub):
    stub.delay = 0.05
    stub.script = lambda _: refusal(500, "Context size has been exceeded.") if stub.in_flight > 1 else None
    embedded.calibrate(examples=SAMPLE.calibration[:12])
    assert embedded.sdk.calibrations()[0]["examples"] == 12 and len(set(stub.prompts())) == 12


def test_constrained_generation_offers_the_catalogue_less_the_history(embedded, stub):
    embedded.sdk.configure(generation="constrained")
    assert embedded.sdk.recommend(history=["1"]).warnings == []
    assert schema_of(stub.requests[0])["items"]["enum"] == list(TITLE.values())[1:]
