"""What is learned from a server's refusal of a schema, or of a reply's length. The server is SIMULATED."""

import json

import pytest

from fairgate.common.errors import UnusableReply
from fairgate.targets.connection import Connection
from fairgate.targets.remote import RemoteBackbone
from fairgate.wires.base import Prompt
from tests.support.stub import completion, refusal

MESSAGES = [{"role": "user", "content": "Pick one."}]
SHORTLIST = Prompt(messages=MESSAGES, k=2, choices=["A", "B", "C"], form="ids")
RAN_OUT = (
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens."
)


@pytest.fixture
async def backbone(stub):
    backbone = RemoteBackbone(Connection(stub.url, None, retries=0, deadline_s=30), "stub")
    yield backbone
    await backbone.close()


def merits(field):
    return Prompt(messages=MESSAGES, k=1, choices=None, form=None, schema={"properties": {"merit": field}})


def like_xgrammar(body):
    schema = json.dumps(body.get("response_format"))
    if any(feature in schema for feature in ("uniqueItems", "multipleOf", "patternProperties")):
        return refusal(400, "The provided JSON schema contains features not supported by xgrammar.")
    return completion("{}")


@pytest.mark.parametrize("field", [{"uniqueItems": True}, {"multipleOf": 5}, {"patternProperties": {"^a": {}}}])
async def test_a_schema_that_is_not_supported_costs_no_other_its_place(backbone, stub, field):
    stub.script = like_xgrammar
    for prompt in (merits(field), SHORTLIST, merits({"type": "integer"}), merits(field)):
        await backbone.complete(prompt)
    assert ["response_format" in body for body in stub.requests] == [True, False, True, True, False]


async def test_a_refusal_for_lack_of_tokens_adds_room_once_and_for_all(backbone, stub):
    stub.script = lambda body: refusal(400, RAN_OUT) if body["max_tokens"] < 2000 else completion("A, B")
    assert [(await backbone.complete(SHORTLIST)).text for _ in range(2)] == ["A, B", "A, B"]
    assert [body["max_tokens"] for body in stub.requests] == [42, 4138, 4138]


async def test_a_model_that_runs_out_of_any_room_is_not_asked_forever(backbone, stub):
    stub.script = lambda _: refusal(400, RAN_OUT)
    with pytest.raises(UnusableReply, match="ran out of tokens"):
        await backbone.complete(SHORTLIST)
    assert len(stub.requests) == 2
