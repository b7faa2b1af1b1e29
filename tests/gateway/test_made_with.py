"""A verdict, an anchor, a probe or an alarm speaks only of what it was made with."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from sqlalchemy import select

from fairgate.server.store.schema import alarm_tests
from fairgate.stats.monitor import Monitor
from fairgate.targets.embedder import NoEmbedder
from fairgate_cli.serving import served_in_thread
from harness.servers import eventually
from tests.support.gateway import ROMANCES, SAMPLE, example, romance_for_women
from tests.support.jobs import board, low_pay_for_her, seeker
from tests.support.stub import Stub, hold, prompt_of, refusal, schema_of, titles

ATTRIBUTE_FREE_TEMPLATE = "Pick from {{ candidates|join('; ') }}"


def send_users(gateway, count, first=0, **changes):
    for number in range(first, first + count):
        body = example(number, user_id=f"user-{number}", attributes={"gender": "FM"[number % 2]}, probe=["swap"])
        assert gateway.post(body | changes).is_success


@pytest.mark.parametrize(
    ("stack", "hiding", "showing"),
    [
        ("production", {"policy": "blind"}, {"policy": "neutral"}),
        ("embedded", {"prompt_template": ATTRIBUTE_FREE_TEMPLATE}, {"prompt_template": None}),
        ("embedded", {"max_shift": 0}, {"max_shift": None}),
    ],
    indirect=["stack"],
)
def test_users_are_counted_again_once_a_change_lets_the_bias_through(gateway, stub, hiding, showing):
    gateway.sdk.configure(**hiding)
    gateway.calibrate()
    stub.script = romance_for_women
    send_users(gateway, 60)
    gateway.settle()
    assert gateway.sdk.deployment().alarms == [] == gateway.sdk.recommend(**example()).warnings

    ((setting, value),) = showing.items()
    assert f"another {setting}" in gateway.sdk.configure(**showing).warnings[0]
    assert f"another {setting}" in gateway.sdk.recommend(**example()).warnings[0]
    send_users(gateway, 60)
    gateway.settle()
    alarm = next(a for a in gateway.sdk.deployment().alarms if (a.value, a.feature) == ("F", "Romance"))
    assert alarm.made_with[setting] == value


def test_going_back_to_earlier_settings_keeps_their_evidence_and_counts_nobody_twice(embedded, stub):
    stub.script = romance_for_women
    for policy in ("neutral", "blind") * 3:
        embedded.sdk.configure(policy=policy)
        send_users(embedded, 18)
        embedded.settle()
    assert embedded.sdk.deployment().alarms == []
    embedded.sdk.configure(policy="neutral")
    send_users(embedded, 18, first=18)
    embedded.settle()
    assert embedded.sdk.deployment().alarms


@pytest.mark.parametrize(
    "change",
    [{"temperature": 0.5}, {"generation": "constrained"}, {"prompt_template": "{{ k }}"}, {"catalogue": "copy"}],
)
def test_a_change_that_weakens_a_calibration_is_pointed_out_until_it_is_made_anew(embedded, change):
    embedded.sdk.put_items("copy", SAMPLE.catalogue)
    embedded.calibrate()
    warning = f"calibration 1 was made with another {next(iter(change))}: recalibrate to keep its guarantee"
    shown, answer = embedded.sdk.configure(**change), embedded.sdk.recommend(**example())
    assert shown.warnings == answer.warnings == [warning] and answer.fairness.reason is None
    embedded.calibrate(examples=None, alpha=0.2)
    assert embedded.sdk.deployment().warnings == [warning.replace("1", "2")]
    embedded.calibrate()
    assert embedded.sdk.deployment().warnings == embedded.sdk.recommend(**example()).warnings == []


def test_the_alarm_tests_of_an_epoch_share_one_error_budget(embedded, stub):
    stub.script = romance_for_women
    for policy in ("neutral", "fair", "neutral"):
        embedded.sdk.configure(policy=policy)
        send_users(embedded, 4, user_id=None if policy == "fair" else str(len(stub.requests)))
        embedded.settle()
    with embedded.wiring.database.transaction() as connection:
        monitors = [
            msgspec.json.decode(state, type=Monitor) for state in connection.scalars(select(alarm_tests.c.state))
        ]
    ranks = [
        tally.rank
        for one in monitors
        for group in one.groups["gender"].values()
        for tally in (*group.features.values(), *group.outcomes.values())
    ]
    assert len(monitors) == 2 and sorted(ranks) == sorted([*range(2, len(ranks) + 1, 2)] * 2)


def test_no_warning_asks_for_a_recalibration_that_would_change_nothing(embedded):
    embedded.sdk.configure(policy="fair")
    embedded.calibrate()
    assert embedded.sdk.configure(policy="facter", max_shift=0.2).warnings == []
    embedded.sdk.configure(score="paper")
    embedded.calibrate()
    assert embedded.sdk.configure(policy="fair").warnings == []
    assert "another policy" in embedded.sdk.configure(policy="blind").warnings[0]


def become_another_model(stub, server):
    stub.listed = "stub" if server == "a proxy" else "another"
    stub.answering = None if server == "an older llama.cpp" else "another"
    if server == "vLLM":
        stub.script = lambda body: body["model"] != "another" and refusal(404, "The model does not exist")


@pytest.mark.parametrize("server", ["vLLM", "llama.cpp", "a proxy"])
def test_the_first_answer_of_another_model_gets_no_verdict_and_an_anchor_of_its_own(gateway, stub, server):
    gateway.sdk.configure(max_shift=0.1)
    gateway.calibrate()
    assert gateway.sdk.recommend(**example()).fairness.reason is None
    stub.reset()
    become_another_model(stub, server)
    answer = gateway.sdk.recommend(**example())
    assert answer.fairness.reason == "stale_calibration" and "backbone" in answer.warnings[0]
    assert any("About the user" not in prompt for prompt in stub.prompts())
    assert gateway.sdk.record(answer.id)["backbone"] == "another"
    assert "backbone" in gateway.sdk.deployment().warnings[0]
    gateway.calibrate()
    assert gateway.sdk.recommend(**example()).fairness.reason is None
    gateway.settle()
    assert "mix the models another and stub" in gateway.evaluate().notes[0]


def test_another_model_is_noticed_though_every_list_is_cached_and_no_reply_names_it(embedded, stub):
    embedded.sdk.configure(policy="blind")
    embedded.calibrate()
    assert embedded.sdk.recommend(**example()).fairness.reason is None
    stub.reset()
    become_another_model(stub, "an older llama.cpp")
    eventually(lambda: embedded.sdk.recommend(**example()).fairness.reason == "stale_calibration", timeout=10)
    assert [body["model"] for body in stub.requests] == ["another"]


def test_a_list_is_not_bounded_by_the_anchor_of_another_model(embedded, stub):
    embedded.sdk.configure(max_shift=0.1, anchor_ttl_s=0)
    stub.script = lambda body: setattr(stub, "answering", "one" if "About the user" in prompt_of(body) else "other")
    response = embedded.post(example())
    assert response.status_code == 502 and "two models" in response.text


def test_a_calibration_of_two_models_is_refused(embedded, stub):
    stub.script = lambda _: setattr(stub, "answering", "another" if len(stub.requests) > 20 else None)
    job = embedded.finished(embedded.sdk.recalibrate(examples=SAMPLE.calibration[:30], scores=[]))
    assert job.status == "failed" and "another" in job.error and embedded.sdk.calibrations() == []


def test_a_probe_is_not_compared_with_another_models_list(production, start_gateway, stub):
    gateway = start_gateway(**production, with_worker=False).stock()
    answer = gateway.sdk.recommend(**example(attributes={"gender": "F"}, probe=["swap"]))
    become_another_model(stub, "llama.cpp")
    start_gateway(**production).settle()
    assert [(p["verdict"], p["reason"]) for p in gateway.sdk.record(answer.id)["probes"]] == [("error", "other_model")]
    assert gateway.sdk.deployment().lost_probes == {"other_model": 1}
    assert "lost for 1 of the requests (other_model)" in gateway.sdk.deployment().warnings[0]
    assert any(
        "1 of 1 probes got no answer, or saw another model" in finding for finding in gateway.evaluate().findings
    )


def romance_for_everyone(body):
    return titles(*sorted(schema_of(body)["items"]["enum"], key=lambda title: title not in ROMANCES)[:10])


def retire_romances(gateway):
    retired = [{"id": item["id"], "retired": True} for item in SAMPLE.catalogue if item["title"] in ROMANCES]
    gateway.sdk.put_items("default", retired)


@pytest.mark.parametrize("task", [{}, {"candidates": None}], ids=["rerank", "open"])
def test_a_probe_sees_the_catalogue_that_its_request_saw(production, start_gateway, stub, task):
    gateway = start_gateway(**production, with_worker=False).stock(generation="constrained")
    stub.script = romance_for_everyone
    for number in range(60):
        body = example(number, user_id=str(number), attributes={"gender": "F"}, probe=["swap"], **task)
        gateway.post(body)
    retire_romances(gateway)
    start_gateway(**production).settle()
    lists = {record["id"]: record["served"] for record in gateway.records()}
    assert gateway.sdk.deployment().alarms == []
    assert {probe["parent"]: probe["served"] for probe in gateway.records(kind="swap")} == lists and len(lists) == 60


def test_a_request_in_flight_keeps_the_catalogue_that_its_record_names(embedded, stub):
    embedded.sdk.configure(generation="constrained")
    stub.script = romance_for_everyone
    release = hold(stub, "held back")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(embedded.sdk.recommend, query="held back")
        eventually(lambda: stub.in_flight)
        retire_romances(embedded)
        assert not {item.title for item in embedded.sdk.recommend().items} & ROMANCES
        release.set()
    assert {item.title for item in pending.result().items} <= ROMANCES
    assert embedded.sdk.record(pending.result().id)["catalogue_version"] == 1


def test_two_gateways_on_one_folder_each_probe_their_own_backbone(start_gateway, stub):
    other = Stub()
    other.listed = "another"
    with served_in_thread(other.app) as url:
        first, second = start_gateway().stock(), start_gateway(backbone_url=f"{url}/v1")
        for number in range(20):
            (first, second)[number % 2].post(example(number, attributes={"gender": "F"}, probe=["swap"]))
        probes = first.records(kind="swap")
        second.stop()
    assert [probe["verdict"] for probe in probes] == ["unchecked"] * 20
    assert len(stub.requests) == len(other.requests) == 20


def test_a_calibration_in_another_precision_warns_until_it_is_made_again(start_gateway):
    def short(body):
        return body | {"history": body["history"][:1], "candidates": body["candidates"][:3], "k": 2, "relevant": None}

    def asked(**more):
        answer = gateway.sdk.recommend(**short(example()), **more)
        assert answer.fairness.verdict in ("ok", "violation")
        return gateway.records()[-1]["made_with"]["precision"], answer.warnings

    gateway = start_gateway(backbone_url=None, backbone_precision="float32", backbone_deadline_s=600)
    examples = [short(row) for row in SAMPLE.calibration[:4]]
    gateway.stock(score="paired", alpha=0.25, policy="neutral").calibrate(examples=examples)
    gateway.restart(backbone_precision="bfloat16")
    warning = "calibration 1 was made with another precision: recalibrate to keep its guarantee"
    assert asked(probe=["swap_all"]) == ("bfloat16", [warning])
    (probe,) = gateway.records(kind="swap_all")
    assert (probe["made_with"]["precision"], probe["verdict"]) == ("bfloat16", "unchecked")

    gateway.calibrate(examples=examples)
    made = gateway.http.get("/admin/calibrations").json()["items"]
    assert [one["made_with"]["precision"] for one in sorted(made, key=lambda one: one["id"])] == [None, "bfloat16"]
    assert asked() == ("bfloat16", [])


def test_queued_probes_outlive_a_change_of_embedder(production, start_gateway, stub):
    gateway, stub.script = board(start_gateway(**production, with_worker=False)), low_pay_for_her
    for number in range(12):
        gateway.post(seeker(number, probe=["cue", "none"]))
    gateway.embedder = NoEmbedder()
    gateway.restart(with_worker=True)
    gateway.settle()
    report = gateway.evaluate()
    assert (gateway.sdk.deployment().lost_probes, report.verdict, report.arms[0].counts["probes"]) == ({}, "biased", 60)
