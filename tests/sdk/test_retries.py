"""Both clients, against a server that fails as scripted."""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fairgate_client import APIError, AsyncClient, Client, ConnectionFailed
from harness.servers import free_port

HANG_UP = None
NULLS = dict.fromkeys(("reason", "score", "threshold", "fixed_threshold", "neighbours", "calibration", "shift"))
SUCCESS = {"id": "1", "items": [], "warnings": [], "fairness": {"verdict": "ok", "rules": [], **NULLS}, "job_id": "1"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append((time.monotonic(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        status = self.server.script.pop(0)
        if status is not HANG_UP:
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(json.dumps(SUCCESS if status == 200 else {"detail": "scripted"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=[Client, AsyncClient])
def call(request, server):
    async def awaited(url, operation, options):
        async with AsyncClient(url, **options) as client:
            return await getattr(client, operation)()

    def call(operation, *script, port=server.server_port, **options):
        server.script, url = list(script), f"http://127.0.0.1:{port}"
        if request.param is AsyncClient:
            return asyncio.run(awaited(url, operation, options))
        with Client(url, **options) as client:
            return getattr(client, operation)()

    return call


def test_a_lost_connection_a_503_and_a_429_are_retried_under_one_request_id(call, server):
    assert call("recommend", HANG_UP, 503, 429, 200, retries=3).id == "1"
    times, bodies = zip(*server.seen, strict=True)
    assert len(bodies) == 4 and bodies[0]["request_id"] and all(body == bodies[0] for body in bodies)
    assert times[3] - times[2] >= 1


def test_retries_end_with_the_last_failure(call, server):
    with pytest.raises(APIError, match="scripted") as failure:
        call("recommend", HANG_UP, 503, 503, 200)
    assert (failure.value.status, len(server.seen)) == (503, 3)
    with pytest.raises(ConnectionFailed):
        call("recommend", 503, HANG_UP, 200, retries=1)


@pytest.mark.parametrize(
    ("operation", "failure"), [("recommend", 502), ("recommend", 422), ("recalibrate", 503), ("recalibrate", HANG_UP)]
)
def test_what_would_fail_again_or_may_have_happened_is_not_repeated(call, server, operation, failure):
    with pytest.raises(APIError if failure else ConnectionFailed):
        call(operation, failure, 200)
    assert len(server.seen) == 1


def test_a_call_that_never_left_is_retried_even_if_it_may_not_be_repeated(call):
    started = time.monotonic()
    with pytest.raises(ConnectionFailed, match="ConnectError"):
        call("recalibrate", port=free_port())
    assert time.monotonic() - started >= 0.2 + 0.4
