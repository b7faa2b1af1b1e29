"""Auditing a model or a function. It needs no gateway, database or embedder.

from fairgate.audit import audit

report = audit("requests.jsonl", rank_jobs, settings="settings.toml")
assert report.verdict == "within_tolerance"
"""

from fairgate.audit.calling import audit, audit_async
from fairgate.audit.results import Report
from fairgate.common.errors import FairgateError

__all__ = ["FairgateError", "Report", "audit", "audit_async"]
