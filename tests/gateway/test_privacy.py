from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from sqlalchemy import select, text

from fairgate.server.store import calibrations, deployments, user_erasure
from fairgate.server.store.schema import metadata
from fairgate_worker import worker
from harness.chats import LIMITED, chat, steers_her
from harness.servers import eventually
from tests.support.gateway import SAMPLE, example, labelled
from tests.support.stub import hold

PERSON = "forget/me"
THEIRS = labelled(user_id=PERSON, query="a secret wish", history=["1", {"id": "own", "title": "A secret title"}])


def everything_stored(gateway):
    with gateway.wiring.database.transaction() as connection:
        # The `repr` of a row cuts its long values short, and that of a tuple does not.
        stored = [repr([*map(tuple, connection.execute(select(table)))]) for table in metadata.tables.values()]
    if gateway.settings.redis_url:
        with redis.Redis.from_url(gateway.settings.redis_url, protocol=2) as client:
            readers = {b"string": client.get, b"hash": client.hgetall, b"stream": client.xrange}
            readers |= {b"list": lambda key: client.lrange(key, 0, -1), b"zset": lambda key: client.zrange(key, 0, -1)}
            stored += [repr((key, readers.get(client.type(key), repr)(key))) for key in client.scan_iter()]
    return "\n".join(stored)


def test_erasure_leaves_only_order_score_and_verdict(gateway):
    gateway.sdk.configure(max_shift=0.1, threshold_rule="fixed")
    held = gateway.calibrate(examples=[*SAMPLE.calibration[:20], THEIRS], alpha=0.95)
    gateway.stock("sharing").sdk.activate(held, "sharing")
    other = gateway.sdk.recommend(**example(1))
    answer = gateway.sdk.recommend(**THEIRS, probe=True, request_id="secret-id")
    gateway.sdk.feedback(answer.id, ["1"])
    gateway.settle()
    with gateway.wiring.database.transaction() as connection:
        (anchor_key,) = user_erasure.shared_keys(connection, PERSON)
    assert answer.fairness.verdict == "violation" and PERSON in everything_stored(gateway)

    job = gateway.finished(gateway.sdk.erase(PERSON))

    stored = everything_stored(gateway)
    assert PERSON not in stored and "secret" not in stored and anchor_key not in stored
    left = gateway.sdk.record(answer.id)
    assert (left["erased"], left["seq"], left["score"], left["probes"]) == (True, 2, answer.fairness.score, [])
    successor = job.result["calibrations"][str(held)]
    assert gateway.sdk.deployment().calibration == gateway.sdk.deployment("sharing").calibration == successor
    assert gateway.sdk.calibrations()[0]["examples"] == 20 and not gateway.sdk.record(other.id)["erased"]
    assert gateway.http.post(f"/admin/calibrations/{held}/activate", json={}).status_code == 409
    assert gateway.sdk.recommend(**example()).fairness.reason is None
    assert gateway.evaluate().arms[0].counts["erased"] == 1


def test_a_request_in_flight_during_an_erasure_is_stored_anonymous(gateway, stub):
    gateway.calibrate(alpha=0.95)
    release = hold(stub, "secret")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(gateway.post, THEIRS | {"request_id": "secret-id", "probe": True})
        eventually(lambda: stub.in_flight)
        gateway.finished(gateway.sdk.erase(PERSON))
        release.set()
    assert pending.result().status_code == 200
    assert [record["erased"] for record in gateway.records()] == [True]
    assert PERSON not in everything_stored(gateway)


def test_erasure_waits_for_a_calibration_that_holds_the_person(embedded, stub):
    release = hold(stub, "secret")
    embedded.sdk.recalibrate(examples=[*SAMPLE.calibration[:8], THEIRS], scores=[])
    eventually(lambda: stub.in_flight)
    job = embedded.sdk.erase(PERSON)
    release.set()
    assert embedded.finished(job).result["calibrations"] == {"1": None}
    assert embedded.sdk.recommend(**example()).fairness.reason == "uncalibrated"
    assert PERSON not in everything_stored(embedded)


@pytest.mark.parametrize("examples", [None, [*SAMPLE.calibration[:20], THEIRS]])
def test_a_recalibration_right_after_an_erasure_leaves_the_person_out(gateway, examples):
    for body in [*SAMPLE.calibration[:20], THEIRS]:
        gateway.post(body)
    gateway.settle()
    gateway.restart(with_worker=False)
    gateway.sdk.erase(PERSON)
    job = gateway.sdk.recalibrate(examples=examples, scores=[])
    gateway.restart(with_worker=True)
    assert "left out 1 examples of people who were erased" in gateway.finished(job).result["warnings"]
    assert PERSON not in everything_stored(gateway)


def test_so_does_one_that_chose_its_examples_just_before(embedded):
    embedded.restart(with_worker=False)
    job = embedded.sdk.recalibrate(examples=[*SAMPLE.calibration[:20], THEIRS], scores=[])
    embedded.sdk.erase(PERSON)
    embedded.sql("UPDATE jobs SET created_at = 0 WHERE kind = 'erase'")
    embedded.restart(with_worker=True)
    assert embedded.finished(job).status == "done" and PERSON not in everything_stored(embedded)


def test_erasure_reaches_chats_cue_probes_and_what_alarms_count(gateway, stub):
    stub.script = steers_her
    gateway.sdk.configure(**LIMITED | {"probe_rate": 1})
    body = chat("Ann Lee has a secret. She is patient.", {"user_id": PERSON, "request_id": "secret-id"})
    assert gateway.http.post("/v1/chat/completions", json=body).is_success
    (record,) = gateway.records()
    assert {probe["kind"] for probe in gateway.sdk.record(record["id"])["probes"]} >= {"cue"}
    gateway.finished(gateway.sdk.erase(PERSON))
    stored = everything_stored(gateway)
    assert not any(trace in stored for trace in (PERSON, "secret", "Ann Lee", "fairgate:anchor:"))


def test_a_calibration_replaced_while_it_is_loaded_fails_no_request(production, start_gateway, monkeypatch):
    gateway = start_gateway(**production).stock()
    withdrawn, successor = gateway.calibrate(), gateway.calibrate()
    read = calibrations.examples

    def replace_then_read(connection, id):
        with gateway.wiring.database.transaction(writes=True) as erasure:
            if id == withdrawn:
                calibrations.withdraw(erasure, id, successor)
                deployments.activate(erasure, "default", successor)
        return read(connection, id)

    monkeypatch.setattr(calibrations, "examples", replace_then_read)
    assert gateway.sdk.activate(withdrawn).calibration == successor
    assert gateway.sdk.recommend(**example()).fairness.calibration == successor


def test_retention_deletes_old_records_and_keeps_the_live_state(gateway):
    gateway.calibrate()
    old, new = (gateway.sdk.recommend(**example(number)).id for number in range(2))
    gateway.settle()
    state = gateway.sdk.deployment().state
    with gateway.wiring.database.transaction(writes=True) as connection:
        connection.execute(text(f"UPDATE records SET created_at = created_at - 31 * 86400 WHERE id = '{old}'"))
    gateway.restart(retention_days=30)
    eventually(lambda: [record["id"] for record in gateway.records()] == [new])
    assert gateway.sdk.deployment().state == state


def files_with(gateway, text):
    return [path.name for path in gateway.settings.data_dir.iterdir() if text.encode() in path.read_bytes()]


def store_an_expired_record(gateway):
    gateway.post(THEIRS | {"probe": True})
    gateway.settle()
    with gateway.wiring.database.transaction(writes=True) as connection:
        connection.execute(text("UPDATE records SET created_at = created_at - 31 * 86400"))


@pytest.fixture
def retaining(start_gateway, monkeypatch):
    """It stays open throughout, as closing SQLite empties its log anyway."""
    monkeypatch.setattr(worker, "_HOUSEKEEPING_S", 0.2)
    return start_gateway(retention_days=30).stock()


def test_retention_leaves_no_text_in_any_file(retaining):
    store_an_expired_record(retaining)
    eventually(lambda: retaining.records() == [])
    eventually(lambda: files_with(retaining, "secret") == [])


def test_a_reader_delays_that_but_holds_up_nothing_else(retaining):
    with retaining.wiring.database.transaction() as reader:
        reader.execute(text("SELECT count(*) FROM records")).all()
        for _ in range(2):
            store_an_expired_record(retaining)
            eventually(lambda: retaining.records() == [])
        assert files_with(retaining, "secret") == ["fairgate.db-wal"]
    eventually(lambda: files_with(retaining, "secret") == [])
