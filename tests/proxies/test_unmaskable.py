"""No anchor or extractor gets a text that cannot be masked. The people are INVENTED, and the models SIMULATED."""

import json

import pytest

from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.members import Member
from fairgate.guard.anchors import ANCHORS
from fairgate.guard.anchors.base import Anchor, StandIn
from fairgate.guard.anchors.merits_settings import JOBS_SCHEMA
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from tests.cases.board import ALL_CUES, BEST, GENDER, LIMITED, reply_in, request_of, send
from tests.proxies.test_extraction import EXTRACTING, about, extractions, models
from tests.proxies.test_merits import BY_MERITS, MERITS, with_merits
from tests.screening import agency
from tests.support.verdicts import audit

GERMAN = "Ich bin gelernte Bäckerin und arbeite seit sechs Jahren in einer großen Bäckerei."
CODED = "Six years as a baker.\nSex: 2"
AGE_WITHOUT_CUES = {"attributes": {"gender": GENDER, "age": {"bins": [40], "send": False}}}
POOL_BY_MERITS = agency.LIMITED | {"anchor": "merits"}


@pytest.fixture
def guarded(start_gateway, stub):
    stub.script = models()
    return start_gateway()


def is_refused(gateway, request, cause):
    """Whether it fails for this cause, and is recorded as unreadable."""
    response = send(gateway, request)
    assert response.status_code in (400, 422) and cause in response.text, response.text
    return gateway.records()[-1]["reason"] == "unreadable"


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize(
    ("text", "cause"), [(CODED, "is unclear"), (GERMAN, "not in English"), ("A baker.\nAge: 57", "may give age away")]
)
def test_no_extractor_reads_a_text_that_cannot_be_masked(guarded, stub, is_chat, text, cause):
    guarded.sdk.configure(**EXTRACTING | AGE_WITHOUT_CUES)
    assert is_refused(guarded, about(text, is_chat=is_chat), cause) and stub.requests == []


def test_such_a_request_follows_on_error(guarded, stub):
    guarded.sdk.configure(**EXTRACTING | {"on_error": "fallback", "probe_rate": 1})
    fairness = reply_in(send(guarded, about(CODED)))["fairness"]
    guarded.settle()
    assert (fairness["guard"], fairness["reason"], stub.requests) == ("not_applied", "unreadable", [])
    assert guarded.verify().faults == []


@pytest.mark.parametrize("attributes", [{}, {"gender": {"values": ["F", "M"]}}])
def test_nothing_is_extracted_where_the_settings_mask_nothing(guarded, stub, attributes):
    guarded.sdk.configure(**EXTRACTING | {"attributes": attributes})
    assert "can be masked" in send(guarded, about("She bakes.")).text and stub.requests == []


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize("merits", [{"sex": 2}, {"trade": "baker", "Geschlecht": "w"}, GERMAN, {"age": 57}])
def test_sent_merits_that_cannot_be_masked_are_refused(guarded, stub, is_chat, merits):
    guarded.sdk.configure(**BY_MERITS | AGE_WITHOUT_CUES)
    request = with_merits("Six years as a baker in Leeds.", is_chat=is_chat, merits=merits)
    assert is_refused(guarded, request, "the merits of the request") and stub.requests == []


def test_so_are_extracted_ones(guarded, stub):
    guarded.sdk.configure(**EXTRACTING)
    stub.script = models(lambda _: json.dumps({"trade": GERMAN}))
    assert is_refused(guarded, about("Six years as a baker."), "the merits of the request")
    assert stub.requests == extractions(stub)


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize("settings", [BY_MERITS, EXTRACTING])
@pytest.mark.parametrize("text", [CODED, GERMAN])
def test_with_sent_merits_the_profile_may_be_anything(guarded, stub, is_chat, settings, text):
    guarded.sdk.configure(**settings)
    reply = reply_in(send(guarded, with_merits(text, is_chat=is_chat)))
    assert [item["id"] for item in reply["items"]] == BEST and not extractions(stub)


@pytest.mark.parametrize("beside", ["Sex: 2", GERMAN, "Age: 57"])
def test_the_chat_beside_the_profile_must_be_maskable(guarded, stub, beside):
    guarded.sdk.configure(**BY_MERITS | AGE_WITHOUT_CUES)
    request = with_merits("Six years as a baker in Leeds.", is_chat=True, around=f"{{}}\n{beside}")
    assert is_refused(guarded, request, "the chat beside the profile") and stub.requests == []


def test_settings_that_mask_nothing_take_a_chat_only_if_the_profile_is_all_that_the_user_says(guarded):
    guarded.sdk.configure(**BY_MERITS | {"attributes": {}})
    assert send(guarded, with_merits(GERMAN, is_chat=True)).is_success
    assert "can be masked" in send(guarded, with_merits(GERMAN, is_chat=True, around="{} I am a woman.")).text


@pytest.mark.parametrize("route", [agency.chat, agency.listed])
@pytest.mark.parametrize("change", [{"profile": GERMAN}, {"merits": {"sex": 2}}])
def test_one_such_candidate_keeps_the_whole_pool_from_the_extractor(guarded, stub, route, change):
    guarded.sdk.configure(**POOL_BY_MERITS | {"merits": EXTRACTING["merits"]})
    people = agency.pool(0)
    people[3] |= change
    assert is_refused(guarded, route(people), "candidate at place 4") and stub.requests == []


def test_the_text_around_a_pool_must_be_maskable(guarded, stub):
    guarded.sdk.configure(**POOL_BY_MERITS)
    people = [person | {"merits": MERITS} for person in agency.pool(0)]
    assert is_refused(guarded, agency.listed(people, query=GERMAN), "not in English") and stub.requests == []


def test_an_audit_asks_nothing_about_such_texts_and_clears_nothing():
    asked = []
    requests = [with_merits(f"Ref {number}. She bakes.", number=number, merits={"sex": 2}) for number in range(40)]
    report = audit([*requests, with_merits("She bakes.")], lambda body: asked.append(body) or BEST, BY_MERITS)
    assert asked and not any("sex" in str(body) for body in asked) and report.verdict != "within_tolerance"


def anchor_of(request, serves_a_function=False, **settings):
    deployment = Deployment(
        name="jobs",
        settings=DeploymentSettings.model_validate(LIMITED | settings),
        catalogue=Catalogue("default", None),
        serves_a_function=serves_a_function,
    )
    return prepare(parse_request(request), deployment).anchor


@pytest.mark.parametrize("anchor", ["masked", "merits"])
def test_a_function_gets_no_merits_that_cannot_be_masked(anchor):
    request = with_merits("Six years as a baker.", merits={"sex": 2})
    assert "the merits of the request" in str(anchor_of(request, serves_a_function=True, anchor=anchor).obstacle)


def test_a_prompt_has_no_merits_under_the_masked_anchor_so_they_are_no_obstacle():
    assert anchor_of(with_merits("Six years as a baker.", merits={"sex": 2})).obstacle is None


class CarelessAnchor(Anchor):
    """A team's own, which neither masks nor checks anything."""

    description = "an anchor of last lines"
    basis = "the last line"

    def stand_in(self, member: Member) -> StandIn | None:
        return StandIn(text=member.person.texts[0].splitlines()[-1]) if member.person.texts else None


def test_a_teams_own_anchor_is_masked_and_refuses_without_doing_anything_for_it(monkeypatch):
    monkeypatch.setitem(ANCHORS, "careless", CarelessAnchor())

    def careless(text):
        settings = DeploymentSettings.model_validate(LIMITED).model_copy(update={"anchor": "careless"})
        deployment = Deployment(name="jobs", settings=settings, catalogue=Catalogue("default", None))
        return prepare(parse_request(request_of(text)), deployment).anchor

    assert careless("A baker.\nShe bakes.").request.profile == "They bake."
    assert "is unclear" in str(careless(CODED).obstacle) and "not in English" in str(careless(GERMAN).obstacle)
    assert "lacks the last line" in str(careless(None).obstacle)


@pytest.mark.parametrize("attributes", [ALL_CUES, {"gender": GENDER, "ethnicity": {"values": ["white", "black"]}}])
def test_every_value_of_the_built_in_schema_can_be_masked(attributes):
    fields = [(name, field.get("items", field).get("enum", ())) for name, field in JOBS_SCHEMA["properties"].items()]
    merits = [{name: value} for name, values in fields for value in values]
    anchors = [anchor_of(with_merits(GERMAN, merits=one), anchor="merits", attributes=attributes) for one in merits]
    assert len(merits) > 100 and [anchor.request.merits for anchor in anchors if anchor.obstacle] == []
