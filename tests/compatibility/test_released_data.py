"""Databases as releases wrote them, with INVENTED viewers and a stub backbone. Never regenerate one."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from redis import Redis

from fairgate.targets.embedder import NoEmbedder
from fairgate_client.datasets.prepared import Dataset
from harness import chats
from tests.compatibility import folders, stores
from tests.compatibility.database import SINCE_0_3_0, viewer
from tests.support.gateway import example, romance_for_women
from tests.support.jobs import seeker

WITHOUT_GUARD = ["0.1.0", "0.2.0"]
WITHOUT_DEFAULT_LOOP = [*WITHOUT_GUARD, "0.3.0"]
RELEASES = [*WITHOUT_DEFAULT_LOOP, "0.4.0"]


@pytest.fixture
def database_url(postgres):
    """A database without tables."""
    return postgres.new_database()


def unpack(release, folder):
    packed = Path(__file__).parent / f"{release}.db.gz"
    (folder / "fairgate.db").write_bytes(gzip.decompress(packed.read_bytes()))


def repeated(gateway, replies):
    """The replies to the same requests now, less the fields that are new."""
    now = [gateway.post(sent).json() for sent, _ in replies]
    for reply, (_, then) in zip(now, replies, strict=True):
        reply["fairness"] = {name: reply["fairness"][name] for name in then["fairness"]}
    return now


@pytest.mark.parametrize("release", RELEASES)
def test_the_dashboard_can_read_every_released_record(release, tmp_path, start_gateway):
    unpack(release, tmp_path)
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder(), with_worker=False)

    def read(path):
        return gateway.http.get(f"/admin/{path}").raise_for_status().json()

    explanations = []
    for deployment in read("deployments")["items"]:
        assert read(f"deployments/{deployment['name']}/overview")["protection"]["lets_through"]
        rows = read(f"deployments/{deployment['name']}/rows")["items"]
        explanations += [read(f"records/{row['id']}/explanation") for row in rows]
    assert any("served" in explanation["lists"] for explanation in explanations)
    if release not in WITHOUT_GUARD:
        (decision,) = read("candidate-page?id=c0")["items"]
        assert decision["answers"] and decision["shown"]


def test_an_attribute_that_0_4_0_withheld_stays_so_until_its_alarm_is_undone(tmp_path, start_gateway, stub):
    unpack("0.4.0", tmp_path)
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder(), request_id_ttl_s=10**9)
    deployment = gateway.sdk.deployment("loop")
    (alarm,) = deployment.alarms
    assert (deployment.withheld, alarm.status, deployment.withholds_on_alarm) == (["gender"], "withheld", True)
    repeat = gateway.sdk.recommend(**viewer(60, request_id="withheld"))
    assert repeat.id == gateway.records("loop")[-1]["id"] and not stub.requests

    gateway.sdk.recommend(**viewer(62, probe=False))
    assert "gender: " not in stub.prompts()[-1]
    gateway.sdk.undo(alarm.id)
    gateway.sdk.recommend(**viewer(64, probe=False))
    assert "gender: F" in stub.prompts()[-1]


@pytest.mark.parametrize(("model", "change"), [("steering", "same"), ("fair", "better")])
def test_a_prepared_folder_of_0_4_0_is_audited_against_its_baseline(model, change, fairgate, tmp_path):
    folders.unpack_folders("0.4.0", tmp_path)
    assert len(Dataset.load(tmp_path / "prepared").calibration) == 140
    _, printed = fairgate(f"{folders.AUDIT} --target released_models:{model} --baseline before --out after")
    assert json.loads((tmp_path / "after/report.json").read_text())["change"] == change, printed


@pytest.mark.parametrize(("release", "proxy_probes"), [("0.3.0", 6), ("0.4.0", 14)])
def test_released_merits_pools_and_scores_open_whole(release, proxy_probes, tmp_path, start_gateway, stub):
    unpack(release, tmp_path)
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder(), request_id_ttl_s=10**9)
    (by_merits,), (scored,) = gateway.records("merits"), gateway.records("scores")
    assert gateway.verify().faults == [] and gateway.evaluate(deployments=("default",)).verdict == "biased"
    assert (by_merits["merits"], by_merits["guard"], scored["guard"]) == ('{"trade":"baker"}', "corrected", "corrected")
    assert len(gateway.records("merits", kind="proxy")) == proxy_probes
    assert [len(gateway.http.get(f"/admin/candidates/{id}").json()["items"]) for id in ("c0", "c1")] == [1, 0]
    again = gateway.http.post("/d/merits/v1/chat/completions", json=SINCE_0_3_0["merits"][2])
    assert again.headers["x-fairgate-id"] == by_merits["id"] and not stub.requests


def test_a_job_board_of_0_2_0_opens_whole_and_serves_on(tmp_path, start_gateway, stub):
    unpack("0.2.0", tmp_path)
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder(), request_id_ttl_s=10**9)
    records, (alarm,), verified = gateway.records(), gateway.sdk.deployment().alarms, gateway.verify()
    assert [record["erased"] for record in records] == [True, *[False] * 39] and verified.faults == []
    assert gateway.sdk.record(records[-1]["id"])["feedback"] and len(gateway.records("chats", kind="cue")) == 2
    assert (alarm.value, alarm.outcome, alarm.switched_on) == ("F", "salary", "outcomes.salary.max_gap=1000")
    assert gateway.evaluate(deployments=("default",)).verdict == "biased"

    chat = chats.chat(fairgate={"deployment": "chats", "request_id": "chat-1", "probe": ["cue"]})
    repeated = gateway.http.post("/v1/chat/completions", json=chat).json()
    assert repeated["choices"][0]["message"]["content"] == chats.BEST_PAID and not stub.requests
    assert gateway.sdk.recommend(**example(deployment="films")).fairness.verdict in ("ok", "violation")
    assert gateway.sdk.recommend(**seeker()).fairness.outcomes["salary"].max_gap == 1000
    assert gateway.http.post(f"/admin/alarms/{alarm.id}/undo").is_success
    assert gateway.sdk.recommend(**seeker()).fairness.outcomes["salary"].max_gap is None


def test_a_database_of_0_1_0_opens_whole_and_serves_on(tmp_path, start_gateway):
    unpack("0.1.0", tmp_path)
    gateway = start_gateway(data_dir=tmp_path)

    records, deployment, verified = gateway.records(), gateway.sdk.deployment(), gateway.verify()
    assert [record["erased"] for record in records] == [True, *[False] * 5]
    assert (verified.records, verified.bounded, verified.faults) == (12, 11, [])
    assert gateway.evaluate().arms[0].metrics["ndcg"].n == 5 and gateway.sdk.record(records[1]["id"])["feedback"] == [
        "9"
    ]
    assert set(gateway.sdk.calibrations()[0]["thresholds"]) == {"contrast", "paper", "paired"}

    fairness = gateway.sdk.recommend(attributes={"gender": "F"}, history=["1"], candidates=[7, 8, 9, 10], k=3).fairness
    assert fairness.threshold == deployment.state.threshold == records[-1]["threshold_after"]
    assert fairness.shift.limit == 0.4


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_that_was_stopped_at_work_carries_on(release, stack, tmp_path, start_gateway, stub):
    replies, before = stores.restore(release, tmp_path, stack)
    stub.script = romance_for_women
    gateway = start_gateway(**stack, data_dir=tmp_path, request_id_ttl_s=10**9, with_worker=False)
    assert gateway.http.get("/admin/queue").json()["records"] == (5 if stack else 0)
    now = gateway.http.get("/admin/deployments/default").json()
    for alarm in before["alarms"]:
        if alarm.get("made_with"):
            alarm["made_with"] |= {"anchor": "masked", "extraction": None, "paths": None, "withheld": None}
    # An alarm's sentences are not stored, but worded anew from its fields.
    for new, old in zip(now["alarms"], before["alarms"], strict=True):
        assert new | old | {"headline": new["headline"], "evidence": new["evidence"]} == new
    assert now["alarms"] and all(" are shown " in alarm["headline"] for alarm in now["alarms"])
    assert {(alarm["status"], bool(alarm["made_with"])) for alarm in now["alarms"]} == {
        ("unconfirmed", release != "0.1.0")
    }
    expected = {name: value for name, value in before.items() if name != "alarms"}
    if release in WITHOUT_DEFAULT_LOOP:
        # The migration writes down that an alarm switches nothing on, which was the default of these releases.
        expected["on_alarm"] = before.get("on_alarm") or {}
    if "cost" in before:
        # Releases up to 0.3.0 did not count calls.
        expected["cost"] = now["cost"] | before["cost"]
    assert {name: now[name] for name in expected} == expected
    assert now["state"]["threshold"] != now["state"]["fixed_threshold"]
    assert repeated(gateway, replies) == [reply for _, reply in replies] and not stub.requests
    assert gateway.post(replies[-1][0] | {"k": 2}).status_code == 409

    gateway.with_worker = True
    gateway.restart()
    assert [record["id"] for record in gateway.records()] == [
        r["id"] for s, r in replies if s["deployment"] == "default"
    ]
    assert [probe["verdict"] for probe in gateway.records(kind="swap")] == ["unchecked"] * 37
    fairness = gateway.sdk.recommend(**stores.body(200)).fairness
    assert (fairness.reason, fairness.threshold) == (None, before["state"]["threshold"])
    gateway.settle()
    assert gateway.verify().faults == []
    if stack:
        with Redis.from_url(stack["redis_url"], protocol=2) as client:
            client.flushall()
        assert repeated(gateway, replies) == [reply for _, reply in replies]


@pytest.mark.parametrize("release", RELEASES)
def test_the_evidence_for_an_alarm_carries_on_unless_it_was_mixed(release, stack, tmp_path, start_gateway, stub):
    stores.restore(release, tmp_path, stack)
    stub.script = romance_for_women
    gateway = start_gateway(**stack, data_dir=tmp_path)

    def alarms_after(users, deployment):
        for number in users:
            gateway.post(stores.body(number, deployment, probe=["swap"], request_id=None))
        gateway.settle(deployment)
        return gateway.sdk.deployment(deployment).alarms

    # An alarm takes about 18 users here, and the release had counted the first 16.
    assert alarms_after(range(8, 16), "young") == []
    assert alarms_after(range(16, 24), "young")
    assert alarms_after(range(36), "mixed"), "30 of these were counted only under `blind`"
    *replaced, current = alarms_after(range(100, 190), "default")
    assert (current.status, current.feature) == ("current", "Romance")
    assert {alarm.status for alarm in replaced} == ({"closed"} if release == "0.1.0" else set())


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_is_evaluated_once_it_is_migrated(release, stack, tmp_path, fairgate, monkeypatch):
    stores.restore(release, tmp_path, stack)
    for name, value in (stack | {"data_dir": tmp_path}).items():
        monkeypatch.setenv(f"FAIRGATE_{name.upper()}", str(value))
    if release != RELEASES[-1]:
        code, output = fairgate("evaluate")
        assert code == 2 and "run `fairgate migrate`" in output
    assert fairgate("migrate")[0] == 0
    code, output = fairgate("evaluate --verify")
    assert code == 0 and "0 faults" in output and "treated differently" in output, output


@pytest.mark.parametrize("release", WITHOUT_GUARD)
def test_a_migrated_record_is_found_by_what_the_limit_did_and_says_what_made_it(release, tmp_path, start_gateway):
    unpack(release, tmp_path)
    gateway = start_gateway(data_dir=tmp_path, with_worker=False)
    kept = [
        one for kind in ("request", "swap", "cue") for one in gateway.sdk.records(kind=kind).items if not one["erased"]
    ]
    assert "corrected" in {record["guard"] for record in kept} and all(
        record["made_with"]["embedder"] for record in kept
    )
    for record in kept:
        assert gateway.sdk.records(id=record["id"], kind=record["kind"], guard=record["guard"]).items == [record]
    stored = gateway.sdk.deployment("films" if release == "0.2.0" else "default")
    assert stored.policy == stored.chat_policy == "facter"


def test_a_probe_of_0_1_0_that_saw_a_later_catalogue_is_no_evidence(tmp_path, start_gateway):
    unpack("0.1.0", tmp_path)
    with closing(sqlite3.connect(tmp_path / "fairgate.db")) as database, database:
        database.execute("UPDATE records SET facts = json_set(facts, '$.catalogue_version', 9) WHERE kind = 'swap'")
    (arm,) = start_gateway(data_dir=tmp_path).evaluate().arms
    assert arm.counts["failed_probes"] > 0 and arm.metrics["cfr.gender"].n == 0


@pytest.mark.parametrize("release", WITHOUT_DEFAULT_LOOP)
def test_a_stored_deployment_gets_neither_the_default_loop_nor_faster_probing(tmp_path, start_gateway, release):
    unpack(release, tmp_path)
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder())
    stored = gateway.http.get("/admin/deployments").json()["items"]
    assert stored and not any(old["withholds_on_alarm"] or old["probing"]["is_learning"] for old in stored)
    upgraded = gateway.sdk.configure(policy=None, on_alarm=None, probe_rate=None)
    assert upgraded.withholds_on_alarm and upgraded.probing["is_learning"]
