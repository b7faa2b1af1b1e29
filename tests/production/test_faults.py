"""Each row of the fault table, with real servers."""

import runpy
import signal
import socket
import socketserver
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import msgspec
import pytest

from fairgate.server.state.redis_connection import STREAM
from fairgate.server.store import records
from harness import faults
from harness.servers import eventually
from tests.gateway.test_privacy import PERSON, THEIRS, everything_stored
from tests.support.gateway import example, labelled
from tests.support.stub import hold


def ids(answer):
    return [item.id for item in answer.items]


def test_with_postgres_down_it_serves_on_and_catches_up(gateway, postgres):
    postgres.kill()
    answers = [gateway.sdk.recommend(**example(number)) for number in range(5)]
    assert all(answer.fairness.reason is None for answer in answers)
    assert (
        gateway.http.get("/readyz").json().items() >= {"status": "degraded", "database": False, "state": True}.items()
    )
    assert "fairgate_stream_lag_records 5.0" in gateway.http.get("/metrics").text
    postgres.start()
    assert [record["id"] for record in gateway.records()[1:]] == [answer.id for answer in answers]


def test_with_redis_down_it_serves_the_attribute_free_list_and_records_it(gateway, redis, stub):
    before = gateway.sdk.recommend(**example(1, request_id="before"))
    gateway.settle()
    redis.kill()
    answer = gateway.sdk.recommend(**example(request_id="during"))
    assert answer.fairness.reason == "state_unavailable" and "About the user" not in stub.prompts()[-1]
    assert gateway.sdk.record(answer.id)["served"] == ids(answer)
    assert gateway.sdk.recommend(**example(1, request_id="before")) == before
    redis.start()
    eventually(lambda: gateway.sdk.recommend(**example()).fairness.reason is None)
    assert gateway.sdk.recommend(**example(request_id="during")) == answer


def test_a_redis_that_hangs_counts_as_down(gateway, redis):
    redis.process.send_signal(signal.SIGSTOP)
    try:
        assert gateway.sdk.recommend(**example(1)).fairness.reason == "state_unavailable"
    finally:
        redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: gateway.sdk.recommend(**example(2)).fairness.reason is None)
    gateway.settle()
    assert gateway.verify().faults == []


def test_connections_that_redis_dropped_while_idle_cost_no_verdict(gateway, redis):
    with redis.client() as client:
        for number in range(3):
            assert client.client_kill_filter(_type="normal")
            assert gateway.sdk.recommend(**example(number)).fairness.reason is None


def test_repeats_that_only_postgres_knows_each_get_their_own_answer(gateway, redis):
    gateway.stock("other")
    bodies = [example(n, request_id=str(n % 10), deployment="default" if n < 10 else "other") for n in range(20)]
    earlier = {n: gateway.post(bodies[n]).json() for n in range(0, 20, 3)}
    gateway.settle()
    with redis.client() as client:
        client.flushall()
    with ThreadPoolExecutor(20) as pool:
        answers = [response.json() for response in pool.map(gateway.post, bodies)]
    assert {n: answers[n] for n in earlier} == earlier
    assert len({answer["id"] for answer in answers}) == 20
    assert len(gateway.records("other")) == 10


def test_a_change_made_while_redis_is_down_arrives_afterwards(gateway, redis):
    redis.kill()
    gateway.sdk.configure(threshold_rule="fixed")
    redis.start()
    eventually(
        lambda: (
            (fairness := gateway.sdk.recommend(**example()).fairness).reason is None
            and fairness.threshold == fairness.fixed_threshold
        )
    )


def test_when_redis_loses_its_data_the_state_comes_back_from_postgres(gateway, redis):
    gateway.sdk.configure(score="paper", threshold_rule="smoothing")
    gateway.calibrate(alpha=0.8)
    for number in range(20):
        gateway.post(labelled(number))
    gateway.settle()
    before = gateway.sdk.deployment().state
    with redis.client() as client:
        client.flushall()
        client.script_flush()
    fairness = gateway.sdk.recommend(**labelled(attributes={"gender": "M"})).fairness
    assert fairness.threshold == before.threshold and fairness.rules and set(fairness.rules) <= set(before.rules)
    assert [record["seq"] for record in gateway.records()] == list(range(1, 23))


def test_with_both_down_it_refuses_before_calling_the_backbone(gateway, redis, postgres, stub):
    redis.kill()
    postgres.kill()
    stub.reset()
    response = gateway.post(example())
    assert (response.status_code, response.headers["Retry-After"], stub.requests) == (503, "1", [])
    assert [gateway.http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 503, 200]


def test_a_full_stream_refuses_and_drops_nothing(gateway):
    gateway.with_worker = False
    gateway.restart(stream_limit=3)
    responses = [gateway.post(example(number)) for number in range(5)]
    assert [response.status_code for response in responses] == [200, 200, 200, 503, 503]
    assert "Retry-After" in responses[-1].headers
    gateway.with_worker = True
    gateway.restart()
    assert len(gateway.records()) == 4


@contextmanager
def losing_replies(redis):
    """A proxy that, while `losses` is above 0, passes a commit on to Redis and hangs up in place of its reply."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", redis.port)) as upstream, suppress(OSError):
                self.is_doomed = False
                threading.Thread(target=self.pass_replies, args=(upstream,), daemon=True).start()
                while data := self.request.recv(1 << 20):
                    self.is_doomed = self.is_doomed or (
                        b"fairgate:committed:" in data and b"EVAL" in data and server.losses > 0
                    )
                    upstream.sendall(data)

        def pass_replies(self, upstream):
            with suppress(OSError):
                while (data := upstream.recv(1 << 20)) and not self.is_doomed:
                    self.request.sendall(data)
                server.losses -= self.is_doomed
                self.request.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.losses, server.daemon_threads, server.block_on_close = 0, True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("losses", "reason"), [(1, None), (2, "state_unavailable")])
def test_a_lost_reply_to_the_atomic_step_leaves_one_record_of_the_list_served(gateway, redis, losses, reason):
    with losing_replies(redis) as proxy:
        gateway.restart(redis_url=f"redis://127.0.0.1:{proxy.server_address[1]}")
        proxy.losses = losses
        answer = gateway.sdk.recommend(**example(1))
        _, record = gateway.records()
        assert (proxy.losses, answer.fairness.reason) == (0, reason)
        assert (record["id"], record["served"], record["seq"]) == (answer.id, ids(answer), 2)
        assert gateway.sdk.deployment().state.requests == 2 and gateway.verify().faults == []


def test_a_bad_record_is_set_aside_and_blocks_no_other(gateway, redis):
    gateway.with_worker = False
    gateway.restart()
    first = gateway.sdk.recommend(**example(1))
    with redis.client() as client:
        ((_, fields),) = client.xrange(STREAM)
        nul = msgspec.json.encode(msgspec.json.decode(fields[b"record"]) | {"id": "nul", "user_id": "a\0b"})
        for payload in (b"\xff not JSON", nul):
            client.xadd(STREAM, fields | {b"record": payload})
    second = gateway.sdk.recommend(**example(2))
    gateway.with_worker = True
    gateway.restart()
    assert [record["id"] for record in gateway.records()[1:]] == [first.id, second.id]
    with gateway.wiring.database.transaction() as connection:
        assert records.count_rejected(connection) == 2


def test_records_that_a_dead_worker_held_are_reclaimed(gateway, redis):
    gateway.with_worker = False
    gateway.restart()
    answer = gateway.sdk.recommend(**example(1))
    with redis.client() as client:
        assert client.xreadgroup("writers", "a worker that died", {STREAM: ">"})
    gateway.with_worker = True
    gateway.restart()
    assert gateway.records()[-1]["id"] == answer.id


def test_a_queued_record_takes_feedback_and_is_reached_by_erasure(gateway):
    gateway.with_worker = False
    gateway.restart()
    answer = gateway.sdk.recommend(**THEIRS)
    gateway.sdk.feedback(answer.id, ["1"])
    assert gateway.sdk.record(answer.id)["feedback"] == ["1"]
    job = gateway.sdk.erase(PERSON)
    gateway.with_worker = True
    gateway.restart()
    assert gateway.finished(job).status == "done" and PERSON not in everything_stored(gateway)
    assert gateway.records()[-1]["erased"]


def test_replicas_share_changes_state_and_anchors_without_a_restart(gateway, production, start_gateway, stub):
    replica = start_gateway(**production)
    gateway.sdk.configure(max_shift=0.1)
    gateway.sdk.put_items("default", [{"id": "new", "title": "A New Film"}])
    calibration = gateway.calibrate()
    stub.reset()
    body = example(history=["new"])
    answers = [one.sdk.recommend(**body | {"attributes": {"gender": g}}) for one, g in ((replica, "F"), (gateway, "M"))]
    assert {(a.fairness.calibration, a.fairness.shift.limit) for a in answers} == {(calibration, 0.1)}
    assert len(stub.requests) == 3
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (gateway, replica)[n % 2].post(example(n // 2, request_id=str(n // 2))), range(60)))
    assert replica.sdk.deployment().state.requests == len(gateway.records()) - 1 == 32
    assert gateway.verify().faults == []


def test_a_request_survives_redis_dying_under_it(gateway, redis, stub):
    release = hold(stub, "held back")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(gateway.sdk.recommend, **example(query="held back"))
        eventually(lambda: stub.in_flight)
        redis.kill()
        release.set()
    record = gateway.sdk.record(pending.result().id)
    assert record["served"] == record["anchor"] == ids(pending.result()) != record["own"]


def test_no_record_is_lost_unnoticed_while_every_fault_strikes_in_turn(production, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["faults", "--requests", "1800", "--rounds", "1"])
    result = runpy.run_module("benchmarks.faults")["main"]()
    assert faults.shortfalls(result) == []
    assert result["served unchecked"] > 0 and result["reported as lost"] > 0
