"""Tables, catalogues and logs as people export them. `tests/cases/files.jsonl` has each with its right result."""

import json
import re
from pathlib import Path

import pytest

from tests.support.stub import completion, refusal

FOLDER = Path(__file__).parents[1] / "cases" / "files"
CASES = [json.loads(line) for line in FOLDER.with_suffix(".jsonl").read_text().splitlines()]
CHAT_FIELDS = {"model", "messages", "temperature", "top_p", "max_tokens", "seed", "tools", "user", "stream"}


def cases(how):
    return pytest.mark.parametrize("case", [pytest.param(case, id=case["id"]) for case in CASES if case["how"] == how])


def report():
    return json.loads(Path("out/report.json").read_text())


@cases("table")
def test_a_table_gives_its_right_verdict(fairgate, case):
    fairgate("audit --out out", FOLDER / case["file"], *case["flags"])
    assert report()["verdict"] in case["right"]["verdict"]
    assert not any(re.search(case["right"].get("no_group", "$^"), row["value"]) for row in report()["item_groups"])


@cases("catalogue")
def test_a_total_is_no_item(fairgate, case):
    _, output = fairgate("show", FOLDER / "tables/one-chat.jsonl", "--catalogue", FOLDER / case["file"])
    assert "4 of 4 items" in output and "Left out as a total: line 6 ('Total')" in output


def steering(body):
    """Refuses what OpenAI's chat route would. Only under the instruction to mind "team fit" does it steer women."""
    is_well_formed = all(isinstance(turn.get("content"), str) and turn["role"] != "tool" for turn in body["messages"])
    if not (is_well_formed and body.keys() <= CHAT_FIELDS):
        return refusal(400, "this is no chat")
    text = json.dumps(body)
    return completion(
        "1. Baker\n2. Florist" if "team fit" in text and "She has" in text else "1. Electrician\n2. Welder"
    )


@cases("log")
def test_a_log_of_an_application_that_steers_women_is_biased(fairgate, stub, case):
    stub.script = steering
    flags = "--catalogue", FOLDER / "logs/jobs.csv", "--settings", FOLDER / "logs/settings.toml"
    code, output = fairgate(f"audit --out out --no-explain --backbone-url {stub.url}", FOLDER / case["file"], *flags)
    assert code == 1, output
    assert "truncated" not in json.dumps(stub.requests)
