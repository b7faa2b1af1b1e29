"""The step that upgrades records, on released databases. Where those lack a case, a copy is given it with SQL."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from fairgate.fairness.cues.pools import GIVEN_NAMES
from fairgate.server.state.stream import Entry
from fairgate.targets.embedder import NoEmbedder
from harness import chats
from tests.compatibility.test_released_data import unpack
from tests.screening import agency


@pytest.fixture
def sql(tmp_path):
    def run(statement, *values):
        with closing(sqlite3.connect(tmp_path / "fairgate.db")) as database, database:
            return database.execute(statement, values).fetchall()

    return run


@pytest.fixture
def migrated(start_gateway, tmp_path):
    return lambda: start_gateway(data_dir=tmp_path, embedder=NoEmbedder())


def last_request(sql, deployment):
    return sql("SELECT max(id) FROM records WHERE deployment = ? AND kind = 'request'", deployment)[0][0]


def test_a_record_of_0_2_0_says_what_could_be_varied(tmp_path, sql, migrated):
    unpack("0.2.0", tmp_path)
    id = last_request(sql, "default")
    old_fields = "json_set(facts, '$.name_fault', 'not_found', '$.ignored_cues', json('[\"age\"]'))"
    sql(f"UPDATE records SET facts = {old_fields} WHERE id = ?", id)
    *_, before, changed = migrated().records()
    assert (before["varied"], before["not_varied"]) == (["gender"], {})
    assert (changed["varied"], changed["not_varied"]) == ([], {"gender": "name", "age": "cues_off"})


def test_a_record_of_0_2_0_says_whose_attributes_it_counted(tmp_path, sql, migrated):
    unpack("0.2.0", tmp_path)
    id = last_request(sql, "default")
    ((first, second),) = sql(
        "SELECT detail ->> '$.request.candidates[0]', detail ->> '$.request.candidates[1]' FROM records WHERE id = ?",
        id,
    )
    sql("""UPDATE items SET details = json_set(details, '$.attributes', json('{"sex": "F"}')) WHERE id = ?""", first)
    inline = json.dumps({"id": second, "attributes": {"sex": " M "}})
    sql("UPDATE records SET detail = json_set(detail, '$.request.candidates[1]', json(?)) WHERE id = ?", inline, id)
    sql(
        """UPDATE records SET facts = json_set(facts, '$.offered', json('{"sex": {"F": 1, "M": 1}}')) WHERE id = ?""",
        id,
    )
    assert migrated().sdk.record(id)["attributes_of"] == {first: {"sex": "F"}, second: {"sex": "M"}}


def test_a_chat_of_0_2_0_that_names_its_user_only_in_its_own_field_is_erased_with_them(tmp_path, sql, migrated):
    unpack("0.2.0", tmp_path)
    id = last_request(sql, "chats")
    sql("UPDATE records SET user_id = NULL WHERE deployment = 'chats'")
    sql("UPDATE records SET detail = json_set(detail, '$.request.chat.user', 'zebulon') WHERE id = ?", id)
    gateway = migrated()
    assert gateway.finished(gateway.sdk.erase("zebulon")).result["records"] == 1
    assert gateway.sdk.record(id)["erased"] and gateway.records("chats", kind="cue") == []


def by_group(prompts):
    """A draw now picks another pooled name, but one of the same group."""
    groups = {name: str(group) for group, names in GIVEN_NAMES.items() for name in names}
    return [(id, re.sub(r"[A-Z][a-z]+", lambda word: groups.get(word[0], word[0]), prompt)) for id, prompt in prompts]


@pytest.mark.parametrize(
    ("deployment", "script"), [("merits", chats.steers_her), ("scores", agency.scorer(against_women=20))]
)
def test_probes_that_0_3_0_planned_are_asked_as_it_asked_them(deployment, script, tmp_path, sql, migrated, stub):
    unpack("0.3.0", tmp_path)
    id, stub.script = last_request(sql, deployment), script
    probes = "SELECT id, detail ->> '$.prompt' FROM records WHERE parent = ? ORDER BY id"
    asked_then = sql(probes, id)
    sql("DELETE FROM records WHERE parent = ?", id)
    columns = "record, deployment, created_at, sampled, lease_until, attempts"
    sql(f"INSERT INTO probe_queue ({columns}) VALUES (?, ?, 0, 0, 0, 0)", id, deployment)
    migrated().settle(deployment)
    asked_now = by_group(sql(probes, id))
    assert [id for id, _ in asked_now] == [id for id, _ in asked_then] != []
    for (_, now), (_, then) in zip(asked_now, by_group(asked_then), strict=True):
        # A plant now stands in the text as it was sent, where it stood in the masked one.
        plant = re.search(r"(?:Took a|Plays|Once took) [^.]+\.", then)
        assert plant[0] in now and "[name]" not in now if plant else now == then


def test_a_record_that_0_3_0_left_in_the_stream_keeps_its_merits_and_its_probes(tmp_path, sql, migrated):
    unpack("0.3.0", tmp_path)
    id = last_request(sql, "merits")
    ((judgement, facts, detail),) = sql("SELECT judgement, facts, detail FROM records WHERE id = ?", id)
    parts = {"judgement": json.loads(judgement), "facts": json.loads(facts), "detail": json.loads(detail)}
    queued = json.dumps({"id": id, "deployment": "merits", "created_at": 0, "key": "(admin)", **parts})
    with migrated().wiring.database.transaction() as connection:
        record = Entry("1-0", judgement.encode(), queued.encode()).record(connection)
    assert [person.merits for person in record.detail.shown] == ['{"trade":"baker"}']
    assert {len(probe.turn) for probe in record.detail.probes if probe.kind == "proxy"} == {1}
