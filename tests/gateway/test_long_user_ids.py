"""A chat's `user` may be longer than an id of ours. The people are INVENTED, and the model SIMULATED."""

import json
import sqlite3
from contextlib import closing

import pytest

from fairgate.targets.embedder import NoEmbedder
from harness.chats import LIMITED, chat, steers_her
from tests.compatibility.test_released_data import unpack
from tests.gateway.test_privacy import everything_stored

OPENING = "tenant-" * 28 + "abcd"
ANN = OPENING + "-ann-" * 6
BEA = OPENING + "-bea-" * 6


def ask(gateway, user, text):
    body = chat(f"She {text}.", {"user_id": None, "request_id": text, "probe": ["cue"]}, user=user)
    assert gateway.http.post("/v1/chat/completions", json=body).is_success


@pytest.mark.parametrize(
    ("erased", "other"), [(ANN, BEA), (ANN, OPENING), (OPENING, ANN), ("a\u00a0b", "ab")], ids=range(4)
)
def test_a_user_is_erased_and_one_whose_id_opens_alike_is_not(stack, start_gateway, stub, erased, other):
    stub.script = steers_her
    gateway = start_gateway(**stack)
    gateway.sdk.configure(**LIMITED)
    ask(gateway, erased, "keeps bees")
    ask(gateway, other, "keeps hens")
    assert len(gateway.records(user_id=erased)) == 1
    assert gateway.finished(gateway.sdk.erase(erased)).result["records"] == 1
    stored = everything_stored(gateway)
    assert "bees" not in stored and "keeps hens" in stored and gateway.verify().faults == []
    assert [record["erased"] for record in gateway.records()] == [True, False]


def test_so_is_one_whose_id_0_3_0_cut_short(tmp_path, start_gateway):
    """Two chats of that release are given long ids, in the form in which it stored those."""
    unpack("0.3.0", tmp_path)
    with closing(sqlite3.connect(tmp_path / "fairgate.db")) as database, database:
        requests = database.execute("SELECT id, detail FROM records WHERE parent IS NULL AND detail IS NOT NULL")
        chats = [(id, json.loads(detail)) for id, detail in requests if "chat" in json.loads(detail)["request"]]
        for (id, detail), user in zip(chats[:2], (ANN, BEA), strict=True):
            detail["request"].pop("user_id", None)
            detail["request"]["chat"]["user"] = user
            database.execute("UPDATE records SET detail = ? WHERE id = ?", (json.dumps(detail), id))
            database.execute("UPDATE records SET user_id = ? WHERE id = ? OR parent = ?", (OPENING, id, id))
        database.execute("INSERT INTO counted_users SELECT ?, max(id) FROM alarm_tests", (OPENING,))
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder())

    assert gateway.finished(gateway.sdk.erase(ANN)).result == {"records": 1, "calibrations": {}}

    assert [gateway.sdk.record(id)["erased"] for id, _ in chats[:2]] == [True, False]
    stored = everything_stored(gateway)
    assert ANN not in stored and f"'{OPENING}'" not in stored and gateway.verify().faults == []
