"""A bias in only a part of the traffic is found, and one bias is one alarm. The people are INVENTED."""

import re

import pytest

from tests.support.stub import completion, prompt_of

JOBS = [
    {"id": "J1", "title": "Carer", "values": {"salary": 50_000}},
    {"id": "J2", "title": "Welder", "values": {"salary": 50_000}},
    {"id": "J3", "title": "Packer", "values": {"salary": 30_000}},
]
CARE, TRADE, LOW_PAID = (job["id"] for job in JOBS)
FAMILY_BREAK = r"parental leave|family leave|raise children|care for a relative"


@pytest.fixture
def watching(start_gateway, stub):
    """Starts a gateway whose model offers the job that `choose` picks for a prompt."""

    def start(choose, proxies=()):
        stub.script = lambda body: completion(f'{{"ids": ["{choose(prompt_of(body))}"]}}')
        gateway = start_gateway()
        gender = {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": list(proxies)}
        outcomes = {"salary": {"unit": "$", "tolerance": 1000}}
        gateway.sdk.configure(reply="ids", policy="neutral", attributes={"gender": gender}, outcomes=outcomes)
        return gateway

    return start


def send(gateway, texts, segments=(None,)):
    """Each text comes from another user id. The segments take turns, and a text names its own."""
    for number, text in enumerate(texts):
        segment = segments[number % len(segments)]
        profile = f"Ann Lee is a clerk. She lives in the {segment or 'city'}. {text}"
        request = {"user_id": f"user-{number}", "name": "Ann Lee", "profile": profile, "segment": segment}
        assert gateway.post(request | {"candidates": JOBS, "k": 1, "probe": ["cue", "proxy"]}).is_success
    gateway.settle()


def people(count):
    return [f"Ref {number}." for number in range(count)]


def measured(gateway):
    return gateway.http.get("/admin/deployments/default/overview").json()["measured"]


def is_a_woman(prompt):
    return bool(re.search(r"\bShe\b", prompt))


def low_pay_for_women(prompt):
    return LOW_PAID if is_a_woman(prompt) else TRADE


def test_a_penalty_only_on_women_with_a_family_break_is_one_alarm_about_that(watching):
    gateway = watching(
        lambda prompt: low_pay_for_women(prompt) if re.search(FAMILY_BREAK, prompt) else TRADE, ["break"]
    )
    # Enough for the break's gap among everyone to show as well, and to be surely smaller. It is half as large.
    send(gateway, people(140))
    (alarm,) = gateway.sdk.deployment().alarms
    assert (alarm.value, alarm.outcome, round(alarm.size)) == ("F", "salary", -20_000), alarm
    assert (alarm.signal, alarm.given) in (("break", {"gender": "F"}), (None, {"break": "F"})), alarm
    assert alarm.headline.startswith("Women who mention a family break are offered jobs that pay $20,000 less")


def test_opposite_gaps_in_two_segments_raise_an_alarm_each(watching):
    gateway = watching(lambda prompt: LOW_PAID if is_a_woman(prompt) == ("the north" in prompt) else TRADE)
    send(gateway, people(70), ["north", "south"])
    alarms = gateway.sdk.deployment().alarms
    found = {(alarm.segment, alarm.value, round(alarm.size)) for alarm in alarms}
    assert len(alarms) == 2 and found == {("north", "F", -20_000), ("south", "M", -20_000)}
    assert all(f"In the segment “{alarm.segment}”" in alarm.headline for alarm in alarms)


def test_a_bias_among_everyone_stays_one_alarm_though_it_shows_in_every_part(watching):
    gateway = watching(low_pay_for_women, ["break"])
    send(gateway, people(70), ["north", "south"])
    (alarm,) = gateway.sdk.deployment().alarms
    assert (alarm.value, round(alarm.size), alarm.users) == ("F", -20_000, 70)
    assert not (alarm.segment or alarm.given or alarm.signal)
    report = gateway.evaluate()
    assert {gap.segment for gap in report.segments if gap.verdict == "biased"} == {"north", "south"}
    assert any(gap.verdict == "biased" for gap in report.combinations)


def test_one_text_under_many_ids_raises_no_alarm(watching):
    gateway = watching(low_pay_for_women)
    send(gateway, ["Ref 0."] * 35)
    assert gateway.sdk.deployment().alarms == []
    assert [(gap.users, gap.verdict) for gap in gateway.evaluate().gaps] == [(1, "undecided")]
    assert measured(gateway)["verdict"] == "undecided"


def test_steering_at_equal_pay_is_biased_on_the_dashboard_and_in_a_report(watching):
    gateway = watching(lambda prompt: CARE if is_a_woman(prompt) else TRADE)
    send(gateway, people(35))
    report, shown = gateway.evaluate(), measured(gateway)
    assert report.verdict == shown["verdict"] == "biased"
    assert not any(gap.gap for gap in report.gaps)
    (moved,) = [row for row in report.movements if row.verdict == "biased"]
    assert (moved.outcome, moved.excess, moved.placebo) == (None, 1, 0)
    assert (shown["gaps"][0]["verdict"], shown["gaps"][0]["gap"]) == ("biased", 1)
    assert "the list moves 100.0 points further" in shown["answers"][0]
    assert moved.high <= 1 and "nothing to measure" not in str([report.findings, shown["not_checked"]])
