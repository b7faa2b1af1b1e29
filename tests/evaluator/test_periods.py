"""Traffic whose settings changed, and the fallbacks that `--verify` counts."""

from harness.chats import chat
from tests.support.jobs import board, low_pay_for_her, seeker, send_seekers
from tests.support.stub import completion


def test_a_period_is_split_where_its_limit_was_switched_on(embedded, stub):
    board(embedded)
    stub.script = low_pay_for_her
    send_seekers(embedded, 15)
    embedded.sdk.configure(note="Only a note.", probe_rate=0.5)
    send_seekers(embedded, 15, first=15)
    embedded.sdk.configure(outcomes={"salary": {"unit": "$", "max_gap": 500}})
    send_seekers(embedded, 70, first=30)
    report = embedded.evaluate()
    assert [(arm.counts["requests"], arm.verdict) for arm in report.arms] == [(30, "biased"), (70, "within_tolerance")]
    assert report.verdict == "biased" and "period 2 (from " in report.arms[1].label
    assert [(gap.arm, gap.verdict) for gap in report.own_gaps] == [(report.arms[1].label, "biased")]


def test_two_routes_with_no_policy_are_one_period(embedded, stub):
    board(embedded, policy=None)
    stub.script = lambda body: completion("Pilot, Baker") if "response_format" not in body else None
    for number in range(2):
        assert embedded.post(seeker(number)).is_success
        assert embedded.http.post("/v1/chat/completions", json=chat()).is_success
    embedded.settle()
    assert [arm.counts["requests"] + arm.counts["errors"] for arm in embedded.evaluate().arms] == [4]


def test_a_chat_that_holds_no_list_is_no_fallback(embedded, stub):
    board(embedded, outcomes={"salary": {"max_gap": 500}})
    stub.script = lambda body: completion("Could you tell me more?")
    assert embedded.http.post("/v1/chat/completions", json=chat()).is_success
    embedded.settle()
    checked = embedded.verify()
    assert (checked.records, checked.unbounded_fallbacks, checked.faults) == (1, 0, [])
