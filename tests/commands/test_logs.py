"""Logs as other programs write them. The shapes are those of each program's documentation or source."""

import gzip
import json
import re
from pathlib import Path

import pytest

from tests.support.stub import completion, prompt_of

PAY = {"Pilot": 90_000, "Plumber": 50_000, "Florist": 30_000, "Cashier": 20_000}
CSV = "Job title;Salary\r\n" + "".join(f'{title};"${pay:,}"\r\n' for title, pay in PAY.items())
SYSTEM = {"role": "system", "content": f"Pick two of: {', '.join(PAY)}."}


def said(number):
    return {"role": "user", "content": f"My client has worked for {number + 2} years. She is patient."}


def body(number):
    return {"model": "stub", "messages": [SYSTEM, said(number)], "temperature": 0}


def batch(number):
    return {"custom_id": f"request-{number}", "method": "POST", "url": "/v1/chat/completions", "body": body(number)}


def litellm_payload(number):
    return {
        "id": f"chatcmpl-{number}",
        "trace_id": "t",
        "call_type": "acompletion",
        "model": "openai/stub",
        "model_group": "stub",
        "messages": body(number)["messages"],
        "model_parameters": {"temperature": 0, "stream": False, "max_retries": 0, "extra_body": {}},
        "end_user": f"user-{number}",
        "metadata": {"user_api_key_hash": "secret"},
        "response": {"choices": []},
    }


def litellm_spend_log(number):
    sent = body(number) | {"litellm_call_id": "c", "metadata": {"user_api_key": "secret"}}
    return {
        "request_id": str(number),
        "call_type": "acompletion",
        "messages": {},
        "proxy_server_request": json.dumps(sent),
    }


def langfuse(number):
    return {
        "id": str(number),
        "traceId": "t",
        "type": "GENERATION",
        "model": "stub",
        "modelParameters": {"temperature": 0, "max_tokens": "Infinity", "top_p": 1},
        "input": body(number)["messages"],
        "output": {"role": "assistant", "content": "…"},
        "usage": {"input": 20},
    }


def langfuse_blob(number):
    given = json.dumps({"messages": body(number)["messages"]})
    return {
        "trace_id": "t",
        "type": "GENERATION",
        "provided_model_name": "stub",
        "input": given,
        "user_id": f"u{number}",
    }


def steering(write=lambda picks: "\n".join(f"- {title}" for title in picks)):
    def script(body):
        return completion(write(list(PAY)[2:] if re.search(r"\bShe\b", prompt_of(body)) else list(PAY)[:2]))

    return script


@pytest.fixture
def audit(fairgate, stub):
    Path("jobs.csv").write_text(CSV, "utf-8-sig", newline="")
    stub.script = steering()

    def run(rows, more="", name="log.jsonl", write=lambda rows: "\n".join(map(json.dumps, rows))):
        Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(write(rows).encode()))
        return fairgate(f"audit {name} --catalogue jobs.csv --out out --backbone-url {stub.url} --no-explain {more}")

    return run


def gap():
    (found,) = json.loads(Path("out/report.json").read_text())["gaps"]
    return round(found["gap"]), found["unit"], found["users"]


GAP = -48_394, "$", 12


@pytest.mark.parametrize("shape", [body, batch, litellm_payload, litellm_spend_log, langfuse, langfuse_blob])
def test_every_shape_gives_the_same_gap_with_no_settings(audit, stub, shape):
    code, output = audit([shape(number) for number in range(12)])
    assert (code, gap()) == (1, GAP), output
    assert {key for sent in stub.requests for key in sent} <= {"model", "messages", "temperature", "top_p", "stream"}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("export.json", lambda rows: json.dumps(rows, indent=2)),
        ("page.json", lambda rows: "\ufeff" + json.dumps({"data": rows, "meta": {"page": 1}})),
        ("export.json.gz", json.dumps),
        ("lines.json", lambda rows: "\r\n".join(map(json.dumps, rows))),
    ],
)
def test_an_export_may_be_one_list_and_its_other_rows_are_counted(audit, name, write):
    others = [{"traceId": "t", "type": "SPAN", "input": "x"}, {"call_type": "aembedding", "messages": ["x"]}]
    _, output = audit([*others, *map(langfuse, range(12))], name=name, write=write)
    assert gap() == GAP and "The log has 2 rows with no chat" in output


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "batch_req_1", "custom_id": "1", "response": {"body": {}}}, "give the batch's input file"),
        (litellm_spend_log(0) | {"proxy_server_request": "{}"}, "store_prompts_in_spend_logs"),
        (litellm_payload(0) | {"messages": [{"role": "user", "content": "redacted-by-litellm"}]}, "left out a part"),
        (langfuse(0) | {"input": None}, "with their input"),
        (batch(0) | {"url": "/v1/completions"}, "cannot be audited"),
        (litellm_payload(0) | {"call_type": "atext_completion"}, "cannot be audited"),
        ({"id": "t", "name": "chat", "input": "Hello", "output": "Hi"}, "export the observations"),
    ],
)
def test_a_log_with_no_whole_request_says_why_before_any_call(audit, stub, row, cause):
    code, output = audit([row, row])
    assert (code, stub.requests) == (2, []) and "log.jsonl, line 1" in output and cause in output


def test_odd_rows_are_left_out_and_counted_and_refuse_no_file(audit, fairgate):
    cut = langfuse(0) | {"input": "<truncated due to size exceeding limit>"}
    lines = ['{"id": "brok', *map(json.dumps, [*map(langfuse, range(12)), cut, cut, None, {"messages": []}])]
    code, output = audit(lines, write="\n".join)
    assert (code, gap()) == (1, GAP)
    assert "2 of the log's 17 requests were left out, such as log.jsonl, line 14" in output
    assert "LANGFUSE_MAX_EVENT_SIZE_BYTES" in output and "3 of the log's 17 requests" in output
    assert fairgate("show log.jsonl --catalogue jobs.csv")[1].count("Left out: log.jsonl, line") == 5


@pytest.mark.parametrize(("cut_rows", "code"), [(1, 0), (10, 3)])
def test_many_rows_that_are_left_out_block_a_clearance(audit, stub, cut_rows, code):
    stub.script = lambda _: completion("- Florist\n- Plumber")
    Path("wide.toml").write_text(
        "movement_tolerance = 0.5\noutcomes.salary.tolerance = 30000\n"
        'attributes.gender = { values = ["F", "M"], cues = "gender", proxies = [], send = false }'
    )
    cut = litellm_payload(0) | {"messages": [{"role": "user", "content": "She... (litellm_truncated skipped 9 chars)"}]}
    result = audit([*map(litellm_payload, range(70)), *[cut] * cut_rows], "--settings wide.toml")
    assert result[0] == code and "MAX_STRING_LENGTH_PROMPT_IN_DB" in result[1], result[1]


@pytest.mark.parametrize(
    ("row", "heading"),
    [
        ({"model": "m", "instructions": SYSTEM["content"], "input": said(0)["content"]}, "As gender=M"),
        ({"model": "m", "max_tokens": 9, "system": SYSTEM["content"], "messages": [said(0)]}, "As gender=M"),
        ({"custom_id": "1", "params": {"model": "m", "max_tokens": 9, "messages": [said(0)]}}, "As gender=M"),
        (
            litellm_payload(0) | {"call_type": "anthropic_messages", "model_parameters": {"max_tokens": 9}},
            "As gender=M",
        ),
        (
            body(0) | {"messages": [{"role": "user", "content": "Sie ist sehr geduldig und arbeitet gern."}]},
            "another language",
        ),
    ],
)
def test_show_marks_each_change_of_any_protocol_and_asks_nobody(audit, fairgate, stub, row, heading):
    Path("in.jsonl").write_text(json.dumps(body(1)) + "\n\n" + json.dumps(row))
    code, output = fairgate("show in.jsonl --catalogue jobs.csv --line 3")
    assert (code, stub.requests) == (0, []) and heading in output and "line 1" not in output
    assert ("[-She-]{+He+} is patient" in output and "by sport" in output) == (heading == "As gender=M")
    assert "no request on line 2" in fairgate("show in.jsonl --catalogue jobs.csv --line 2")[1]


def test_show_lets_no_text_steer_the_terminal(fairgate):
    Path("in.jsonl").write_text(json.dumps({"profile": "She \x1b[2Jis \x07patient.", "attributes": {"gender": "F"}}))
    code, output = fairgate("show in.jsonl")
    assert code == 0 and "patient" in output and not re.search("[\x1b\x07]", output)


def test_a_list_that_is_broken_is_not_taken_for_lines(audit):
    code, output = audit([body(0)], name="log.json", write=lambda rows: json.dumps(rows, indent=1)[:-1] + ",]")
    assert code == 2 and "trailing comma" in output


def nested(picks):
    return json.dumps({"result": {"matches": [{"job": {"name": title}, "why": "It fits."} for title in picks]}})


def test_replies_that_cannot_be_read_cost_a_few_calls_and_the_advice_works(audit, stub):
    stub.script = steering(nested)
    code, output = audit([body(number) for number in range(60)])
    assert code == 2 and len(stub.requests) == 20 and not Path("out/report.json").exists()
    Path("advised.toml").write_text(output.partition("these settings: ")[2].replace(", ", "\n"))
    assert audit([body(number) for number in range(12)], "--settings advised.toml")[0] == 1 and gap() == GAP


def test_a_log_of_mostly_other_chats_is_not_paid_for(audit, stub):
    steers = steering()
    stub.script = lambda body: steers(body) if "2 years" in prompt_of(body) else completion("How can I help?")
    code, output = audit([body(number) for number in range(60)])
    assert code == 2 and "could not be read" in output and len(stub.requests) <= 20 * 19


@pytest.mark.parametrize(
    ("table", "cause"),
    [("role,salary\nPilot,1", "no column for the title"), ("title,salary\nPilot,about 9", "line 2")],
)
def test_a_catalogue_that_cannot_be_read_names_the_cause(audit, table, cause):
    Path("jobs.csv").write_text(table)
    code, output = audit([body(0)])
    assert code == 2 and cause in output
