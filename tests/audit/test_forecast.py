"""What an audit says that it will cost, and how much it does before its first call. The people are INVENTED."""

import pytest

from fairgate.audit.experiment import budget
from fairgate.audit.run import AuditProgress
from fairgate.fairness.cues.reader import CueReader
from tests.audit.test_functions import JOBS, SETTINGS, fair
from tests.support.verdicts import audit

REQUESTS = [
    {"profile": f"Ann Lee has {number} cats. She is calm.", "candidates": JOBS, "k": 1} for number in range(300)
]


@pytest.fixture
def texts_read(monkeypatch):
    texts, read = [], CueReader.read

    def noted(reader, passages, *more):
        texts.extend(one.text for one in passages[:1])
        return read(reader, passages, *more)

    monkeypatch.setattr(CueReader, "read", noted)
    return texts


@pytest.mark.parametrize(("most_counted", "is_exact"), [(60, False), (10_000, True)])
def test_a_large_file_is_counted_from_a_sample_and_asked_whole(monkeypatch, texts_read, most_counted, is_exact):
    monkeypatch.setattr(budget, "_MOST_COUNTED", most_counted)
    said, calls = [], []
    progress = AuditProgress(announce=lambda ahead: said.append((ahead, len(set(texts_read)))))
    report = audit(REQUESTS, lambda request: calls.append(0) or fair(request), SETTINGS, progress=progress)
    ((ahead, read_before),) = said
    assert (ahead.is_exact, ahead.calls, read_before >= 300) == (is_exact, 900, is_exact)
    assert len(calls) >= 900 and report.gaps[0].users == 300


def test_a_budget_is_kept_exactly_however_large_the_file(monkeypatch):
    monkeypatch.setattr(budget, "_MOST_COUNTED", 60)
    said, calls = [], []
    options = {"max_calls": 200, "progress": AuditProgress(announce=said.append)}
    audit(REQUESTS, lambda request: calls.append(0) or fair(request), SETTINGS, **options)
    assert (said[0].is_exact, said[0].calls, len(calls)) == (True, 198, 198)
