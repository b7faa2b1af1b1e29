"""Rows that the real libraries wrote for INVENTED requests. `record.py` says how, and each row by which version."""

import json
from pathlib import Path

import pytest

from fairgate.audit.inputs.logs import body_in
from fairgate.audit.inputs.logs.losses import NotWhole
from fairgate.guard.requests.parse import parse_request

LINES = map(json.loads, Path(__file__).with_name("recorded.jsonl").read_text().splitlines())
RECORDED = {line["case"]: line for line in LINES}
SETTINGS = {
    "litellm spend log: long": "MAX_STRING_LENGTH_PROMPT_IN_DB",
    "litellm spend log: no prompts": "store_prompts_in_spend_logs",
    "litellm spend log: redacted": "turn_off_message_logging",
    "litellm payload: redacted": "turn_off_message_logging",
}


def shown_by(body):
    """Return all that a body shows the model, however its protocol lets it be written."""
    turns = body.get("messages") or body["input"]
    turns = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    system = [("system", body[name], [], None) for name in ("system", "instructions") if name in body]
    said = [(turn["role"], turn["content"] or "", calls_in(turn), turn.get("tool_call_id")) for turn in turns]
    form = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format")
    limits = body.get("max_tokens"), body.get("max_output_tokens"), body.get("reasoning"), body.get("temperature", 1)
    return body["url"], system + said, body.get("tools"), form and (form["name"], form["schema"]["properties"]), limits


def calls_in(turn):
    calls = turn.get("tool_calls", [])
    return [(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]


@pytest.mark.parametrize("case", [case for case in RECORDED if case not in SETTINGS])
def test_the_request_is_rebuilt_as_it_was_sent(case):
    sent, body = RECORDED[case]["sent"], body_in(RECORDED[case]["row"])
    assert shown_by(body) == shown_by(sent)
    assert body.keys() - sent.keys() <= {"fairgate", "temperature", "stream", "user"}
    assert parse_request(body).chat.wire.path == sent["url"].removeprefix("/v1")


@pytest.mark.parametrize("case", SETTINGS)
def test_a_request_that_was_not_kept_whole_names_the_setting_that_mends_it(case):
    with pytest.raises(NotWhole, match=SETTINGS[case]):
        body_in(RECORDED[case]["row"])


def test_the_latest_turn_alone_is_not_taken_for_the_request():
    """LiteLLM 1.116's `_trimmed_turn` keeps just the model and the last message of the user."""
    line = RECORDED["litellm spend log: chat"]
    trimmed = {"model": "stub", "messages": line["sent"]["messages"][-1:]}
    with pytest.raises(NotWhole, match="spend_logs_prompt_storage"):
        body_in(line["row"] | {"proxy_server_request": json.dumps(trimmed)})


def test_turns_that_only_the_count_of_tokens_shows_are_missed():
    row = RECORDED["langfuse: responses continued"]["row"]
    with pytest.raises(NotWhole, match="previous_response_id"):
        body_in(row | {"usageDetails": {"input": 400}})


@pytest.mark.parametrize(
    ("metadata", "system"),
    [
        ({"system_prompt": "Mind team fit."}, ["Mind team fit."]),
        ('{"systemPrompt": "Mind team fit."}', ["Mind team fit."]),
        ({"attributes": {"gen_ai.system_instructions": '[{"type": "text", "content": "Mind it."}]'}}, ["Mind it."]),
        ({"system": "billing", "attributes": {"gen_ai.system": "openai"}}, []),
    ],
)
def test_instructions_in_the_metadata_are_asked_too(metadata, system):
    body = body_in({"traceId": "t", "type": "GENERATION", "input": "Two jobs?", "metadata": metadata})
    assert [turn["content"] for turn in body["messages"]] == [*system, "Two jobs?"]


@pytest.mark.parametrize(
    "logged",
    [
        '[{"role": "system", "content": "Mind te',
        {"input": "Two jobs?", "context": "She is patient."},
        [{"role": "user", "parts": [{"type": "blob", "content": "AAAA"}]}],
        [{"role": "assistant", "content": [{"type": "tool-call", "toolName": "find_jobs"}]}],
        [{"role": "user", "content": "She is pa... [truncated]"}],
        "<fully masked due to failed mask function>",
        ["Two jobs?"],
        7,
    ],
)
def test_an_input_that_is_cut_or_of_no_known_form_is_not_asked(logged):
    with pytest.raises(NotWhole):
        body_in({"traceId": "t", "type": "GENERATION", "input": logged})
