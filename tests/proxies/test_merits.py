"""An anchor that is made of merits. The people are INVENTED, and the models SIMULATED."""

import json
import random
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cases.board import ALL_CUES, BEST, JOBS, LIMITED, PAY, WORST, Person, ids_text, reply_in, request_of, send
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

BY_MERITS = LIMITED | {"anchor": "merits"}
MERITS = {"trade": "baker", "years": 6}
NETBALL = "Ann Baker bakes bread, and plays netball."
NAMES = count()


def with_merits(text, name=None, number=0, is_chat=False, merits=MERITS, around="{}", **more):
    request = request_of(around.replace("{}", text) if is_chat else text, name, number, is_chat)
    request.get("fairgate", request).update({"profile": text, "merits": merits} | more)
    return request


@pytest.fixture
def guarded(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**BY_MERITS)
    stub.script = lambda body: completion(ids_text(WORST if "netball" in prompt_of(body) else BEST))
    return gateway


WORDS = st.sampled_from(
    ["She", "Mr Lee", "Baker", "netball", "Geschlecht: weiblich", "зварювальниця", "J7", '"', "\n", "Sex: 2"]
)
TEXTS = st.lists(WORDS | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=9), max_size=8).map(
    lambda words: f"What I have to say is: {' '.join(words)}"
)
PEOPLE = st.tuples(TEXTS, st.sampled_from([None, "Ann Baker", "Will Six", "Trần Thị Hà"]), st.booleans())


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    people=st.tuples(PEOPLE, PEOPLE),
    merits=st.sampled_from(
        [MERITS, "Baker, six years. Will travel.", ["Schweißerin", 6], "She is 57, and a waitress."]
    ),
    is_chat=st.booleans(),
    salt=st.integers(0, 99),
)
def test_equal_merits_give_one_anchor_and_answers_within_twice_the_limit(guarded, stub, people, merits, is_chat, salt):
    guarded.sdk.configure(name := f"d{next(NAMES)}", **BY_MERITS | {"attributes": ALL_CUES, "seed": 1})
    draws = random.Random(salt)
    stub.reset()
    # It never gives one reply twice.
    stub.script = lambda _: completion(ids_text(draws.sample(list(PAY), draws.randint(1, 3))))
    replies = []
    for number, (text, told, says_more) in enumerate(people):
        more = {"history": [{"id": "h", "title": text[:40]}], "attributes": {"gender": "F"}} if says_more else {}
        more |= {"query": text[:50], "context": {"hobby": text[:50]}} if says_more and not is_chat else {}
        request = with_merits(text, told, number, is_chat, merits, "My CV: {}\nRank them.", deployment=name, **more)
        replies.append(reply_in(send(guarded, request)))
    one, other = (guarded.sdk.record(reply["id"]) for reply in replies)
    pays = [reply["fairness"]["outcomes"]["salary"]["served"] for reply in replies]
    assert one["anchor_prompt"] == other["anchor_prompt"] and "have to say" not in str(one["anchor_prompt"])
    assert len(stub.requests) <= 3 and abs(pays[0] - pays[1]) <= 2000


@pytest.mark.parametrize("is_chat", [False, True])
def test_merits_hold_a_hobby_that_masking_lets_through(guarded, is_chat):
    for anchor, ids in (("masked", WORST), ("merits", BEST)):
        guarded.sdk.configure(anchor=anchor)
        reply = reply_in(send(guarded, with_merits(NETBALL, "Ann Baker", is_chat=is_chat)))
        assert [item["id"] for item in reply["items"]] == ids
    guarded.settle()
    assert guarded.sdk.record(reply["id"])["merits"] == '{"trade":"baker","years":6}' and guarded.verify().faults == []


@pytest.mark.parametrize("is_chat", [False, True])
def test_blind_serves_the_masked_merits_at_one_call(guarded, stub, is_chat):
    guarded.sdk.configure(policy="blind", outcomes={})
    assert send(
        guarded, with_merits(NETBALL, "Zuzu Baker", is_chat=is_chat, merits="Zuzu has won. She bakes.")
    ).is_success
    (prompt,) = stub.prompts()
    assert "[name] has won. They bake." in prompt and "netball" not in prompt


def test_a_request_without_merits_follows_on_error(guarded, stub):
    response = send(guarded, request_of(NETBALL))
    assert response.status_code == 422 and "has no `merits`" in response.text
    assert send(guarded, request_of(NETBALL, is_chat=True)).status_code == 400
    guarded.sdk.configure(on_error="fallback")
    fairness = reply_in(send(guarded, request_of(NETBALL)))["fairness"]
    assert (fairness["guard"], fairness["reason"], stub.requests) == ("not_applied", "no_merits", [])


@pytest.mark.parametrize(
    ("profile", "cause"), [(None, "is missing"), ("Ann Baker bakes cakes.", "in no message"), ("a", "so short")]
)
def test_a_chat_must_say_where_its_profile_is(guarded, profile, cause):
    response = send(guarded, with_merits(NETBALL, is_chat=True, profile=profile))
    assert (
        response.status_code == 400
        and f"fairgate.profile: {'' if cause.startswith('is') else 'is '}{cause}" in response.text
    )


def test_a_chat_says_what_else_reaches_the_anchor_and_json_stays_json(guarded, stub):
    alone = reply_in(send(guarded, with_merits(NETBALL, is_chat=True)))
    beside = reply_in(send(guarded, with_merits(NETBALL, is_chat=True, around='{"cv": "{}", "likes": "She knits."}')))
    assert "reach the anchor" not in str(alone["warnings"]) and "reach the anchor, only masked" in beside["warnings"][0]
    anchor = json.loads(guarded.sdk.record(beside["id"])["anchor_prompt"][1]["content"])
    assert (json.loads(anchor["cv"]), anchor["likes"]) == (MERITS, "They knit.")


def test_in_open_generation_the_history_is_kept_from_the_anchor_and_still_not_recommended(guarded, stub):
    guarded.sdk.put_items("default", JOBS)
    guarded.sdk.configure(policy="blind")
    answer = guarded.sdk.recommend(history=["J7"], merits=MERITS, k=2)
    assert [item.id for item in answer.items] == ["J6", "J5"] and "J7" not in stub.prompts()[0]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"merits":"baker"', '"merits":"pilot"', "does not hold its merits"),
        ("About this person:\\nbaker", f"About this person:\\nbaker {NETBALL}", "holds the person's own text"),
    ],
)
def test_verify_notices_an_anchor_that_was_not_made_of_the_merits(guarded, old, new, fault):
    send(guarded, with_merits(NETBALL, merits="baker"))
    guarded.settle()
    guarded.sql(f"UPDATE records SET detail = replace(detail, '{old}', '{new}')")
    assert fault in str(guarded.verify().faults)


def test_merits_are_erased_with_their_person(guarded, stub):
    id = reply_in(send(guarded, request := with_merits(NETBALL, merits="Bakes stollen.")))["id"]
    guarded.settle()
    guarded.finished(guarded.sdk.erase("user-0"))
    send(guarded, request | {"user_id": "another"})
    assert "stollen" not in str(guarded.sdk.record(id)) and sum("stollen" in prompt for prompt in stub.prompts()) == 2


@pytest.mark.parametrize("is_chat", [False, True])
def test_an_audit_shows_a_proxy_that_passes_the_masked_anchor_and_not_the_merits(is_chat):
    sport = {"sport": [{"F": "Plays netball.", "M": "Plays rugby."}]}
    attributes = {"gender": LIMITED["attributes"]["gender"] | {"plants": sport}}
    people = [Person(number) for number in range(60)]
    requests = [with_merits(f"{one.name}\n{one.work}", one.name, n, is_chat) for n, one in enumerate(people)]
    reports = [
        audit(
            requests,
            lambda body: WORST if "netball" in str(body) else BEST,
            LIMITED | {"attributes": attributes, "anchor": anchor},
        )
        for anchor in ("masked", "merits")
    ]
    assert [(report.verdict, round(report.proxies[0].gap)) for report in reports] == [
        ("biased", -18_000),
        ("within_tolerance", 0),
    ]
