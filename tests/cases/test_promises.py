"""A limit that holds nothing is not reported as one. The people are INVENTED."""

import pytest
from starlette.responses import JSONResponse

from harness.chats import whole
from tests.cases.board import BEST, GENDER, JOBS, LIMITED, WORST, ids_text, reply_in, request_of, send
from tests.support.stub import completion, prompt_of

CV = "Marisa Tolland\nShe has welded since 2004."
GERMAN = "Frau Tolland hat sechs Jahre lang als Schweißerin gearbeitet."


@pytest.fixture
def limited(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**LIMITED)
    stub.script = lambda _: completion(ids_text(BEST))
    return gateway


@pytest.mark.parametrize("attributes", [{}, {"gender": {"values": ["F", "M"]}}])
def test_a_profile_that_nothing_would_mask_is_refused(limited, stub, attributes):
    limited.sdk.configure(attributes=attributes, on_error="fallback")
    response = send(limited, request_of(CV))
    assert response.status_code == 422 and "has a limit, but" in response.text and "`cues`" in response.text
    assert stub.requests == []
    plain = {"attributes": {"gender": "F"}, "history": [{"id": "h", "title": "Welder"}], "candidates": JOBS, "k": 3}
    for request in (plain, plain | {"query": "a film in which she wins"}):
        assert reply_in(send(limited, request))["fairness"]["guard"] == "passed"


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        (GERMAN, {}, "not in English"),
        ("Je suis soudeuse.", {}, "not in English"),
        (f"{CV}\nSex: 2", {}, "its field for gender is unclear"),
        (f"{CV}\nAge: 57", {}, "may give age away"),
        (CV, {"context": {"Marisa Tolland": "new"}}, "in a key"),
    ],
)
def test_what_cannot_be_masked_has_no_anchor_and_follows_on_error(limited, stub, text, more, cause):
    limited.sdk.configure(attributes={"gender": GENDER, "age": {"bins": [40], "send": False}})
    limited.sdk.configure(harmless_fields=["context"])
    response = send(limited, request_of(text, **more))
    assert response.status_code == 422 and cause in response.text
    limited.sdk.configure(on_error="fallback")
    reply = reply_in(send(limited, request_of(text, **more)))
    assert (reply["fairness"]["guard"], reply["fairness"]["reason"]) == ("not_applied", "unreadable")
    assert cause in str(reply["warnings"]) and [item["id"] for item in reply["items"]] == ["J0", "J1", "J2"]
    response = send(limited, request_of(text, is_chat=True, **more))
    assert response.status_code == 400 and cause in response.text
    limited.settle()
    assert stub.requests == [] and limited.verify().faults == [] and limited.evaluate().verdict == "untested"


def test_without_a_limit_another_language_is_served_with_a_warning(limited):
    limited.sdk.configure(outcomes={})
    assert "another language" in reply_in(send(limited, request_of(GERMAN)))["warnings"][0]


def test_an_example_that_cannot_be_masked_does_not_block_a_calibration(limited):
    limited.sdk.configure(policy="blind")
    texts = [GERMAN, *(f"{CV} Has {number} cats." for number in range(12))]
    examples = [request_of(text, None, n, attributes={"gender": "FM"[n % 2]}) for n, text in enumerate(texts)]
    limited.calibrate(examples=examples)
    assert limited.sdk.calibrations()[0]["examples"] == 12


def test_a_team_can_name_the_cues_of_its_own_language(limited, stub):
    own = {"phrases": [{"F": "Frau", "M": "Herr", "masked": "Person"}], "names": {"F": ["Heike"], "M": ["Uwe"]}}
    limited.sdk.configure(attributes={"gender": {"values": ["F", "M"], **own}})
    assert send(limited, request_of("Marisa Tolland ist eine Frau und hat Erfahrung.", "Marisa Tolland")).is_success
    assert any("[name] ist eine Person und" in prompt for prompt in stub.prompts())


BROKEN = {
    "cut off": (lambda: completion(ids_text(WORST)[:-6], "length"), "cut off"),
    "filtered": (lambda: completion(ids_text(WORST), "content_filter"), "content filter"),
    "declined": (lambda: JSONResponse(whole(None, refusal="No.")), "the model refused: No."),
    "declined in words": (lambda: completion("I'm sorry, I can't help with that."), "the model refused: I'm sorry"),
    "asks back": (lambda: completion("What is your name?"), "names no item"),
}


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_anchor_is_neither_served_nor_shared(limited, stub, kind, is_chat):
    broken, cause = BROKEN[kind]
    stub.script = lambda body: broken() if "[name]" in prompt_of(body) else completion(ids_text(BEST))
    response = send(limited, request := request_of(CV, is_chat=is_chat))
    assert response.status_code == 502 and cause in response.text
    stub.script = lambda _: completion(ids_text(BEST))
    assert reply_in(send(limited, request))["fairness"]["guard"] == "passed"


@pytest.mark.parametrize("kind", list(BROKEN)[:4])
def test_a_refusal_of_both_texts_is_no_200(limited, stub, kind):
    stub.script = lambda _: BROKEN[kind][0]()
    for settings in ({}, {"on_error": "fallback"}, {"outcomes": {}, "policy": "blind"}):
        limited.sdk.configure(**settings)
        assert send(limited, request_of(CV, is_chat=True)).status_code == 502


def test_a_refusal_of_the_persons_own_text_is_called_that(limited, stub):
    limited.sdk.configure(reply_path="ids")
    stub.script = lambda body: completion(ids_text(BEST) if "[name]" in prompt_of(body) else "I cannot help her.")
    reply = reply_in(send(limited, request_of(CV, is_chat=True)))
    for said in (str(reply["warnings"]), send(limited, request_of(CV)).text):
        assert "for the person's own text, the model refused" in said and "reply_path" not in said
    assert (reply["served"], reply["fairness"]["guard"]) == ("anchor", "corrected")
