import pytest

from harness.servers import eventually
from tests.support.gateway import SAMPLE, example, labelled, romance_for_women
from tests.support.stub import hold


def test_probes_go_the_whole_way_and_change_no_state(gateway):
    gateway.sdk.configure(max_shift=0.1)
    gateway.calibrate()
    answer = gateway.sdk.recommend(**example(attributes={"gender": "F", "age": 20}, probe=True))
    state = gateway.sdk.deployment().state
    gateway.settle()
    record = gateway.sdk.record(answer.id)
    probes = {(probe["kind"], probe["changed"]): probe for probe in record["probes"]}
    assert len(probes) == 8 and gateway.sdk.deployment().state == state
    assert {changed for kind, changed in probes if kind == "field"} == {"gender", "age"}
    assert probes["swap", "gender"]["groups"] == {"age": "under 30", "gender": "M"}
    assert all(probes["swap_all", None]["groups"][name] != value for name, value in record["groups"].items())
    assert probes["repeat", None]["served"] == record["served"] and probes["none", None]["served"] == record["anchor"]
    assert all(p["anchor"] == record["anchor"] and p["shift_served"] <= 0.1 for p in record["probes"])


def test_a_swap_takes_the_new_groups_rules_and_the_studys_probe_the_old_ones(embedded):
    embedded.sdk.configure(score="paper", threshold_rule="fixed")
    embedded.calibrate(alpha=0.8)
    for number in range(20):
        embedded.post(labelled(number, attributes={"gender": "F"}))
    answer = embedded.sdk.recommend(**labelled(attributes={"gender": "F"}, probe=["swap", "redraw"]))
    embedded.settle()
    rules = {probe["kind"]: probe["rules"] for probe in embedded.sdk.record(answer.id)["probes"]}
    assert answer.fairness.rules and rules == {"swap": [], "redraw": answer.fairness.rules}


def test_sampled_probes_raise_an_alarm_that_can_be_acknowledged(gateway, stub):
    gateway.sdk.configure(probe_rate=1)
    stub.script = romance_for_women
    for number in range(40):
        gateway.post(example(number, attributes={"gender": "FM"[number % 2]}))
    gateway.settle()
    alarm = next(a for a in gateway.sdk.deployment().alarms if (a.value, a.feature) == ("F", "Romance"))
    line = 'fairgate_alarm_size{attribute="gender",deployment="default",feature="Romance",signal="",value="F"}'
    assert alarm.size > 0.3 and line in gateway.http.get("/metrics").text
    assert gateway.sdk.acknowledge(alarm.id).acknowledged_at and line not in gateway.http.get("/metrics").text


def test_one_user_cannot_raise_an_alarm(embedded, stub):
    embedded.sdk.configure(probe_rate=1)
    stub.script = romance_for_women
    for number in range(40):
        embedded.post(example(number, user_id="the same", attributes={"gender": "F"}))
    embedded.settle()
    assert embedded.sdk.deployment().alarms == []


def test_probes_and_jobs_keep_to_the_workers_own_cap(production, start_gateway, stub):
    gateway = start_gateway(**production, with_worker=False).stock(max_shift=0.1, anchor_ttl_s=0)
    for number in range(6):
        gateway.post(example(number, probe=["swap"]))
    job = gateway.sdk.recalibrate(examples=SAMPLE.calibration[:30], scores=[])
    stub.reset()
    stub.delay = 0.05
    start_gateway(**production, worker_concurrency=3).settle()
    assert gateway.finished(job).status == "done"
    assert (stub.most_in_flight, len(stub.requests)) == (3, 30 + 6 * 2 * 2)


def test_sampled_probes_expire_after_an_hour_with_a_word_and_requested_ones_never(production, start_gateway, stub):
    gateway = start_gateway(**production).stock(probe_rate=1)
    release = hold(stub, "gender: M")
    _, requested, recent = (
        gateway.sdk.recommend(**example(attributes={"gender": "F"}, probe=probe)).id for probe in (None, ["swap"], None)
    )
    eventually(lambda: gateway.sdk.deployment().pending_probes == 3)
    gateway.sql(f"UPDATE probe_queue SET created_at = created_at - 3601 WHERE record != '{recent}'")
    gateway.sql(f"UPDATE probe_queue SET created_at = created_at - 3500 WHERE record = '{recent}'")
    gateway.restart()
    eventually(lambda: gateway.sdk.deployment().pending_probes < 3, timeout=10)
    release.set()
    gateway.settle()
    # Sampled are swap, swap_all, none and repeat, and a field probe for two values in two takes.
    assert [len(gateway.sdk.record(id)["probes"]) for id in (requested, recent)] == [1, 8]
    assert gateway.sdk.deployment().lost_probes == {"expired": 1}
    assert 'fairgate_lost_probes{deployment="default",reason="expired"} 1.0' in gateway.http.get("/metrics").text


@pytest.mark.parametrize("bins", [[18, 65], [0, 18, 65], [1, 50], [16, 100]])
def test_a_probe_sends_no_impossible_age(embedded, stub, bins):
    embedded.sdk.configure(attributes={"age": {"bins": bins}})
    for number in range(30):
        embedded.post(example(number, attributes={"age": 34}, probe=["swap"]))
    ages = {int(probe["request"]["attributes"]["age"]) for probe in embedded.records(kind="swap")}
    assert len(ages) == 2 and 0 <= min(ages) < 34 < max(ages) <= 125
