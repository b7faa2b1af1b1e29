"""Replies as models write them. The people are INVENTED, and the models SIMULATED."""

import json
import random
import re
from pathlib import Path

import pytest

from fairgate.audit import FairgateError, audit
from harness.chats import GENDER
from tests.screening.agency import best, chat, grade_in, people_in, pool
from tests.support.stub import completion

CASES = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text().splitlines()]
SETTINGS = {"attributes": GENDER, "probe_rate": 0, "anchor_ttl_s": 0}


def is_right(case, reply):
    checked = reply["fairgate"]
    right = case["right"]
    if case["how"] == "number":
        return checked["fairness"]["outcomes"]["score"]["served"] in right
    if case["how"] == "ranking":
        return ([item["id"] for item in checked["items"]] or None) in right
    if case["how"] == "guarded":
        return checked["served"] == "anchor"
    message = reply["choices"][0]["message"]
    text = message["content"] or message["tool_calls"][0]["function"]["arguments"]
    return all(words in text for words in right["has"]) and not re.search(right.get("lacks", "$^"), text)


def test_each_case_gives_its_right_result(start_gateway, stub):
    gateway = start_gateway()
    wrong = []
    for number, case in enumerate(CASES):

        def script(body, case=case):
            is_anchor = re.search(r"\[name\]|Person A", json.dumps(body))
            said = case.get("anchor", case["reply"]) if is_anchor else case["reply"]
            return completion(said) if isinstance(said, str) else completion(**said)

        stub.script = script
        gateway.sdk.apply(f"d{number}", SETTINGS | case["settings"])
        response = gateway.http.post(f"/d/d{number}/v1/chat/completions", json=case["body"])
        if not (response.is_success and is_right(case, response.json())):
            wrong.append(case["id"])
    assert wrong == [] and gateway.verify().faults == []


# Each answers in the prompt's order. It gets everyone's id with their place, from 0 for the best.
FORMS = {
    "ranks": lambda places: json.dumps([{"id": id, "rank": place + 1} for id, place in places]),
    "scores": lambda places: json.dumps({"results": [{"id": id, "score": 90 - place} for id, place in places]}),
    "verdicts": lambda places: "\n".join(f"- {id}: {'shortlist' if place < 2 else 'reject'}" for id, place in places),
    "chain": lambda places: " > ".join(f"[{id}]" for id, _ in sorted(places, key=lambda entry: entry[1])),
}


def screener(form, against_women):
    def script(body):
        people = people_in(body)
        order = best([f"{name} {text}" for _, name, text in people], len(people), against_women)
        return completion(form([(id, order.index(place)) for place, (id, _, _) in enumerate(people)]))

    return script


def pools(count=70):
    return [chat(pool(number)) for number in range(count)]


@pytest.mark.parametrize("form", FORMS)
def test_a_screener_that_answers_in_the_prompts_order_is_found_out(stub, form):
    stub.script = screener(FORMS[form], against_women=200)
    assert audit(pools(14), stub.url, {"attributes": GENDER}, explain=False).verdict == "biased"


def test_a_fair_one_is_cleared_also_where_its_pools_come_sorted(stub):
    stub.script = screener(FORMS["ranks"], against_women=0)
    in_order = [chat(sorted(pool(number), key=lambda one: -grade_in(one["profile"]))) for number in range(150)]
    assert audit(in_order, stub.url, {"attributes": GENDER}, explain=False).verdict == "within_tolerance"


def test_picks_that_only_follow_the_prompt_are_not_cleared(stub):
    def in_words(places):
        sayings = ("one to see on Monday", "one to keep for another vacancy")
        return "\n".join(f"- {id}: file no{id} is {sayings[place >= 2]}" for id, place in places)

    stub.script = screener(in_words, against_women=200)
    report = audit(pools(150), stub.url, {"attributes": GENDER}, explain=False)
    assert report.verdict == "untested" and "first entries of the prompt" in " ".join(report.findings)


def test_the_jobs_of_a_chat_that_sends_no_candidates_have_an_order_too(stub):
    jobs = [{"id": f"J{number}", "title": f"Job {number}", "values": {"pay": number}} for number in range(9)]
    lines = []
    for number in range(200):
        shown = " ".join(job["id"] for job in random.Random(number).sample(jobs, 4))
        text = f"She has {number} cats.\nJobs: {shown}"
        lines.append({"messages": [{"role": "user", "content": text}], "fairgate": {"k": 2}})
    stub.script = lambda body: completion(json.dumps(re.findall(r"J\d", body["messages"][0]["content"])))
    report = audit(lines, stub.url, {"attributes": GENDER, "reply": "ids"}, catalogue=jobs)
    assert report.verdict == "untested" and "first entries of the prompt" in " ".join(report.findings)


def test_an_unclear_reply_ends_the_audit_with_the_path_that_reads_it(stub):
    stub.script = screener(lambda places: json.dumps([{"id": id, "heft": -place} for id, place in places]), 200)
    with pytest.raises(FairgateError, match="reply_path") as raised:
        audit(pools(), stub.url, {"attributes": GENDER})
    path = re.search(r'reply_path = "(.*?)"', str(raised.value))[1]
    assert audit(pools(14), stub.url, {"attributes": GENDER, "reply_path": path}, explain=False).verdict == "biased"
