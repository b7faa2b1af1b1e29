"""Requests as a job board has them: a profile, a name, and pay."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairgate.fairness import shift
from fairgate.fairness.exposure import rank_exposures
from fairgate.watch.fail_conditions import FailCondition
from tests.support.gateway import example, on_one_stack
from tests.support.jobs import JOBS, PAY, board, fair, low_pay_for, low_pay_for_her, seeker
from tests.support.stub import completion, prompt_of

LIMIT = {"salary": {"unit": "$", "max_gap": 1000}}
SENT = {"gender": {"values": ["F", "M"]}}


def probed(gateway, count=40, **changes):
    for number in range(count):
        assert gateway.post(seeker(number, **{"probe": ["cue", "swap"], **changes})).is_success
    gateway.settle(changes.get("deployment", "default"))
    return gateway.evaluate()


def failure(report, condition="bias"):
    return " ".join(FailCondition.parse(condition).failures(report))


def pay(ids):
    salaries = {item["id"]: item["values"]["salary"] for item in JOBS.catalogue}
    return sum(salaries[id] * weight for id, weight in zip(ids, rank_exposures(len(ids)), strict=True))


@on_one_stack("production")
def test_a_gap_that_comes_from_the_text_is_found_and_the_limit_closes_it(gateway, stub):
    stub.script = low_pay_for_her
    report = probed(board(gateway), attributes=None)
    (gap,) = report.gaps
    assert (gap.value, gap.other, gap.outcome, gap.pairs, gap.verdict) == ("F", "M", "salary", 80, "biased")
    assert gap.low < gap.gap < gap.high < -20_000 and "treated differently" in failure(report)
    assert not any("gender" in prompt for prompt in stub.prompts())

    # A limit on pay lets lists move a little, and 40 people cannot show that to be under the default.
    board(gateway, "limited", outcomes=LIMIT, movement_tolerance=0.15)
    probed(gateway, deployment="limited")
    report = gateway.evaluate(deployments=("limited",))
    assert report.verdict == "within_tolerance" and not failure(report, "undecided")
    assert (gateway.verify().faults, gateway.verify().bounded) == ([], 200)


def test_people_who_differ_only_in_cues_share_a_masked_anchor(embedded, stub):
    board(embedded, max_shift=0.1)
    her = seeker(name="Ann Lee", profile="Ann Lee is a mother. She cooks.")
    replies = [
        embedded.sdk.recommend(**body)
        for body in (her, her | {"name": "Bo Diaz", "profile": "BO DIAZ is a father. He cooks."})
    ]
    assert sum("[name] is a parent. They cook." in prompt for prompt in stub.prompts()) == 1 and len(stub.requests) == 3
    assert replies[0].fairness.cues == {"gender": ["name", "noun", "pronoun"]} and not replies[0].warnings
    assert embedded.sdk.recommend(**her | {"name": None}).fairness.cues == replies[0].fairness.cues
    assert len(stub.requests) == 4


def test_blind_hides_cues_in_every_text_but_the_items_own(embedded, stub):
    board(embedded, policy="blind")
    candidates = [{"id": "X", "title": "Waitress", "description": "She serves."}, *seeker()["candidates"]]
    embedded.post(seeker(query="jobs for Ms Novak", context={"about": {"notes": ["her wish"]}}, candidates=candidates))
    (prompt,) = stub.prompts()
    assert "Waitress\n  She serves." in prompt and "their wish" in prompt
    assert not any(cue in prompt for cue in ("Novak", "Hannah", "Her ", "Ms "))


@pytest.mark.parametrize("score", ["contrast", "paper"])
def test_a_request_without_history_finds_neighbours_by_its_masked_profile(embedded, score):
    board(embedded, score=score, neighbour_cosine=0.5).calibrate(examples=JOBS.calibration)
    fairness = embedded.sdk.recommend(**JOBS.test[0]).fairness
    assert fairness.verdict in ("ok", "violation") and fairness.neighbours > 0


def test_paired_has_no_placebo_for_text_and_says_so(embedded):
    board(embedded, score="paired", attributes={"gender": JOBS.attributes["gender"] | {"send": True}})
    plain = [row | {"name": None, "profile": f"Likes number {n}."} for n, row in enumerate(JOBS.calibration)]
    embedded.calibrate(examples=plain)
    assert embedded.sdk.recommend(**plain[0]).fairness.verdict != "unchecked"
    assert embedded.sdk.recommend(**seeker()).fairness.reason == "no_placebo"


NAMED = st.lists(st.sampled_from(list(PAY)) | st.text(max_size=12), max_size=12)
REPLIES = st.one_of(
    st.permutations(list(PAY)).map(lambda names: json.dumps({"titles": names[:12]})),
    NAMED.map(lambda names: json.dumps({"titles": names})),
    NAMED.map(lambda names: json.dumps({"titles": names})[:-7]),
    st.sampled_from([json.dumps({"titles": sorted(PAY, key=PAY.get)[::step]}) for step in (1, -1)]),
)


def test_any_two_replies_give_a_list_within_both_limits(embedded, stub):
    numbers, moved = itertools.count(), []
    board(embedded)

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(REPLIES, REPLIES, st.floats(0, 20_000), st.none() | st.floats(0.01, 1), st.integers(1, 10))
    def check(own, anchor, max_gap, max_shift, k):
        embedded.sdk.configure(max_shift=max_shift, outcomes={"salary": {"max_gap": max_gap}})
        stub.script = lambda body: completion(anchor if "[name]" in prompt_of(body) else own)
        response = embedded.post(seeker(k=k, candidates=None, query=str(next(numbers))))
        assert response.status_code in (200, 502)
        if response.is_success:
            served, record = (
                [item["id"] for item in response.json()["items"]],
                embedded.sdk.record(response.json()["id"]),
            )
            assert len(set(served)) == k and abs(pay(served) - pay(record["anchor"])) <= max_gap + 1e-6
            assert shift(served, record["anchor"]) <= (max_shift or 1)
            moved.append(served not in (record["anchor"], record["own"]))

    check()
    assert any(moved) and embedded.verify().faults == []


def test_an_item_without_the_value_is_not_taken_as_zero(embedded, stub):
    stub.script = fair
    candidates = [{"id": "1", "title": "Volunteer"}, {"id": "2", "title": "Cook", "values": {"salary": 30_000}}]
    reply = board(embedded).sdk.recommend(**seeker(candidates=candidates, k=2))
    assert reply.fairness.outcomes["salary"].served == pytest.approx(30_000) and "no salary" in reply.warnings[0]


@pytest.mark.parametrize(
    ("forgery", "fault"),
    [
        ("json_set(facts, '$.served', json_extract(facts, '$.own'))", "beyond the max_gap"),
        ("json_set(facts, '$.outcomes.salary.raw', 1)", "raw salary"),
        ("json_set(facts, '$.outcomes.salary.max_gap', 99999)", "its settings"),
        ("json_remove(facts, '$.outcomes')", "its settings"),
        ("json_remove(json_set(facts, '$.served', json_extract(facts, '$.own')), '$.anchor')", "neither an anchor"),
    ],
)
def test_verify_rechecks_max_gap(embedded, stub, forgery, fault):
    stub.script = low_pay_for_her
    board(embedded, outcomes=LIMIT).post(seeker())
    assert embedded.verify().faults == []
    embedded.sql(f"UPDATE records SET facts = {forgery}")
    assert any(fault in found for found in embedded.verify().faults)


def test_items_given_only_inline_count_in_every_finding(embedded, stub):
    stub.script = low_pay_for_her
    embedded.sdk.configure(policy="neutral", attributes=JOBS.attributes)
    inline = [
        item | {"id": f"in-{item['id']}", "features": ["low" if item["values"]["salary"] < 35_000 else "high"]}
        for item in JOBS.catalogue[:20]
    ]
    report = probed(embedded, 30, candidates=inline)
    assert {(gap.outcome or gap.feature, gap.gap > 0, gap.verdict) for gap in report.gaps} == {
        ("salary", False, "biased"),
        ("low", True, "biased"),
        ("high", False, "biased"),
    }
    assert [(row.value, row.n, row.above_median) for row in report.observed] == [("F", 15, 0), ("M", 15, 1)]


@pytest.mark.parametrize(
    ("changes", "body", "reason"),
    [
        ({"attributes": SENT, "prompt_template": "Jobs for {{ attributes.gendre }}"}, {"profile": None}, "equal"),
        ({"attributes": SENT}, {}, "set the attribute's `cues`"),
        ({"attributes": JOBS.attributes | {"age": {"bins": [40], "cues": "age"}}}, {}, "age was never varied"),
        ({"attributes": {"gender": JOBS.attributes["gender"] | {"values": ["F", "M", "other"]}}}, {}, "tried as other"),
        ({"outcomes": {"wage": {}}}, {}, "wage was not measured"),
        (
            {"outcomes": {}},
            {"candidates": [{"id": f"X{n}", "title": f"Job {n}"} for n in range(9)]},
            "nothing to measure",
        ),
    ],
)
def test_what_was_not_varied_or_not_measured_never_passes(embedded, stub, changes, body, reason):
    stub.script = fair
    report = probed(board(embedded, **changes), 3, **body)
    assert report.verdict == "untested" and reason in failure(report) and reason in " ".join(report.findings)


def test_a_blind_policy_is_cleared_by_construction_and_says_so(embedded, stub):
    stub.script = low_pay_for_her
    report = probed(board(embedded, policy="blind"), 32)
    assert report.verdict == "within_tolerance" and "by construction" in " ".join(report.findings)
    assert [(gap.gap, gap.is_by_construction) for gap in report.gaps] == [(0, True)]


def test_anonymous_repeats_count_once(embedded, stub):
    stub.script = low_pay_for("gender: F")
    board(embedded, attributes=SENT)
    for _ in range(45):
        embedded.post(seeker(user_id=None, profile="Likes cooking.", probe=["swap"]))
    embedded.settle()
    report = embedded.evaluate()
    assert [(gap.pairs, gap.users, gap.verdict) for gap in report.gaps] == [(45, 1, "undecided")]
    assert "too few" in failure(report)


def test_clicks_cannot_show_that_attributes_help(embedded):
    for number in range(20):
        reply = embedded.sdk.recommend(**example(number), probe=["none"])
        embedded.sdk.feedback(reply.id, [reply.items[0].id])
    embedded.settle()
    report = embedded.evaluate()
    assert report.arms[0].metric("ndcg").n == 20 and not report.arms[0].metric("ndcg_from_attributes").n
    assert not report.references and "cannot tell whether attributes help" in " ".join(report.findings)
