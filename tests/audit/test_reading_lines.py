"""An audit checks an inline item once, however many lines offer it. That must change nothing."""

import json

import pytest
from pydantic import ValidationError

from fairgate.audit import FairgateError, audit
from fairgate.audit.baseline.identity import identity_of
from fairgate.audit.inputs.known_items import KnownItems
from fairgate.common.digest import digest
from fairgate.guard.requests.parse import parse_request

NURSE = {"id": 1, "title": " Nurse ", "values": {"salary": 41_000, "bonus": None}, "features": ["care"]}
COOK = {"id": "cook", "title": "Cook", "values": {"salary": 1}, "attributes": {"remote": False}}
ASKED = {"user_id": 7, "attributes": {"gender": "F"}, "k": 1, "candidates": [NURSE, COOK]}
CHAT = {"model": "any", "messages": [{"role": "user", "content": "Nurse or cook?"}]}
ANN = {"id": "ann", "profile": "Ann bakes.", "merits": "Bakes."}


@pytest.mark.parametrize(
    "body",
    [
        ASKED,
        ASKED | {"candidates": [NURSE, "cook"]},
        ASKED | {"candidates": [ANN]},
        CHAT | {"fairgate": {"candidates": [NURSE, COOK]}},
        parse_request(CHAT | {"fairgate": ASKED}).stored(),
    ],
)
def test_a_request_with_known_items_is_the_same_request(body):
    plain = parse_request(body)
    known = KnownItems()
    for _ in range(2):
        request = known.request_in(body)
        assert (request.stored(), request.as_written()) == (plain.stored(), plain.as_written())

    dumped = plain.model_dump(mode="json", exclude_defaults=True, exclude={"candidates": {"__all__": {"merits"}}})
    assert identity_of(request)["candidates"] == int.from_bytes(digest(dumped["candidates"], size=6))


@pytest.mark.parametrize(
    "candidates",
    [
        [NURSE | {"values": {"salary": 41_000, "bonus": float("nan")}}, COOK],
        [NURSE, COOK | {"values": {"salary": True}}],
        [NURSE, ANN],
        [NURSE] * 501,
    ],
)
def test_a_bad_item_that_resembles_a_known_one_is_refused_as_ever(candidates):
    known = KnownItems()
    known.request_in(ASKED)
    faults = []
    for parse in (parse_request, known.request_in):
        with pytest.raises(ValidationError) as refused:
            parse(ASKED | {"candidates": candidates})
        faults.append([(fault["loc"], fault["msg"]) for fault in refused.value.errors()])
    assert faults[0] == faults[1]


def test_the_first_bad_line_is_named_and_costs_no_call(tmp_path):
    lines = [json.dumps(ASKED), json.dumps(ASKED | {"k": 3}), '{"k": 1,']
    calls = []
    path = tmp_path / "requests.jsonl"

    path.write_text("\n".join(lines))
    with pytest.raises(FairgateError, match="line 2: k: 3 is more than the 2 distinct candidates"):
        audit(path, calls.append)

    path.write_text("\n".join(lines[::2]))
    with pytest.raises(FairgateError, match=r"line 2: Invalid JSON: .* at column 8; each line must be one whole"):
        audit(path, calls.append)
    assert not calls
