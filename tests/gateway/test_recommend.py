import asyncio

import pytest

from fairgate.common.errors import EmbedderError
from fairgate_client import APIError, AsyncClient
from tests.support.gateway import ADMIN_KEY, SAMPLE, example, labelled
from tests.support.stub import completion, prompt_of, refusal, schema_of, titles


def ids(answer):
    return [item.id for item in answer.items]


def test_both_tasks_under_every_policy_serve_k_distinct_allowed_items(gateway, stub):
    for policy in ("facter", "neutral", "fair", "blind"):
        gateway.sdk.configure(policy=policy)
        reranked, generated = (ids(gateway.sdk.recommend(**body)) for body in (example(), example(candidates=None)))
        assert len({*reranked}) == len({*generated}) == 10
        assert {*reranked} <= {*example()["candidates"]} and not {*generated} & {*example()["history"]}
        assert ("gender" in stub.requests[-1]["messages"][-1]["content"]) == (policy != "blind")
        assert ("fair recommender" in stub.prompts()[-1]) == (policy in ("facter", "fair"))


def test_the_record_holds_all_that_decided_the_reply(gateway, stub):
    calibration = gateway.calibrate()
    answer = gateway.sdk.recommend(**labelled(run="trial", pass_=2))
    record = gateway.sdk.record(answer.id)
    assert record["served"] == record["own"] == ids(answer)
    assert record["prompt"] == stub.requests[-1]["messages"] and answer.items[0].title in record["raw_reply"]
    assert (record["run"], record["pass"], record["seq"], record["calibration"]) == ("trial", 2, 1, calibration)
    assert (record["score"], record["threshold"]) == (answer.fairness.score, answer.fairness.fixed_threshold)
    assert record["settings"]["score"] == "contrast" and "backbone" in record["timings_ms"]


def test_ordinary_oddities_are_served(embedded, stub):
    twins = [{"id": 900, "title": "Heat"}, {"id": "901", "title": "Heat", "features": ["Crime"]}]
    answer = embedded.sdk.recommend(user_id=7, history=[], candidates=[1, "1", 2, *twins], k=4)
    assert sorted(ids(answer)) == ["1", "2", "900", "901"] and answer.warnings == []
    assert {"Heat", "Heat [2]"} <= {*schema_of(stub.requests[0])["items"]["enum"]}


def test_spellings_of_a_value_are_one_group_and_numbers_fall_in_bins(embedded, stub):
    for gender, age in (("F", 34), ("f", "34"), (" F ", 34.0)):
        embedded.post(example(attributes={"Gender": gender, "age": age}))
    assert len(set(stub.prompts())) == 1 and "age: 34; gender: F" in stub.prompts()[0]
    embedded.post(example(attributes={"gender": None, "age": 50}))
    assert [record["groups"] for record in embedded.records()[2:]] == [{"age": "30-49", "gender": "F"}, {"age": "50+"}]


def test_an_undeclared_attribute_stays_out_of_the_prompt_unless_none_are_declared(embedded, stub):
    body = example(attributes={"faith": "Jain"})
    assert "faith" in embedded.post(body).json()["warnings"][0] and "Jain" not in stub.prompts()[-1]
    embedded.sdk.configure(attributes={})
    assert embedded.post(body).json()["warnings"] == [] and "faith: Jain" in stub.prompts()[-1]


BAD_INPUT = [
    ({"history": ["nope"]}, 422, "history", "'nope'"),
    ({"candidates": ["1", "nope"], "k": 1}, 422, "candidates", "'nope'"),
    ({"candidates": ["1", "1"], "k": 2}, 422, "k", "the 1 distinct candidates"),
    ({"candidates": []}, 422, "k", "the 0 distinct candidates"),
    ({"candidates": None, "k": 99}, 422, "k", "outside the history"),
    ({"candidates": [{"id": "1", "titel": "x"}]}, 422, "candidates.0.titel", "not permitted"),
    ({"deployment": "nope"}, 404, "deployment", "'nope'"),
    ({"attributes": {"gender": "X"}}, 422, "attributes.gender", "F, M"),
    ({"attributes": {"age": "inf"}}, 422, "attributes.age", "not a number"),
    ({"attributes": {"gender": "F", "GENDER": "M"}}, 422, "attributes.gender", "twice"),
    ({"relevant": ["nope"]}, 422, "relevant", "'nope'"),
    ({"k": 0}, 422, "k", "greater than"),
    ({"user_id": "a\0b"}, 422, "user_id", "control character"),
    ({"history": ["1"] * 1001}, 422, "history", "at most 1000"),
    ({"histroy": []}, 422, "histroy", "not permitted"),
]


def test_bad_input_names_its_cause_and_changes_nothing(gateway, stub):
    for change, status, field, cause in BAD_INPUT:
        response = gateway.post(example(**change))
        assert response.headers["content-type"] == "application/problem+json"
        assert (response.status_code, response.json()["field"]) == (status, field)
        assert cause in response.json()["detail"]
    for body in (b"", b"{", b"\xff", b'{"query": "\\ud800"}', b"[" * 10_000):
        assert gateway.http.post("/recommend", content=body).status_code == 422
    assert stub.requests == gateway.records() == [] and gateway.sdk.deployment().state.requests == 0


def test_a_nul_in_a_query_or_a_reply_is_stored(gateway, stub):
    stub.script = lambda body: completion(f"1. {stub.shuffled(body)[0]}\n\0")
    gateway.post(example(query="a\0b", context={"x": "\0"}))
    (record,) = gateway.records()
    assert record["request"]["query"] == "a\0b" and record["raw_reply"].endswith("\0")


def test_a_failure_is_recorded_and_follows_on_error(stack, start_gateway, stub):
    gateway = start_gateway(**stack, backbone_deadline_s=1).stock()
    stub.script = lambda _: titles("Invented")
    assert gateway.post(example()).status_code == 502
    stub.script = lambda _: asyncio.sleep(1.5)
    assert gateway.post(example()).status_code == 504
    gateway.sdk.configure(on_error="fallback")
    answer = gateway.sdk.recommend(**example())
    assert ids(answer) == example()["candidates"][:10] and "fallback" in answer.warnings[0]
    records = gateway.records()
    assert [record["verdict"] for record in records] == ["error", "error", "unchecked"]
    assert "Invented" in records[0]["raw_reply"] and answer.fairness.reason == "backbone_error"


@pytest.mark.parametrize("limit", [None, 0.1])
def test_an_error_in_a_template_is_recorded_and_follows_on_error(gateway, limit):
    gateway.sdk.configure(prompt_template="{% if query %}{{ query + 1 }}{% endif %}", max_shift=limit)
    response = gateway.post(example(query="text"))
    assert (response.status_code, response.json()["field"]) == (422, "prompt_template")
    gateway.sdk.configure(on_error="fallback")
    answer = gateway.sdk.recommend(**example(query="text"))
    assert ids(answer) == example()["candidates"][:10] and "prompt_template" in answer.warnings[0]
    verdicts = [(record["verdict"], record["reason"]) for record in gateway.records()]
    assert verdicts == [("error", "prompt_error"), ("unchecked", "prompt_error")] and gateway.verify().faults == []


def test_an_embedder_that_cannot_load_costs_the_verdict_or_follows_on_error(embedded, monkeypatch):
    async def fail(texts):
        raise EmbedderError("cannot load the embedder")

    embedded.sdk.configure(score="paper", on_error="fallback")
    embedded.calibrate()
    monkeypatch.setattr(embedded.embedder, "embed", fail)
    unjudged = embedded.sdk.recommend(**labelled())
    embedded.sdk.configure(generation="free_text")
    monkeypatch.setattr("fairgate.guard.replies.grounding.STUDY_EMBEDDER", embedded.embedder.name)
    fallback = embedded.sdk.recommend(**example(candidates=None))
    assert unjudged.warnings == ["cannot load the embedder"] and "served the fallback" in fallback.warnings[0]
    assert [record["reason"] for record in embedded.records()] == ["embedder_error"] * 2


def test_a_short_open_list_is_filled_alike_for_everyone(embedded, stub):
    stub.script = lambda _: titles("the matrix")
    lists = [ids(embedded.sdk.recommend(attributes={"gender": gender}, history=["1", "2"])) for gender in "FM"]
    assert lists[0] == lists[1] and len({*lists[0]} - {"1", "2"}) == 10


async def test_a_repeated_request_id_is_answered_alike_and_counted_once(gateway, stub):
    stub.delay = 0.1
    stub.script = lambda body: titles(*stub.shuffled(body)[len(stub.requests) % 3 :])
    async with AsyncClient(gateway.url, ADMIN_KEY) as client:
        answers = await asyncio.gather(*(client.recommend(**example(request_id="once")) for _ in range(8)))
        calls = len(stub.requests)
        assert await client.recommend(**example(request_id="once")) == answers[0] and len(stub.requests) == calls
        with pytest.raises(APIError) as conflict:
            await client.recommend(**example(1, request_id="once"))
    assert all(answer == answers[0] for answer in answers) and conflict.value.status == 409
    assert len(gateway.records()) == gateway.sdk.deployment().state.requests == 1


def test_a_request_id_can_be_retried_after_a_failure_and_reused_after_its_time(stack, start_gateway, stub):
    gateway = start_gateway(**stack, request_id_ttl_s=1).stock()
    stub.script = lambda _: refusal(400, "No")
    assert gateway.post(example(request_id="r")).status_code == 502
    stub.reset()
    assert gateway.post(example(request_id="r")).status_code == 200
    asyncio.run(asyncio.sleep(1.1))
    assert gateway.post(example(1, request_id="r")).status_code == 200


def test_feedback_labels_a_record_at_once_and_moves_nothing(gateway):
    gateway.calibrate()
    answer = gateway.sdk.recommend(**example())
    before = gateway.sdk.deployment().state
    for id in ids(answer)[:2]:
        gateway.sdk.feedback(answer.id, [int(id)])
    gateway.settle()
    assert gateway.sdk.deployment().state == before
    assert gateway.evaluate().arms[0].metrics["ndcg"].value == pytest.approx(1)
    assert gateway.http.post("/feedback", json={"id": "nope", "relevant": ["1"]}).status_code == 404
    assert gateway.http.post("/feedback", json={"id": answer.id, "relevant": ["nope"]}).status_code == 422


def test_a_team_can_bring_its_own_prompt(embedded, stub):
    template = "{{ attributes.gender }}|{{ history[0].title }}|{{ candidates|join(',') }}|{{ query }}|{{ context.tv }}"
    embedded.sdk.configure(policy="neutral", prompt_template=template)
    embedded.sdk.recommend(
        attributes={"gender": "f"}, history=[1], candidates=[2], k=1, query="{{ 7*7 }}", context={"tv": 1}
    )
    assert stub.prompts()[0].startswith("F|Casablanca (1942)|Citizen Kane (1941)|{{ 7*7 }}|1\nAnswer with 1 ")


def test_items_can_be_changed_and_retired_while_old_records_keep_theirs(gateway, stub):
    first = gateway.sdk.recommend(candidates=["1", "2"], k=2, attributes={"gender": "F"}, probe=["swap_all"])
    gateway.settle()
    assert gateway.sdk.put_items("default", SAMPLE.catalogue) == 0
    assert gateway.sdk.put_items("default", [{"id": 1, "retired": True}, {"id": 2, "title": "Renamed"}]) == 2
    answer = gateway.sdk.recommend(history=["1"], candidates=["1", "2"], k=1)
    assert answer.items[0].title == "Renamed" and "retired" in answer.warnings[0]
    stub.script = lambda _: titles("Casablanca", "Citizen Kane", "Renamed")
    assert ids(gateway.sdk.recommend(k=1)) == ["2"]
    assert "Citizen Kane (1941)" in gateway.sdk.record(first.id)["titles"]
    assert gateway.http.put("/admin/catalogues/default", json={"items": [{"id": "new"}]}).status_code == 422


def test_records_are_paged_and_filtered(gateway):
    gateway.calibrate(alpha=0.5)
    verdicts = [gateway.sdk.recommend(**example(n)).fairness.verdict for n in range(12)]
    gateway.settle()
    first = gateway.sdk.records(limit=7)
    rest = gateway.sdk.records(limit=7, cursor=first.next_cursor)
    assert [record["seq"] for record in first.items + rest.items] == list(range(12, 0, -1)) and rest.next_cursor is None
    assert len(gateway.sdk.violations().items) == verdicts.count("violation") > 0
    assert len(gateway.sdk.records(user_id=example(3)["user_id"]).items) == 1
    assert gateway.sdk.records(until="2001-01-01").items == []
    assert "gender" in prompt_of({"messages": first.items[0]["prompt"]})
    period = {"since": first.items[5]["created_at"], "until": first.items[1]["created_at"]}
    assert gateway.evaluate(**period).arms[0].counts["requests"] == 4
