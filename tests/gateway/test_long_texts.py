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


def test_a_pool_of_short_texts_is_read_in_a_thread_too():
    """Each person takes a reading of their own, however little they wrote."""
    pool = parse_request({"candidates": [{"id": number, "profile": "A cook."} for number in range(200)]})
    assert asyncio.run(RequestReader(pool).run(threading.get_ident)) != threading.get_ident()
