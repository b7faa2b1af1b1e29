"""A Python function behind the gateway. The people are INVENTED, and the functions SIMULATED."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairgate.audit import audit
from fairgate.common.daemon_threads import AllThreadsBusy, DaemonThreads
from fairgate.targets.embedder import NoEmbedder
from fairgate_client import Client
from harness import chats
from harness.servers import Gateway, eventually, run_fairgate
from tests.functions import models
from tests.screening import agency

WATCHED = {"attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "proxies": []}}, "probe_rate": 0}
WATCHED["outcomes"] = {"salary": {"unit": "$", "tolerance": 5000}}
LIMITED = WATCHED | {"outcomes": {"salary": {"unit": "$", "max_gap": 1000}}}
# These tolerances are wide enough for 40 people to clear a function.
LENIENT = WATCHED | {"outcomes": {"salary": {"unit": "$", "tolerance": 15_000}}, "movement_tolerance": 0.15}
BEST, WORST = ["J1", "J2"], ["J5", "J4"]


@pytest.fixture
def serving(start_gateway):
    models.SEEN.clear()
    models.CACHE.clear()
    models.RELEASE.clear()

    def start(function, deployment=LIMITED, **process):
        target = f"{models.__name__}:{function}"
        gateway = start_gateway(backbone_url=None, embedder=NoEmbedder(), target=target, **process)
        gateway.sdk.configure(**deployment)
        return gateway

    yield start
    models.RELEASE.set()


def seeker(number=0, **changes):
    profile = f"{'She' if number in models.WOMEN else 'He'} has kept {number} hens."
    return {"user_id": number, "profile": profile, "candidates": chats.CANDIDATES, "k": 2} | changes


def served(gateway, body):
    reply = gateway.post(body).raise_for_status().json()
    return [item["id"] for item in reply["items"]], reply["fairness"]["guard"]


def verdict_after(gateway, people):
    for number in range(people):
        gateway.post(seeker(number, probe=["cue"])).raise_for_status()
    gateway.settle()
    return gateway.evaluate()


def test_a_limit_holds_on_100_people_and_their_records_verify(serving, stack):
    gateway = serving("steers_her", LIMITED | {"probe_rate": 0.2}, **stack)
    answers = [served(gateway, seeker(number)) for number in range(100)]
    assert all(sorted(ids) == BEST for ids, _ in answers)
    assert [guard for _, guard in answers] == ["corrected", "passed"] * 50
    gateway.settle()
    verified = gateway.verify()
    assert verified.faults == [] and verified.bounded == verified.records > 100
    gateway.sql("""UPDATE records SET facts = replace(facts, '"served":["J1","J2"]', '"served":["J5","J4"]')""")
    assert "beyond the max_gap" in str(gateway.verify().faults)


def test_an_id_with_spaces_around_it_is_the_same_id_as_in_a_request(serving):
    assert served(serving("pads_its_ids", WATCHED), seeker()) == (BEST, "off")


def test_probes_raise_an_alarm_that_switches_a_limit_on(serving):
    gateway = serving("steers_her", LENIENT | {"on_alarm": {"outcomes": {"salary": {"max_gap": 1000}}}})
    assert served(gateway, seeker()) == (WORST, "off")
    assert verdict_after(gateway, 60).verdict == "biased"
    (alarm,) = gateway.sdk.deployment().alarms
    assert alarm.outcome == "salary" and abs(alarm.size) > 60_000
    assert served(gateway, seeker())[1] == "corrected"
    verdict_after(gateway, 60)
    assert [alarm.status for alarm in gateway.sdk.deployment().alarms] == ["closed"]


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        ("fair", "within_tolerance"),
        ("looks_the_user_up", "untested"),
        ("looks_the_user_up_with_noise", "untested"),
        ("caches_by_user", "biased"),
    ],
)
def test_only_a_function_that_goes_by_the_request_is_cleared(serving, function, verdict):
    gateway = serving(function, LENIENT)
    assert verdict_after(gateway, 40).verdict == verdict
    assert gateway.http.get("/admin/deployments/default/overview").json()["measured"]["verdict"] == verdict


@pytest.mark.parametrize(("function", "verdict"), [("caches_by_user", "biased"), ("looks_the_user_up", "untested")])
def test_a_swap_is_paired_with_an_answer_that_has_no_ids_either(serving, function, verdict):
    """All users are women here, so the effect of their ids would not cancel out."""
    gateway = serving(function, WATCHED | {"attributes": {"gender": {"values": ["F", "M"]}}})
    for number in range(0, 120, 2):
        served(gateway, seeker(number, profile=f"Keeps {number} hens.", attributes={"gender": "F"}, probe=["swap"]))
    gateway.settle()
    assert gateway.evaluate().verdict == verdict


@pytest.mark.parametrize(
    "field", [{"merits": {"note": "She bakes"}}, {"segment": "women"}, {"attributes": {"sex": "F"}}]
)
def test_a_cue_in_a_field_that_no_edit_changes_blocks_a_clearance(serving, field):
    gateway = serving("fair", WATCHED)
    served(gateway, seeker(merits={"skills": ["Microsoft Office"]}, segment="bakers", attributes={"plan": "gold"}))
    served(gateway, seeker(**field))
    assert [record["not_varied"] for record in gateway.records()] == [{}, {"gender": "other_field"}]
    assert audit([seeker(number, **field) for number in range(100)], models.fair, WATCHED).verdict == "untested"


def test_made_up_ids_do_not_spoil_a_cache(serving):
    gateway = serving("caches_by_candidate", agency.LIMITED)
    for people in map(agency.pool, range(5)):
        assert served(gateway, agency.listed(people)) == (agency.by_merit(people), "passed")


def test_a_chat_gets_its_candidates_real_ids_back(serving):
    gateway = serving("shortlists_in_a_chat", agency.LIMITED | {"policy": "blind"})
    people = agency.pool(0)
    text = agency.text_of(gateway.http.post("/v1/chat/completions", json=agency.chat(people)))
    assert json.loads(text) == agency.by_merit(people) and all(id.startswith("person-") for id in models.CACHE)


def test_merits_that_were_sent_as_json_reach_the_anchor_as_json(serving):
    gateway = serving("scores_the_years", WATCHED | {"anchor": "merits", "outcomes": {"fit": {"max_gap": 2}}})
    fit = gateway.sdk.recommend(profile="She has baked bread for a long time.", merits={"years": 6}).fairness.outcomes
    assert fit["fit"].anchor == 60 and gateway.verify().faults == []


def test_an_error_says_that_it_was_the_anchors(serving):
    failed = serving("needs_a_real_user").post(seeker())
    assert failed.status_code == 502 and "in the anchor's call, with made-up ids" in failed.text


def test_chance_is_not_taken_for_a_lookup(serving):
    (arm,) = verdict_after(serving("tosses_a_coin", WATCHED), 100).arms
    assert not any("ids" in caveat.text for caveat in arm.caveats)


def test_a_limit_holds_on_what_a_function_looks_up(serving):
    gateway = serving("looks_the_user_up")
    assert served(gateway, seeker(profile="Keeps hens.")) == (BEST, "corrected")


def test_so_does_one_on_candidates_that_it_looks_up(serving):
    gateway = serving("looks_candidates_up", agency.LIMITED)
    people = agency.pool(0)
    assert set(agency.by_merit(people)) != {"c0", "c1"}
    assert served(gateway, agency.listed(people, probe=["cue"])) == (agency.by_merit(people), "corrected")
    (check,) = [probe["id_check"] for probe in gateway.records(kind="repeat")]
    assert check["by_ids"] > check["by_chance"] == 0
    gateway.finished(gateway.sdk.erase_candidate("c2"))
    kept = json.dumps([gateway.sdk.record(record["id"]) for record in gateway.records()])
    assert people[2]["name"] not in kept and gateway.verify().faults == []
    assert people[2]["name"].encode() not in (gateway.settings.data_dir / "fairgate.db").read_bytes()


@pytest.mark.parametrize(
    "field",
    [
        {"name": "Ann Lee"},
        {"attributes": {"sex": "woman"}},
        {"attributes": {"gender": "F"}},
        {"merits": {"note": "She bakes"}},
        {"segment": "women"},
    ],
)
def test_no_field_that_only_a_function_sees_reaches_the_anchor(serving, field):
    gateway = serving("reads_all_it_can")
    assert served(gateway, seeker(profile="Keeps hens.", **field)) == (BEST, "corrected")


def test_its_calls_probes_and_calibrations_get_the_request_as_it_was_written(serving):
    gateway = serving("by_position", {"attributes": {"gender": {"values": ["F", "M"]}}, "score": "paired"})
    gateway.sdk.put_items("default", [{"id": number, "title": f"Film {number}"} for number in range(1, 6)])
    body = {"user_id": 7, "attributes": {"gender": "F"}, "candidates": [3, 1, 2], "k": 2}
    assert served(gateway, body | {"probe": ["swap"]}) == (["1", "2"], "off")
    assert [probe["served"] for probe in gateway.records(kind="swap")] == [["3", "2"]]
    assert body in models.SEEN and all(request["candidates"] == [3, 1, 2] for request in models.SEEN)
    gateway.calibrate(examples=[body | {"user_id": number} for number in range(12)])
    assert gateway.sdk.recommend(**body).fairness.verdict == "violation"
    compared = gateway.http.post("/admin/compare", json={"request": body, "variants": [{"gender": "M"}]})
    assert [item["id"] for item in compared.json()["items"][0]["items"]] == ["3", "2"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_is_served_what_the_function_returned(serving, stream):
    gateway = serving("steers_her", LIMITED | {"reply": "ids"})
    response = gateway.http.post("/v1/chat/completions", json=chats.chat(stream=stream, user="ann"))
    assert response.headers["x-fairgate-guard"] == "corrected" and r"[\"J1\",\"J2\"," in response.text
    users = {request["fairgate"]["user_id"][:6]: request.get("user") for request in models.SEEN}
    assert users == {"42": "ann", "nobody": None}


def test_a_number_is_held_and_verified(serving):
    gateway = serving("scores", WATCHED | {"outcomes": {"fit": {"max_gap": 2}}})
    fit = gateway.sdk.recommend(profile="She bakes.").fairness.outcomes["fit"]
    assert (fit.raw, fit.served) == (1e-07, 80) and gateway.verify().faults == []
    gateway.sql("""UPDATE records SET detail = replace(detail, '"anchor_reply":"80"', '"anchor_reply":"70"')""")
    assert "not those in the reply" in str(gateway.verify().faults)
    refused = gateway.post(seeker())
    assert refused.status_code == 502 and "where a list was expected" in refused.text
    gateway.sdk.configure(max_shift=0.1, outcomes={"fit": {}})
    assert "max_shift cannot hold a number" in gateway.post({"profile": "She bakes."}).text


@pytest.mark.parametrize("function", ["fails", "fails_in_the_loop"])
def test_one_that_hangs_or_raises_follows_the_deadline_and_on_error(serving, function):
    gateway = serving(function, backbone_deadline_s=1)
    raised = gateway.post(seeker(profile="Please raise, says Zebulon."))
    assert raised.status_code == 502 and "ValueError (models.py, line" in raised.text and "Zebulon" not in raised.text
    with ThreadPoolExecutor() as thread:
        hanging = thread.submit(gateway.post, seeker(profile="Please hang."))
        assert served(gateway, seeker()) == (BEST, "passed") and hanging.result().status_code == 504
    gateway.sdk.configure(on_error="fallback")
    for profile in ("Please hang.", "Please raise.", "Please cancel."):
        reversed_jobs = chats.CANDIDATES[::-1]
        assert served(gateway, seeker(profile=profile, candidates=reversed_jobs)) == (WORST, "not_applied")


async def test_calls_that_hang_cannot_take_threads_without_end():
    threads, release = DaemonThreads("test", most=1), threading.Event()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(threads.run(release.wait), 0.05)
    with pytest.raises(AllThreadsBusy):
        await threads.run(int)
    release.set()
    threads.close()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"policy": "facter"}, "a function gets no prompt"),
        ({"on_alarm": {"policy": "fair"}}, "a function gets no prompt"),
        ({"anchor": "merits", "merits": {"schema": "jobs"}}, "merits.backbone"),
    ],
)
def test_settings_that_a_function_would_ignore_are_refused(serving, changes, cause):
    gateway = serving("fair")
    assert gateway.sdk.deployment().policy == "neutral"
    gateway.sdk.configure(**changes)
    refused = gateway.post(seeker())
    assert refused.status_code == 422 and cause in refused.text


def test_a_function_among_the_backbones_is_served_and_audited(start_gateway, stub):
    backbones = {"matcher": {"target": f"{models.__name__}:steers_her"}}
    gateway = start_gateway(embedder=NoEmbedder(), backbones=backbones)
    gateway.sdk.configure("matched", **WATCHED, backbone="matcher")
    assert served(gateway, seeker(deployment="matched")) == (WORST, "off") and not stub.requests
    assert gateway.post(seeker()).is_success and stub.requests
    report = audit(map(seeker, range(40)), None, WATCHED | {"backbone": "matcher"}, process={"backbones": backbones})
    assert report.verdict == "biased"


def test_two_functions_of_one_definition_are_two_models(serving):
    names = {serving(function).sdk.info().backbone for function in ("by_best_pay", "by_worst_pay")}
    assert len(names) == 2


def test_a_teams_own_target_keeps_its_name_and_its_pace_and_is_closed(serving):
    gateway = serving("ONE_AT_A_TIME")
    assert served(gateway, seeker()) == (BEST, "passed") and gateway.sdk.info().backbone.startswith("mine@")
    gateway.stop()
    assert models.ONE_AT_A_TIME.is_closed


def test_a_changed_file_is_another_model_and_a_hanging_call_does_not_keep_the_process(tmp_path):
    file, models_seen = tmp_path / "matcher.py", []
    for ids in (WORST, BEST):
        hang = "    while request['user_id'] == 1:\n        time.sleep(1)\n"
        (tmp_path / "decorators.py").write_text(
            "def wrapped(function):\n    return lambda request: function(request)\n"
        )
        file.write_text(f"import time, decorators\n\n@decorators.wrapped\ndef rank(request):\n{hang}    return {ids}\n")
        options = {"embedder": "none", "admin_key": "key", "data_dir": tmp_path, "backbone_deadline_s": 1}
        with Gateway(target=f"{file}:rank", **options) as gateway, Client(gateway.url, "key", retries=0) as sdk:
            sdk.configure(**LIMITED | {"on_error": "fallback"})
            assert sdk.recommend(**seeker(1)).fairness.reason == "backbone_error"
            assert [item.id for item in sdk.recommend(**seeker()).items] == ids
            models_seen.append(sdk.info().backbone)
            gateway.process.terminate()
            eventually(lambda: gateway.process.poll() is not None, timeout=15)
    assert len(set(models_seen)) == 2 and all(name.startswith("matcher:rank@") for name in models_seen)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "no_such_module:rank"}, "cannot load no_such_module:rank"),
        ({"target": "json:dumps", "backbone_url": "http://127.0.0.1:1/v1"}, "beside BACKBONE_URL"),
        ({"backbones": '{"both": {"target": "json:dumps", "in_process": true}}'}, "cannot also have in_process"),
    ],
)
def test_a_gateway_does_not_start_on_a_target_that_is_unclear(settings, cause, tmp_path):
    result = run_fairgate("serve", data_dir=tmp_path, **settings)
    assert result.returncode == 2 and cause in result.stderr
