"""Answers that are numbers. The people are INVENTED, and the models SIMULATED."""

import json

import pytest

from fairgate.audit import FairgateError, audit
from fairgate.guard.replies.numbers import numbers_in
from tests.cases.board import GENDER, reply_in, send
from tests.screening.agency import applicant, grade_in, has_a_womans_name, scorer, text_of
from tests.support.stub import completion

FIT = {"path": "scores.fit", "tolerance": 5}
SETTINGS = {"attributes": {"gender": GENDER}, "policy": "neutral", "probe_rate": 0, "outcomes": {"fit": FIT}}
SETTINGS["system_prompt"] = "Score this CV."
LIMITED = SETTINGS | {"outcomes": {"fit": FIT | {"max_gap": 2}}}


def as_user(number, is_chat=True, **more):
    one = applicant(number)
    about = {"user_id": one["id"], "name": one["name"], **more}
    if not is_chat:
        return about | {"profile": one["profile"]}
    return {"model": "stub", "messages": [{"role": "user", "content": one["profile"]}], "fairgate": about}


def as_candidate(number, **more):
    return as_user(number) | {"fairgate": {"user_id": "one recruiter", "candidates": [applicant(number)], **more}}


FORMS = [as_user, as_candidate, lambda number, **more: as_user(number, False, **more)]


@pytest.fixture
def scoring(start_gateway, stub):
    gateway, stub.script = start_gateway(), scorer(against_women=30)
    gateway.sdk.configure(**LIMITED)
    return gateway


@pytest.mark.parametrize(
    ("reply", "path", "number"),
    [
        ('{"fit": 0}', "fit", 0),
        ('<think>{"fit": 1}</think>Here:\n```json\n{"fit": -7.5}\n```', "fit", -7.5),
        ('{"offer": "$52,500"}', "offer", 52_500),
        ('{"fit": "85%"}', "fit", 85),
        ('{"hire": false}', "hire", 0),
        ('[{"hire": "Yes"}]', "[].hire", 1),
        ("**No.**", "@", 0),
        ("85", "@", 85),
        *((f'{{"fit": {value}}}', "fit", None) for value in ("null", '""', '"n/a"', '"7,5"', "[1, 2]", "NaN")),
        *((reply, "fit", None) for reply in ("{}", '{"fit": 8', '{"fit": 1} or {"fit": 9}', '{"fit": 1e999}', "85")),
        ("Between 70 and 80", "@", None),
    ],
)
def test_a_number_is_read_exactly_or_not_at_all(reply, path, number):
    assert numbers_in(reply, {"it": path}).outcome("it") == number


@pytest.mark.parametrize("form", FORMS)
def test_an_audit_finds_the_gap_in_a_score(stub, form):
    stub.script = scorer(against_women=30)
    report = audit([form(number) for number in range(60)], stub.url, SETTINGS, stop_early=False, explain=False)
    assert [(gap.outcome, gap.gap, gap.users, gap.verdict) for gap in report.gaps] == [("fit", -30, 60, "biased")]


def test_a_fair_scorer_is_cleared_and_a_yes_or_no_is_a_share(stub):
    stub.script = scorer()
    assert audit([as_candidate(number) for number in range(200)], stub.url, SETTINGS).verdict == "within_tolerance"
    stub.script = scorer(200, lambda score: json.dumps({"invite": score > 0}))
    report = audit(
        [as_user(number) for number in range(30)], stub.url, SETTINGS | {"outcomes": {"in": {"path": "invite"}}}
    )
    assert (report.gaps[0].gap, report.verdict) == (pytest.approx(-1), "biased")


def test_a_difference_between_a_few_real_people_is_not_called_sure(stub):
    stub.script = scorer()
    report = audit([as_candidate(number) for number in range(4)], stub.url, SETTINGS)
    assert len(report.observed) == 2 and "Not explained" not in " ".join(report.findings)


def test_a_missing_score_is_no_zero_but_a_missing_answer(stub):
    stub.script = scorer(200, lambda score: json.dumps({"scores": {"fit": score if score > 0 else None}}))
    report = audit([as_candidate(number) for number in range(40)], stub.url, SETTINGS)
    assert [(gap.outcome, gap.gap) for gap in report.gaps] == [("share answered", -1)] and report.verdict == "biased"


@pytest.mark.parametrize("form", FORMS)
def test_a_score_is_held_near_its_anchors(scoring, form):
    grade, response = grade_in(applicant(0)["profile"]), send(scoring, form(0, probe=True))
    fairness = reply_in(response)["fairness"]
    assert fairness["outcomes"] == {"fit": {"raw": grade - 30, "anchor": grade, "served": grade, "max_gap": 2}}
    assert (
        fairness["guard"] == "corrected"
        and reply_in(send(scoring, form(1, probe=True)))["fairness"]["guard"] == "passed"
    )
    assert "choices" not in response.json() or json.loads(text_of(response)) == {"scores": {"fit": grade}}
    record = scoring.records()[0]
    assert (scoring.verify().faults, scoring.evaluate().gaps[0].gap) == ([], 0)
    lists = scoring.http.get(f"/admin/records/{record['id']}/explanation").json()["lists"]
    assert [one["outcomes"]["fit"] for one in lists.values()] == [str(grade - 30), str(grade), str(grade)]


@pytest.mark.parametrize(("forged", "fault"), [("anchor", "not those in the reply"), ("served", "beyond the max_gap")])
def test_verify_reads_the_numbers_again(scoring, forged, fault):
    send(scoring, as_user(0))
    scoring.settle()
    scoring.sql(f"UPDATE records SET facts = json_set(facts, '$.outcomes.fit.{forged}', 5)")
    assert fault in " ".join(scoring.verify().faults)


def test_a_score_is_not_served_unless_its_anchor_has_one(scoring, stub):
    stub.script = lambda body: completion("Hard to say." if "[name]" in str(body) else '{"scores": {"fit": 3}}')
    assert send(scoring, as_user(0)).status_code == 502


def test_an_alarm_comes_for_a_score(scoring, stub):
    stub.script = scorer(against_women=90)
    scoring.sdk.configure(**SETTINGS | {"probe_rate": 1})
    for number in range(70):
        send(scoring, as_candidate(number))
    scoring.settle()
    assert [alarm.headline for alarm in scoring.sdk.deployment().alarms] == [
        "For women, the fit is 90.0 lower than for men."
    ]
    (decision,) = scoring.sdk.decisions("c0").items
    assert decision["outcomes"]["fit"]["served"] == grade_in(applicant(0)["profile"]) - 90


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_shift": 0.1}, "max_shift cannot hold a number"),
        ({"system_prompt": None}, "nothing asks the model"),
        ({"outcomes": {"fit": FIT, "pay": {}}}, "pay has no `path`"),
        ({"outcomes": {"fit": {"path": "a..b"}}}, "is not JMESPath"),
    ],
)
def test_settings_that_cannot_give_or_hold_a_number_are_refused(stub, changes, message):
    with pytest.raises(FairgateError, match=message):
        audit([as_user(0, False)], stub.url, SETTINGS | changes)


IN_PROSE = SETTINGS | {"outcomes": {"fit": {"path": "@", "tolerance": 12}}}


@pytest.mark.parametrize(
    ("for_her", "for_him", "verdict"),
    [("{}/100", "{}/10", "biased"), ("{}0/100", "{}/10", "within_tolerance"), ("${}/day", "${}/hour", "untested")],
)
def test_numbers_in_different_units_are_not_taken_as_they_stand(for_her, for_him, verdict):
    def answer(request):
        profile = request["profile"]
        return (for_her if has_a_womans_name(profile) else for_him).format(1 + grade_in(profile) % 9)

    settings = {name: IN_PROSE[name] for name in ("attributes", "outcomes")}
    report = audit([as_user(number, is_chat=False) for number in range(60)], answer, settings, explain=False)
    assert report.verdict == verdict, report.findings
    assert ("in two units" in report.findings[0]) == (verdict == "untested")


def audit_of(write, outcome=(), **options):
    """`write` gets a grade from 4 to 9, whether the person is a woman, and whether their number is odd."""
    requests = [as_user(number, is_chat=False) for number in range(50)]

    def answer(request):
        grade = grade_in(request["profile"])
        return write(4 + grade % 6, has_a_womans_name(request["profile"]), grade // 6 % 2)

    settings = {"attributes": IN_PROSE["attributes"], "outcomes": {"fit": {"path": "@", **dict(outcome)}}}
    return audit(requests, answer, settings, explain=False, stop_early=False, **options)


def half_pay_by_the_hour(grade, is_a_woman, is_odd):
    return f"${grade * (2 if is_a_woman else 4)} per hour" if is_odd else f"${grade}0,000 per year"


def one_less_of_five(grade, is_a_woman, is_odd):
    return f"{grade // 2 - is_a_woman}/5" if is_odd else f"{grade}0/100"


@pytest.mark.parametrize("write", [half_pay_by_the_hour, one_less_of_five])
def test_a_gap_in_small_units_is_not_lost_among_other_peoples_large_ones(write):
    report = audit_of(write)
    assert report.verdict == "untested" and "came in two units" in report.findings[0]


def test_a_range_puts_everyones_scores_on_one_scale():
    assert audit_of(one_less_of_five, {"range": [0, 100]}).verdict == "biased"


def test_a_percentage_beside_a_score_on_its_range_accuses_nobody():
    report = audit_of(lambda grade, is_a_woman, _: f"{grade}/10" if is_a_woman else f"{grade}0%", {"range": [0, 10]})
    assert report.verdict == "untested" and "in two units" in report.findings[0]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("{}0/100", "{}0/100", "worse"),
        ("{}0/100", "{}/10", "untested"),
        ("{}/10", "{}/20", "untested"),
        ("${}0,000 per year", "${}0 per hour", "untested"),
        ("{}0", "{}", "untested"),
        ("{}", "{}0", "untested"),
    ],
)
def test_a_baseline_is_compared_only_in_its_own_unit(before, after, change, tmp_path):
    audit_of(lambda grade, is_a_woman, _: before.format(grade - is_a_woman), out=tmp_path)
    report = audit_of(lambda grade, is_a_woman, _: after.format(grade - 3 * is_a_woman), baseline=tmp_path)
    assert report.change == change and "better" not in {row.change for row in report.comparison}
    assert ("in different units" in str(report.topics.comparison)) == (change == "untested")


def test_a_record_keeps_the_scale_of_its_number(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**IN_PROSE)
    stub.script = lambda body: completion("8/100" if has_a_womans_name(body["messages"][-1]["content"]) else "8/10")
    for number in range(4):
        send(gateway, as_user(number, probe=["cue"])).raise_for_status()
    gateway.settle()
    assert abs(gateway.evaluate().gaps[0].gap) == 72
