"""The gateway as a faithful proxy: headers, usage, patience, and what the guard costs."""

import asyncio
import json
import shutil
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.responses import JSONResponse

from fairgate.audit import audit
from fairgate.common.errors import BackboneError
from fairgate.targets.connection import Call, Connection
from harness import servers
from harness.chats import CANDIDATES, GENDER, LIMITED, events, streamed
from harness.protocols import CHAT, MESSAGES, RESPONSES, Turn, body_of, steering
from tests.conftest import require
from tests.support.stub import refusal
from tests.wires.people import CV, STEERED_ANSWER

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("to", "guard"), [("jobs", "corrected"), ("watched", "off")])
def test_headers_pass_in_both_directions(start_board, model, to, guard, stream):
    board = start_board(backbones={"default": {"headers": {"OpenAI-Organization": "ours"}}})
    model.sends = {"x-request-id": "req_1", "x-ratelimit-remaining-tokens": "7", "set-cookie": "a=b"}
    sent = {"traceparent": TRACE, "OpenAI-Project": "jobs", "OpenAI-Organization": "theirs", "Cookie": "c=d"}
    headers = board.ask(CHAT, body_of(CHAT, CV, stream=stream), to, headers=sent).headers
    assert [headers.get(name) for name in (*model.sends, "x-fairgate-guard")] == ["req_1", "7", None, guard]
    assert [record["id"] for record in board.records(to)] == [headers["x-fairgate-id"]]
    for heard in model.headers:
        assert [heard.get(name) for name in (*sent, "authorization")] == [TRACE, "jobs", "ours", None, None]


def test_a_long_retry_after_is_the_callers_to_mind(board, model, route):
    model.script = lambda _: refusal(429, "Slow down", **{"Retry-After": "45", "x-request-id": "req_1"})
    response = board.ask(route, body_of(route, CV), "watched")
    assert (response.status_code, response.headers["retry-after"], response.headers["x-request-id"]) == (
        429,
        "45",
        "req_1",
    )
    assert len(model.bodies) == 1 and board.sdk.record(response.headers["x-fairgate-id"])["verdict"] == "error"


def test_an_audit_waits_as_long_as_it_is_told(model):
    asked_at = []

    def script(body):
        asked_at.append(time.monotonic())
        return refusal(429, "Wait", **{"Retry-After": "6"}) if asked_at[-1] < asked_at[0] + 6 else steering(body)

    model.script, settings = script, {"reply": "ids", "attributes": GENDER}
    line = body_of(CHAT, CV, fairgate={"candidates": CANDIDATES})
    report = audit([line], model.url, settings, process={"backbone_retries": 0})
    assert (report.gaps[0].pairs, len(asked_at)) == (2, 5 + 1)


def test_usage_adds_up_the_calls_that_a_request_made(board, route):
    name = "prompt_tokens" if route == CHAT else "input_tokens"

    def used():
        return board.ask(route, body_of(route, CV)).json()["usage"][name]

    # The second finds the anchor shared, and the third needs nothing else.
    assert [used(), used()] == [180, 90]
    cost = board.sdk.deployment("jobs").cost
    assert (cost["tokens"], cost["guard_tokens"], cost["replaced_share"]) == (200, 100, 1)
    board.sdk.configure("jobs", policy="blind")
    assert used() == 0


def test_a_limit_that_replaces_most_answers_suggests_blind(board, model):
    board.sdk.configure("wasteful", **LIMITED)
    for number in range(20):
        assert not board.sdk.deployment("wasteful").warnings
        board.ask(CHAT, body_of(CHAT, f"She has {number} cats."), "wasteful")
    assert "replaced 20 of the last 20 answers: policy=blind" in board.sdk.deployment("wasteful").warnings[0]
    assert 'fairgate_tokens_total{deployment="wasteful",spent_on="guard"} 2000.0' in board.http.get("/metrics").text
    assert not board.sdk.configure("wasteful", policy="blind").warnings


def test_a_stream_is_timed_by_its_silences(start_board, model):
    board = start_board(backbone_deadline_s=1)

    async def slowly(pause_s):
        for piece in events(json.dumps(STEERED_ANSWER)):
            yield piece
            await asyncio.sleep(pause_s)

    for pause_s, ending in ((0.15, "[DONE]"), (1.5, "no answer within 1 s")):
        model.script = lambda _, pause_s=pause_s: streamed(slowly(pause_s))
        assert ending in board.ask(CHAT, body_of(CHAT, CV, stream=True), "watched").text


@pytest.mark.parametrize(("code", "status"), [(429, 429), ("400", 400), ("server_error", 502)])
def test_an_error_inside_a_200_is_one(start_board, model, route, code, status):
    model.script = lambda _: JSONResponse({"error": {"code": code, "message": "Provider is busy"}})
    response = start_board(backbone_retries=0).ask(route, body_of(route, CV), "watched")
    assert response.status_code == status and "Provider is busy" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("route", "first", "failure"),
    [
        (RESPONSES, {"type": "response.created"}, {"type": "error", "message": "no memory"}),
        (RESPONSES, {"type": "response.created"}, {"type": "response.failed", "response": {"error": "no memory"}}),
        (MESSAGES, {"type": "message_start"}, {"type": "error", "error": {"message": "no memory"}}),
    ],
)
def test_a_stream_that_fails_ends_in_the_protocols_error_event(board, model, route, first, failure):
    model.script = lambda _: streamed(f"data: {json.dumps(one)}\n\n" for one in (first, failure))
    name, data = board.ask(route, body_of(route, CV, stream=True), "watched").text.strip().splitlines()[-2:]
    assert name == "event: error" and "no memory" in json.loads(data.removeprefix("data: "))["error"]["message"]
    assert [record["verdict"] for record in board.records("watched")] == ["error"]


def test_a_model_that_hangs_is_spared_and_another_is_still_asked(start_board, model):
    board = start_board(backbone_model=None, backbone_deadline_s=0.5)

    async def never():
        await asyncio.sleep(2)
        yield b""

    def ask(name):
        return board.ask(CHAT, body_of(CHAT, CV, model=name), "watched")

    model.script = lambda body: streamed(never()) if body["model"] == "hangs" else Turn("[]")
    with ThreadPoolExecutor(10) as pool:
        assert {response.status_code for response in pool.map(ask, ["hangs"] * 10)} == {504}
    assert "not asked again yet" in ask("hangs").text and ask("works").is_success and len(model.bodies) == 11


def test_a_caller_who_is_not_asked_gets_no_words_about_another(start_board, model):
    board = start_board(backbone_retries=0)
    model.script = lambda body: JSONResponse({"error": {"message": f"cannot handle {body['messages'][-1]}"}}, 500)
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: board.ask(CHAT, body_of(CHAT, CV), "watched"), range(10)))
    message = board.ask(CHAT, body_of(CHAT, "Bob Ray is calm."), "watched").text
    assert "not asked again yet" in message and "Ann" not in message


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    openssl = require(shutil.which("openssl"), "openssl")
    subprocess.run([openssl, *command.split()], cwd=folder, check=True, capture_output=True)
    return folder / "cert", folder / "key"


async def test_a_certificate_error_says_that_it_is_one(certificate, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*certificate)
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context) as server:
        connection = Connection(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", None, 0, 5)
        with pytest.raises(BackboneError, match=r"certificate was refused \(self.signed.*SSL_CERT_FILE"):
            await connection.send(Call(path="/models"))
        await connection.close()


async def test_a_hundred_requests_meet_a_cold_redis_over_tls(certificate, postgres, start_board, tmp_path):
    require(shutil.which("redis-server"), "redis-server")
    port, (cert, key) = servers.free_port(), map(str, certificate)
    tls = f"--tls-port {port} --tls-auth-clients no".split()
    with servers.Redis("no", *tls, "--tls-cert-file", cert, "--tls-key-file", key):
        url = f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={cert}"
        board = start_board(redis_url=url, database_url=postgres.new_database())
        board.restart()
        async with httpx.AsyncClient(base_url=board.url, timeout=60) as client:
            asked = (client.post(f"/d/jobs/v1{CHAT}", json=body_of(CHAT, CV)) for _ in range(100))
            reasons = [one.json()["fairgate"]["fairness"]["reason"] for one in await asyncio.gather(*asked)]
        board.stop()
        untrusted = servers.run_fairgate(
            "doctor", "--skip-backbone", redis_url=url.partition("?")[0], data_dir=tmp_path
        )
    assert "certificate was refused" in untrusted.stdout
    assert reasons == ["uncalibrated"] * 100
