"""The routes that make no decision, through both SDKs, to a SIMULATED server."""

import json
from dataclasses import dataclass

import anthropic
import openai
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from fairgate_cli.serving import served_in_thread
from tests.support.gateway import ADMIN_KEY

MESSAGES = [{"role": "user", "content": "Hello"}]
POSTS = ["/messages/count_tokens", "/responses/input_tokens", "/embeddings"]


@dataclass
class Heard:
    address: str
    headers: dict
    body: dict | None


class Server:
    """Notes each call with its address as that was sent."""

    def __init__(self):
        self.heard = []
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request):
        body = json.loads(await request.body() or "null")
        address = b"?".join(filter(None, (request.scope["raw_path"], request.scope["query_string"]))).decode()
        self.heard.append(Heard(address, dict(request.headers), body))
        if "missing" in address or "missing" in str(body):
            return JSONResponse({"error": {"message": "no such model", "code": "model_not_found"}}, 404)
        if "/models/" in address:
            return JSONResponse({"id": request.scope["path"].partition("/models/")[2]})
        if "/embeddings" in address:
            return JSONResponse({"data": [{"embedding": [0.5] * body.get("dimensions", 2)}]})
        return JSONResponse({"input_tokens": 21}, headers={"x-request-id": "req_1"})


@pytest.fixture
def server():
    server = Server()
    with served_in_thread(server.app) as url:
        server.url = url
        yield server


@pytest.fixture
def gateway(start_gateway, server):
    backbones = {
        "other": {"url": f"{server.url}/other?api-version=1", "model": "its-own"},
        "function": {"target": "json:dumps"},
    }
    keys = {"board": {"key": "board-key", "deployments": ["jobs"]}}
    settings = {"backbone_url": f"{server.url}/v1", "backbone_model": "ours", "backbone_key": "server-key"}
    gateway = start_gateway(**settings, backbones=backbones, keys=keys, audit_key="audit-key")
    gateway.sdk.configure("jobs")
    gateway.sdk.configure("films", backbone="other")
    gateway.sdk.configure("matcher", backbone="function")
    return gateway


@pytest.mark.parametrize("prefix", ["", "/d/jobs"])
def test_both_sdks_reach_the_server(gateway, server, prefix):
    with openai.OpenAI(base_url=f"{gateway.url}{prefix}/v1", api_key=ADMIN_KEY, max_retries=0) as client:
        assert client.responses.input_tokens.count(model="m", input="Hello").input_tokens == 21
        assert client.beta.responses.input_tokens.count(model="m", input="Hello").input_tokens == 21
        embeddings = client.embeddings.create(model="e", input="Hello", extra_body={"fairgate": {"user_id": "7"}})
        assert embeddings.data[0].embedding == [0.5, 0.5]
        assert client.models.retrieve("org/model:7b").id == "org/model:7b"
    with anthropic.Anthropic(base_url=f"{gateway.url}{prefix}", api_key=ADMIN_KEY, max_retries=0) as client:
        assert client.messages.count_tokens(model="m", messages=MESSAGES, user_profile_id="uprof_1").input_tokens == 21
        assert client.beta.messages.count_tokens(model="m", messages=MESSAGES).input_tokens == 21
        assert client.models.retrieve("claude").id == "claude"

    assert [heard.address for heard in server.heard] == [
        "/v1/responses/input_tokens",
        "/v1/responses/input_tokens?beta=true",
        "/v1/embeddings",
        "/v1/models/org%2Fmodel:7b",
        "/v1/messages/count_tokens",
        "/v1/messages/count_tokens",
        "/v1/models/claude",
    ]
    assert server.heard[2].body == {"model": "e", "input": "Hello", "encoding_format": "base64"}
    assert server.heard[4].headers["anthropic-user-profile-id"] == "uprof_1"
    assert ["anthropic-version" in heard.headers for heard in server.heard] == [False] * 4 + [True] * 3
    assert {heard.headers["authorization"] for heard in server.heard} == {"Bearer server-key"}
    assert ADMIN_KEY not in str(server.heard)
    assert gateway.records("jobs") == []


def test_the_deployments_own_server_counts_for_the_model_that_it_would_chat_with(gateway, server):
    body = {"model": "theirs", "fairgate": {"deployment": "films"}}
    counted = gateway.http.post("/v1/messages/count_tokens?beta=true&api-version=2", json=body)
    assert (counted.json(), counted.headers["x-request-id"]) == ({"input_tokens": 21}, "req_1")
    gateway.http.post("/v1/embeddings", json=body)
    assert [(heard.address, heard.body) for heard in server.heard] == [
        ("/other/messages/count_tokens?api-version=1&beta=true", {"model": "its-own"}),
        ("/other/embeddings?api-version=1", {"model": "theirs"}),
    ]


def test_a_batch_of_embeddings_may_be_larger_than_a_chats_reply(gateway):
    response = gateway.http.post("/v1/embeddings", json={"model": "e", "dimensions": 1_500_000})
    assert len(response.content) > 5 * 2**20


def test_keys_deployments_and_sizes_are_checked(gateway, server):
    def status(method, path, key="board-key", **more):
        return gateway.http.request(method, path, headers={"Authorization": f"Bearer {key}"}, **more).status_code

    for method, route in [*(("POST", route) for route in POSTS), ("GET", "/models/m")]:
        assert status(method, f"/d/jobs/v1{route}", "wrong", json={}) == 401
        assert status(method, f"/d/jobs/v1{route}", "audit-key", json={}) == 403
        assert status(method, f"/d/films/v1{route}", json={}) == 403
        assert status(method, f"/v1{route}", json={}) == 403
        assert status(method, f"/d/unknown/v1{route}", ADMIN_KEY, json={}) == 404
    for route in POSTS:
        assert status("POST", f"/d/jobs/v1{route}", json={"fairgate": {"deployment": "films"}}) == 400
        assert status("POST", f"/d/jobs/v1{route}", json={"input": "x" * 5 * 2**20}) == 413
        for bad_body in ([], {"model": 7}, {"fairgate": "jobs"}):
            assert status("POST", f"/d/jobs/v1{route}", json=bad_body) == 400
    assert server.heard == []
    assert status("POST", "/d/jobs/v1/embeddings", json={}) == 200


def test_errors_have_the_shape_of_the_callers_protocol(gateway):
    with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=ADMIN_KEY, max_retries=0) as client:
        with pytest.raises(openai.NotFoundError) as raised:
            client.embeddings.create(model="missing", input="Hello")
        assert raised.value.code == "model_not_found"
    with anthropic.Anthropic(base_url=gateway.url, api_key=ADMIN_KEY, max_retries=0) as client:
        for call in (
            lambda: client.models.retrieve("missing"),
            lambda: client.messages.count_tokens(model="missing", messages=MESSAGES),
        ):
            with pytest.raises(anthropic.NotFoundError, match="no such model") as raised:
                call()
            assert (raised.value.body["type"], raised.value.body["error"]["type"]) == ("error", "not_found_error")


def test_a_backbone_that_is_no_server_says_so(gateway):
    responses = [gateway.http.post(f"/d/matcher/v1{route}", json={}) for route in POSTS]
    for response in (*responses, gateway.http.get("/d/matcher/v1/models/m")):
        assert response.status_code == 400
        assert "'matcher' has a function" in response.json()["error"]["message"]


def test_a_models_id_stays_text_in_the_servers_address(gateway, server):
    for written in ("a%3Fkey", "a%23b", "a%2Fb", "%252E%252E", "%C3%A9%20x", "%7Bid%7D"):
        assert gateway.http.get(f"/v1/models/{written}").status_code == 200
        assert server.heard.pop().address == f"/v1/models/{written}"
    for written in ("%2E%2E", "%2E", "..%2Ffiles", "a%2F..%2F..%2Ffiles", "..%5Cfiles", "..;"):
        assert gateway.http.get(f"/v1/models/{written}").status_code == 400
    assert server.heard == []
    assert gateway.http.get("/v1/models/").status_code == 307


def test_any_other_route_is_not_found(gateway, server):
    for method, route in (("DELETE", "/models/m"), ("GET", "/embeddings"), ("POST", "/files"), ("POST", "/models/m")):
        response = gateway.http.request(method, f"/d/jobs/v1{route}")
        assert response.status_code == 404
        assert "POST /v1/embeddings, GET /v1/models/{id}" in response.json()["error"]["message"]
    assert server.heard == []
