"""A Redis that is full, older than it was, a replica, or without scripts."""

import asyncio
from types import SimpleNamespace

import pytest

from fairgate.server.admin.calibrating import Calibrator
from fairgate.server.registry import Registry
from fairgate.server.state.redis_connection import STREAM, RedisConnection
from fairgate.server.state.stream import Entry, RecordStream
from fairgate_worker.writer import write_entries
from harness.servers import Address, Redis, eventually
from tests.gateway.test_privacy import PERSON, THEIRS, everything_stored
from tests.production.conftest import calibrated
from tests.support.gateway import example

LONG = "A long account of a career. " * 1000


def reason(gateway, number=0, **changes):
    return gateway.sdk.recommend(**example(number, **changes)).fairness.reason


def readiness(gateway):
    return gateway.http.get("/readyz").json()


@pytest.fixture
def doctor(fairgate):
    """Checks a gateway's stores. Returns the exit code and all that was printed."""

    def check(gateway):
        return fairgate("doctor --skip-backbone", **gateway.settings.model_dump(include={"redis_url", "database_url"}))

    return check


@pytest.mark.parametrize("has_seen_a_worker", [True, False])
def test_a_full_redis_recovers_once_a_worker_runs(gateway, redis, doctor, has_seen_a_worker):
    gateway.restart(with_worker=False)
    if not has_seen_a_worker:
        with redis.client() as client:
            client.xgroup_destroy(STREAM, "writers")
    first, sent = gateway.sdk.recommend(**example(request_id="first")), []
    with redis.limited(spare_bytes=1_000_000):
        eventually(lambda: sent.append(reason(gateway, len(sent), profile=LONG)) or sent[-1] == "state_unavailable")
        with redis.limited(spare_bytes=-300_000):
            assert "maxmemory" in readiness(gateway)["detail"] and "maxmemory" in doctor(gateway)[1]
            assert gateway.sdk.recommend(**example(request_id="first")) == first
            gateway.restart(with_worker=True)
            assert len(gateway.records()) == len(sent) + 2
            assert reason(gateway) is None and readiness(gateway)["status"] == "ok"
    gateway.settle()
    assert gateway.verify().faults == []


def test_anchors_give_way_in_a_full_redis_and_erasure_needs_no_room(gateway, redis):
    gateway.sdk.configure(threshold_rule="fixed")
    gateway.calibrate(alpha=0.95)
    assert gateway.sdk.recommend(**THEIRS, request_id="secret-id").fairness.verdict == "violation"
    with redis.client() as client:
        client.set("fairgate:anchor:large", bytes(2_000_000))
        client.zadd("fairgate:anchors", {"fairgate:anchor:large": 0})
    with redis.limited(spare_bytes=-1_000_000):
        eventually(lambda: readiness(gateway)["status"] == "ok", 10)
    with redis.limited(spare_bytes=-500_000):
        assert gateway.finished(gateway.sdk.erase(PERSON)).status == "done"
    assert PERSON not in everything_stored(gateway)


def test_after_an_older_snapshot_no_place_is_given_twice(gateway, redis):
    snapshot = redis.snapshot()
    for number in range(5):
        reason(gateway, number)
    gateway.settle()
    before = gateway.sdk.deployment().state
    redis.restore(snapshot)
    fairness = eventually(lambda: (one := gateway.sdk.recommend(**example()).fairness).reason is None and one)
    assert fairness.threshold == before.threshold
    assert [record["seq"] for record in gateway.records() if record["seq"]] == list(range(1, 8))
    checked = gateway.verify()
    assert checked.faults == [] and "came back with older data" in checked.notes[0]


@pytest.mark.parametrize("was_queued", [False, True])
def test_an_older_snapshot_brings_no_erased_person_back(gateway, redis, was_queued):
    gateway.sdk.configure(max_shift=0.1, threshold_rule="fixed")
    gateway.calibrate(alpha=0.95)
    gateway.restart(with_worker=not was_queued)
    assert gateway.sdk.recommend(**THEIRS, request_id="secret-id").fairness.verdict == "violation"
    if not was_queued:
        gateway.settle()
    snapshot = redis.snapshot()
    gateway.restart(with_worker=True)
    gateway.finished(gateway.sdk.erase(PERSON))
    if was_queued:
        # As after a day, when the receipt has expired and only the anonymous record tells of the erasure.
        gateway.sql("DELETE FROM erasures")
    redis.restore(snapshot)
    with redis.client() as client:
        if was_queued:
            assert client.delete("fairgate:receipt:default:secret-id\t(admin)")
        eventually(lambda: PERSON not in everything_stored(gateway) and not client.keys("fairgate:anchor:*"), 15)
    assert "secret" not in everything_stored(gateway) and gateway.verify().faults == []


def test_what_a_snapshot_never_held_is_counted(gateway, redis, production, start_gateway, doctor):
    gateway.restart(with_worker=False)
    held = gateway.sdk.recommend(**example(1))
    snapshot = redis.snapshot()
    lost = [gateway.sdk.recommend(**example(number)).id for number in (2, 3, 4)]
    redis.restore(snapshot)
    worker = start_gateway(**production)
    eventually(lambda: 'fairgate_lost_records{deployment="default"} 3.0' in worker.http.get("/metrics").text)
    assert worker.records()[-1]["id"] == held.id
    said = f"Redis lost the records of 3 answers, such as {min(lost)}"
    assert gateway.verify().faults == [f"deployment default: {said}"]
    assert said in gateway.sdk.deployment().warnings and said in doctor(gateway)[1]


def test_a_loss_is_counted_by_a_gateway_that_stops_before_any_worker_returns(gateway, redis):
    gateway.restart(with_worker=False)
    held = gateway.sdk.recommend(**example(1)).id
    snapshot = redis.snapshot()
    lost = [gateway.sdk.recommend(**example(number)).id for number in (2, 3, 4)]
    redis.restore(snapshot)
    later = eventually(lambda: (one := gateway.sdk.recommend(**example(5))).fairness.reason is None and one).id
    eventually(lambda: 'fairgate_lost_records{deployment="default"} 3.0' in gateway.http.get("/metrics").text, 15)
    gateway.restart(with_worker=True)
    assert {held, later} <= {record["id"] for record in gateway.records()}
    assert gateway.verify().faults == [f"deployment default: Redis lost the records of 3 answers, such as {min(lost)}"]


def test_a_record_that_only_a_worker_still_held_takes_no_other_records_place(gateway, redis):
    gateway.restart(with_worker=False)
    snapshot = redis.snapshot()
    forgotten = gateway.sdk.recommend(**example(1))
    with redis.client() as client:
        ((entry, fields),) = client.xrange(STREAM)
    redis.restore(snapshot)
    later = eventually(lambda: (one := gateway.sdk.recommend(**example(2))).fairness.reason is None and one)
    eventually(lambda: gateway.sdk.deployment().warnings[-1:] and "lost" in gateway.sdk.deployment().warnings[-1])
    gateway.restart(with_worker=True)
    gateway.settle()
    with gateway.wiring.database.transaction() as connection:
        write_entries(connection, [Entry.of(entry, fields)])
    assert [gateway.sdk.record(answer.id)["seq"] for answer in (forgotten, later)] == [None, 2]
    assert gateway.verify().faults == []


def test_a_failover_shows_until_the_address_moves_and_then_judging_goes_on(postgres, start_gateway, doctor):
    with Redis() as old, Redis() as new, Address(old) as address:
        gateway = calibrated(start_gateway(redis_url=address.url, database_url=postgres.new_database()))
        new.follow(old)
        new.lead()
        old.follow(new)
        assert reason(gateway) == "state_unavailable"
        assert readiness(gateway).items() >= {"status": "degraded", "detail": "Redis is a read-only replica"}.items()
        code, printed = doctor(gateway)
        assert code == 1 and "read-only replica" in printed
        address.target = new
        eventually(lambda: reason(gateway) is None, 10)
        gateway.settle()
        assert readiness(gateway)["status"] == "ok" and gateway.verify().faults == []


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        (("--rename-command", "EVALSHA", ""), 1, "needs scripts"),
        (("--user", "default", "on", "nopass", "~*", "+@all", "-@scripting"), 1, "needs scripts"),
        (("--user", "default", "on", "nopass", "~*", "+@all", "-info"), 0, "allow INFO"),
    ],
)
def test_doctor_names_what_redis_forbids(fairgate, tmp_path, options, code, said):
    with Redis("always", *options) as redis:
        exit_code, printed = fairgate("doctor --skip-backbone", redis_url=redis.url, data_dir=tmp_path)
    assert exit_code == code and said in printed


def test_a_batch_ends_at_a_size_in_bytes(gateway, redis):
    gateway.restart(with_worker=False)
    with redis.client() as client:
        for _ in range(20):
            client.xadd(STREAM, {"record": bytes(1 << 20)})

    async def read():
        connection = RedisConnection(redis.url)
        batches = [await RecordStream(connection).read() for _ in range(3)]
        await connection.close()
        return [(len(entries), more) for entries, more in batches]

    assert asyncio.run(read()) == [(8, True), (8, True), (4, False)]


def test_a_calibration_that_reads_done_is_in_force_though_its_worker_has_not_told_redis(
    production, start_gateway, monkeypatch
):
    async def nothing(*_):
        pass

    gateway, made = start_gateway(**production).stock(), Calibrator._activate

    async def activate_in_silence(calibrator, *arguments):
        calibrator._registry = SimpleNamespace(announce=nothing)
        await made(calibrator, *arguments)

    monkeypatch.setattr(Registry, "refresh", nothing)
    monkeypatch.setattr(Calibrator, "_activate", activate_in_silence)
    calibrated(gateway)
