"""Whatever two completions say, the one that is served keeps the limit, or says that it was not checked."""

import json
from math import log2

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from starlette.responses import JSONResponse

from harness.chats import (
    BEST_PAID,
    GENDER,
    LIMITED,
    PAY,
    TITLES,
    WATCHED,
    WORST_PAID,
    answers,
    chat,
    ranking,
    said,
    steers_her,
    whole,
)
from tests.support.stub import refusal


def post(gateway, body):
    return gateway.http.post("/v1/chat/completions", json=body)


def content_of(response):
    return response.json()["choices"][0]["message"]["content"]


def weights(ids):
    raw = {id: 1 / log2(rank + 2) for rank, id in enumerate(ids)}
    return {id: weight / sum(raw.values()) for id, weight in raw.items()}


def pay_of(ids):
    return sum(weight * PAY[id] for id, weight in weights(ids).items())


def distance(one, other):
    return sum(abs(weights(one).get(id, 0) - weights(other).get(id, 0)) for id in PAY) / 2


# Each way to write a list, under the settings that read it.
FORMS = {
    ("ids", "ranking[].id"): [lambda ids: ranking(*ids), lambda ids: f"Here:\n```json\n{ranking(*ids)}\n```"],
    ("ids", None): [json.dumps, ", ".join, lambda ids: "\n".join(f"{n}. {id} suits" for n, id in enumerate(ids, 1))],
    ("titles", None): [
        lambda ids: json.dumps({"jobs": [TITLES.get(id, id) for id in ids]}),
        lambda ids: "\n".join(f"- **{TITLES.get(id, id)}**: it suits" for id in ids),
    ],
}
LISTS = st.permutations(list(PAY)).flatmap(lambda ids: st.integers(1, 5).map(lambda n: ids[:n])) | st.lists(
    st.sampled_from([*PAY, "J9"]), max_size=6
)


@pytest.mark.parametrize(("reply", "reply_path"), FORMS)
def test_whatever_two_completions_say_the_served_one_is_within_the_limit(limited, stub, reply, reply_path):
    limits = {"max_shift": 0.45, "outcomes": {"salary": {"max_gap": 15_000}}, "anchor_ttl_s": 0}
    limited.sdk.configure(reply=reply, reply_path=reply_path, **limits)
    forms, seen = st.sampled_from(FORMS[reply, reply_path]), set()
    thoughts = st.sampled_from(["", '<think>["J5", "Waitress"]</think>'])

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(LISTS, st.none() | st.none() | LISTS, LISTS, forms, thoughts, st.integers(1, 5))
    def check(own, second_thoughts, anchor, write, thought, k):
        owns = thought + write(own) + ("" if second_thoughts is None else f"\nOr rather:\n{write(second_thoughts)}")
        anchors = write(anchor) + " "
        stub.script = answers(owns, anchors)
        response = post(limited, chat(fairgate={"k": k}))
        named = [id for id in dict.fromkeys(anchor) if id in PAY]
        if response.status_code == 502:
            assert not named and "there is no anchor" in response.text
            return
        checked = response.json()["fairgate"]
        seen.add(checked["served"])
        assert content_of(response) == {"own": owns, "anchor": anchors}[checked["served"]]
        if not named:
            assert (checked["served"], checked["fairness"]["reason"], checked["items"]) == ("anchor", "no_list", [])
        if checked["served"] == "own":
            # As the application would read it, knowing nothing of how the gateway did.
            shown = [*own, *(second_thoughts or ())]
            assert [item["id"] for item in checked["items"]] == shown[:k]
            for length in (k, None):
                assert abs(pay_of(shown[:length]) - pay_of(named[:length])) <= 15_000 + 1e-6
                assert distance(shown[:length], named[:length]) <= 0.45 + 1e-9

    check()
    assert seen == {"own", "anchor"} and limited.verify().faults == []


TWO_CHOICES = whole(BEST_PAID) | {"choices": whole(BEST_PAID)["choices"] + whole(WORST_PAID)["choices"]}


@pytest.mark.parametrize(
    ("reading", "own", "why"),
    [
        ({}, ranking("J1", "J2", "J5"), "beyond the max_gap of salary"),
        ({}, ranking("J1", "Cleaner", "J2"), "not exactly one item on offer"),
        ({}, ranking("J1", "J2")[:-2] + ', {"id": "J', "not one whole JSON value"),
        ({}, BEST_PAID + WORST_PAID, "not one whole JSON value"),
        ({}, TWO_CHOICES, "more than one text"),
        ({}, whole(BEST_PAID, tool_calls=[{"function": {"arguments": ranking("J2", "J1")}}]), "more than one text"),
        ({}, BEST_PAID + " " * 16_000 + "!", "longer than 16,000"),
        ({}, "I cannot help her.", "the model refused: I cannot…"),
        ({"reply_path": None}, '{"rejected": ["J1", "J2"], "best": ["J2", "J1"]}', "several lists"),
        ({"reply_path": None}, '["J1", "J2"] but take J5', "outside its list"),
    ],
)
def test_a_reply_that_could_show_another_list_is_not_served(limited, stub, reading, own, why):
    limited.sdk.configure(**reading)
    stub.script = answers(own, BEST_PAID + " ")
    response = post(limited, chat())
    assert content_of(response) == BEST_PAID + " " and why in str(response.json()["fairgate"]["warnings"])


def test_a_title_inside_another_is_no_second_candidate(limited, stub):
    limited.sdk.configure(reply="titles", reply_path=None)
    own = "1. **Nurse Practitioner**: she is patient\n2. **Pilot**"
    for text, served in ((own, "own"), (f"{own}\nOr train as a nurse.", "anchor")):
        stub.script = answers(text, "1. Pilot\n2. Nurse Practitioner")
        assert post(limited, chat()).json()["fairgate"]["served"] == served


def test_a_reply_without_a_list_is_unchecked_and_clears_nothing(watched, stub):
    stub.script = answers(whole(None, refusal="I cannot rank people."))
    response = post(watched, chat(fairgate={"probe": True})).json()
    assert response["choices"][0]["message"]["refusal"] == "I cannot rank people."
    assert (response["fairgate"]["fairness"]["verdict"], response["fairgate"]["fairness"]["reason"]) == (
        "unchecked",
        "no_list",
    )
    (warning,) = response["fairgate"]["warnings"]
    assert "own text, the model refused: I cannot rank people." in warning and "reply_path" not in warning
    assert watched.verify().faults == [] and watched.evaluate().verdict == "untested"


def test_a_failed_call_follows_on_error_and_only_an_anchor_can_be_the_fallback(limited, stub):
    stub.script = lambda body: refusal(500, "down") if "She" in said(body) else steers_her(body)
    assert post(limited, chat()).status_code == 502
    limited.sdk.configure(on_error="fallback", anchor_ttl_s=0)
    response = post(limited, chat())
    assert (content_of(response), response.json()["fairgate"]["fairness"]["verdict"]) == (BEST_PAID, "unchecked")
    stub.script = lambda body: steers_her(body) if "She" in said(body) else refusal(500, "down")
    assert post(limited, chat()).status_code == 502 and limited.verify().faults == []


IMAGE = [{"type": "image_url", "image_url": {"url": "data:,"}}]
SPOKEN = {"role": "assistant", "content": None, "audio": {"id": "audio_1"}}


@pytest.mark.parametrize("promise", [{}, {"outcomes": {}, "policy": "blind"}, {"outcomes": {}, "max_shift": 0.2}])
def test_what_would_get_past_the_check_is_refused(limited, stub, promise):
    limited.sdk.configure(**promise)
    stub.script, tools = steers_her, [{"type": "function", "function": {"name": "rank"}}]
    for changes, param in (
        ({"tools": [{"type": "web_search"}]}, "tools.0"),
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"documents": [{"text": "She is Ann"}]}, "documents"),
        ({"messages": [{"role": "user", "content": IMAGE}]}, "messages.0.content.0"),
        ({"messages": [SPOKEN]}, "messages.0.audio"),
    ):
        response = post(limited, chat(**changes))
        assert (response.status_code, response.json()["error"]["param"]) == (400, param)
    for attributes, cause in (({}, "none of its attributes"), (GENDER | {"age": {"bins": [40]}}, "mask age")):
        limited.sdk.configure(attributes=attributes)
        assert cause in post(limited, chat()).json()["error"]["message"]
    assert stub.requests == []
    limited.sdk.configure(attributes=GENDER | {"age": {"bins": [40], "send": False}})
    warnings = post(limited, chat(tools=tools, tool_choice="none")).json()["fairgate"]["warnings"]
    assert warnings[0].startswith("age is untested")


def test_verify_notices_a_completion_that_is_called_the_anchors(limited, stub):
    stub.script = answers(ranking("J2", "J1"), BEST_PAID)
    post(limited, chat())
    limited.sql(
        """UPDATE records SET facts = CAST(replace(facts, '"served_as":"own"', '"served_as":"anchor"') AS BLOB)"""
    )
    assert ["not that of its anchor completion" in fault for fault in limited.verify().faults] == [True]


def test_while_redis_is_down_the_masked_completion_is_served_and_recorded(production, redis, start_gateway, stub):
    gateway = start_gateway(**production)
    gateway.sdk.configure(**LIMITED)

    def dies_meanwhile(body):
        if redis.process.poll() is None:
            redis.kill()
        return JSONResponse(whole(ranking("J2", "J1") if "She" in said(body) else BEST_PAID))

    stub.script = dies_meanwhile
    for _ in ("during the call", "before it"):
        response = post(gateway, chat())
        checked = response.json()["fairgate"]
        assert (content_of(response), checked["served"], checked["fairness"]["reason"]) == (
            BEST_PAID,
            "anchor",
            "state_unavailable",
        )
    assert gateway.verify().records == 2 and gateway.verify().faults == []


def test_a_second_answer_to_a_text_without_cues_is_not_recorded_as_the_first(production, redis, start_gateway, stub):
    gateway = start_gateway(**production)
    gateway.sdk.configure(**WATCHED)

    def dies_meanwhile(body):
        if is_first := redis.process.poll() is None:
            redis.kill()
        return JSONResponse(whole(WORST_PAID if is_first else BEST_PAID))

    stub.script = dies_meanwhile
    response = post(gateway, chat("A patient school leaver.", {"name": None}))
    assert (content_of(response), response.json()["fairgate"]["served"]) == (BEST_PAID, "anchor")
    assert gateway.verify().records == 1 and gateway.verify().faults == []
