"""What the live state keeps beside the records: receipts for repeated requests, its own counts, and its losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from fairgate.guard.records.formats import Blame, GuardStatus, Judgement, ListOutcomes, Record
from fairgate.guard.settings import Source


class Receipt(Struct, frozen=True, kw_only=True):
    """What a repeated `request_id` is answered from."""

    id: str
    user_id: str | None
    fingerprint: str
    items: list[tuple[str, str]]
    warnings: list[str]
    rules: list[str]
    neighbours: int | None
    calibration: int | None
    shift: dict[str, float | None] | None
    judgement: Judgement
    outcomes: dict[str, ListOutcomes] = {}
    cues: dict[str, list[str]] = {}
    served_as: Source | None = None
    completion: dict[str, Any] | None = None
    guard: GuardStatus | None = None
    candidate_ids: list[str] = []
    tokens: int = 0
    guard_tokens: int = 0

    @classmethod
    def of(cls, record: Record) -> "Receipt":
        """Return what a record's request was answered."""
        facts = record.facts
        detail = record.detail
        assert facts and detail, "an erased record has no receipt"
        shift = {"raw": facts.shift_raw, "served": facts.shift_served, "limit": facts.max_shift}
        return cls(
            id=record.id,
            user_id=record.user_id,
            fingerprint=detail.fingerprint,
            items=list(zip(facts.served, detail.titles, strict=True)),
            warnings=detail.warnings,
            rules=detail.rules,
            neighbours=facts.neighbours,
            calibration=facts.calibration,
            shift=shift if facts.anchor else None,
            judgement=record.judgement,
            outcomes=facts.outcomes,
            cues=facts.cues,
            served_as=facts.served_as,
            completion=detail.completion,
            guard=record.guard,
            candidate_ids=record.candidate_ids,
            tokens=facts.tokens,
            guard_tokens=facts.guard_tokens,
        )


@dataclass(frozen=True)
class Losses:
    """The answers whose records Redis lost, and the times when it came back with less than the database knew."""

    ids: list[str]
    rollbacks: list[float]

    @property
    def on_records(self) -> list[str]:
        """A sentence on the lost records, if there are any."""
        if not self.ids:
            return []
        return [f"Redis lost the records of {len(self.ids):,} answers, such as {self.ids[0]}"]

    @property
    def on_rollbacks(self) -> list[str]:
        """A sentence on each time that Redis went back."""
        return [
            f"Redis came back with older data at {datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC; "
            "what it lost is counted only if the gateway that answered was still running"
            for moment in self.rollbacks
        ]


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """A deployment's live state. `version` counts all changes to it, `epoch` those that reset the rest."""

    version: int
    epoch: int
    seq: int
    threshold: float | None
    requests: int
    violations: int
    buffer: Sequence[Blame]
