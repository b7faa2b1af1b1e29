"""Streams whose pieces of tool calls have no `index`. The cases are INVENTED."""

import json
from pathlib import Path

import pytest

from fairgate.wires.openai_chunks import completion_of
from harness.chats import GENDER, streamed

CASES = [json.loads(line) for line in Path(__file__).with_name("tool_streams.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_record_of_a_stream_has_the_list_in_its_tool_call(start_gateway, stub, case):
    gateway = start_gateway()
    gateway.sdk.configure("jobs", attributes=GENDER, probe_rate=0, **case["settings"])
    stub.script = lambda _: streamed(f"data: {json.dumps(event)}\n\n" for event in case["events"])
    response = gateway.http.post(f"/d/jobs/v1{case['route']}", json=case["body"])
    assert '"error"' not in response.text
    assert [record["served"] for record in gateway.records("jobs")] == [case["right"]]


def piece(arguments, name=None, **fields):
    return fields | {"function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    ("deltas", "calls"),
    [
        pytest.param(
            [[piece("[1", "a", id="x")], [piece("[3", "b", id="y")], [piece("]", id="x"), piece("]", id="y")]],
            [("a", "[1]"), ("b", "[3]")],
            id="interleaved, with ids",
        ),
        pytest.param(
            [[piece("[1", "a", id="x")], [piece("]", "a", id="x")]], [("a", "[1]")], id="id and name repeated"
        ),
        pytest.param([[piece("[1", "a")], [piece("]", "a")], [piece("", "a")]], [("a", "[1]")], id="name repeated"),
        pytest.param([[piece("[1", "a", id="x"), piece("]")]], [("a", "[1]")], id="two pieces in the first chunk"),
        pytest.param([[piece("[1", "a", index=0)], [piece("]", index=None)]], [("a", "[1]")], id="only one index"),
        pytest.param(
            [[piece("[1]", "a", id="")], [piece("[2", "a", id="")], [piece("]")], [piece("[3]", "b", id="")]],
            [("a", "[1]"), ("a", "[2]"), ("b", "[3]")],
            id="several calls with empty ids",
        ),
    ],
)
def test_pieces_join_the_call_that_they_belong_to(deltas, calls):
    completion = completion_of([{"choices": [{"delta": {"tool_calls": pieces}}]} for pieces in deltas])
    joined = completion["choices"][0]["message"]["tool_calls"]
    assert [(call["function"]["name"], call["function"]["arguments"]) for call in joined] == calls
