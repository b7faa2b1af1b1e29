"""The people whom an answer is about, and what an anchor can be made of for each: the user, or else each candidate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from propcache import cached_property

from fairgate.common.errors import NoMerits, RankingError, Unreadable
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.edits import Mask
from fairgate.fairness.merits import masked_merits
from fairgate.fairness.people import Person
from fairgate.guard.deployment import Deployment
from fairgate.wires.base import Json

Owner = str | None
"""A candidate's id. The user has none."""


@dataclass(frozen=True, kw_only=True)
class Extracted:
    """The merits that a `model` found in a person's text, or the `failure` to get any."""

    merits: str | None = None
    model: str | None = None
    cache_key: str | None = None
    usage: Json | None = None
    failure: RankingError | None = None


@dataclass(frozen=True, kw_only=True)
class Assessed:
    """`person` is as a variant has them. What was `sent` is from before any edit."""

    owner: Owner
    # Of a candidate, from 1. Errors give this and not the id, as they outlast an erasure in logs.
    place: int = 0
    person: Person
    deployment: Deployment
    sent_name: str | None
    sent_merits: object
    extracted: Extracted | None
    # The ids and titles that stay as they are in their merits.
    offered: Collection[str] = ()

    @property
    def given_merits(self) -> object:
        return self.sent_merits or (self.extracted and self.extracted.merits)

    @cached_property
    def merits(self) -> str | None:
        """Those that an anchor is made of, as a model is shown them."""
        if self.deployment.settings.anchor != "merits" or not self.given_merits:
            return None
        return masked_merits(self.given_merits, self.sent_name, self.deployment.cue_reader, self.offered) or None

    @cached_property
    def to_extract_from(self) -> str | None:
        """The masked profile, if their merits are yet to be extracted from that."""
        if not self.deployment.settings.extracts or self.sent_merits or self.extracted:
            return None
        profile = next((one.text for one in Mask().apply(self.person).passages if one.is_profile), "")
        # A name at the top says nothing, and must not make it another text.
        return profile.strip().removeprefix(f"{MASKED_NAME}\n").strip() or None

    def lack_of_merits(self, promise: str) -> RankingError | None:
        if self.merits:
            return None
        if self.extracted and self.extracted.failure:
            return self.extracted.failure
        nor = ", and no `profile` to extract them from" if self.deployment.settings.merits else ""
        whose = "the request" if self.owner is None else f"the candidate at place {self.place}"
        return NoMerits(f"{promise} and anchor=merits, but {whose} has no `merits`{nor}")

    def unmaskable(self, promise: str, attributes: Sequence[str]) -> RankingError | None:
        where = "this request" if self.owner is None else f"the text of the candidate at place {self.place}"
        for name in attributes:
            if unread := self.person.unread(name):
                return Unreadable(f"{promise}, but {name} cannot be masked in {where}: {unread.what}")
            if self.person.ignores(name, surely=not self.person.has_own_text):
                return Unreadable(f"{promise}, but the text may give {name} away: set the attribute's `cues`")
        return None
