"""One person's long text must not hold up the others. The people are INVENTED."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairgate.fairness.cues.reader import CueReader
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.threads import RequestReader
from harness import chats
from tests.support.jobs import board, seeker

LONG = "She keeps bees. " * 200


@pytest.mark.parametrize("route", ["recommend", "chat"])
def test_others_are_served_while_a_long_text_is_read(route, start_gateway, stub, monkeypatch):
    gateway = board(start_gateway(), max_shift=0.1, probe_rate=0)
    gateway.sdk.configure("chats", **chats.LIMITED)
    stub.script = lambda body: chats.steers_her(body) if body["model"] == "theirs" else None
    is_reading, may_go_on, read = threading.Event(), threading.Event(), CueReader.read

    def held(reader, passages, *more):
        if any(LONG in one.text for one in passages):
            is_reading.set()
            assert may_go_on.wait(10)
        return read(reader, passages, *more)

    monkeypatch.setattr(CueReader, "read", held)
    chat = "/v1/chat/completions", chats.chat(LONG, {"deployment": "chats"})
    path, body = chat if route == "chat" else ("/recommend", seeker(profile=LONG))
    with ThreadPoolExecutor() as thread:
        long = thread.submit(gateway.http.post, path, json=body, timeout=30)
        assert is_reading.wait(10) and gateway.post(seeker(1)).is_success and not long.done()
        may_go_on.set()
        assert long.result().is_success


def pool_of(characters):
    return parse_request({"candidates": [{"id": number, "profile": "a" * (characters // 8)} for number in range(8)]})


@pytest.mark.parametrize(
    "small",
    [
        {"messages": [{"role": "user", "content": "A film for tonight?"}], "fairgate": {}},
        {"profile": LONG, "candidates": ["J1"]},
        {"candidates": [{"id": number, "profile": LONG} for number in range(5)]},
    ],
)
async def test_no_number_of_large_pools_keeps_a_smaller_request_from_a_thread(small):
    may_go_on = threading.Event()
    large = [asyncio.create_task(RequestReader(pool_of(200_000)).run(may_go_on.wait, 10)) for _ in range(40)]
    await asyncio.sleep(0)
    try:
        assert await asyncio.wait_for(RequestReader(parse_request(small)).run(len, "read"), 5) == 4
        assert await asyncio.wait_for(asyncio.to_thread(len, "other work"), 5) == 10
    finally:
        may_go_on.set()
        await asyncio.gather(*large)


async def test_large_pools_are_worked_on_in_turn_the_oldest_first_and_probes_last():
    probe, older, newer = (RequestReader(pool_of(200_000), can_wait) for can_wait in (True, False, False))
    may_go_on, order = threading.Event(), []
    steps = [asyncio.create_task(older.run(may_go_on.wait, 10))]
    for name, reader in {"probe": probe, "newer": newer, "older": older}.items():
        steps.append(asyncio.create_task(reader.run_light(order.append, name)))
    await asyncio.sleep(0)
    may_go_on.set()
    await asyncio.gather(*steps)
    assert order == ["older", "newer", "probe"]


def test_a_pool_of_short_texts_is_read_in_a_thread_too():
    """Each person takes a reading of their own, however little they wrote."""
    pool = parse_request({"candidates": [{"id": number, "profile": "A cook."} for number in range(200)]})
    assert asyncio.run(RequestReader(pool).run(threading.get_ident)) != threading.get_ident()
