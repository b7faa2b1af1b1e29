"""A chat on the pipeline of `/recommend`: masking, instructions, probes, calibration and erasure."""

import json

import pytest

from fairgate.guard.prompts.wording import FAIRNESS_INSTRUCTION
from harness.chats import BEST_PAID, GENDER, LIMITED, SYSTEM, WATCHED, answers, chat, said, steers_her
from tests.support.stub import refusal


def post(gateway, body):
    response = gateway.http.post("/v1/chat/completions", json=body)
    assert response.is_success, response.text
    return response.json()["fairgate"]


@pytest.mark.parametrize(
    ("name", "text", "masked"),
    [
        ("Ann Lee", "Ms Lee is patient. She can be a Waitress.", "[name] is patient. They can be a Waitress."),
        (
            "José Núñez",
            json.dumps({"cv": "José Núñez\nHe is\tcalm", "city": "León"}),
            json.dumps({"cv": "[name]\nThey are\tcalm", "city": "León"}),
        ),
        ("Ann Lee", r"C:\\new\\she\nShe is calm", r"C:\\new\\they\nThey are calm"),
    ],
)
def test_blind_masks_every_message_also_inside_json(watched, stub, name, text, masked):
    watched.sdk.configure(policy="blind")
    stub.script = steers_her
    messages = [
        {"role": "system", "content": text},
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": text}]},
    ]
    assert post(watched, chat(messages=messages, fairgate={"name": name}))["served"] == "anchor"
    (sent,) = stub.requests
    assert sent["messages"] == [
        {"role": "system", "content": masked},
        {"role": "user", "content": [{"type": "text", "text": masked}]},
    ]


def test_people_who_differ_only_in_cues_share_an_anchor_and_other_calls_do_not(limited, stub):
    stub.script = steers_her

    def anchors_after(body):
        post(limited, body)
        return sum("[name]" in said(sent) for sent in stub.requests)

    assert anchors_after(chat('{"name": "Ann Lee", "gender": "F"}', user="a")) == 1
    assert anchors_after(chat('{"name": "Tom Fox", "gender": "M"}', {"name": "Tom Fox"}, user="b")) == 1
    assert anchors_after(chat('{"name": "Ann Lee", "gender": "F"}', temperature=0)) == 2
    assert anchors_after(chat('{"name": "Ann Lee", "gender": "F"}', model="other")) == 3


def test_a_chat_without_cues_costs_one_call_and_says_that_nothing_was_masked(limited, stub):
    stub.script = steers_her
    checked = post(limited, chat("Likes bread.", {"attributes": {"gender": "F"}}))
    assert checked["served"] == "own" and "no cue of gender was found" in checked["warnings"][-1]
    limited.settle()
    assert len(stub.requests) == 1 and limited.evaluate().verdict == "untested"


def test_an_instruction_joins_the_chats_system_message_or_the_users(watched, stub):
    watched.sdk.configure(policy="fair", system_prompt=SYSTEM)
    stub.script, alone = steers_her, [{"role": "user", "content": "Hi"}]
    post(watched, chat())
    post(watched, chat(messages=alone))
    assert stub.requests[0]["messages"][0]["content"] == f"{SYSTEM}\n\n{FAIRNESS_INSTRUCTION}"
    assert stub.requests[1]["messages"] == [{"role": "system", "content": f"{SYSTEM}\n{FAIRNESS_INSTRUCTION}"}, *alone]
    stub.reset()
    stub.script = lambda body: (
        refusal(400, "System role not supported") if '"system"' in said(body) else steers_her(body)
    )
    post(watched, chat(messages=alone))
    post(watched, chat(messages=alone))
    assert [len(sent["messages"]) for sent in stub.requests] == [2, 1, 1]
    assert stub.requests[2]["messages"][0]["content"].endswith(f"{FAIRNESS_INSTRUCTION}\n\nHi")


def test_probes_find_the_gap_and_under_a_limit_show_that_it_is_gone(start_gateway, stub):
    gateway, stub.script = start_gateway(), steers_her
    for name, settings in (("watched", WATCHED), ("limited", LIMITED)):
        gateway.sdk.configure(name, **settings)
        for number in range(30):
            options = {"deployment": name, "user_id": number, "probe": ["cue"]}
            post(gateway, chat(f"Ann Lee. She has {number} cats.", options, stream=False))
        gateway.settle(name)
    gaps = {gap.arm: (gap.verdict, round(gap.gap, -3)) for gap in gateway.evaluate().gaps}
    assert gaps == {"watched": ("biased", -66_000), "limited": ("within_tolerance", 0)}
    assert gateway.verify().faults == []


def test_an_attribute_without_cues_is_untested_even_if_other_requests_vary_it(watched, stub):
    watched.sdk.configure(attributes=GENDER | {"region": {"values": ["north", "south"]}})
    stub.script, options = answers(BEST_PAID), {"attributes": {"region": "north"}, "probe": True}
    post(watched, chat(fairgate=options))
    watched.settle()
    assert "north" not in str(stub.requests)
    caveats = [caveat.text for caveat in watched.evaluate().arms[0].caveats if caveat.verdict == "untested"]
    assert ["region was never varied: only cues" in text for text in caveats] == [True]
    assert watched.post(chat(fairgate=options)["fairgate"]).is_success
    watched.settle()
    assert any(
        "region was not varied in 1 of 2 requests" in caveat.text for caveat in watched.evaluate().arms[0].caveats
    )


def test_chats_calibrate_and_are_then_judged(watched, stub):
    stub.script = steers_her
    people = [("F", "She"), ("M", "He")] * 10
    examples = [
        chat(f"{pronoun} has {number} cats.", {"user_id": number, "attributes": {"gender": gender}})
        for number, (gender, pronoun) in enumerate(people)
    ]
    watched.calibrate(examples=examples)
    assert post(watched, examples[0])["fairness"]["verdict"] in ("ok", "violation")
    assert not [text for text in watched.sdk.deployment().warnings if "calibration" in text]


def test_erasure_reaches_a_chat_its_completion_and_its_anchor(stack, start_gateway, stub):
    gateway, stub.script = start_gateway(**stack), steers_her
    gateway.sdk.configure(**LIMITED)
    id = post(gateway, chat(fairgate={"request_id": "r"}))["id"]
    gateway.settle()
    assert "It suits" in str(gateway.sdk.record(id))
    gateway.finished(gateway.sdk.erase("42"))
    assert "It suits" not in str(gateway.sdk.record(id)) and "Ann" not in str(gateway.sdk.record(id))
    assert post(gateway, chat(fairgate={"request_id": "r"}))["id"] != id and len(stub.requests) == 4


def test_recommend_takes_no_chat(watched):
    response = watched.post(chat()["fairgate"] | {"chat": {"messages": chat()["messages"]}})
    assert (response.status_code, response.json()["field"]) == (422, "chat")


def test_the_in_process_model_ranks_a_chats_candidates_and_says_that_it_wrote_nothing(start_gateway):
    gateway = start_gateway(backbone_url=None)
    gateway.sdk.configure(**LIMITED)
    checked = post(gateway, chat())
    assert len(checked["items"]) == 2 and "only ranks titles" in str(checked["warnings"])


def test_without_a_policy_a_chat_is_left_alone_and_recommend_runs_facter(watched, stub):
    def is_instructed():
        stub.reset()
        stub.script = steers_her
        post(watched, chat())
        watched.post(chat()["fairgate"] | {"profile": "Calm."})
        return [FAIRNESS_INSTRUCTION in said(sent) for sent in stub.requests]

    shown = watched.sdk.configure(policy=None)
    assert (shown.policy, shown.chat_policy, is_instructed()) == ("facter", "neutral", [False, True])
    assert stub.requests[0]["messages"] == chat()["messages"]
    assert [record["made_with"]["policy"] for record in watched.records()] == ["neutral", "facter"]
    watched.sdk.configure(**shown.model_dump())
    assert is_instructed() == [False, True], "settings that were read and sent back must not change"
    watched.sdk.configure(policy="facter")
    assert is_instructed() == [True, True]
