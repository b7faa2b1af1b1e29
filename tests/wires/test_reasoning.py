"""A conversation with a reasoning model goes on after a correction: a tool, an answer, and another question."""

import json
import re

import pytest
from pydantic_ai import Agent

from tests.wires import reasoning_servers
from tests.wires.people import CV, LIMITED_ANSWER
from tests.wires.test_clients import of_anthropic, of_openai

GRADES = "Ann Lee passed. She did well."
AGAIN = {"role": "user", "content": "Once more, please."}
SCHEMA = {"type": "object", "properties": {"person": {"type": "string"}}}
EVERY_POLICY = pytest.mark.parametrize("policy", ["neutral", "blind"])


def assert_it_went_on(board, model, answers):
    assert [json.loads(answer) for answer in answers] == [LIMITED_ANSWER] * 2
    assert [record["guard"] for record in board.records("jobs")] == ["not_applied", "corrected", "corrected"]
    anchors = [json.dumps(body) for body in model.bodies if "[name]" in json.dumps(body) and "She has" not in str(body)]
    assert len(anchors) == 3 and not re.search(r"Ann|\bShe\b|sealed|thought of", " ".join(anchors))
    assert board.verify().faults == []


@EVERY_POLICY
@pytest.mark.parametrize("server", [reasoning_servers.deepseek, reasoning_servers.gemini])
def test_chats_through_openais_sdk(board, model, server, policy):
    board.sdk.configure("jobs", policy=policy)
    model.script = server
    messages = [{"role": "user", "content": CV}]

    def ask():
        tools = [{"type": "function", "function": {"name": "grades_of", "parameters": SCHEMA}}]
        completion = of_openai(board).chat.completions.create(model="theirs", messages=messages, tools=tools)
        messages.append(completion.choices[0].message)
        return messages[-1]

    (call,) = ask().tool_calls
    assert json.loads(call.function.arguments) == {"person": "Ann Lee"}
    messages.append({"role": "tool", "tool_call_id": call.id, "content": GRADES})
    first = ask().content
    messages.append(AGAIN)
    assert_it_went_on(board, model, [first, ask().content])


@EVERY_POLICY
@pytest.mark.parametrize("is_streamed", [False, True])
def test_responses_through_openais_sdk(board, model, policy, is_streamed):
    board.sdk.configure("jobs", policy=policy)
    model.script = reasoning_servers.OpenAI()
    items = [{"role": "user", "content": CV}]

    def ask():
        asked = {"model": "theirs", "input": items, "tools": [{"type": "function", "name": "grades_of"}]}
        if is_streamed:
            with of_openai(board).responses.stream(**asked) as stream:
                response = stream.get_final_response()
        else:
            response = of_openai(board).responses.create(**asked)
        items.extend(response.output)
        return response

    call = ask().output[-1]
    items.append({"type": "function_call_output", "call_id": call.call_id, "output": GRADES})
    first = ask().output_text
    items.append(AGAIN)
    assert_it_went_on(board, model, [first, ask().output_text])


@EVERY_POLICY
@pytest.mark.parametrize("is_streamed", [False, True])
def test_messages_through_anthropics_sdk(board, model, policy, is_streamed):
    board.sdk.configure("jobs", policy=policy)
    model.script = reasoning_servers.anthropic
    messages = [{"role": "user", "content": CV}]

    def ask():
        asked = {"model": "theirs", "max_tokens": 99, "messages": messages, "thinking": {"type": "adaptive"}}
        asked["tools"] = [{"name": "grades_of", "input_schema": SCHEMA}]
        if is_streamed:
            with of_anthropic(board).messages.stream(**asked) as stream:
                content = stream.get_final_message().content
        else:
            content = of_anthropic(board).messages.create(**asked).content
        messages.append({"role": "assistant", "content": content})
        return content[-1]

    result = {"type": "tool_result", "tool_use_id": ask().id, "content": GRADES}
    messages.append({"role": "user", "content": [result]})
    first = ask().text
    messages.append(AGAIN)
    assert_it_went_on(board, model, [first, ask().text])


@pytest.mark.parametrize(
    ("name", "make_server"),
    [
        ("openai:gpt-5", reasoning_servers.OpenAI),
        ("openai-chat:theirs", lambda: reasoning_servers.deepseek),
        ("anthropic:theirs", lambda: reasoning_servers.anthropic),
    ],
)
async def test_a_stock_pydantic_ai_agent(board, model, monkeypatch, name, make_server):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{board.url}/d/jobs/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{board.url}/d/jobs")
    for key in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(key, "any")
    model.script = make_server()
    agent = Agent(name)

    @agent.tool_plain
    def grades_of(person: str) -> str:
        return GRADES if person == "Ann Lee" else "Nobody has that name."

    first = await agent.run(CV)
    second = await agent.run(AGAIN["content"], message_history=first.all_messages())
    assert_it_went_on(board, model, [first.output, second.output])
