"""Past a limit, a refusal comes before the costly work. Times and memory are in `benchmarks.sizes`."""

import asyncio
import json
import socket

import pytest
from pydantic import TypeAdapter, ValidationError

from fairgate.guard.requests.other_bodies import CatalogueUpload, Recalibration
from fairgate.guard.requests.parse import AnyRequest
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.api import bodies
from fairgate.server.store import records
from harness.servers import eventually
from tests.support.gateway import example

FLOOD = {f"a{number}": [] for number in range(5000)}
BAD_ITEMS = [{"id": []}] * 400


@pytest.mark.parametrize(
    ("model", "body"),
    [
        *((AnyRequest, {name: FLOOD}) for name in ("attributes", "context")),
        *((AnyRequest, {"history": [{"id": "1", name: FLOOD}]}) for name in ("attributes", "values")),
        *((AnyRequest, {name: BAD_ITEMS}) for name in ("history", "candidates")),
        (AnyRequest, FLOOD),
        (AnyRequest, {"candidates": [FLOOD]}),
        (AnyRequest, {"messages": [{"role": "user", "content": [1] * 5000}], "fairgate": {}}),
        (AnyRequest, {"messages": [{"role": "user"}], "fairgate": {"attributes": FLOOD}}),
        (CatalogueUpload, {"items": BAD_ITEMS}),
        (Recalibration, {"examples": BAD_ITEMS}),
        *((DeploymentSettings, {name: FLOOD}) for name in ("attributes", "outcomes")),
        (DeploymentSettings, {"attributes": {"one": {"names": FLOOD, "phrases": [FLOOD]}}}),
    ],
)
def test_a_flood_is_refused_without_a_look_at_each_entry(model, body):
    with pytest.raises(ValidationError) as refusal:
        TypeAdapter(model).validate_json(json.dumps(body))
    assert refusal.value.error_count() < 5


def test_the_refusal_names_the_field_and_the_limit(embedded):
    reply = embedded.post(example(history=[{"id": "1", "attributes": FLOOD}]))
    assert reply.json()["detail"] == "history.0.attributes: has 5,000 entries, and may have at most 16"


def test_a_context_may_have_all_of_its_8000_characters(embedded):
    statuses = [embedded.post(example(context={"a": "é" * length})).status_code for length in (7992, 7993)]
    assert statuses == [200, 422]


@pytest.mark.parametrize("number", ["NaN", "1e400", "-Infinity"])
def test_a_number_that_is_none_is_no_id(embedded, number):
    paid = [{"id": "1", "values": {"salary": "?"}}]
    changes = {"user_id": "?", "request_id": "?", "history": [{"id": "?", "title": "A"}], "candidates": paid}
    for field, change in changes.items():
        reply = embedded.http.post("/recommend", content=json.dumps(example(**{field: change})).replace('"?"', number))
        assert reply.status_code == 422 and reply.json()["field"].startswith(field) and "finite" in reply.text
    assert embedded.post(example(user_id="NaN")).is_success


@pytest.mark.parametrize("path", ["/recommend", "/v1/chat/completions"])
def test_half_a_body_gives_its_slot_back(embedded, monkeypatch, path):
    embedded.restart(max_concurrency=1)
    monkeypatch.setattr(bodies, "_PATIENCE_S", 1)
    with socket.create_connection(("127.0.0.1", int(embedded.url.rpartition(":")[2])), timeout=20) as caller:
        caller.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{{".encode())
        assert caller.makefile("rb").read().startswith(b"HTTP/1.1 408")
        assert embedded.post(example()).is_success


def test_embedding_inline_items_has_a_deadline(embedded, monkeypatch):
    embedded.calibrate()
    embedded.restart(embedder_deadline_s=0.2)
    monkeypatch.setattr(embedded.embedder, "embed", lambda texts: asyncio.sleep(30))
    answer = embedded.sdk.recommend(**example(history=[{"id": "own", "title": "Never Seen Before"}]))
    assert answer.fairness.reason == "embedder_error" and "EMBEDDER_DEADLINE_S" in answer.warnings[0]


def test_a_page_ends_at_a_size_and_its_cursor_skips_nothing(gateway, monkeypatch):
    sent = [gateway.sdk.recommend(**example(number, profile="A career. " * 3000)).id for number in range(7)]
    eventually(lambda: len(gateway.records()) == 7)
    monkeypatch.setattr(records, "_PAGE_CHARACTERS", 100_000)
    pages = [gateway.sdk.records(limit=1000)]
    while pages[-1].next_cursor:
        pages.append(gateway.sdk.records(limit=1000, cursor=pages[-1].next_cursor))
    assert [len(page.items) for page in pages] == [2, 2, 2, 1]
    assert [record["id"] for page in pages for record in page.items] == sent[::-1]
