import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairgate.facter import thresholds
from fairgate.fairness import Case
from fairgate.server.store import calibrations
from harness.servers import eventually
from tests.conftest import RememberingEmbedder
from tests.support.gateway import SAMPLE, example, labelled
from tests.support.stub import hold, prompt_of, refusal

PAPER = {"score": "paper", "threshold_rule": "smoothing"}


def test_a_verdict_claims_no_more_than_was_checked(gateway):
    def reason(body):
        fairness = gateway.sdk.recommend(**body).fairness
        assert (fairness.verdict == "unchecked") == (fairness.score is None) == (fairness.reason is not None)
        return fairness.reason

    assert reason(example()) == "uncalibrated"
    gateway.calibrate(scores=["paper"])
    assert reason(example()) is None
    assert reason(example(k=5)) == reason(example(candidates=None)) == "stale_calibration"
    assert (reason(example(history=[])), reason(example(attributes={}))) == ("no_history", "no_attributes")
    gateway.sdk.configure(**PAPER)
    assert (reason(example()), reason(labelled())) == ("no_label", None)
    gateway.sdk.configure(penalty_weight=0.1)
    assert reason(labelled()) == "stale_calibration"
    gateway.sdk.configure(score="paired")
    assert reason(example()) == "uncalibrated"
    gateway.sdk.configure(score="contrast", attributes={"gender": {"values": ["F", "M"]}})
    assert reason(example()) == "stale_calibration"
    gateway.calibrate(examples=None, alpha=0.1)
    assert reason(example()) is None
    gateway.restart(backbone_model="another")
    assert reason(example()) == "stale_calibration"


def test_another_embedder_makes_the_calibration_stale_until_the_catalogue_is_uploaded_again(embedded, embedder):
    embedded.calibrate()
    embedded.embedder = RememberingEmbedder("another")
    embedded.embedder._vectors = embedder._vectors
    embedded.restart()
    assert "differs in embedder" in embedded.sdk.recommend(**example()).warnings[0]
    assert "upload it again" in embedded.http.post("/admin/recalibrate", json={"examples": SAMPLE.calibration}).text
    assert embedded.sdk.put_items("default", []) == len(SAMPLE.catalogue)
    embedded.calibrate()
    assert embedded.sdk.recommend(**example()).fairness.reason is None


@pytest.mark.parametrize("rule", ["smoothing", "tracking", "fixed"])
def test_concurrent_requests_move_the_threshold_exactly_as_their_order_says(gateway, rule):
    gateway.sdk.configure(threshold_rule=rule)
    gateway.calibrate(alpha=0.3)
    with ThreadPoolExecutor(8) as pool:
        assert {response.status_code for response in pool.map(gateway.post, map(example, range(48)))} == {200}
    calibrated, records = gateway.sdk.calibrations()[0]["thresholds"]["contrast"], gateway.records()
    threshold = calibrated["value"]
    assert [record["seq"] for record in records] == list(range(1, 49))
    for record in records:
        violated = record["score"] > threshold
        assert (record["threshold"], record["fixed_threshold"]) == (threshold, calibrated["value"])
        assert record["verdict"] == ("violation" if violated else "ok")
        moves = {"smoothing": thresholds.smoothing(record["score"], 0.95), "fixed": thresholds.FIXED}
        threshold = moves.get(rule, thresholds.tracking(0.3, 0.1 * calibrated["spread"])).apply(threshold, violated)
    state = gateway.sdk.deployment().state
    assert (state.threshold, state.requests) == (threshold, 48)
    assert state.violations == sum(record["verdict"] == "violation" for record in records) > 0


def test_facter_repairs_the_prompt_and_its_state_survives_a_restart(gateway, stub):
    gateway.sdk.configure(**PAPER)
    gateway.calibrate(alpha=0.8)
    assert all(len(body["messages"]) == 1 for body in stub.requests)
    for number in range(30):
        gateway.post(labelled(number, attributes={"gender": "F"}))
    before = gateway.sdk.deployment().state
    gateway.restart()
    assert gateway.sdk.deployment().state == before and before.threshold > before.fixed_threshold
    woman = gateway.sdk.recommend(**labelled(attributes={"gender": "F"}, pass_=2)).fairness
    assert woman.rules == before.rules and len(woman.rules) == 5
    assert stub.requests[-1]["messages"][0]["content"].endswith(
        f"{woman.rules[-1]}\nFairness threshold: {before.threshold:.3f}. Pass: 2."
    )
    assert gateway.sdk.recommend(**labelled(attributes={"gender": "M"})).fairness.rules == []


def test_traffic_goes_on_during_a_recalibration_and_a_second_one_is_refused(gateway, stub):
    old, release = gateway.calibrate(), hold(stub, "held back")
    examples = [*SAMPLE.calibration[:20], labelled(query="held back")]
    job = gateway.sdk.recalibrate(examples=examples, scores=[])
    eventually(lambda: gateway.sdk.job(job).done == 20)
    assert (gateway.sdk.job(job).status, gateway.sdk.job(job).total) == ("running", 21)
    assert gateway.sdk.recommend(**example()).fairness.calibration == old
    assert gateway.http.post("/admin/recalibrate", json={"examples": examples}).status_code == 409
    release.set()
    assert gateway.finished(job).result["calibration"] == gateway.sdk.deployment().calibration != old
    assert gateway.sdk.deployment().state.requests == 0


def test_a_request_in_flight_is_not_judged_against_another_calibration(gateway, stub):
    old = gateway.calibrate()
    gateway.calibrate(examples=None, alpha=0.5)
    release = hold(stub, "held back")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(gateway.post, example(query="held back"))
        eventually(lambda: stub.in_flight)
        rolled_back = gateway.sdk.activate(old).state
        release.set()
    assert pending.result().json()["fairness"]["reason"] == "calibration_changed"
    assert gateway.sdk.deployment().state.threshold == rolled_back.fixed_threshold


def test_a_failed_recalibration_changes_nothing_and_its_calls_are_not_repeated(gateway, stub):
    gateway.calibrate()
    gateway.post(example())
    gateway.settle()
    before, examples = gateway.sdk.deployment(), [*SAMPLE.calibration[:20], labelled(query="breaks")]

    async def script(body):
        return await asyncio.sleep(2, refusal(401, "No")) if "breaks" in prompt_of(body) else None

    stub.script = script
    assert "BACKBONE_KEY" in gateway.finished(gateway.sdk.recalibrate(examples=examples, scores=[])).error
    assert gateway.sdk.deployment() == before and len(gateway.sdk.calibrations()) == 1
    stub.reset()
    gateway.calibrate(examples=examples)
    assert len(stub.requests) == 1


def test_an_interrupted_calibration_resumes_without_repeating_a_call(gateway, stub):
    release = hold(stub, "held back")
    job = gateway.sdk.recalibrate(examples=[*SAMPLE.calibration[:20], labelled(query="held back")], scores=[])
    eventually(lambda: gateway.sdk.job(job).done == 20)
    gateway.restart()
    release.set()
    assert gateway.finished(job).status == "done"
    assert sum("held back" not in prompt for prompt in stub.prompts()) == 20


def test_impossible_recalibrations_are_refused_at_once(embedded, stub):
    def refusal_of(**body):
        response = embedded.http.post("/admin/recalibrate", json=body)
        assert response.status_code in (404, 422)
        return response.json()["detail"]

    enough = SAMPLE.calibration[:12]
    assert "at least 9 " in refusal_of(examples=enough[:8]) and "at least 9 " in refusal_of()
    assert "at least 99 " in refusal_of(examples=enough, alpha=0.01)
    assert "examples.12: history: no item 'x'" in refusal_of(examples=[*enough, example(history=["x"])])
    assert "task or k" in refusal_of(examples=[*enough, example(k=3)])
    assert "active calibration" in refusal_of(alpha=0.2) and "'nope'" in refusal_of(deployment="nope")
    embedded.sdk.configure(**PAPER)
    assert "`relevant`" in refusal_of(examples=[*map(example, range(12))])
    assert stub.requests == []


def test_recalibrating_from_recent_requests_takes_one_for_each_user(gateway, stub):
    for number in [*range(12), *range(6)]:
        gateway.post(example(number))
    gateway.settle()
    gateway.calibrate(examples=None, scores=None)
    (summary,) = gateway.sdk.calibrations()
    assert summary["examples"] == 12 and set(summary["thresholds"]) == {"contrast", "paired"}


def test_no_single_record_blocks_a_recalibration(embedded):
    many = [{"id": f"many-{number}", "title": f"Film {number}"} for number in range(600)]
    embedded.sdk.put_items("default", many)
    embedded.sdk.configure(on_error="fallback", prompt_template="{{ history|join }}{{ query + 1 if query == 'odd' }}")
    answers = [embedded.sdk.recommend(**example(number)) for number in range(12)]
    for half in (many[:300], many[300:]):
        embedded.sdk.feedback(answers[0].id, [item["id"] for item in half])
    embedded.calibrate(examples=None)
    assert len(embedded.sdk.record(answers[0].id)["feedback"]) == 600

    assert embedded.post(example(user_id="breaks the template", query="odd")).is_success
    embedded.calibrate(examples=None)
    assert "left out 1 example" in embedded.sdk.deployment().warnings[0]
    assert [summary["examples"] for summary in embedded.sdk.calibrations()] == [12, 12]


def test_alpha_alone_reuses_the_stored_lists_and_deployments_can_share(gateway, stub):
    strict = gateway.calibrate()
    stub.reset()
    loose = gateway.calibrate(examples=None, alpha=0.5)
    gateway.stock("other")
    other = gateway.sdk.activate(strict, "other")
    assert stub.requests == [] and other.state.threshold > gateway.sdk.deployment().state.threshold
    assert gateway.sdk.configure(policy="fair").calibration == loose
    assert gateway.http.post("/admin/calibrations/99/activate", json={}).status_code == 404


def test_a_user_who_is_in_the_calibration_gets_the_scores_own_measure(embedded):
    embedded.calibrate()
    body = {name: value for name, value in SAMPLE.calibration[0].items() if name != "relevant"}
    answer, deployment = embedded.sdk.recommend(**body), embedded.wiring.registry.loaded["default"]
    history, ranking = (
        [deployment.catalogue.items[id] for id in ids] for ids in (body["history"], [item.id for item in answer.items])
    )
    case = Case(body["user_id"], embedded.sdk.record(answer.id)["groups"], history, ranking)
    assert answer.fairness.score == deployment.calibration.score.measure(case).value


def test_a_loaded_calibration_shares_only_the_items_that_have_not_changed(gateway, monkeypatch):
    monkeypatch.setattr(calibrations, "_SLICE_BYTES", 10_000)
    id = gateway.calibrate()
    renamed, kept = SAMPLE.calibration[0]["history"][-2:]
    gateway.sdk.put_items("default", [{"id": renamed, "title": "Another Title"}])
    gateway.restart()
    items = gateway.wiring.registry.loaded["default"].catalogue.items
    with gateway.wiring.database.transaction() as connection:
        old, shared = calibrations.examples(connection, id).cases(items)[0].history[-2:]
    assert shared is items[kept]
    assert old.id == renamed and old.title != items[renamed].title == "Another Title"


def test_settings_round_trip_and_impossible_ones_change_nothing(embedded):
    assert embedded.sdk.configure(score="paired").threshold_rule == "fixed"
    shown = embedded.http.get("/admin/deployments/default").json()
    assert embedded.http.put("/admin/deployments/default", json=shown).json() == shown
    for bad in (
        {"threshold_rule": "tracking"},
        {"max_shift": 2},
        {"attributes": {"age": {"bins": [3, 1]}}},
        {"polcy": 1},
    ):
        assert embedded.http.put("/admin/deployments/default", json=bad).status_code == 422
    assert embedded.http.put("/admin/deployments/new", json={"alpha": 0}).status_code == 422
    assert embedded.http.get("/admin/deployments").json()["items"] == [shown]
