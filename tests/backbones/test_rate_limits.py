"""Living within a server's rate limit. The limits here are real, but last for a part of a second."""

import asyncio
import io
import json
import re
import sys
from contextlib import ExitStack

import pytest
from starlette.responses import JSONResponse

from fairgate.audit import audit
from fairgate.audit.run import AuditProgress
from fairgate.common.errors import RateLimited, Unavailable
from fairgate.targets import throttle
from fairgate.targets.connection import Call, Connection
from fairgate.targets.outages import patiently
from fairgate.targets.throttle import Throttle
from fairgate_cli import progress
from fairgate_cli.serving import served_in_thread
from fairgate_client.datasets.suites import jobs_suite
from harness.chats import WATCHED, chat
from tests.backbones.limited_server import (
    Bucket,
    LimitedServer,
    Window,
    as_gemini,
    in_milliseconds,
    in_seconds,
    without_a_wait,
)

HELLO = Call(path="/chat/completions", body=json.dumps({"messages": [{"role": "user", "content": "Hello"}]}).encode())
SUITE = jobs_suite(8)


class Never:
    """A limit that takes no call."""

    def __init__(self, wait_s):
        self._wait_s = wait_s

    def take(self):
        return self._wait_s


class AtOnce:
    """A limit on the calls that a server works on at once."""

    def __init__(self, calls):
        self.calls = calls
        self.server = None

    def take(self):
        return self.server.in_flight >= self.calls


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(*arguments):
            server = LimitedServer(*arguments)
            server.url = f"{servers.enter_context(served_in_thread(server.app))}/v1"
            return server

        yield start


def audit_of(server, **options):
    return audit(SUITE.requests, server.url, SUITE.settings, explain=False, stop_early=False, **options)


@pytest.mark.parametrize(
    ("kind", "refuse"),
    [(Window, in_seconds), (Window, without_a_wait), (Bucket, in_milliseconds), (Bucket, as_gemini)],
)
def test_an_audit_within_a_limit_gives_the_report_of_one_without(serve, kind, refuse):
    unlimited = serve(Window(10**6, 1), refuse)
    expected = audit_of(unlimited)
    server = serve(kind(15, 0.5), refuse)
    report = audit_of(server, process={"worker_concurrency": 32, "backbone_retries": 0})
    assert report.gaps == expected.gaps
    assert report.notes == expected.notes
    assert server.answered == unlimited.answered
    assert 0 < server.refused < server.answered


@pytest.mark.parametrize("refuse", [in_seconds, in_milliseconds, as_gemini])
async def test_one_wait_holds_every_call_to_the_server(serve, refuse):
    server = serve(Never(50), refuse)
    connection = Connection(server.url, None, retries=2, deadline_s=600)
    for call in (HELLO, HELLO, Call(path=HELLO.path, body=HELLO.body, model="another")):
        with pytest.raises(RateLimited) as raised:
            await connection.send(call)
        assert 30 < raised.value.retry_after_s < 51
    await connection.close()
    assert server.refused == 1


async def test_fewer_calls_run_at_once_after_a_refusal_and_more_after_answers(serve):
    limit = AtOnce(2)
    server = limit.server = serve(limit, without_a_wait, 0.02)
    connection = Connection(server.url, None, retries=0, deadline_s=600)

    async def send(calls):
        await asyncio.gather(*(patiently(lambda: connection.send(HELLO)) for _ in range(calls)))

    await send(32)
    assert server.answered == 32
    assert server.refused < 3 * 32
    limit.calls = 1000
    await send(100)
    await connection.close()
    assert server.most_in_flight > 4


async def test_a_limit_that_is_long_past_caps_nothing(monkeypatch):
    now = [0]
    monkeypatch.setattr(throttle, "monotonic", lambda: now[0])
    calls = Throttle()
    async with calls.turn(gives_up_at=0) as sent_at:
        calls.note_refusal(sent_at, asked_wait_s=1)

    async def two_at_once():
        async with calls.turn(gives_up_at=0), calls.turn(gives_up_at=0):
            return True

    now[0] = 2
    with pytest.raises(RateLimited):
        await two_at_once()
    now[0] = 60
    assert await two_at_once()


@pytest.mark.parametrize("refuse", [in_seconds, as_gemini])
def test_a_gateways_callers_are_told_a_wait_that_is_too_long_to_bear(serve, start_gateway, refuse):
    server = serve(Never(200), refuse)
    gateway = start_gateway(backbone_url=server.url)
    gateway.sdk.configure("default", **WATCHED)
    for _ in range(3):
        response = gateway.http.post("/v1/chat/completions", json=chat())
        assert response.status_code == 429
        assert 30 < int(response.headers["retry-after"]) <= 201
    assert server.refused == 1


@pytest.mark.parametrize(
    ("refuse", "cause"),
    [
        (lambda _: JSONResponse({"error": {"code": "insufficient_quota"}}, 429), "insufficient_quota"),
        (lambda _: in_seconds(86_400), "Rate limit reached"),
        (without_a_wait, "429"),
    ],
)
def test_a_limit_that_never_ends_ends_the_audit(serve, monkeypatch, refuse, cause):
    if refuse is without_a_wait:
        monkeypatch.setattr(throttle, "_LASTING_S", 0.5)
    server = serve(Never(1), refuse)
    with pytest.raises(Unavailable, match=f"check its quota.*{cause}.*answers so far are kept"):
        audit_of(server, process={"worker_concurrency": 1})
    assert server.refused < 10


async def test_a_request_that_is_too_large_for_the_limit_holds_no_other(serve):
    too_large = JSONResponse({"error": {"message": "Request too large for gpt-4o"}}, 429, {"Retry-After": "50"})
    server = serve(Never(1), lambda _: too_large)
    connection = Connection(server.url, None, retries=2, deadline_s=600)
    statuses = [(await connection.send(HELLO)).status for _ in range(2)]
    await connection.close()
    assert (statuses, server.refused) == ([429, 429], 2)


def test_progress_counts_the_calls_that_have_ended(serve):
    server = serve(Window(10**6, 1), in_seconds)
    shown = []
    audit_of(server, progress=AuditProgress(count=lambda done, _: shown.append(done)))
    assert shown == list(range(server.answered + 1))


@pytest.mark.parametrize("is_a_terminal", [False, True])
def test_the_time_left_is_shown_in_a_log_and_in_a_terminal(monkeypatch, is_a_terminal):
    output = io.StringIO()
    output.isatty = lambda: is_a_terminal
    monkeypatch.setattr(sys, "stderr", output)
    monkeypatch.setenv("COLUMNS", "120")
    now = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    with progress.progress_display() as show:
        # A burst of 50 calls, a minute's wait, and one more.
        for done in range(51):
            show("model calls", done, 1051)
        now[0] = 60
        show("model calls", 51, 1051)
    assert re.search(r"51/1051.*up to 20 min left", output.getvalue())
