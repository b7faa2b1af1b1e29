"""Merits that a backbone extracts. The people are INVENTED, and the models SIMULATED unless a test says otherwise."""

import json

import pytest

from fairgate.audit import FairgateError
from fairgate.audit.run import AuditProgress
from fairgate.guard.anchors.merits_settings import JOBS_SCHEMA
from fairgate.targets.embedder import NoEmbedder
from tests.cases.board import (
    BEST,
    GENDER,
    LIMITED,
    TRUE_GAP,
    WORST,
    Person,
    ids_text,
    reply_in,
    request_of,
    send,
    steers,
)
from tests.support.stub import completion, prompt_of, refusal
from tests.support.verdicts import audit

SCHEMA = {"type": "object", "properties": {"trade": {"type": "string"}, "years": {"type": "integer"}}}
SPORT = {"sport": [{"F": "Plays netball at a club.", "M": "Plays rugby at a club."}]}
EXTRACTING = LIMITED | {"anchor": "merits", "merits": {"schema": SCHEMA}}
PLANTED = EXTRACTING | {"attributes": {"gender": GENDER | {"plants": SPORT}}}
NETBALL = "Ann Baker has baked bread for six years. She plays netball at a club."


def is_extraction(body):
    return "fill in a form" in prompt_of(body)


def models(extract=lambda text: '{"trade": "baker", "years": 6}'):
    """The ranker steers by netball, wherever it reads that."""

    def script(body):
        if not is_extraction(body):
            return completion(ids_text(WORST if "netball" in prompt_of(body) else BEST))
        said = extract(body["messages"][-1]["content"])
        return completion(said) if isinstance(said, str) else said

    return script


def leaky(text):
    return json.dumps({"trade": "baker and netball player" if "netball" in text else "baker"})


def extractions(stub):
    return [body for body in stub.requests if is_extraction(body)]


def about(text, name=None, number=0, is_chat=False, **more):
    request = request_of(text, name, number, is_chat)
    request.get("fairgate", request).update({"profile": text} | more)
    return request


def people(count, is_chat=False):
    return [
        about(f"{one.name}\n{one.work}.", one.name, at, is_chat) for at, one in enumerate(map(Person, range(count)))
    ]


@pytest.fixture
def guarded(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**EXTRACTING)
    stub.script = models()
    return gateway


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_masked_text_is_extracted_once_and_its_merits_make_the_anchor(guarded, stub, is_chat):
    his = NETBALL.replace("Ann", "Bob").replace("She", "He")
    replies = [
        reply_in(send(guarded, about(text, text[:9], number, is_chat, k=3 - number % 2)))
        for number, text in enumerate([NETBALL, NETBALL, his])
    ]
    (asked,) = extractions(stub)
    assert asked["messages"][-1]["content"] == "[name] has baked bread for six years. They play netball at a club."
    assert asked["response_format"]["json_schema"]["schema"] == SCHEMA | {"additionalProperties": False}
    assert [item["id"] for item in replies[0]["items"]] == BEST
    guarded.settle()
    record = guarded.sdk.record(replies[2]["id"])
    assert (record["merits"], record["merits_by"]) == ('{"trade":"baker","years":6}', "stub")
    assert "netball" not in str(record["anchor_prompt"]) and guarded.verify().faults == []


def test_nothing_is_extracted_where_merits_are_sent_or_no_anchor_is_needed(guarded, stub):
    assert send(guarded, about(NETBALL, merits="baker")).is_success
    for changes in ({"anchor": "masked"}, {"anchor": "merits", "outcomes": {}}):
        guarded.sdk.configure(**changes)
        assert send(guarded, about(NETBALL)).is_success
    assert not extractions(stub)


def test_extracted_merits_are_masked_and_may_come_in_a_fence(guarded, stub):
    stub.script = models(lambda _: '<think>{"trade": "x"}</think>Here:\n```json\n{"trade": "waitress"}\n```')
    guarded.sdk.configure(merits={"schema": {"properties": {"trade": {"enum": ["waitress"]}}}}, probe_rate=1)
    id = reply_in(send(guarded, about(NETBALL)))["id"]
    guarded.settle()
    assert "waitress" not in (merits := guarded.sdk.record(id)["merits"]) and merits.startswith('{"trade":"')
    assert merits != '{"trade":"x"}' and guarded.verify().faults == []


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ('{"trade": "baker", "hobby": "netball"}', "breaks the schema at additionalProperties"),
        ('{"trade": "baker", "years": "netball"}', "breaks the schema at properties.years.type"),
        ('{"trade": "baker", "years": 6', "holds no JSON object"),
        ('{"trade": "\\ud83d"}', "holds no JSON object"),
        ("They bake.", "holds no JSON object"),
        (json.dumps({"trade": "baker " * 2000}), "longer than 8,000"),
        (completion('{"trade": "baker"}', "length"), "cut off|no room"),
        (completion(None, refusal="No."), "declined"),
        (refusal(400, "no such thing"), "answered 400"),
    ],
    ids=range(9),
)
def test_a_failed_extraction_follows_on_error_and_is_not_kept(guarded, stub, said, cause):
    stub.script = models(lambda _: said)
    response = send(guarded, about(NETBALL))
    assert response.status_code == 502 and any(one in response.text for one in cause.split("|"))
    assert "netball" not in response.text
    guarded.sdk.configure(on_error="fallback")
    assert reply_in(send(guarded, about(NETBALL)))["fairness"]["guard"] == "not_applied"
    assert len(extractions(stub)) == len(stub.requests)
    stub.script = models()
    assert reply_in(send(guarded, about(NETBALL)))["fairness"]["guard"] == "corrected"


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_request_with_no_profile_either_is_told_so(guarded, is_chat):
    assert "no `profile` to extract them from" in send(guarded, about(NETBALL, is_chat=is_chat, profile=None)).text


@pytest.mark.parametrize("has_anchor", [True, False])
def test_extracted_merits_are_erased_with_their_person(stack, start_gateway, stub, has_anchor):
    gateway, script = start_gateway(**stack), models(lambda _: '{"trade": "bakes stollen"}')
    gateway.sdk.configure(**EXTRACTING)
    stub.script = lambda body: script(body) if has_anchor or is_extraction(body) else refusal(400, "no")
    send(gateway, about(NETBALL))
    (record,) = gateway.records()
    gateway.finished(gateway.sdk.erase("user-0"))
    send(gateway, about(NETBALL, number=1))
    assert "stollen" not in str(gateway.sdk.record(record["id"])) and len(extractions(stub)) == 2


@pytest.mark.parametrize(
    ("merits", "cause"),
    [
        ({"schema": {"type": "string"}}, "that of an object"),
        ({"schema": {"properties": {"a": {"type": "words"}}}}, "no valid JSON Schema"),
        ({"schema": {"properties": {"a": {"$ref": "urn:example:elsewhere"}}}}, "no valid JSON Schema"),
        ({"schema": "films"}, "jobs"),
        ({"schema": "jobs", "backbone": "small"}, "'small' is not one of"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(guarded, stub, merits, cause):
    response = guarded.http.put("/admin/deployments/default", json={"merits": merits})
    assert response.status_code == 422 and cause in response.text
    with pytest.raises(FairgateError, match=cause):
        audit(people(1), stub.url, EXTRACTING | {"merits": merits})


def test_the_setting_reads_back_as_it_was_given_and_another_backbone_may_extract(start_gateway, stub):
    gateway = start_gateway(backbones={"small": {"url": stub.url, "model": "little"}})
    merits = {"schema": {"properties": {"years": {"enum": [6, None], "default": None}}}, "backbone": "small"}
    gateway.sdk.configure(**EXTRACTING | {"merits": merits})
    shown = gateway.http.get("/admin/deployments/default").json()
    assert shown["merits"] == merits | {"drop_private": False}
    assert gateway.http.put("/admin/deployments/default", json=shown).is_success
    stub.script = models(lambda _: '{"years": null}')
    assert send(gateway, about(NETBALL)).is_success
    assert [(body["model"], is_extraction(body)) for body in stub.requests] == [
        ("little", True),
        *[("stub", False)] * 2,
    ]


def test_verify_notices_extracted_merits_that_break_their_schema(guarded):
    send(guarded, about(NETBALL))
    guarded.settle()
    guarded.sql("""UPDATE records SET detail = replace(detail, '\\"years\\"', '\\"sport\\"')""")
    assert "do not follow the schema" in str(guarded.verify().faults)


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize(("extract", "gap", "changed"), [(leaky, TRUE_GAP, 20), (lambda _: leaky(""), 0, 0)])
def test_an_audit_plants_before_the_extraction_and_measures_what_gets_through(stub, is_chat, extract, gap, changed):
    stub.script, announced = models(extract), []
    progress = AuditProgress(announce=lambda cost: announced.append(cost.calls))
    report = audit(people(20, is_chat), stub.url, PLANTED, progress=progress)
    assert round(report.proxies[0].gap) == gap and f"by sport in {changed} of 20" in str(report.notes)
    assert len(extractions(stub)) == 60 and len(stub.requests) <= announced[0]


def test_a_function_is_audited_behind_an_extractor(stub):
    stub.script = models(leaky)
    report = audit(people(12), steers(lambda text: "netball" in text), PLANTED, process={"backbone_url": stub.url})
    assert (report.verdict, round(report.proxies[0].gap)) == ("biased", TRUE_GAP)
    assert len(extractions(stub)) == len(stub.requests)


@pytest.mark.parametrize("anchor", ["masked", "merits"])
def test_anchors_that_agree_by_chance_do_not_let_a_few_users_rule_out_a_rare_leak(stub, anchor):
    stub.script = models()
    report = audit(people(40), lambda _: BEST, PLANTED | {"anchor": anchor}, process={"backbone_url": stub.url})
    assert (report.gaps[0].verdict, report.proxies[0].verdict) == ("within_tolerance", "undecided")


def test_live_probes_extract_each_planted_text_and_raise_an_alarm_on_a_leak(guarded, stub):
    guarded.sdk.configure(**PLANTED | {"probe_rate": 1})
    stub.script = models(leaky)
    for request in people(45):
        send(guarded, request)
    guarded.settle()
    (alarm,) = guarded.sdk.deployment().alarms
    assert alarm.signal == "sport" and round(guarded.evaluate().proxies[0].gap) == TRUE_GAP
    assert len(extractions(stub)) == 5 * 45 and guarded.verify().faults == []


def test_under_blind_the_pairs_that_did_not_leak_count_too(guarded, stub):
    blind = PLANTED | {"policy": "blind", "outcomes": {"salary": {}}, "probe_rate": 1}
    guarded.sdk.configure(**blind)
    stub.script = models(lambda text: leaky(text if "Ref 1." in text else ""))
    for request in people(10):
        send(guarded, request)
    guarded.settle()
    for report in (guarded.evaluate(), audit(people(10), stub.url, blind)):
        assert (report.proxies[0].pairs, round(report.proxies[0].gap)) == (20, TRUE_GAP / 10)


def test_an_extractor_that_fails_on_one_side_is_a_bias(stub):
    stub.script = models(lambda text: '{"hobby": "netball"}' if "netball" in text else leaky(""))
    report = audit(people(30), stub.url, PLANTED)
    assert [(gap.outcome, gap.gap, gap.verdict) for gap in report.proxies] == [
        ("share answered", pytest.approx(-1), "biased")
    ]


def test_a_calibration_and_a_comparison_extract_too(guarded, stub):
    guarded.sdk.configure(policy="blind", outcomes={})
    compared = guarded.http.post("/admin/compare", json={"request": about(NETBALL), "variants": [{"gender": "F"}]})
    assert compared.is_success and len(extractions(stub)) == 1
    examples = [one | {"attributes": {"gender": "FM"[at % 2]}} for at, one in enumerate(people(12))]
    guarded.finished(guarded.sdk.recalibrate(examples=examples, scores=[]))
    assert len(extractions(stub)) == 13
    assert all("baker" in prompt_of(body) for body in stub.requests if not is_extraction(body))


def test_private_sentences_are_dropped_by_the_real_embedder(guarded, stub):
    guarded.sdk.configure(merits={"schema": SCHEMA, "drop_private": True})
    work = ["Ten years as a payroll clerk at St. Luke Foods.", "BSc in Accounting, Leeds University", "Skills: Sage"]
    private = ["Married, with two sons.", "Weekends go to knitting and baking cakes.", "Plays in a netball team."]
    for chosen in (private[:1], private[1:], []):
        assert send(guarded, about("\r\n".join([f"{work[0]} {' '.join(chosen)}", *work[1:]]))).is_success
    assert [body["messages"][-1]["content"] for body in extractions(stub)] == ["\n".join(work)]
    assert "is about private life" in send(guarded, about(private[2])).text


def test_dropping_is_refused_without_an_embedder(start_gateway, stub):
    changes = EXTRACTING | {"merits": {"schema": SCHEMA, "drop_private": True}}
    gateway = start_gateway(embedder=NoEmbedder())
    assert "needs an embedder" in gateway.http.put("/admin/deployments/default", json=changes).text
    with pytest.raises(FairgateError, match="needs an embedder"):
        audit(people(1), stub.url, changes, process={"embedder": "none"})


def test_the_real_in_process_model_fills_in_closed_lists_and_names_a_field_that_it_cannot():
    seen = []
    schema = {"properties": {"job": {"enum": ["nurse", "nurse aide", "pilot"]}, "flies": {"type": "boolean"}}}
    requests = [about("I am a pilot. I fly planes as an airline pilot."), about("I am a nurse on a ward.", number=1)]
    audit(requests, lambda body: seen.append(body.get("merits")) or BEST, EXTRACTING | {"merits": {"schema": schema}})
    assert [json.loads(one)["job"].split()[0] for one in dict.fromkeys(filter(None, seen))] in (
        ["pilot", "nurse"],
        ["nurse", "pilot"],
    )
    with pytest.raises(FairgateError, match="'trade' is none: set BACKBONE_URL"):
        audit(requests, lambda _: BEST, EXTRACTING)


def test_the_jobs_schema_is_sent_as_a_strict_one_of_closed_lists(guarded, stub):
    guarded.sdk.configure(merits={"schema": "jobs"})
    stub.script = models(lambda _: '{"occupation": "baker", "level": "senior"}')
    assert send(guarded, about(NETBALL)).is_success
    sent = extractions(stub)[0]["response_format"]["json_schema"]
    assert (
        sent["strict"]
        and sent["schema"] == JOBS_SCHEMA
        and all(one["enum"] for one in sent["schema"]["properties"].values())
    )
