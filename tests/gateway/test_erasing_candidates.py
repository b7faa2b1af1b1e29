"""Erasure reaches a candidate wherever a record quotes them. The people are INVENTED, and the models SIMULATED."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairgate.guard.records.entries import traces_of
from fairgate.guard.records.traces import Words
from fairgate.server.store import rejected
from fairgate.targets.embedder import NoEmbedder
from harness.servers import eventually
from tests.cases.board import reply_in, send
from tests.compatibility.test_released_data import unpack
from tests.gateway.test_privacy import everything_stored
from tests.screening.agency import LIMITED, chat, listed, pool
from tests.support.gateway import SAMPLE, example
from tests.support.stub import completion, hold, prompt_of

STORY = "Ran the night ovens at Tollgate for six years, and won a prize in Zanzibar for a caraway loaf."
HER = {"id": "q7", "name": "Ottilie Quenneville", "profile": f"Ottilie Quenneville\n{STORY}"}
WITHOUT_A_PROFILE = {"id": "q7", "title": HER["name"], "description": STORY, "attributes": {"gender": "F"}}
OTHERS = pool(1, 3)
TRACES = ("Quenneville", "Zanzibar", "caraway", "q7")


def echoes(body):
    """It lists the first two ids that it reads, and repeats where a prize was won."""
    ids = list(dict.fromkeys(re.findall(r"\b[cq]\d+\b", prompt_of(body))))
    why = "Won in Zanzibar." if "Zanzibar" in prompt_of(body) else "Fits."
    return completion(json.dumps({"shortlist": ids[:2], "why": why}))


@pytest.fixture
def agency(stack, start_gateway, stub):
    stub.script = echoes
    gateway = start_gateway(**stack)
    gateway.sdk.configure(**LIMITED)
    return gateway


def left_in(gateway, traces=TRACES):
    """The traces that are in any table or key, or in the bytes of any file."""
    stored = everything_stored(gateway)
    if not gateway.settings.redis_url:
        files = b"".join(path.read_bytes() for path in gateway.settings.data_dir.iterdir()).decode("latin-1")
        # Two bytes may stand in a file by chance.
        stored += "\n".join(trace for trace in traces if len(trace) > 2 and trace in files)
    return [trace for trace in traces if re.search(rf"{trace}\b" if len(trace) > 2 else rf"[\"']{trace}\b", stored)]


def served(gateway, request):
    response = send(gateway, request)
    assert response.status_code == 200, response.text
    return reply_in(response)["id"]


def erase(gateway, candidate_id="q7"):
    gateway.settle()
    job = gateway.finished(gateway.sdk.erase_candidate(candidate_id))
    assert job.status == "done", job.error
    assert gateway.verify().faults == []
    return job.result


def after_her_turn(text=HER["profile"], **more):
    request = chat(OTHERS, **more)
    request["messages"][1:1] = [{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}]
    return request


def clerks(count):
    return [
        {
            "id": f"c{n}",
            "title": f"Clerk {n}",
            "description": f"Kept books for {n} years.",
            "attributes": {"gender": "M"},
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_candidate_without_a_profile_is_gone(agency, is_chat):
    people = [WITHOUT_A_PROFILE, *clerks(3)]
    request = listed(people, probe=True, request_id="r", attributes={"gender": "F"})
    if is_chat:
        messages = [{"role": "user", "content": f"Shortlist two. She asks.\n{json.dumps(people)}"}]
        request = {"model": "stub", "messages": messages, "fairgate": {"candidates": people, "k": 2, "probe": True}}
    record_id = served(agency, request)
    agency.sdk.feedback(record_id, ["q7"])
    agency.settle()
    assert left_in(agency) == list(TRACES) and agency.sdk.record(record_id)["probes"]

    assert erase(agency) == {"records": 1}

    assert left_in(agency) == [] and "Kept books for 1 years" in everything_stored(agency)
    assert agency.http.get(f"/admin/records/{record_id}/explanation").is_success
    assert erase(agency, "c0") == {"records": 1} and agency.evaluate().arms


@pytest.mark.parametrize(
    "text",
    [HER["profile"], json.dumps({"cv": HER["profile"]}), STORY.upper().replace(" ", "\n"), "Quenneville, Ottilie?"],
    ids=["whole", "json", "reflowed", "name"],
)
def test_a_cv_in_an_earlier_turn_is_gone_and_nothing_else(agency, text):
    served(agency, chat([HER, *OTHERS]))
    later = served(agency, after_her_turn(text, probe=True, request_id="later"))
    unrelated = served(agency, chat(OTHERS, request_id="unrelated"))
    agency.settle()
    before = agency.sdk.record(unrelated), agency.sdk.decisions(OTHERS[0]["id"]).items

    assert erase(agency) == {"records": 2}

    assert left_in(agency, (*TRACES, "ZANZIBAR")) == [] and not agency.sdk.record(later)["erased"]
    assert (agency.sdk.record(unrelated), agency.sdk.decisions(OTHERS[0]["id"]).items) == before
    assert served(agency, chat(OTHERS, request_id="unrelated")) == unrelated


@pytest.mark.parametrize(
    "fields",
    [
        {"query": f"Someone like this: {STORY}"},
        {"profile": "We want another Ottilie Quenneville."},
        {"context": {"last hire": STORY, "site": "Ayr"}},
        {"history": [{"id": "note", "title": "Last hire", "description": STORY}]},
        {"history": [WITHOUT_A_PROFILE]},
    ],
    ids=["query", "profile", "context", "history", "history entry"],
)
def test_a_requests_own_fields_lose_what_quotes_them(agency, fields):
    served(agency, listed([HER, *OTHERS], query="A clerk. Is Quenneville, or q7, the best?"))
    quoting = served(agency, listed(OTHERS, **{"probe": True, "context": {"site": "Ayr"}} | fields))
    assert erase(agency) == {"records": 2} and left_in(agency) == []
    assert agency.http.get(f"/admin/records/{quoting}/explanation").json()["asked"]["context"] == ["site: Ayr"]


def test_so_does_a_user_whose_profile_and_merits_are_their_text(agency):
    served(agency, chat([HER, *OTHERS]))
    agency.sdk.configure(anchor="merits")
    jobs = [{"id": f"c{number}", "title": f"Post {number}"} for number in range(3)]
    served(agency, {"name": HER["name"], "profile": HER["profile"], "merits": STORY, "candidates": jobs, "k": 2})
    assert erase(agency) == {"records": 2} and left_in(agency) == []


def test_a_namesake_keeps_their_records_which_the_result_names(agency):
    served(agency, chat([HER, *OTHERS]))
    namesake = HER | {"id": "c99", "profile": "Ottilie Quenneville\nWelds pipes on ships."}
    theirs = served(agency, chat([namesake, *OTHERS]))
    alike = served(agency, after_her_turn("Another also ran the night ovens at Tollgate for six weeks."))
    agency.settle()
    before = [agency.sdk.record(record_id) for record_id in (theirs, alike)]
    result = erase(agency)
    assert result["records"] == 1 and [entry["ids"] for entry in result["not_reached"]] == [[theirs], [alike]]
    assert [agency.sdk.record(record_id) for record_id in (theirs, alike)] == before
    assert left_in(agency) == ["Quenneville"]


def test_an_id_that_matches_nothing_is_evident(agency):
    served(agency, chat(OTHERS))
    nothing = [{"what": "anything", "why": "nothing that is stored has this id"}]
    assert erase(agency) == {"records": 0, "not_reached": nothing}
    assert agency.finished(agency.sdk.erase("nobody")).result["not_reached"] == nothing


def test_so_is_a_candidate_whom_no_other_record_could_be_searched_for(agency):
    served(agency, listed([{"id": "q7", "title": "Baker", "attributes": {"gender": "F"}}, *clerks(2)]))
    (entry,) = erase(agency)["not_reached"]
    assert "no text long enough" in entry["why"] and left_in(agency) == []


def test_a_probe_in_flight_is_not_stored(agency, stub):
    served(agency, chat([HER, *OTHERS]))
    agency.restart(with_worker=False)
    served(agency, after_her_turn(probe=["cue"]))
    release = hold(stub, "Zanzibar")
    agency.restart(with_worker=True)
    eventually(lambda: stub.in_flight)
    agency.finished(agency.sdk.erase_candidate("q7"))
    release.set()
    agency.settle()
    assert left_in(agency) == []


def test_a_catalogue_is_named_as_not_reached(agency):
    agency.sdk.put_items("default", [WITHOUT_A_PROFILE, *clerks(3)])
    record_id = served(agency, listed(["q7", "c0", "c1"]))
    result = erase(agency)
    assert result["records"] == 1 and [entry["what"] for entry in result["not_reached"]] == ["catalogue 'default'"]
    assert "Zanzibar" not in str(agency.sdk.record(record_id))


def test_a_film_with_the_same_id_keeps_its_records(gateway):
    record_id = gateway.sdk.recommend(**example()).id
    gateway.settle()
    before = gateway.sdk.record(record_id)
    assert erase(gateway, example()["history"][0])["records"] == 0 and gateway.sdk.record(record_id) == before


@pytest.mark.parametrize("late", ["quoting", "listing"])
def test_a_request_in_flight_is_reached_and_so_is_what_it_shows_to_be_theirs(agency, stub, late):
    requests = {"listing": chat([HER, *OTHERS], request_id="a"), "quoting": after_her_turn(request_id="b")}
    in_flight = requests.pop(late)
    served(agency, *requests.values())
    release = hold(stub, "Zanzibar")
    with ThreadPoolExecutor() as thread:
        answered = thread.submit(served, agency, in_flight)
        eventually(lambda: stub.in_flight)
        erase(agency)
        release.set()
    assert answered.result() in [record["id"] for record in agency.records()]
    eventually(lambda: left_in(agency) == [])
    assert agency.verify().faults == []


def test_records_that_wait_for_a_worker_are_reached(agency):
    agency.restart(with_worker=False)
    served(agency, after_her_turn(request_id="b"))
    served(agency, chat([HER, *OTHERS]))
    job = agency.sdk.erase_candidate("q7")
    agency.restart(with_worker=True)
    assert agency.finished(job).status == "done"
    eventually(lambda: left_in(agency) == [])


def test_rejected_records_that_quote_them_go_and_others_stay(agency):
    def reject(entry, text):
        payload = json.dumps({"id": entry, "detail": {"request": {"query": text}}}, separators=(",", ":"))
        with agency.wiring.database.transaction(writes=True) as connection:
            rejected.add(connection, entry, payload.encode()[:-2], "DecodeError")

    served(agency, chat([HER, *OTHERS]))
    reject("1-0", HER["profile"])
    reject("2-0", "Keeps bees.")
    assert erase(agency) == {"records": 1, "rejected_records": 1}
    reject("3-0", HER["profile"])
    assert left_in(agency) == [] and "Keeps bees." in everything_stored(agency)


def test_calibrations_lose_the_examples_that_have_them(gateway):
    hers = SAMPLE.calibration[20] | {"history": ["1", WITHOUT_A_PROFILE]}
    held = gateway.calibrate(examples=[*SAMPLE.calibration[:20], hers])
    assert "Quenneville" in left_in(gateway)
    gateway.restart(with_worker=False)
    erasure = gateway.sdk.erase_candidate("q7")
    waiting = gateway.sdk.recalibrate(examples=[*SAMPLE.calibration[:20], hers], scores=[])
    gateway.restart(with_worker=True)
    result = gateway.finished(erasure).result
    assert list(result["calibrations"]) == [str(held)] and result["waiting_examples"] == 1
    assert gateway.finished(waiting).status == "done" and left_in(gateway) == []
    assert [calibration["examples"] for calibration in gateway.sdk.calibrations()] == [20, 20, 21]


def test_a_cv_that_0_3_0_stored_is_gone_from_a_later_chat_too(tmp_path, start_gateway, stub):
    unpack("0.3.0", tmp_path)
    stub.script = echoes
    gateway = start_gateway(data_dir=tmp_path, embedder=NoEmbedder())
    (decision,) = gateway.sdk.decisions("c0").items
    shown = decision["shown"]["own"]
    gateway.sdk.configure("later", **LIMITED)
    later = served(gateway, after_her_turn(shown["text"], deployment="later"))
    gateway.settle("later")
    assert shown["name"] in str(gateway.sdk.record(later))
    erase(gateway, "c0")
    assert not any(shown["name"] in str(gateway.sdk.record(id)) for id in (later, decision["record"]))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_request_that_a_release_stored_loses_what_quotes_them(release, tmp_path, start_gateway, stub):
    """One request of each release, with its probes, is given her text as its `query`."""
    unpack(release, tmp_path)
    with closing(sqlite3.connect(tmp_path / "fairgate.db")) as database, database:
        probed = "SELECT max(parent) FROM records WHERE detail -> '$.request.chat' IS NULL"
        (record_id,) = database.execute(probed).fetchone()
        quote = "UPDATE records SET detail = json_set(detail, '$.request.query', ?) WHERE ? IN (id, parent)"
        database.execute(quote, (STORY, record_id))
    stub.script = echoes
    gateway = start_gateway(data_dir=tmp_path)
    gateway.sdk.configure("later", **LIMITED)
    served(gateway, chat([HER, *OTHERS], deployment="later"))
    assert erase(gateway) == {"records": 2} and left_in(gateway) == []
    assert gateway.http.get(f"/admin/records/{record_id}/explanation").is_success and gateway.evaluate().arms


def test_a_limit_on_an_outcome_is_still_verified_without_them(agency):
    agency.sdk.configure(max_shift=None, outcomes={"rate": {"max_gap": 5}})
    people = [person | {"values": {"rate": 20 + place}} for place, person in enumerate([WITHOUT_A_PROFILE, *clerks(3)])]
    served(agency, listed(people, probe=True, attributes={"gender": "F"}))
    assert erase(agency) == {"records": 1} and left_in(agency) == [] and agency.verify().bounded > 0


@pytest.mark.parametrize("text", ["Score Zelda M. Quarrington.", "See ZeldaQuarrington.pdf"])
def test_a_name_is_found_around_an_initial_and_as_one_word(text):
    entry = {"id": "c1", "name": "Zelda Quarrington", "profile": "A clerk."}
    assert traces_of([entry]).are_in(Words(text))
