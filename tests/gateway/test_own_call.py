"""A team's own system prompt, reply and models, on `/recommend`."""

import json

import pytest
from pydantic import ValidationError

from fairgate.settings import Settings
from fairgate_cli.serving import _as_variable, served_in_thread
from fairgate_client import APIError
from harness.chats import CANDIDATES, answers, chat
from tests.support.gateway import example
from tests.support.stub import Stub, completion

NUMBERED = [{"id": id, "title": title} for id, title in ((1, "Pilot"), (2, "Nurse"), (17, "Baker"), (170, "Cook"))]


def served(gateway, **body):
    record = gateway.sdk.record(gateway.sdk.recommend(**{"candidates": NUMBERED, "k": 2} | body).id)
    return record["own"][: record["valid"]]


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        ('{"ids": ["170", "2"]}', ["170", "2"]),
        ("Here are my top 2: [170, 17]", ["170", "17"]),
        ("My top 2 are: 170 and 17.", ["170", "17"]),
        ("1. 170: Cook, after 2 years\n2. **17** (Baker)", ["170", "17"]),
        ("[{'id': 17, 'rank': 1}, {'id': 170, 'rank': 2}]", ["17", "170"]),
        ('{"ids": [2, 17', ["2"]),
        ("<think>[1, 2]</think>[17, 99]", ["17"]),
    ],
)
def test_ids_are_asked_for_and_read(embedded, stub, reply, ids):
    embedded.sdk.configure(reply="ids", policy="neutral")
    stub.script = lambda body: completion(reply)
    assert served(embedded) == ids
    schema = stub.requests[0]["response_format"]["json_schema"]["schema"]
    assert (
        schema["properties"]["ids"]["items"]["enum"] == ["1", "2", "17", "170"] and "- 17: Baker" in stub.prompts()[0]
    )


@pytest.mark.parametrize(
    ("reply", "path"), [("ids", "result.best[].id"), ("titles", "result.best[].title"), ("ids", "result.best")]
)
def test_with_a_reply_path_nothing_elsewhere_is_an_item(embedded, stub, reply, path):
    embedded.sdk.configure(reply=reply, reply_path=path, system_prompt="Ours.", policy="fair")
    best = [{"id": 170, "title": "Cook", "why": 'Not ```["Pilot"]```, 1'}, {"id": 17, "title": "Baker"}]
    text = json.dumps({"titles": ["Pilot"], "ids": [1, 2], "result": {"best": best}})
    stub.script = lambda body: completion(text)
    assert served(embedded) == ["170", "17"]
    (sent,) = stub.requests
    assert sent["messages"][0]["content"].startswith("Ours.\nYou are a fair") and "JSON" not in stub.prompts()[0]
    assert "response_format" not in sent and "max_tokens" not in sent
    stub.script = lambda body: completion('{"ids": [1, 2], "titles": ["Pilot"]}')
    with pytest.raises(APIError, match="reply_path=result"):
        served(embedded)


def test_a_bad_path_or_an_unknown_backbone_is_refused(embedded):
    with pytest.raises(APIError, match="reply_path: is not JMESPath"):
        embedded.sdk.configure(reply_path="$.ranking[*].id")
    with pytest.raises(APIError, match="not one of this gateway's BACKBONES: default"):
        embedded.sdk.configure(backbone="candidate")


@pytest.fixture
def second():
    stub = Stub()
    with served_in_thread(stub.app) as url:
        stub.url = f"{url}/v1"
        yield stub


def test_a_deployment_uses_the_backbone_that_it_names_for_everything(stack, start_gateway, stub, second):
    extra = {"chat_template_kwargs": {"enable_thinking": False}, "temperature": 0.5}
    gateway = start_gateway(**stack, backbones={"candidate": {"url": second.url, "model": "new", "extra_body": extra}})
    gateway.stock(max_shift=0.5).stock("trial", max_shift=0.5, backbone="candidate").calibrate("trial")
    answer = gateway.sdk.recommend(**example(deployment="trial", probe=["swap"]))
    gateway.settle("trial")
    assert answer.fairness.verdict != "unchecked" and stub.requests == []
    assert {probe["backbone"] for probe in gateway.sdk.record(answer.id)["probes"]} == {"new"}
    assert all(sent.items() >= (extra | {"model": "new"}).items() for sent in second.requests)
    gateway.sdk.recommend(**example())
    assert len(stub.requests) == 2 and "chat_template_kwargs" not in stub.requests[0]
    assert [model["id"] for model in gateway.http.get("/v1/models").json()["data"]] == ["new", "stub"]

    gateway.sdk.configure("trial", max_shift=None)
    second.script = answers(json.dumps([CANDIDATES[0]["title"]]))
    assert gateway.http.post(
        "/v1/chat/completions", json=chat(fairgate={"deployment": "trial"}, temperature=0)
    ).is_success
    assert second.requests[-1].items() >= (extra | {"model": "new", "temperature": 0}).items()

    gateway.restart(backbones={})
    with pytest.raises(APIError, match="no backbone named 'candidate'"):
        gateway.sdk.recommend(**example(deployment="trial"))
    assert len(stub.requests) == 2


def test_backbones_come_from_the_file_or_a_variable_and_reach_other_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fairgate.toml").write_text(
        'backbone_url = "http://a/v1"\n[backbones.default]\nextra_body = {top_k = 1}\n'
        '[backbones.Other]\nurl = "http://b/v1"\nkey = "secret"'
    )
    settings = Settings()
    assert [(one.url, one.extra_body) for one in settings.all_backbones.values()] == [
        ("http://a/v1", {"top_k": 1}),
        ("http://b/v1", {}),
    ]
    assert "secret" not in repr(settings)
    (tmp_path / "fairgate.toml").unlink()
    monkeypatch.setenv("FAIRGATE_BACKBONES", _as_variable(settings.model_dump(exclude_none=True)["backbones"]))
    assert Settings().backbones == settings.backbones
    for wrong, cause in (
        ({"model": "m"}, "needs a url"),
        ({"url": "http://b/v1", "extra_body": {"n": 2}}, "cannot set n"),
    ):
        with pytest.raises(ValidationError, match=cause):
            Settings(backbones={"new": wrong})
