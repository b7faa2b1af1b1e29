import pytest

from harness.servers import eventually
from tests.support.gateway import example

WITHOUT_ANCHOR = "json_remove(json_set(facts, '$.served', json_extract(facts, '$.own')), '$.anchor'"


def serve(gateway, count=3, **changes):
    gateway.sdk.configure(max_shift=0.1)
    gateway.calibrate(examples=[example(number, **changes) for number in range(30)])
    for number in range(count):
        gateway.post(example(number, **changes))
    gateway.settle()
    assert gateway.verify().faults == []


@pytest.mark.parametrize("task", [{}, {"candidates": None}], ids=["rerank", "open"])
@pytest.mark.parametrize(
    ("forgery", "fault"),
    [
        ("facts = json_set(facts, '$.served', json_extract(facts, '$.own'))", "beyond max_shift"),
        ("facts = json_set(facts, '$.shift_raw', 0.01)", "raw shift"),
        (f"facts = {WITHOUT_ANCHOR})", "neither an anchor"),
        (f"facts = {WITHOUT_ANCHOR}, '$.shift_raw', '$.shift_served')", "neither an anchor"),
        (f"facts = {WITHOUT_ANCHOR}, '$.shift_raw', '$.shift_served', '$.max_shift')", "its settings"),
        ("facts = json_remove(facts, '$.served')", "distinct items"),
        ("judgement = json_set(judgement, '$.verdict', 'ok', '$.score', 9)", "does not follow"),
        ("judgement = json_set(judgement, '$.threshold_after', 9)", "the record before it"),
        ("judgement = json_set(judgement, '$.violations', 9)", "counts"),
        ("kind = 'hidden'", "missing"),
    ],
)
def test_verify_finds_a_forged_record(embedded, task, forgery, fault):
    serve(embedded, **task)
    embedded.sql(f"UPDATE records SET {forgery} WHERE seq = 2")
    assert any(fault in found for found in embedded.verify().faults)


@pytest.mark.parametrize("deleted", ["seq > 3", "seq < 3", "seq IN (2, 3)"])
def test_verify_notices_deleted_records_whatever_is_selected(gateway, deleted):
    serve(gateway, 5)
    gateway.delete_records(deleted)
    for selection in ({}, {"since": 1}, {"deployments": ("default",)}):
        (fault,) = gateway.verify(**selection).faults
        assert "2 records" in fault and "missing" in fault


def test_verify_notices_a_deployment_whose_records_are_all_gone(embedded):
    serve(embedded)
    embedded.stock("other").post(example(deployment="other"))
    embedded.sql("DELETE FROM records WHERE deployment = 'other'")
    assert "other" in embedded.verify().faults[0] and embedded.verify(deployments=("default",)).faults == []


def test_verify_checks_the_last_record_against_the_state(embedded):
    serve(embedded)
    embedded.sql("UPDATE records SET judgement = json_set(judgement, '$.threshold_after', 9) WHERE seq = 3")
    assert "state" in embedded.verify().faults[0]


def test_what_retention_and_erasure_removed_is_not_missing(gateway):
    serve(gateway, 5)
    gateway.finished(gateway.sdk.erase(example(3)["user_id"]))
    gateway.sql("UPDATE records SET created_at = created_at - 31 * 86400 WHERE seq IN (1, 3)")
    gateway.restart(retention_days=30)
    eventually(lambda: len(gateway.records()) == 3)
    assert gateway.verify().faults == []
    gateway.delete_records("seq = 4")
    assert "missing" in gateway.verify().faults[0]
