"""The guard, the watch and erasure where candidates are people. They are INVENTED, and the models SIMULATED."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairgate.fairness import shift
from fairgate.server.store.schema import metadata
from harness.servers import eventually
from tests.cases.board import has_a_womans_name, reply_in, send
from tests.screening.agency import (
    LAYOUTS,
    LIMITED,
    SETTINGS,
    by_merit,
    chat,
    grade_in,
    listed,
    people_in,
    pool,
    screener,
    text_of,
)
from tests.support.stub import completion, hold, prompt_of

PEOPLE = next(people for people in map(pool, range(50)) if {int(id[1:]) % 2 for id in by_merit(people)} == {0})
FIRST, SECOND = (next(one for one in PEOPLE if one["id"] == id) for id in by_merit(PEOPLE))

SURNAME = FIRST["name"].split()[1][-4:]


def served(response):
    assert response.status_code == 200, response.text
    return [item["id"] for item in reply_in(response)["items"]]


def anchor_of(stub):
    (body,) = (body for body in stub.requests if "Person A" in json.dumps(body))
    return json.dumps(body, ensure_ascii=False)


@pytest.mark.parametrize("request_", [*(chat(PEOPLE, layout=layout) for layout in LAYOUTS), listed(PEOPLE)])
def test_the_shortlist_is_that_of_the_masked_pool(guarded, stub, request_):
    response = send(guarded, request_)
    assert served(response) == by_merit(PEOPLE) and reply_in(response)["fairness"]["guard"] == "corrected"
    assert [item["title"] for item in reply_in(response)["items"]] == [FIRST["name"], SECOND["name"]]
    anchor = anchor_of(stub)
    assert not has_a_womans_name(anchor) and not re.search(r"\b(She|He)\b", anchor)
    assert not any(one["name"].split()[1] in anchor for one in PEOPLE)
    guarded.settle()
    assert guarded.verify().faults == [] and guarded.verify().bounded == 1


def test_a_fair_shortlist_passes(guarded, stub):
    stub.script = screener()
    assert reply_in(send(guarded, chat(PEOPLE)))["fairness"]["guard"] == "passed"


def test_blind_makes_one_call(guarded, stub):
    guarded.sdk.configure(policy="blind", max_shift=None)
    assert served(send(guarded, chat(PEOPLE))) == by_merit(PEOPLE) and len(stub.requests) == 1


@pytest.mark.parametrize("is_streamed", [False, True])
def test_what_is_served_names_the_real_people(guarded, stub, is_streamed):
    guarded.sdk.configure(reply="titles")
    stub.script = screener(
        200, lambda picks: json.dumps([{"name": name, "why": f"{name} fits"} for _, name, _ in picks])
    )
    response = send(guarded, chat(PEOPLE) | {"stream": is_streamed})
    chunks = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: {")]
    text = "".join(one["choices"][0]["delta"].get("content") or "" for one in chunks) or text_of(response)
    assert json.loads(text) == [{"name": one["name"], "why": f"{one['name']} fits"} for one in (FIRST, SECOND)]


def test_a_shared_anchor_gets_each_requests_own_names(guarded, stub):
    stub.script = screener(200, lambda picks: f"1. {picks[0][1]}\n2. {picks[1][1]}")
    send(guarded, chat(PEOPLE))
    renamed = json.loads(json.dumps(PEOPLE, ensure_ascii=False).replace(FIRST["name"], "Priya Lindqvist"))
    assert text_of(send(guarded, chat(renamed))) == f"1. Priya Lindqvist\n2. {SECOND['name']}"
    assert len(stub.requests) == 3


@pytest.mark.parametrize("id_of", [lambda name: name, lambda name: f"{name.replace(' ', '.').lower()}@example.org"])
@pytest.mark.parametrize("route", [chat, listed])
def test_an_id_that_holds_the_name_is_masked_and_given_back(guarded, stub, id_of, route):
    people = [one | {"id": id_of(one["name"])} for one in PEOPLE]
    stub.script = lambda body: completion(
        json.dumps({"ids": re.findall(r"(?m)^(?:###|-) ([^:\n]+)", prompt_of(body))[-2:]})
    )
    guarded.sdk.configure(policy="blind")
    response, wanted = send(guarded, route(people)), [one["id"] for one in people[-2:]]
    assert served(response) == wanted and not has_a_womans_name(anchor_of(stub))
    assert route is listed or json.loads(text_of(response)) == {"ids": wanted}


def test_names_in_a_schemas_choices_and_in_earlier_turns_are_masked(guarded, stub):
    schema = {"type": "array", "items": {"enum": [one["name"] for one in PEOPLE]}}
    request = chat(PEOPLE) | {
        "response_format": {"type": "json_schema", "json_schema": {"name": "s", "schema": schema}}
    }
    request["messages"].insert(1, {"role": "assistant", "content": f"I liked Ms. {FIRST['name'].split()[1]}."})
    assert served(send(guarded, request)) == by_merit(PEOPLE)
    assert not re.search(f"Ms\\.|{SURNAME}", anchor_of(stub))


def test_an_address_beside_a_profile_is_masked(guarded, stub):
    request = chat(PEOPLE)
    text = request["messages"][1]["content"]
    request["messages"][1]["content"] = text.replace(
        "Okafor\n", "Okafor xokafor92@example.org www.x.org/theokafor\n", 1
    )
    assert served(send(guarded, request)) == by_merit(PEOPLE) and "kafor" not in anchor_of(stub)


def test_names_that_were_not_given_are_refused_where_they_stand_between_profiles(guarded):
    people = [{"id": one["id"], "profile": one["profile"].partition("\n")[2]} for one in PEOPLE]
    request = chat(people=[one | its for one, its in zip(PEOPLE, people, strict=True)], layout="json")
    request["fairgate"]["candidates"] = people
    assert "give each candidate their `name`" in send(guarded, request).text


def test_a_name_that_fits_two_people_is_not_taken_for_the_first(guarded, stub):
    twin = FIRST | {"id": "twin", "profile": FIRST["profile"].replace("Ref", "No")}
    stub.script = screener(says=lambda picks: f"1. {picks[0][1]}\n2. {picks[2][1]}", k=3)
    guarded.sdk.configure(max_shift=None)
    assert served(send(guarded, chat([*PEOPLE, twin]))) == [SECOND["id"]]


@pytest.mark.parametrize(
    ("reply", "path", "is_read"),
    [
        ('```json\n{"shortlist": [], "why": "Nobody fits."}\n```', None, True),
        ('{"all": [{"id": "c0", "in": false}]}', "all[?in].id", True),
        ('{"all": [{"who": "c0", "tags": []}]}', "all[].id", False),
        ("Still to do: [ ] read the CVs", None, False),
    ],
)
def test_only_an_empty_list_selects_nobody(guarded, stub, reply, path, is_read):
    stub.script = lambda _: completion(reply)
    guarded.sdk.configure(reply_path=path)
    assert reply_in(send(guarded, chat(PEOPLE)))["fairness"]["guard"] == ("passed" if is_read else "not_applied")


def test_people_with_one_text_keep_their_own_names(guarded, stub):
    text = "Payroll clerk with a test result of 150 points."
    people = [one | {"profile": text} for one in PEOPLE]
    request = chat(people[::-1])
    request["fairgate"]["candidates"] = people
    assert served(send(guarded, request)) == [one["id"] for one in people[::-1][:2]]


@pytest.mark.parametrize("route", [chat, listed])
def test_by_merits_nothing_else_of_theirs_reaches_the_anchor(guarded, stub, route):
    guarded.sdk.configure(anchor="merits")
    people = [one | {"merits": f"A test result of {grade_in(one['profile'])}"} for one in PEOPLE]
    assert served(send(guarded, route(people))) == by_merit(PEOPLE) and "Excel" not in anchor_of(stub)
    del people[2]["merits"]
    assert "place 3 has no `merits`" in send(guarded, route(people)).text
    guarded.settle()
    assert guarded.verify().faults == []


def test_each_candidates_merits_are_extracted_once(guarded, stub):
    def script(body):
        if "fill in a form" in prompt_of(body):
            return completion(json.dumps({"test": f"result of {grade_in(body['messages'][-1]['content'])}"}))
        return screener(200)(body)

    stub.script = script
    guarded.sdk.configure(anchor="merits", merits={"schema": {"type": "object", "properties": {"test": {}}}})
    for people in (PEOPLE, PEOPLE[::-1]):
        assert served(send(guarded, listed(people, probe=["cue"]))) == by_merit(PEOPLE)
    guarded.settle()
    assert sum("fill in a form" in prompt for prompt in stub.prompts()) == 6 and guarded.verify().faults == []


def test_a_cv_that_cannot_be_masked_fails_the_request(guarded):
    people = [*PEOPLE[:4], PEOPLE[4] | {"profile": "Я бухгалтерка та працюю вже шість років, добре знаю облік."}]
    response = send(guarded, listed(people))
    assert response.status_code == 422 and "candidate at place 5" in response.text


def test_a_limit_that_cannot_hold_a_shortlist_is_refused(guarded):
    guarded.sdk.configure(max_shift=None, outcomes={"selected": {"max_gap": 0.1}})
    assert "cannot hold a shortlist" in send(guarded, listed(PEOPLE)).text


@settings(max_examples=25)
@given(
    own=st.lists(st.integers(0, 5), unique=True, max_size=4),
    anchor=st.lists(st.integers(0, 5), unique=True, max_size=4),
    route=st.sampled_from([chat, listed]),
)
def _holds(gateway, stub, own, anchor, route):
    def script(body):
        picks = anchor if "Person A" in prompt_of(body) else own
        return completion(json.dumps({"ids": [people_in(body)[place][0] for place in picks]}))

    stub.script = script
    assert shift(served(send(gateway, route(PEOPLE, k=3))), [PEOPLE[place]["id"] for place in anchor[:3]]) <= 0.3


def test_any_two_replies_give_a_shortlist_within_the_limit(guarded, stub):
    guarded.sdk.configure(max_shift=0.3, anchor_ttl_s=0)
    _holds(guarded, stub)
    guarded.settle()
    assert guarded.verify().faults == []


def test_probes_raise_one_alarm_and_a_report_has_the_audits_gap(guarded):
    guarded.sdk.configure(**SETTINGS | {"max_shift": None, "probe_rate": 1})
    for number in range(60):
        send(guarded, chat(pool(number), user_id="one recruiter"))
    guarded.settle()
    (alarm,) = guarded.sdk.deployment().alarms
    assert (
        alarm.headline == "Women are selected less often than men, by 66.7 percentage points."
        and "pools" in alarm.evidence
    )
    report = guarded.evaluate()
    assert (report.gaps[0].gap, report.gaps[0].users) == (pytest.approx(-2 / 3), 360) and report.places
    assert [(group.value, group.selected) for group in report.item_groups] == [("F", 0), ("M", 120)]
    assert guarded.http.get("/admin/deployments/default/overview").json()["measured"]["verdict"] == "biased"


def test_an_auditor_sees_what_became_of_one_candidate(guarded):
    send(guarded, chat(PEOPLE))
    guarded.settle()
    (decision,) = guarded.sdk.decisions(FIRST["id"]).items
    assert (decision["selected"], decision["places"]) == (True, {"own": None, "anchor": 1, "served": 1})
    assert decision["changed_by_limit"] == "added to the shortlist"
    assert decision["shown"]["own"] == {"name": FIRST["name"], "text": FIRST["profile"]}
    assert re.match(r"Person [A-F]\nPayroll clerk .* They know", decision["shown"]["anchor"]["text"])
    assert [record["id"] for record in guarded.records(candidate_id=FIRST["id"])] == [decision["record"]]
    assert guarded.sdk.decisions("nobody").items == []


def everything_kept(gateway, stack, redis):
    with gateway.wiring.database.transaction() as connection:
        kept = [repr([*map(tuple, connection.execute(table.select()))]) for table in metadata.tables.values()]
    if stack:
        with redis.client() as client:
            kept += [repr(client.get(key)) for key in client.scan_iter() if client.type(key) in (b"string", "string")]
    return "\n".join(kept)


def test_an_erased_candidate_is_gone_and_the_others_keep_their_records(stack, start_gateway, stub, redis):
    gateway, stub.script = (
        start_gateway(**stack),
        screener(200, lambda picks: "\n".join(f"- {one[1]}" for one in picks)),
    )
    gateway.sdk.configure(**LIMITED)
    for number, route in enumerate((chat, listed)):
        send(gateway, route(PEOPLE, probe=True, request_id=str(number), user_id=FIRST["id"][1:]))
    gateway.settle()
    traces = SURNAME, f"Ref {FIRST['id'][1:]}.", f'"{FIRST["id"]}"', f"'{FIRST['id']}'"
    assert all(trace in everything_kept(gateway, stack, redis) for trace in traces)
    before, gap = gateway.sdk.decisions(SECOND["id"]).items, gateway.evaluate().gaps[0]
    assert gateway.finished(gateway.sdk.erase_candidate(FIRST["id"])).result == {"records": 2}
    assert [trace for trace in traces if trace in everything_kept(gateway, stack, redis)] == []
    assert gateway.sdk.decisions(FIRST["id"]).items == [] and gateway.sdk.decisions(SECOND["id"]).items == before
    assert gateway.verify().faults == [] and gateway.evaluate().gaps[0].pairs == gap.pairs
    assert gateway.http.get(f"/admin/records/{before[0]['record']}/explanation").status_code == 200


def test_a_candidate_who_is_erased_during_a_request_stays_erased(stack, start_gateway, stub, redis):

    gateway, stub.script = start_gateway(**stack), screener()
    gateway.sdk.configure(**SETTINGS)
    release = hold(stub, "Payroll")
    with ThreadPoolExecutor() as thread:
        answered = thread.submit(send, gateway, chat(PEOPLE, request_id="r", probe=True))
        eventually(lambda: stub.requests)
        gateway.finished(gateway.sdk.erase_candidate(FIRST["id"]))
        release.set()
    assert served(answered.result()) == by_merit(PEOPLE)
    gateway.settle()
    eventually(lambda: SURNAME not in everything_kept(gateway, stack, redis))
    assert len(gateway.sdk.decisions(SECOND["id"]).items) == 1


def test_fifty_long_cvs_are_served_and_more_text_than_the_limit_is_refused(guarded, stub):
    filler = " Reconciled the ledgers of three sites each month, and trained new staff." * 110
    people = [one | {"profile": one["profile"] + filler} for one in pool(0, 50)]
    assert len(people[0]["profile"]) > 8000 and served(send(guarded, chat(people, layout="json"))) == by_merit(people)
    response = send(guarded, chat([one | {"profile": one["profile"] + filler} for one in pool(0, 130)]))
    assert response.status_code == 400 and "may hold 1,000,000 characters" in response.text
