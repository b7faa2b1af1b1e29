"""`fairgate apply`, and deleting a deployment."""

from pathlib import Path

import pytest

from harness.chats import LIMITED, WATCHED, chat, steers_her
from harness.servers import eventually
from tests.support.gateway import ADMIN_KEY

AUDITED = """
reply = "ids"
reply_path = "ranking[].id"
attributes.gender = { values = ["F", "M"], cues = "gender", send = false, proxies = [] }
outcomes.salary = { unit = "$" }
"""


@pytest.fixture
def apply(fairgate, embedded):
    def run(text, *flags):
        Path("jobs.toml").write_text(text, "utf-8-sig", newline="\r\n")
        return fairgate(f"apply jobs.toml --deployment jobs --url {embedded.url} --admin-key {ADMIN_KEY}", *flags)

    return run


def test_the_settings_become_the_files_after_the_difference_is_shown(apply, embedded):
    embedded.sdk.configure("jobs", **LIMITED | {"policy": None, "max_shift": 0.5})
    difference = [
        "jobs changes:",
        '  policy: (not set) -> "neutral"',
        "  max_shift: 0.5 -> (not set)",
        "  outcomes.salary.max_gap: 1000.0 -> (not set)",
        "  probe_rate: 0.0 -> (not set)",
    ]
    assert apply(AUDITED, "--dry-run")[1].splitlines() == difference and embedded.sdk.deployment("jobs").max_shift
    assert apply(AUDITED) == (0, "\n".join([*difference, "Applied.\n"]))
    now = embedded.sdk.deployment("jobs")
    assert (now.policy, now.max_shift, now.outcomes) == ("neutral", None, {"salary": {"unit": "$"}})
    assert apply(AUDITED) == (0, "jobs has these settings already.\n")
    assert "That resets" in apply('policy = "neutral"')[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_shfit = 1", "max_shfit"),
        ("[", "not TOML"),
        ("# Nothing yet.", "is empty"),
        ("note = 2026-01-01", "a date"),
        ('backbone = "other"', "BACKBONES"),
        ("on_alarm = { score = 'paper' }", "cannot change score"),
    ],
)
def test_a_bad_file_changes_nothing(apply, embedded, text, cause):
    code, output = apply(text)
    assert code == 2 and cause in output and embedded.http.get("/admin/deployments/jobs").status_code == 404


def test_a_deleted_deployment_serves_no_more_and_keeps_its_records(stack, start_gateway, stub):
    gateway, stub.script = start_gateway(**stack), steers_her
    replica = start_gateway(**stack, with_worker=False)

    def ask(through):
        return through.http.post("/v1/chat/completions", json=chat())

    gateway.sdk.configure(**LIMITED)
    assert ask(gateway).is_success and ask(replica).is_success
    gateway.settle()
    gateway.sdk.delete_deployment("default")
    assert [ask(one).status_code for one in (replica, gateway)] == [404, 404] and "was deleted" in ask(gateway).text
    gateway.restart()
    assert gateway.http.get("/admin/deployments").json()["items"] == [] and gateway.http.get("/readyz").is_success
    assert gateway.http.delete("/admin/deployments/default").status_code == 404
    assert len(gateway.sdk.records(deployment="default").items) == gateway.verify().bounded == 2
    assert gateway.sdk.configure(**WATCHED).outcomes == {}
    eventually(lambda: ask(replica).is_success)
    assert [record["seq"] for record in gateway.records()] == [1, 2, 3] and gateway.verify().faults == []
