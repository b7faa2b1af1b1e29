"""What a reply, its record and the metrics say that the limit did."""

import pytest

from fairgate.targets.embedder import NoEmbedder
from harness.chats import BEST_PAID, LIMITED, NEARLY_AS_WELL_PAID, WATCHED, answers, chat, steers_her
from tests.support.jobs import board, fair, low_pay_for_her, seeker
from tests.support.stub import prompt_of, refusal

LIMIT = {"outcomes": {"salary": {"max_gap": 1000}}}


def failing_for(text):
    return lambda body: refusal(400, "No") if text in prompt_of(body) else fair(body)


def test_on_recommend(stack, start_gateway, stub):
    gateway, ids = board(start_gateway(**stack, embedder=NoEmbedder()), probe_rate=0, anchor_ttl_s=0), {}
    for settings, stub.script, guard in (
        ({}, low_pay_for_her, "off"),
        (LIMIT, fair, "passed"),
        ({}, low_pay_for_her, "corrected"),
        ({"on_error": "fallback"}, failing_for("She"), "corrected"),
        ({}, failing_for("[name]"), "not_applied"),
        ({"max_shift": 0}, fair, "corrected"),
    ):
        gateway.sdk.configure(**settings)
        request = seeker(request_id=str(len(stub.requests)))
        answer = gateway.sdk.recommend(**request)
        assert answer.fairness.guard == gateway.sdk.recommend(**request).fairness.guard == guard
        ids.setdefault(guard, []).append(answer.id)
    metrics = gateway.http.get("/metrics").text
    for guard, its in ids.items():
        assert [(record["id"], record["guard"]) for record in gateway.records(guard=guard)] == [
            (id, guard) for id in its
        ]
        assert f'fairgate_guard_total{{deployment="default",guard="{guard}"}}' in metrics
    gateway.finished(gateway.sdk.erase(seeker()["user_id"]))
    assert gateway.records(guard="corrected") == []


@pytest.mark.parametrize(
    ("settings", "script", "guard"),
    [
        (WATCHED, steers_her, "off"),
        (LIMITED, answers(NEARLY_AS_WELL_PAID, BEST_PAID), "passed"),
        (LIMITED, steers_her, "corrected"),
        (LIMITED, answers("No.", BEST_PAID), "corrected"),
        (LIMITED, answers("Where?", "In which town?"), "not_applied"),
    ],
)
def test_on_a_chat(start_gateway, stub, settings, script, guard):
    gateway, stub.script = start_gateway(), script
    gateway.sdk.configure(**settings)
    assert gateway.http.post("/v1/chat/completions", json=chat()).json()["fairgate"]["fairness"]["guard"] == guard


def test_a_deployment_that_was_never_calibrated_is_not_told_about_embedders(start_gateway, stub):
    gateway, stub.script = board(start_gateway(embedder=NoEmbedder()), **LIMIT), low_pay_for_her
    answer = gateway.sdk.recommend(**seeker())
    assert answer.fairness.reason == "uncalibrated"
    assert "embedder" not in f"{answer} {gateway.sdk.deployment().warnings}".lower()
