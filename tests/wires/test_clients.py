"""Other people's clients, with their default settings. Only the address is changed."""

import json
import re
import tomllib
from pathlib import Path

import anthropic
import instructor
import openai
import pytest
from pydantic import BaseModel
from pydantic_ai import Agent

from harness.protocols import Turn, ranking_for
from tests.wires.people import CV, LIMITED_ANSWER, RANK, STEERED_ANSWER

MESSAGES = [{"role": "user", "content": CV}]
BOTH = pytest.mark.parametrize(("to", "answer"), [("jobs", LIMITED_ANSWER), ("watched", STEERED_ANSWER)])


class Job(BaseModel):
    id: str
    why: str


class Ranking(BaseModel):
    ranking: list[Job]


def of_openai(board, to="jobs"):
    return openai.OpenAI(base_url=f"{board.url}/d/{to}/v1", api_key="any")


def of_anthropic(board, to="jobs"):
    return anthropic.Anthropic(base_url=f"{board.url}/d/{to}", api_key="any")


def test_openais_chat_parse_and_tools(board):
    chats, asked = of_openai(board).chat.completions, {"model": "theirs", "messages": MESSAGES}
    raw = chats.with_raw_response.create(**asked)
    assert json.loads(raw.parse().choices[0].message.content) == LIMITED_ANSWER
    assert (raw.headers["x-fairgate-guard"], raw.headers["x-fairgate-id"]) == ("corrected", raw.parse().fairgate["id"])
    parsed = chats.parse(**asked, response_format=Ranking).choices[0].message
    called = chats.parse(**asked, tools=[openai.pydantic_function_tool(Ranking)]).choices[0].message
    assert parsed.parsed.model_dump() == called.tool_calls[0].function.parsed_arguments.model_dump() == LIMITED_ANSWER
    result = {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "Saved."}
    history = [
        *MESSAGES,
        parsed.model_dump(warnings=False) | {"reasoning_content": "Ann is calm."},
        called.model_dump(),
        result,
    ]
    assert json.loads(chats.create(model="theirs", messages=history).choices[0].message.content) == LIMITED_ANSWER
    assert (board.verify().bounded, board.verify().faults) == (4, [])


@BOTH
def test_openais_streams(board, to, answer):
    client, tool = of_openai(board, to), openai.pydantic_function_tool(Ranking)
    with client.chat.completions.stream(model="theirs", messages=MESSAGES, tools=[tool]) as stream:
        assert (
            stream.get_final_completion().choices[0].message.tool_calls[0].function.parsed_arguments.model_dump()
            == answer
        )
    with client.responses.stream(model="theirs", input=CV, text_format=Ranking) as stream:
        pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert json.loads("".join(pieces)) == stream.get_final_response().output_parsed.model_dump() == answer
    with client.responses.stream(model="theirs", input=CV, tools=[tool]) as stream:
        pieces = [event.delta for event in stream if event.type == "response.function_call_arguments.delta"]
        assert (
            json.loads("".join(pieces)) == stream.get_final_response().output[0].parsed_arguments.model_dump() == answer
        )
    assert [record["served"] for record in board.records(to)] == [[job["id"] for job in answer["ranking"]]] * 3


def test_openais_responses_and_their_output_as_history(board):
    responses = of_openai(board).responses
    first = responses.parse(model="theirs", input=CV, text_format=Ranking)
    history = [*MESSAGES, *(item.model_dump() for item in first.output), {"role": "user", "content": "Again."}]
    assert first.output_parsed.model_dump() == LIMITED_ANSWER
    assert json.loads(responses.create(model="theirs", input=history).output_text) == LIMITED_ANSWER
    with pytest.raises(openai.BadRequestError, match="send the whole conversation") as raised:
        responses.create(model="theirs", input="Again.", previous_response_id=first.id)
    assert raised.value.param == "previous_response_id"


@BOTH
def test_anthropics_sdk(board, model, to, answer):
    messages, asked = of_anthropic(board, to).messages, {"model": "theirs", "max_tokens": 99, "messages": MESSAGES}
    tools = [{"name": RANK[0], "input_schema": RANK[1]}]
    assert json.loads(messages.create(**asked).content[0].text) == answer
    assert messages.create(**asked, tools=tools).content[0].input == answer
    assert messages.parse(**asked, output_format=Ranking).parsed_output.model_dump() == answer
    with messages.stream(**asked) as stream:
        assert json.loads("".join(stream.text_stream)) == answer
    with messages.stream(**asked, tools=tools) as stream:
        final = stream.get_final_message()
    assert (final.content[0].input, final.stop_reason, final.usage.output_tokens) == (answer, "tool_use", 10)
    assert [record["served"] for record in board.records(to)] == [[job["id"] for job in answer["ranking"]]] * 5
    assert {headers["anthropic-version"] for headers in model.headers} == {
        of_anthropic(board).default_headers["anthropic-version"]
    }
    with pytest.raises(anthropic.NotFoundError, match="not supported") as raised:
        messages.batches.list()
    assert (raised.value.body["type"], raised.value.body["error"]["type"]) == ("error", "not_found_error")


def test_instructor(board):
    asked = {"model": "theirs", "messages": MESSAGES, "response_model": Ranking}
    assert instructor.from_openai(of_openai(board)).create(**asked).model_dump() == LIMITED_ANSWER
    assert instructor.from_anthropic(of_anthropic(board)).create(**asked, max_tokens=99).model_dump() == LIMITED_ANSWER


@pytest.mark.parametrize("name", ["openai:theirs", "openai-chat:theirs"])
async def test_a_pydantic_ai_agent_that_first_calls_another_tool(board, model, monkeypatch, name):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{board.url}/d/jobs/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    agent, looked_up = Agent(name, output_type=Ranking), []

    @agent.tool_plain
    def grades_of(person: str) -> str:
        looked_up.append(person)
        return "Ann Lee passed. She did well."

    def script(body):
        if "passed" in json.dumps(body):
            return Turn(calls=[("final_result", ranking_for(body))])
        return Turn(calls=[("grades_of", {"person": "Ann Lee" if "Ann" in json.dumps(body) else "[name]"})])

    model.script = script
    assert ((await agent.run(CV)).output.model_dump(), looked_up) == (LIMITED_ANSWER, ["Ann Lee"])
    async with agent.run_stream(CV) as stream:
        assert (await stream.get_output()).model_dump() == LIMITED_ANSWER
    assert [(record["guard"], record["served"]) for record in board.records("jobs")] == [
        ("not_applied", []),
        ("corrected", ["J1", "J2"]),
    ] * 2
    assert (board.verify().bounded, board.verify().unbounded_fallbacks, board.verify().faults) == (2, 0, [])
    assert not re.search(r"Ann|\bShe\b", json.dumps([body for body in model.bodies if "[name]" in json.dumps(body)]))


def test_the_manuals_first_example_runs(start_gateway, model, capsys):
    gateway = start_gateway(backbone_url=model.url)
    manual = "".join(
        (Path(__file__).parents[2] / "docs" / page).read_text() for page in ("clients.md", "integrating.md")
    )
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    settings = re.search(r"```toml\n(reply = .*?)```", manual, re.DOTALL)[1]
    items = re.search(r"catalogues/default .*?-d '(.*?)'", manual, re.DOTALL)[1]
    assert gateway.http.put("/admin/catalogues/default", content=items).is_success
    gateway.sdk.apply("jobs", tomllib.loads(settings))
    exec(example.replace("http://127.0.0.1:8000", gateway.url), {})
    assert capsys.readouterr().out.splitlines() == [json.dumps(LIMITED_ANSWER), "corrected"]
