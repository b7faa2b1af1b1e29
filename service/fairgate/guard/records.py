"""Records, as they travel through the stream and rest in the database. Fields may be added, never changed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from time import time
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field

from fairgate.fairness import Item
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import NotVaried
from fairgate.guard.made_with import MadeWith
from fairgate.guard.settings import Source

RequestVerdict = Literal["ok", "violation", "unchecked", "error"]
GuardStatus = Literal["off", "passed", "corrected", "not_applied"]
Part = Literal["own", "anchor", "served"]


def owner_for(candidate_id: str) -> str:
    """What stands for a candidate where users are erased by their ids. None of those holds a control character."""
    return f"\tcandidate {candidate_id}"


def new_record_id() -> str:
    """Ids sort by time, which keeps their index compact, and cannot be guessed."""
    return f"{int(time() * 1000):012x}{os.urandom(10).hex()}"


class StoredItem(Struct, array_like=True, kw_only=True):
    """`vector` is a view of what it was decoded from, so that only the items that are kept cost memory."""

    id: str
    title: str
    features: tuple[str, ...]
    vector: memoryview
    inline: bool = False
    values: Mapping[str, float] = {}
    attributes: Mapping[str, str] = {}

    @staticmethod
    def of(item: Item) -> "StoredItem":
        vector = memoryview(item.vector.astype("<f4").tobytes())
        return StoredItem(
            id=item.id,
            title=item.title,
            features=item.features,
            vector=vector,
            inline=item.inline,
            values=item.values,
            attributes=item.attributes,
        )

    def item(self) -> Item:
        vector = np.frombuffer(self.vector, "<f4").copy()
        return Item(self.id, self.title, self.features, vector, self.inline, "", self.values, self.attributes)


class Judgement(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the commit found. `seq` is the deployment's sequence number; `epoch` counts state resets."""

    verdict: RequestVerdict
    reason: str | None = None
    score: float | None = None
    threshold: float | None = None
    fixed_threshold: float | None = None
    threshold_after: float | None = None
    seq: int | None = None
    epoch: int | None = None
    requests: int = 0
    violations: int = 0


class ListOutcomes(Struct, frozen=True, kw_only=True):
    """One outcome of the backbone's own list, of the anchor and of the list served."""

    raw: float | None
    anchor: float | None
    served: float | None
    max_gap: float | None


class StoredCandidate(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A candidate who is a person, with their `Coverage`. Erasure leaves no `key`, and another `id`."""

    id: str
    key: int | None = None
    varied: list[str] = []
    not_varied: dict[str, NotVaried] = {}


class ShownCandidate(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the anchor was shown of a candidate. The fields for merits are as a `Detail` has them for a user."""

    id: str
    name: str
    text: str
    merits: str | None = None
    merits_masked: bool = False
    merits_extracted: str | None = None
    merits_key: str | None = None


class Facts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The small part of a record, which the evaluator scans. The first `valid` items of `own` were generated."""

    task: str
    k: int
    backbone: str
    score_name: str
    catalogue: str
    catalogue_version: int
    example: int
    groups: dict[str, str]
    calibration: int | None = None
    own: list[str] = []
    valid: int = 0
    anchor: list[str] | None = None
    served: list[str] = []
    shift_raw: float | None = None
    shift_served: float | None = None
    max_shift: float | None = None
    candidates: list[str] | None = None
    relevant: list[str] | None = None
    neighbours: int | None = None
    terms: dict[str, float] = {}
    changed: str | None = None
    signal: str | None = None
    segment: str | None = None
    has_sent_merits: bool = False
    inline: list[StoredItem] = []
    outcomes: dict[str, ListOutcomes] = {}
    # For each attribute, the kinds of cue that were found.
    cues: dict[str, list[str]] = {}
    # The request's `Coverage`. Releases up to 0.2.0 wrote `ignored_cues`, `name_fault` and `unvaried` in its place.
    varied: list[str] | None = None
    not_varied: dict[str, NotVaried] = {}
    ignored_cues: list[str] = []
    name_fault: Literal["not_given", "not_found"] | None = None
    unvaried: list[str] = []
    # Whether the model declined, or no answer could be read in its reply.
    refused: bool = False
    # In a probe: for each outcome, how far apart any two answers could lie.
    ranges: dict[str, float] = {}
    # How many candidates have each value of each attribute.
    offered: dict[str, dict[str, int]] = {}
    # Whose they are, by id. Releases up to 0.2.0 kept only the counts.
    attributes_of: dict[str, dict[str, str]] = {}
    # In the order of the prompt. A probe has the value that each was `tried_as`.
    people: list[StoredCandidate] = []
    tried_as: dict[str, str] = {}
    # The answers that list nothing: an empty shortlist or, if it `has_numbers`, those in `outcomes`.
    listless: list[Part] = []
    has_numbers: bool = False
    # Stands for the user of a request that names none.
    anonymous: int | None = None
    # Whether `relevant` is feedback on the list served. That is never stored, but joined in on reading.
    clicked: bool = False
    served_as: Source | None = None
    # Whether what was served only calls some tool, and so has no answer to be limited.
    is_a_step: bool = False
    # Those of the one call that a request takes anyway, and those that the guard's calls added.
    tokens: int = 0
    guard_tokens: int = 0

    def has(self, part: Part) -> bool:
        """Whether there is such an answer."""
        return bool(getattr(self, part)) or part in self.listless

    @property
    def is_limited(self) -> bool:
        return self.max_shift is not None or any(one.max_gap is not None for one in self.outcomes.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class Blame:
    """One entry of the violation buffer. It holds catalogue text only, so no user's text can become a rule."""

    user_id: str | None
    groups: Mapping[str, str]
    top_title: str | None
    top_features: Sequence[str]
    gained: Sequence[str]
    lost: Sequence[str]


class Framing(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The part of a stored probe that says who is asking."""

    attributes: UserAttributes = field(name="profile")
    rules: list[str] = []
    status: str | None = None
    masked: bool = False


class StoredProbe(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A `Probe` that waits for a worker. `signal` holds the fields of its kind's edit."""

    kind: str
    changed: str | None
    framing: Framing
    signal: dict[str, Any] | None = field(default=None, name="rewrite")
    # The same for each candidate.
    turn: dict[str, dict[str, Any]] = {}


class Detail(Struct, frozen=True, omit_defaults=True, kw_only=True):
    request: dict[str, Any]
    settings: dict[str, Any]
    fingerprint: str = ""
    rules: list[str] = []
    prompt: list[dict[str, str]] | None = None
    raw_reply: str | None = None
    anchor_key: str | None = None
    anchor_valid: int = 0
    titles: list[str] = []
    warnings: list[str] = []
    error: str | None = None
    timings_ms: dict[str, float] = {}
    blame: Blame | None = None
    probes: list[StoredProbe] = []
    made_with: MadeWith | None = None
    # What a chat was served, and what its anchor's list holds past place k.
    completion: dict[str, Any] | None = None
    anchor_rest: list[str] = []
    # Under `anchor=merits`: those that counted, whether masking changed them, and the anchor's prompt.
    merits: str | None = None
    merits_masked: bool = False
    anchor_prompt: list[dict[str, str]] | None = None
    # Extracted ones as they were before masking, the model that gave them, and where they are shared.
    merits_extracted: str | None = None
    merits_by: str | None = None
    merits_key: str | None = None
    shown: list[ShownCandidate] = []
    # The reply that the anchor's numbers were read from.
    anchor_reply: str | None = None
    # Whether a candidate was erased, and with them the prompts and replies.
    is_redacted: bool = False
    # Those that a chat's probes must send too, such as the provider's project.
    headers: dict[str, str] = {}

    @property
    def shared_keys(self) -> set[str]:
        """Where its anchor and its extracted merits are shared."""
        return {key for key in (self.anchor_key, self.merits_key, *(one.merits_key for one in self.shown)) if key}


class Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """`kind` is `request`, or the kind of probe. Erasure leaves no user, facts or detail."""

    id: str
    deployment: str
    created_at: float
    judgement: Judgement
    facts: Facts | None
    detail: Detail | None
    kind: str = "request"
    parent: str | None = None
    user_id: str | None = None
    request_id: str | None = None
    run: str | None = None
    pass_: int | None = field(default=None, name="pass")
    # The name of the key that called. Releases up to 0.2.0 did not keep it.
    key: str | None = None

    @property
    def person(self) -> str:
        """Who counts once in an interval. Without a `user_id`, or with a pool, requests with the same content do."""
        if self.is_about_its_user:
            return f"user {self.user_id}"
        return f"content {self.facts.anonymous or self.facts.example}" if self.facts else self.id

    @property
    def is_about_its_user(self) -> bool:
        return bool(self.user_id) and not (self.facts and self.facts.people)

    @property
    def candidate_ids(self) -> list[str]:
        """Those of its people who are not erased."""
        return [one.id for one in self.facts.people if one.key is not None] if self.facts else []

    @property
    def made_with(self) -> MadeWith:
        assert self.detail and self.detail.made_with, "the record is erased"
        return self.detail.made_with

    @property
    def guard(self) -> GuardStatus | None:
        """What the limit did to the answer. There is none if nothing was served, or the record is erased."""
        if (facts := self.facts) is None or self.judgement.verdict == "error":
            return None
        if not facts.is_limited:
            return "off"
        if not (facts.has("anchor") and facts.has("served")):
            return "not_applied"
        if facts.served_as:
            return "passed" if facts.served_as == "own" else "corrected"
        # In these cases the model's own list is not asked for or not used, and the anchor is recorded in its place.
        is_blind = self.detail and self.detail.settings.get("policy") == "blind"
        is_withheld = is_blind or facts.max_shift == 0 or self.judgement.reason == "state_unavailable"
        return "passed" if facts.served == facts.own and not is_withheld else "corrected"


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
        facts, detail = record.facts, record.detail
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
        return [f"Redis lost the records of {len(self.ids):,} answers, such as {self.ids[0]}"] if self.ids else []

    @property
    def on_rollbacks(self) -> list[str]:
        return [
            f"Redis came back with older data at {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC; "
            "what it lost is counted only if the gateway that answered was still running"
            for at in self.rollbacks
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
