"""Anthropic's header for the person or customer behind a call, against a SIMULATED server."""

import anthropic

from harness.chats import LIMITED
from harness.protocols import steering
from tests.support.gateway import ADMIN_KEY
from tests.support.stub import refusal
from tests.wires.people import CV

HEADER = "anthropic-user-profile-id"
BILLED = {"billing_policy": {"type": "billing_policy", "bill_to": "user_profile"}}


def ask(board, profile, **more):
    with anthropic.Anthropic(base_url=f"{board.url}/d/jobs", api_key=ADMIN_KEY, max_retries=0) as client:
        messages = [{"role": "user", "content": CV}]
        client.beta.messages.create(model="theirs", max_tokens=99, messages=messages, user_profile_id=profile, **more)


def profiles_heard(model, about):
    calls = zip(model.bodies, model.headers, strict=True)
    return [headers.get(HEADER) for body, headers in calls if about in str(body)]


def test_only_the_users_own_call_names_their_profile_and_the_anchor_is_shared(board, model):
    ask(board, "uprof_1")
    ask(board, "uprof_2")
    assert profiles_heard(model, "Ann Lee") == ["uprof_1", "uprof_2"]
    assert profiles_heard(model, "[name]") == [None]


def test_no_probe_names_the_profile_and_no_record_keeps_it(board, model):
    board.sdk.configure("jobs", **LIMITED | {"probe_rate": 1})
    ask(board, "uprof_1")
    board.settle("jobs")
    with board.wiring.database.transaction() as connection:
        stored = connection.exec_driver_sql("SELECT detail FROM records").scalars().all()
    assert len(stored) > 1
    assert "Ann Lee" in str(stored)
    assert "uprof_1" not in str(stored)
    assert [headers[HEADER] for headers in model.headers if HEADER in headers] == ["uprof_1"]


def test_every_call_of_a_chat_that_is_billed_to_a_profile_names_that_profile(board, model):
    def linked_billing_only(body):
        if HEADER in model.headers[-1] and "billing_policy" in body:
            return steering(body)
        return refusal(400, "linked_billing_required")

    model.script = linked_billing_only
    for profile in ("uprof_1", "uprof_1", "uprof_2"):
        ask(board, profile, **BILLED)
    assert profiles_heard(model, "[name]") == ["uprof_1", "uprof_2"]

    board.sdk.configure("jobs", **LIMITED | {"probe_rate": 1})
    ask(board, "uprof_3", **BILLED)
    board.settle("jobs")
    assert set(profiles_heard(model, "He has left school")) == {"uprof_3"}
    assert None not in profiles_heard(model, "")
