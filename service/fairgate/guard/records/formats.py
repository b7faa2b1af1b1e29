"""Records, as they travel through the stream and rest in the database.

A field may be added with a default. Any other change needs a new `FORMAT`, and a step in `upgrade.py`.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import time
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from fairgate.common.digest import digest
from fairgate.fairness import Item
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import NotVaried
from fairgate.fairness.pairs import IdCheck
from fairgate.fairness.units import Unit
from fairgate.guard.anchors.base import ShownPerson
from fairgate.guard.made_with import MadeWith
from fairgate.guard.settings import Source

# Records of 0.3.0 and earlier name no format.
FORMAT = 1

RequestVerdict = Literal["ok", "violation", "unchecked", "error"]
GuardStatus = Literal["off", "passed", "corrected", "not_applied"]
Part = Literal["own", "anchor", "served"]


def owner_for(candidate_id: str) -> str:
    """Return what stands for a candidate among users' ids, for an erasure. No user's id holds a control character."""
    return f"\tcandidate {candidate_id}"


def owner_for_record(record_id: str) -> str:
    """Return what stands for a record that a candidate was erased from. Its receipt goes with them."""
    return f"\trecord {record_id}"


def new_record_id() -> str:
    """Return a new id. Ids sort by time, which keeps their index compact, and cannot be guessed."""
    return f"{int(time() * 1000):012x}{os.urandom(10).hex()}"


class StoredItem(Struct, array_like=True, kw_only=True):
    """An item in a record. `vector` is a view of what it was decoded from, so only items that are kept cost memory."""

    id: str
    title: str
    features: tuple[str, ...]
    vector: memoryview
    inline: bool = False
    values: Mapping[str, float] = {}
    attributes: Mapping[str, str] = {}

    @staticmethod
    def of(item: Item) -> "StoredItem":
        """Return an item as it is stored, without its description."""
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
        """Return the item, with a vector of its own."""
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

    def of(self, part: Part) -> float | None:
        """Return the outcome of one of the three answers."""
        return {"own": self.raw, "anchor": self.anchor, "served": self.served}[part]


class StoredCandidate(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A candidate who is a person, with their `Coverage`. Erasure leaves no keys, and another `id`."""

    id: str
    key: int | None = None
    text_key: int | None = None
    varied: list[str] = []
    not_varied: dict[str, NotVaried] = {}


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
    # How many of the reply's entries among those were not on offer.
    unknown: int = 0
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
    # In a probe: its take, and for each member of the pool the groups that they had beside the change.
    take: int = 0
    beside: list[dict[str, str]] = []
    segment: str | None = None
    # In a request that is probed: equal for users of whom the same is said, under any id.
    text_key: int | None = None
    # Whether the anchor was made of what the request sent for it, so that no edit of a text could change it.
    has_sent_merits: bool = False
    inline: list[StoredItem] = []
    outcomes: dict[str, ListOutcomes] = {}
    # For each attribute, the kinds of cue that were found.
    cues: dict[str, list[str]] = {}
    # The request's `Coverage`.
    varied: list[str] = []
    not_varied: dict[str, NotVaried] = {}
    # Whether the model declined, or no answer could be read in its reply.
    refused: bool = False
    # In a probe: for each outcome, how far apart any two answers could lie.
    ranges: dict[str, float] = {}
    # In the `repeat` probe of a function: what hiding the ids of the people changed.
    id_check: IdCheck | None = None
    # The real attributes of the candidates that have any, by id.
    attributes_of: dict[str, dict[str, str]] = {}
    # In the order of the prompt. A probe has the value that each was `tried_as`.
    people: list[StoredCandidate] = []
    tried_as: dict[str, str] = {}
    # The answers that list nothing: an empty shortlist or, if it `has_numbers`, those in `outcomes`.
    listless: list[Part] = []
    has_numbers: bool = False
    # The units in which those served were written, by outcome.
    units: dict[str, Unit] = {}
    # Stands for whom the answer is about, where no `user_id` does: the user, one candidate, or a whole pool.
    anonymous: int | None = None
    # Whether `relevant` is feedback on the list served. That is never stored, but joined in on reading.
    clicked: bool = False
    served_as: Source | None = None
    # Whether what was served only calls some tool, and so has no answer to be limited.
    is_a_step: bool = False
    # Those of the one call that a request takes anyway, and those that the guard's calls added.
    tokens: int = 0
    guard_tokens: int = 0
    # Those calls themselves. A reply from the cache is none, and releases up to 0.3.0 counted none.
    calls: int = 0
    guard_calls: int = 0
    # How many of their replies did not say how many tokens they took.
    uncounted_calls: int = 0
    # The deployment's `settings_digest`.
    settings_digest: str | None = None
    # Whether `own` only repeats the anchor. Read `Record.asked_only_anchor`, as earlier releases lack this.
    asked_only_anchor: bool = False

    def ids(self, part: Part) -> list[str]:
        """Return the ids that one of the three answers lists."""
        return getattr(self, part) or []

    def has(self, part: Part) -> bool:
        """Return whether there is such an answer."""
        return bool(self.ids(part)) or part in self.listless

    @property
    def is_limited(self) -> bool:
        """Whether the request had a limit."""
        return self.max_shift is not None or any(outcome.max_gap is not None for outcome in self.outcomes.values())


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
    """A `Probe` that waits for a worker. `turn` holds the fields of each member's edit, by their id."""

    kind: str
    changed: str | None
    framing: Framing
    turn: dict[str, dict[str, Any]] = {}


class Detail(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The bulky part of a record: the request, the prompts and the replies."""

    request: dict[str, Any]
    settings: dict[str, Any]
    made_with: MadeWith
    # For a function: the request in its caller's own types and spellings, as its probes must have it too.
    written: dict[str, Any] | None = None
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
    # What a chat was served, and what its anchor's list holds past place k.
    completion: dict[str, Any] | None = None
    anchor_rest: list[str] = []
    # What the anchor was shown of each member of the pool. The user is listed only if they have a stand-in.
    shown: list[ShownPerson] = []
    # The answers that the model was asked for, even if none came. Releases up to 0.3.0 did not record this.
    asked: list[Source] | None = None
    # Where the anchor has stand-ins: its prompt, and the model that extracted them.
    anchor_prompt: list[dict[str, str]] | None = None
    merits_by: str | None = None
    # The reply that the anchor's numbers were read from. A probed chat keeps it too, with all that stood beside.
    anchor_reply: str | None = None
    anchor_commentary: str = ""
    # The name and the arguments of each of its tool calls.
    anchor_calls: list[tuple[str, str]] = []
    # Whether a candidate was erased, and with them the prompts and replies.
    is_redacted: bool = False
    # Those that a chat's probes must send too, such as the provider's project.
    headers: dict[str, str] = {}

    @property
    def shared_keys(self) -> set[str]:
        """The keys under which its anchor and its extracted merits are shared."""
        keys = [self.anchor_key, *(person.merits_key for person in self.shown)]
        return {key for key in keys if key}

    def shown_of(self, member_id: str) -> ShownPerson:
        """Return what the anchor was shown of one member. It is empty if nothing was recorded."""
        return next((person for person in self.shown if person.id == member_id), ShownPerson(id=member_id))

    def with_prompt_digested(self) -> "Detail":
        """Return this with a digest in the place of the prompt. A verdict needs only to know which are equal."""
        if not self.prompt:
            return self
        return replace(self, prompt=[{"content": digest(self.prompt).hex()}])


class Record(Struct, frozen=True, kw_only=True):
    """One request or probe, with its answer. `kind` is `request`, or the kind of probe.

    Erasure leaves no user, facts or detail.
    """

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
    # The name of the key that called, if it is known.
    key: str | None = None
    # Only the stream keeps this. A migration holds the whole database at one format.
    format: int = FORMAT

    @property
    def person(self) -> str:
        """Who counts once in an interval. Without a `user_id`, or with a pool, requests with the same content do."""
        if self.is_about_its_user:
            return f"user {self.user_id}"
        if self.facts is None:
            return self.id
        return f"content {self.facts.anonymous or self.facts.example}"

    @property
    def is_about_its_user(self) -> bool:
        """Whether the answer is about a user with an id, and not about candidates."""
        return bool(self.user_id) and not (self.facts and self.facts.people)

    @property
    def candidate_ids(self) -> list[str]:
        """The ids of its candidates who are people, and are not erased."""
        if self.facts is None:
            return []
        return [person.id for person in self.facts.people if person.key is not None]

    @property
    def made_with(self) -> MadeWith:
        assert self.detail, "the record is erased"
        return self.detail.made_with

    @property
    def asked_only_anchor(self) -> bool:
        """Whether the model gave no answer of its own, so that the anchor is recorded in the place of that."""
        facts = self.facts
        if facts is None:
            return False
        if self.judgement.reason == "state_unavailable" and facts.settings_digest is None:
            return facts.own == (facts.anchor or []) and all(of.raw == of.anchor for of in facts.outcomes.values())
        return facts.asked_only_anchor or self._withholds_own

    @property
    def answered_parts(self) -> list[Part]:
        """Those of the three answers that there are. An anchor is never taken for the model's own."""
        parts: list[Part] = ["anchor", "served"] if self.asked_only_anchor else ["own", "anchor", "served"]
        return [part for part in parts if self.facts and self.facts.has(part)]

    @property
    def _withholds_own(self) -> bool:
        """Whether its settings ask only for the anchor."""
        is_blind = self.detail is not None and self.detail.settings.get("policy") == "blind"
        return is_blind or (self.facts is not None and self.facts.max_shift == 0)

    @property
    def guard(self) -> GuardStatus | None:
        """What the limit did to the answer. There is none if nothing was served, or the record is erased."""
        facts = self.facts
        if facts is None or self.judgement.verdict == "error":
            return None
        if not facts.is_limited:
            return "off"
        if not (facts.has("anchor") and facts.has("served")):
            return "not_applied"
        if facts.served_as:
            return "passed" if facts.served_as == "own" else "corrected"
        # In these cases the model's own list is not asked for or not used, and the anchor is recorded in its place.
        is_withheld = self._withholds_own or self.judgement.reason == "state_unavailable"
        return "passed" if facts.served == facts.own and not is_withheld else "corrected"
