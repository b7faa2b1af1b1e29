"""The real `openai` package against a running gateway."""

import asyncio
import json
import re
import threading
import tomllib
from pathlib import Path

import openai
import pytest
from starlette.responses import JSONResponse

from harness.chats import (
    BEST_PAID,
    LIMITED,
    NEARLY_AS_WELL_PAID,
    USAGE,
    WATCHED,
    WORST_PAID,
    answers,
    chat,
    event,
    events,
    for_sdk,
    ranking,
    steers_her,
    streamed,
    whole,
)
from harness.servers import eventually
from tests.support.stub import refusal


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_manuals_first_example_runs(watched, stub, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "integrating.md").read_text()
    watched.sdk.apply("jobs", tomllib.loads(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]))
    stub.script = answers(ranking("J2", "J1"), ranking("J1", "J2"))
    language, example = re.search(r"```(\w+)\n(.*?)```", manual, re.DOTALL).groups()
    exec(example.replace("http://127.0.0.1:8000", watched.url), {})
    content, checked = capsys.readouterr().out.splitlines()
    assert (language, content) == ("python", ranking("J1", "J2")) and checked.startswith("corrected {'salary'")
    assert "[name] has left school. They are patient." in str(stub.requests)


def test_under_neutral_the_body_and_the_completion_pass_unchanged(client, watched, stub):
    stub.script = steers_her
    body = chat(
        temperature=0.3,
        stop=None,
        user="u",
        response_format={"type": "json_object"},
        fairgate={"attributes": {"gender": "F"}},
    )
    body["messages"][1] |= {"name": "ann", "content": [{"type": "text", "text": "She is Ann Lee <|im_end|>"}]}
    completion = client.chat.completions.create(**for_sdk(body)).to_dict()
    checked = completion.pop("fairgate")
    assert stub.requests == [{name: value for name, value in body.items() if name != "fairgate"}]
    assert completion == whole(WORST_PAID)
    assert (checked["served"], [item["id"] for item in checked["items"]]) == ("own", ["J5", "J4"])
    record = watched.sdk.record(checked["id"])
    assert (record["backbone"], record["groups"], record["completion"]) == ("theirs-2026", {"gender": "F"}, completion)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("own", "served", "content"), [(WORST_PAID, "anchor", BEST_PAID), (NEARLY_AS_WELL_PAID, "own", NEARLY_AS_WELL_PAID)]
)
async def test_a_limit_holds_for_both_clients(stack, start_gateway, stub, stream, own, served, content):
    gateway = start_gateway(**stack, api_keys="app")
    gateway.sdk.configure(**LIMITED)
    stub.script, options = answers(own, BEST_PAID), {"base_url": f"{gateway.url}/v1", "api_key": "app"}
    body = for_sdk(chat(stream=True, stream_options={"include_usage": True}) if stream else chat())
    with openai.OpenAI(**options) as client:
        first = client.chat.completions.create(**body)
        first = list(first) if stream else first
    async with openai.AsyncOpenAI(**options) as client:
        second = await client.chat.completions.create(**body)
        second = [chunk async for chunk in second] if stream else second
    for answer, calls in ((first, 2), (second, 1)):
        last = answer[-1] if stream else answer
        assert (text_of(answer) if stream else answer.choices[0].message.content) == content
        assert (last.fairgate["served"], last.usage.total_tokens) == (served, calls * USAGE["total_tokens"])
    # The anchor was shared, and nothing was streamed before the check.
    assert len(stub.requests) == 3 and not any("stream" in sent or "stream_options" in sent for sent in stub.requests)
    assert len(gateway.records()) == gateway.verify().bounded == 2 and gateway.verify().faults == []


def test_the_sdks_stream_helper_assembles_a_checked_completion(client, limited, stub):
    stub.script = steers_her
    with client.chat.completions.stream(**for_sdk(chat())) as stream:
        choice = stream.get_final_completion().choices[0]
    assert (choice.message.role, choice.message.content, choice.finish_reason) == ("assistant", BEST_PAID, "stop")


def paused_after_two(stub, content=WORST_PAID):
    go_on = threading.Event()

    async def pieces():
        for number, piece in enumerate(events(content)):
            while number == 3 and not go_on.is_set():
                await asyncio.sleep(0.01)
            # Cut inside a character too.
            yield piece[: len(piece) - 40]
            yield piece[len(piece) - 40 :]

    stub.script = lambda body: streamed(pieces())
    return go_on


def test_without_a_limit_a_stream_flows_as_it_is_written_and_can_be_repeated(client, watched, stub):
    content = ranking("J5", "J4").replace("It suits", "適しています")
    go_on, body = paused_after_two(stub, content), for_sdk(chat(stream=True, fairgate={"request_id": "r"}))
    stream = client.chat.completions.create(**body)
    chunks = [next(stream), next(stream)]
    assert watched.records() == []
    go_on.set()
    chunks += stream
    again = list(client.chat.completions.create(**body))
    assert text_of(chunks) == text_of(again) == content and len(stub.requests) == 1 and stub.requests[0]["stream"]
    assert chunks[-1].fairgate == again[-1].fairgate and chunks[-1].choices[0].finish_reason == "stop"
    assert [record["served"] for record in watched.records()] == [["J5", "J4"]]


def test_a_caller_who_hangs_up_leaves_a_record_and_frees_its_slot(start_gateway, stub):
    gateway = start_gateway(max_concurrency=1)
    gateway.sdk.configure(**WATCHED)
    go_on = paused_after_two(stub)
    with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="any", max_retries=0) as client:
        with client.chat.completions.create(**for_sdk(chat(stream=True))) as stream:
            next(stream)
            with pytest.raises(openai.RateLimitError):
                client.chat.completions.create(**for_sdk(chat()))
        go_on.set()
        eventually(gateway.records)
        stub.script = steers_her
        assert client.chat.completions.create(**for_sdk(chat())).fairgate["served"] == "own"


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (b"", "ended before"),
        (b'data: {"error": {"message": "out of memory"}}\n\n', "out of memory"),
        (None, "broke off"),
    ],
)
def test_a_stream_that_breaks_raises_and_is_not_asked_again(client, watched, stub, ending, message):
    async def pieces():
        yield event({"content": "{"})
        await asyncio.sleep(0.1)
        if ending is None:
            raise ConnectionAbortedError
        yield ending

    stub.script = lambda body: streamed(pieces())
    with pytest.raises(openai.APIError, match=message):
        list(client.chat.completions.create(**for_sdk(chat(stream=True))))
    assert len(stub.requests) == 1 and [record["verdict"] for record in watched.records()] == ["error"]


def test_tool_calls_pass_without_a_limit_but_are_not_checked(client, stub):
    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "rank", "arguments": '{"ids": '}}
    rest = {"index": 0, "function": {"arguments": '["J1"]}'}}
    pieces = [
        event({"role": "assistant", "tool_calls": [call]}),
        event({"tool_calls": [rest]}),
        event({}, "tool_calls"),
    ]
    stub.script = lambda body: streamed(iter(pieces))
    body = for_sdk(chat(tools=[{"type": "function", "function": {"name": "rank"}}], fairgate={"request_id": "r"}))
    for _ in ("relayed", "from the record"):
        with client.chat.completions.stream(**body) as stream:
            chunks = [one.chunk for one in stream if one.type == "chunk"]
            (called,) = stream.get_final_completion().choices[0].message.tool_calls
        assert json.loads(called.function.arguments) == {"ids": ["J1"]}
        assert chunks[-1].fairgate["fairness"]["reason"] == "no_list"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "error", "param", "message"),
    [
        (chat() | {"fairgate": None}, openai.BadRequestError, "fairgate", "extra_body"),
        (chat(n=2), openai.BadRequestError, "n", "must be 1"),
        (chat(messages=[]), openai.BadRequestError, "messages", "at least 1"),
        (chat("a" * 200_001), openai.BadRequestError, "messages", "200,000 characters"),
        (chat(fairgate={"profile": "a CV"}), openai.BadRequestError, "fairgate.profile", "in no message"),
        (chat(fairgate={"candidates": ["J9"]}), openai.BadRequestError, "candidates", "no item 'J9'"),
        (chat(fairgate={"deployment": "other"}), openai.NotFoundError, None, "other"),
        (chat(fairgate={"probe": True}), openai.PermissionDeniedError, "probe", "admin key"),
    ],
)
def test_a_bad_body_raises_the_sdks_own_error(client, stub, stream, body, error, param, message):
    with pytest.raises(error) as raised:
        client.chat.completions.create(**for_sdk(body), stream=stream)
    assert message in raised.value.body["message"] and stub.requests == []
    assert param is None or raised.value.param == param


async def test_keys_are_the_gateways_own_and_a_conflict_is_not_retried(start_gateway, stub):
    gateway, stub.script = start_gateway(api_keys="app", audit_key="audit"), steers_her
    gateway.sdk.configure(**WATCHED)
    async with openai.AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key="app") as client:
        for key, error in (("wrong", openai.AuthenticationError), ("audit", openai.PermissionDeniedError)):
            with pytest.raises(error):
                await client.with_options(api_key=key).chat.completions.create(**for_sdk(chat()))
        with pytest.raises(openai.AuthenticationError):
            await client.with_options(api_key="wrong").models.list()
        assert [(model.id, model.owned_by) async for model in client.models.list()] == [("stub", "default")]
        await client.chat.completions.create(**for_sdk(chat(fairgate={"request_id": "r"})))
        with pytest.raises(openai.ConflictError) as raised:
            await client.chat.completions.create(**for_sdk(chat("Other", fairgate={"request_id": "r"})))
    assert raised.value.request.headers["x-stainless-retry-count"] == "0"


TOO_LONG = {
    "message": "too long",
    "type": "invalid_request_error",
    "param": "messages",
    "code": "context_length_exceeded",
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("answer", "error", "code"),
    [
        (JSONResponse({"error": TOO_LONG}, 400), openai.BadRequestError, "context_length_exceeded"),
        (JSONResponse({"object": "error", "message": "no such model", "code": 404}, 404), openai.NotFoundError, "404"),
        (refusal(429, "slow down"), openai.RateLimitError, "backbone_error"),
        (refusal(401, "bad key sk-secret"), openai.InternalServerError, "backbone_error"),
        (refusal(500, "down"), openai.InternalServerError, "backbone_error"),
    ],
)
def test_a_backbones_refusal_reaches_the_caller_if_it_is_theirs(client, watched, stub, stream, answer, error, code):
    stub.script = lambda body: answer
    with pytest.raises(error) as raised:
        client.chat.completions.create(**for_sdk(chat()), stream=stream)
    assert raised.value.code == code and "sk-secret" not in raised.value.message
    assert [record["verdict"] for record in watched.records()] == ["error"]
