"""What must not leak or be lost under the default settings."""

import asyncio
import json
import os
import socket
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.responses import JSONResponse

from fairgate_cli.serving import served_in_thread
from harness.chats import BEST_PAID, LIMITED, WATCHED, answers, chat, event, events, said, steers_her, streamed, whole
from harness.servers import Gateway, eventually
from tests.support.gateway import ADMIN_KEY, example
from tests.support.jobs import board, low_pay_for_her, send_seekers
from tests.support.stub import hold, refusal
from tests.support.webhook import SECRET, Receiver

CHAT = "/v1/chat/completions"


def post(gateway, body, key=None, path=CHAT, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.post(gateway.url + path, content=json.dumps(body), headers=headers, verify=False, timeout=60)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org", "Content-Type": "text/plain"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "example.org:8000", "Origin": "http://example.org:8000"},
        {"Host": "127.0.0.1.example.org"},
    ],
)
def test_without_keys_no_web_page_can_spend_the_models_key(embedded, stub, headers):
    assert post(embedded, example(), path="/recommend", **headers).status_code == 403
    assert post(embedded, chat(), "any", **headers).status_code == 403 and stub.requests == []
    assert post(embedded, example(), ADMIN_KEY, "/recommend", **headers).is_success
    for host in ("localhost:8000", "[::1]:8000", "LOCALHOST"):
        as_curl = {"Host": host, "Content-Type": "application/x-www-form-urlencoded"}
        assert post(embedded, example(), path="/recommend", **as_curl).is_success


def test_keys_share_no_completion_request_id_or_feedback(stack, start_gateway, stub):
    gateway, stub.script = start_gateway(**stack, api_keys="one,two"), steers_her
    gateway.sdk.configure(**LIMITED)
    for key in ("one", "one", "two"):
        post(gateway, chat("Likes bread."), key)
    assert len(stub.requests) == 2
    first, again, other = (post(gateway, chat(fairgate={"request_id": "r"}), key) for key in ("one", "one", "two"))
    assert first.json()["fairgate"]["id"] == again.json()["fairgate"]["id"] != other.json()["fairgate"]["id"]
    assert post(gateway, chat("Other", {"request_id": "r"}), ADMIN_KEY).is_success
    chosen = {"id": first.json()["fairgate"]["id"], "relevant": ["J1"]}
    assert [post(gateway, chosen, key, "/feedback").status_code for key in ("two", "one")] == [404, 200]
    assert not {"one", "two"} & {record["key"] for record in gateway.records()}


def test_a_named_key_calls_only_its_deployments_and_records_name_it(start_gateway, stub):
    gateway, stub.script = start_gateway(keys={"board": {"key": "secret", "deployments": ["jobs"]}}), steers_her
    gateway.sdk.configure("jobs", **WATCHED)
    paths = "/d/jobs/v1/chat/completions", "/d/default/v1/chat/completions", CHAT
    assert [post(gateway, chat(), "secret", path).status_code for path in paths] == [200, 403, 403]
    assert post(gateway, example(), "secret", "/recommend").status_code == 403
    assert post(gateway, chat(), "any", paths[0]).status_code == 401
    assert [record["key"] for record in gateway.records("jobs", key="board")] == ["board"]


def test_only_the_users_own_call_names_them_to_the_provider(start_gateway, stub):
    gateway, stub.script = start_gateway(), steers_her
    gateway.sdk.configure(**LIMITED)
    about = {"user": "u7", "safety_identifier": "s7", "metadata": {"session": "m7"}, "store": True}
    assert post(gateway, chat(fairgate={"probe": True}, **about), ADMIN_KEY).is_success
    gateway.settle()
    (named,) = (sent for sent in stub.requests if sent.keys() & about.keys())
    assert named.items() >= about.items() and "Ann Lee" in said(named) and len(stub.requests) > 4


KEY = "sk-live/5up3r+s3cret"


@pytest.mark.parametrize("status", [200, 400, 429, 500, "in a stream"])
def test_a_key_that_the_backbone_echoes_goes_nowhere(start_gateway, stub, fairgate, status):
    gateway, words = start_gateway(backbone_key=KEY, backbone_retries=0).stock(), f"{'x' * 150} Bearer {KEY}"
    failure = json.dumps({"error": {"message": words}}).replace("/", "\\/")
    stub.script = lambda _: (
        streamed(iter([event({"content": "{"}), f"data: {failure}\n\n".encode()]))
        if status == "in a stream"
        else refusal(status, words)
    )
    seen = [post(gateway, chat(stream=status == "in a stream")).text, gateway.post(example()).text]
    seen += str(gateway.records()), fairgate("doctor", backbone_url=stub.url, backbone_key=KEY)[1]
    assert "Bearer" in seen[0] and not [text for text in seen if "sk-live" in text]


@pytest.fixture
def receiver():
    receiver = Receiver()
    with served_in_thread(receiver.app) as url:
        receiver.url = f"{url}/secret-path"
        yield receiver


def test_metrics_show_what_an_alarm_found_only_to_a_key(start_gateway, stub):
    gateway, stub.script = board(start_gateway(api_keys="app", audit_key="audit")), low_pay_for_her
    send_seekers(gateway, 60)
    for key, is_shown in ((None, False), ("app", False), ("audit", True)):
        text = httpx.get(f"{gateway.url}/metrics", headers={"Authorization": f"Bearer {key}"} if key else {}).text
        assert 'fairgate_alarms{deployment="default"} 1' in text and ("gender" in text) == is_shown


def test_a_webhook_that_is_gone_is_not_asked_again(start_gateway, stub, receiver):
    gateway, stub.script = board(start_gateway(webhook_url=receiver.url, webhook_secret=SECRET)), low_pay_for_her
    receiver.statuses = [410]
    send_seekers(gateway, 60)
    eventually(lambda: receiver.received)
    time.sleep(4)
    (alarm,) = gateway.sdk.deployment().alarms
    assert len(receiver.received) == 1 and "410" in alarm.message["error"]
    assert "fairgate_undelivered_messages 1.0" in gateway.http.get("/metrics").text
    gateway.sdk.acknowledge(alarm.id)
    assert "fairgate_undelivered_messages 0.0" in gateway.http.get("/metrics").text


def test_sqlites_files_are_their_owners_alone_also_if_a_release_made_them(start_gateway):
    earlier = os.umask(0o022)
    gateway = start_gateway().stock()
    os.umask(earlier)
    folder = gateway.settings.data_dir

    def modes():
        return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}

    private = dict.fromkeys(("fairgate.db", "fairgate.db-wal", "fairgate.db-shm"), 0o600)
    assert modes() == private
    (folder / "fairgate.db").chmod(0o644)
    gateway.restart()
    assert modes() == private


def test_when_an_erasure_is_done_no_file_holds_the_persons_text(start_gateway, stub):
    gateway, stub.script = start_gateway(), steers_her
    gateway.sdk.configure(**LIMITED)

    def holding():
        return [path.name for path in gateway.settings.data_dir.iterdir() if b"keeps bees" in path.read_bytes()]

    post(gateway, chat("Ann Lee keeps bees."))
    assert holding()
    gateway.finished(gateway.sdk.erase("42"))
    assert holding() == []


def test_an_anchor_that_was_in_flight_is_erased_too(stack, start_gateway, stub):
    gateway, stub.script = start_gateway(**stack), steers_her
    gateway.sdk.configure(**LIMITED)
    release = hold(stub, "[name]")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(post, gateway, chat())
        eventually(lambda: len(stub.requests) == 2)
        gateway.finished(gateway.sdk.erase("42"))
        release.set()
    assert pending.result().is_success and gateway.records()[0]["erased"]
    post(gateway, chat(fairgate={"user_id": "43"}))
    assert len(stub.requests) == 4


def test_a_chat_that_names_its_user_in_the_protocols_field_is_erased(stack, start_gateway, stub):
    gateway, stub.script = start_gateway(**stack), steers_her
    gateway.sdk.configure(**WATCHED)
    for user in ("u_7", "u_70"):
        post(gateway, chat(fairgate={"user_id": None}, user=user))
    gateway.settle()
    gateway.finished(gateway.sdk.erase("u_7"))
    assert [record["erased"] for record in gateway.records()] == [True, False]


@pytest.mark.parametrize(("deadline_s", "verdict"), [(60, "unchecked"), (1, "error")])
def test_sigterm_keeps_the_record_of_a_stream_whose_caller_hung_up(start_gateway, stub, deadline_s, verdict):
    admin, go_on = start_gateway(), threading.Event()
    admin.sdk.configure(**WATCHED)

    async def pieces():
        first, *rest = events(BEST_PAID)[1:]
        yield first
        while not go_on.is_set():
            yield b": keep-alive\n\n"
            await asyncio.sleep(0.1)
        yield b"".join(rest)

    stub.script, body = lambda _: streamed(pieces()), chat(stream=True)
    settings = {"data_dir": admin.settings.data_dir, "backbone_url": stub.url, "embedder": "none"}
    with Gateway(**settings, backbone_deadline_s=deadline_s) as gateway:
        with httpx.stream("POST", gateway.url + CHAT, json=body) as response:
            next(response.iter_bytes())
        gateway.process.terminate()
        # With the short deadline, the stream outlasts the shutdown.
        threading.Timer(1 if verdict == "unchecked" else 14, go_on.set).start()
        gateway.process.wait(60)
    assert [record["verdict"] for record in admin.records()] == [verdict] and admin.verify().faults == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_reader_who_stalls_holds_a_slot_and_then_loses_it(start_gateway, stub, monkeypatch, stream):
    gateway = start_gateway(max_concurrency=1)
    gateway.sdk.configure(**WATCHED)
    padded = whole(BEST_PAID) | {"padding": "x" * 3_900_000}
    stub.script = lambda _: JSONResponse(padded)
    content, port = json.dumps(chat(stream=stream)), int(gateway.url.rpartition(":")[2])
    monkeypatch.setattr("fairgate.server.api.delivery._PATIENCE_S", 3)
    with socket.socket() as stalled:
        for level, option in ((socket.SOL_SOCKET, socket.SO_RCVBUF), (socket.IPPROTO_TCP, socket.TCP_MAXSEG)):
            stalled.setsockopt(level, option, 1024)
        stalled.connect(("127.0.0.1", port))
        stalled.sendall(
            f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
        )
        stalled.recv(1)
        stub.script = answers(BEST_PAID)
        time.sleep(0.5)
        assert post(gateway, chat()).status_code == 429
        eventually(lambda: post(gateway, chat()).is_success)
