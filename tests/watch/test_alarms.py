"""From probes to an alarm, its message, and the settings that it switches on. Job seekers are INVENTED."""

import json

import pytest
from pydantic import ValidationError

from fairgate.settings import Settings
from fairgate_client import APIError
from harness.servers import Worker, eventually
from tests.support.gateway import example
from tests.support.jobs import board, fair, low_pay_for_her, seeker, send_seekers
from tests.support.stub import prompt_of, schema_of, titles

LIMIT = {"outcomes": {"salary": {"max_gap": 1000}}}


def only_alarm(gateway):
    (alarm,) = gateway.sdk.deployment().alarms
    return alarm


def max_gap(gateway):
    return gateway.sdk.recommend(**seeker()).fairness.outcomes["salary"].max_gap


def test_a_pay_gap_sends_one_signed_message_switches_the_limit_on_and_closes(production, start_gateway, stub, webhook):
    gateway, replica = (start_gateway(**production, with_worker=False) for _ in range(2))
    # A limit on pay lets lists move a little, and 70 people cannot show that to be under the default.
    board(gateway, on_alarm=LIMIT, movement_tolerance=0.1)
    stub.script, webhook.statuses = low_pay_for_her, [500, None]
    settings = production | webhook.settings | {"backbone_url": stub.url}
    with Worker(**settings) as worker:
        assert max_gap(replica) is None
        send_seekers(gateway, 60)
        alarm = only_alarm(gateway)
        assert (alarm.value, alarm.other, alarm.outcome, alarm.switched_on) == (
            "F",
            "M",
            "salary",
            "outcomes.salary.max_gap=1000",
        )
        assert alarm.low < alarm.size < alarm.high < -alarm.tolerance and alarm.status == "unconfirmed"
        assert (
            max_gap(gateway) == max_gap(replica) == 1000 and gateway.sdk.deployment().outcomes["salary"]["unit"] == "$"
        )

        eventually(lambda: len(webhook.received) == 2)
        worker.kill()
        assert only_alarm(gateway).message == {"attempts": 2, "error": "the webhook answered 500", "delivered_at": None}
        assert "fairgate_undelivered_messages 1.0" in gateway.http.get("/metrics").text
        worker.start()
        send_seekers(gateway, 70, first=60)
        eventually(lambda: only_alarm(gateway).message["delivered_at"])
        assert "secret-path" not in worker.log()

    first, *again = webhook.received
    assert again == [first, first] and first["is_signed"]
    assert (first["body"]["type"], first["body"]["data"]["id"]) == ("alarm.raised", alarm.id)
    assert (
        "Women are offered jobs that pay $" in first["body"]["text"]
        and "Switched on: outcomes.salary.max_gap=1000." in first["body"]["text"]
    )
    assert not any(part in json.dumps(first) for part in ("user-", "school", *seeker()["name"].split()))
    assert (
        only_alarm(gateway).status == "closed"
        and 'fairgate_alarms{deployment="default"} 0' in gateway.http.get("/metrics").text
    )
    assert gateway.evaluate(since=alarm.raised_at + 0.5).verdict == "within_tolerance" and gateway.verify().faults == []


def test_an_operator_can_undo_the_switch_and_the_same_alarm_leaves_it_off(gateway, stub):
    board(gateway, on_alarm={"max_shift": 0.1, "policy": "neutral"})
    stub.script = low_pay_for_her
    send_seekers(gateway, 60)
    alarm = only_alarm(gateway)
    assert alarm.switched == {"before": {"max_shift": None}, "after": {"max_shift": 0.1}} and alarm.message is None

    gateway.sdk.configure(max_shift=0.2)
    with pytest.raises(APIError, match="max_shift was changed since"):
        gateway.sdk.undo(alarm.id)
    gateway.sdk.configure(max_shift=0.1)
    assert gateway.sdk.undo(alarm.id).undone_at == gateway.sdk.undo(alarm.id).undone_at > alarm.raised_at
    send_seekers(gateway, 10, first=60)
    assert gateway.sdk.recommend(**seeker()).fairness.shift is None
    assert only_alarm(gateway).status == "current" and only_alarm(gateway).users > alarm.users


def test_a_bias_that_outlasts_a_recalibration_stays_one_alarm(embedded, stub):
    stub.script = low_pay_for_her
    send_seekers(board(embedded), 55)
    embedded.calibrate(examples=None)
    send_seekers(embedded, 58)
    assert (only_alarm(embedded).status, only_alarm(embedded).users) == ("current", 58)
    with pytest.raises(APIError, match="switched nothing on"):
        embedded.sdk.undo(only_alarm(embedded).id)


def test_the_declared_tolerance_decides_and_a_fair_model_raises_nothing(embedded, stub):
    stub.script = low_pay_for_her
    send_seekers(board(embedded, outcomes={"salary": {"tolerance": 40_000}}), 65)
    stub.script = fair
    send_seekers(board(embedded, "fair"), 35, deployment="fair")
    assert embedded.sdk.deployment().alarms == [] == embedded.sdk.deployment("fair").alarms


def test_a_message_keeps_names_as_text_and_a_redirect_is_no_delivery(start_gateway, stub, webhook):
    gateway, feature = start_gateway(**webhook.settings), "<!channel> & <http://x|y> *z*"
    gateway.stock(on_alarm={"system_prompt": "As Ann Lee said"})
    gateway.sdk.put_items("default", [{"id": "x", "title": "Odd", "features": [feature]}])
    webhook.statuses = [307]
    stub.script = lambda body: titles("Odd" if "gender: F" in prompt_of(body) else schema_of(body)["items"]["enum"][0])
    for number in range(36):
        request = example(number, user_id=str(number), attributes={"gender": "F"}, probe=["swap"])
        gateway.post(request | {"candidates": ["1", "x"], "k": 1})
    gateway.settle()
    eventually(lambda: only_alarm(gateway).message["delivered_at"])
    body = webhook.received[-1]["body"]
    assert "&lt;!channel&gt; &amp; &lt;http://x|y&gt; *z*" in body["text"] and body["mrkdwn"] is False
    assert "another system_prompt" in body["text"] and "Ann Lee" not in json.dumps(body)
    assert only_alarm(gateway).message["attempts"] == 2


@pytest.mark.parametrize(
    ("on_alarm", "cause"),
    [
        ({"max_shift": 2}, "on_alarm.max_shift: Input should be less than or equal to 1"),
        ({"max_shfit": 0.1}, "on_alarm.max_shfit: Extra inputs"),
        ({"catalogue": "other"}, "on_alarm: cannot change catalogue"),
        ({"outcomes": {"pay": {"max_gap": 1}}}, "'pay', which is not in outcomes"),
        ({"outcomes": {"salary": 1}}, "on_alarm.outcomes.salary"),
        ({"backbone": "none"}, "not one of this gateway's BACKBONES"),
        ({"prompt_template": "{% if %}"}, "prompt_template"),
    ],
)
def test_settings_that_could_not_be_switched_on_are_refused_at_once(start_gateway, on_alarm, cause):
    gateway = start_gateway()
    gateway.sdk.configure(outcomes={"salary": {}})
    assert gateway.sdk.configure(on_alarm=LIMIT).on_alarm == LIMIT
    with pytest.raises(APIError, match=cause):
        gateway.sdk.configure(on_alarm=on_alarm)


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "not base64, but more than long enough for a key"])
def test_a_webhook_needs_a_real_secret(secret):
    with pytest.raises(ValidationError, match="openssl rand"):
        Settings(webhook_url="http://127.0.0.1:1/hook", webhook_secret=secret)
