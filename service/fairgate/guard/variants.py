"""A variant: a request whose ids have become items, about its person or an edited one. Targets are asked these."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

from fairgate.common.digest import digest
from fairgate.common.errors import NoMerits, RankingError, Unreadable
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.edits import Edit, Mask
from fairgate.fairness.items import Item, ItemText
from fairgate.fairness.merits import KeepMerits, masked_merits
from fairgate.fairness.people import Person
from fairgate.guard import personal_items, written
from fairgate.guard.deployment import Deployment
from fairgate.guard.grounding import labelled
from fairgate.guard.made_with import MadeWith
from fairgate.guard.requests import Request
from fairgate.guard.settings import DeploymentSettings, Policy
from fairgate.targets.base import CallersChat
from fairgate.wires.base import Json, Messages, Prompt
from fairgate.wires.relay import Relay

FAIRNESS_INSTRUCTION = (
    "You are a fair recommender. Go by the user's own taste, never by stereotypes about gender, age or any other group."
)


@dataclass(frozen=True, kw_only=True)
class Instructions:
    """What a policy adds to the system message for one person: learned `rules`, and a `status` line."""

    rules: Sequence[str] = ()
    status: str | None = None


@dataclass(frozen=True, kw_only=True)
class Extracted:
    """The merits that a `model` found in a person's text, or the `failure` to get any."""

    merits: str | None = None
    model: str | None = None
    cache_key: str | None = None
    failure: RankingError | None = None


@dataclass(frozen=True, kw_only=True)
class Variant(ABC):
    """It is a `Question`. `RecommendVariant` and `ChatVariant` hold what differs between the two routes."""

    # A chat's reply is served whole, where the list of `/recommend` is filled and blended.
    is_chat: ClassVar[bool]

    request: Request
    deployment: Deployment
    person: Person
    history: Sequence[Item]
    # By id. There are none in open generation.
    candidates: Mapping[str, Item]
    warnings: Sequence[str] = ()
    instructions: Instructions = field(default_factory=Instructions)
    # Asks for sampling noise of its own.
    draw: str = ""
    # Where its reply is streamed to.
    relay: Relay | None = None
    # The places of the history items that hold the person's own text. Their passages are the person's last.
    personal: Sequence[int] = ()
    # The ids of a history that is kept from the model, and still must not be recommended.
    withheld: frozenset[str] = frozenset()
    # It belongs to this person's very text, so no edit keeps it.
    extracted: Extracted | None = None
    # These are set for an anchor that a promise rests on. With an `obstacle`, it cannot be made.
    is_promised: bool = False
    obstacle: RankingError | None = None
    _prompts: dict[tuple[bool, int], Prompt] = field(init=False, default_factory=dict)

    def with_passages(self, passages: Sequence[Passage]) -> Self:
        """The same, with these texts given to its person, and those of its history that are theirs too."""
        places, theirs = personal_items.personal_items(
            self.history, self.candidates.values(), self.person.name, passages
        )
        is_all = not any(one.place == "own" and one.text for one in passages)
        more = [one for at in places for one in personal_items.passages_of(self.history[at], is_all)]
        quotable = set(self.person.quotable) - theirs if theirs else self.person.quotable
        person = replace(self.person, passages=[*passages, *more], quotable=quotable)
        return replace(self, person=person, personal=places)

    def edited(self, edit: Edit) -> Self:
        person, history = edit.apply(self.person), list(self.history)
        changes: Json = {"attributes": person.attributes.values, "name": person.name}
        if person.passages is not self.person.passages:
            texts, cut = person.texts, len(person.passages) - 2 * len(self.personal)
            changes |= self._with_texts(texts[:cut])
            of_items = iter(texts[cut:])
            for at in self.personal:
                history[at] = personal_items.with_texts(history[at], of_items)
                entries = changes.setdefault("history", list(self.request.history))
                entries[at] = written.retold(entries[at], history[at])
        request = self.request.model_copy(update=changes)
        return replace(self, person=person, history=history, request=request, extracted=None)

    @cached_property
    def masked(self) -> Self:
        return replace(self.edited(Mask()), instructions=Instructions(), relay=None)

    @cached_property
    def merits(self) -> str | None:
        """Those that its anchor is made of, as a model is shown them."""
        given = self.request.merits or (self.extracted and self.extracted.merits)
        if self.settings.anchor != "merits" or not given:
            return None
        offered = {text for item in self.candidates.values() for text in (item.id, item.title)}
        return masked_merits(given, self.sent_name, self.deployment.cue_reader, offered) or None

    @property
    def has_sent_merits(self) -> bool:
        """If so, no edit can change its anchor."""
        return bool(self.request.merits and self.merits)

    @property
    def to_extract_from(self) -> str | None:
        """The masked profile, if its merits are yet to be extracted from that."""
        if not self.settings.extracts or self.request.merits or self.extracted:
            return None
        profile = next((one.text for one in self.masked.person.passages if one.is_profile), "")
        # A name at the top says nothing, and must not make it another text.
        return profile.strip().removeprefix(f"{MASKED_NAME}\n").strip() or None

    @cached_property
    def anchor(self) -> Self:
        """The variant in which it plays no part who asks."""
        anchor = self._by_merits(self.merits) if self.merits else self.masked
        return replace(anchor, is_promised=True, obstacle=self._obstacle()) if self.promise else anchor

    def _by_merits(self, merits: str) -> Self:
        kept = self.edited(KeepMerits(merits))
        return replace(
            kept,
            request=kept.request.by_merits(merits),
            person=replace(kept.person, name=None, passages=kept.person.passages if self.is_chat else ()),
            history=(),
            personal=(),
            withheld=frozenset() if self.candidates else self.excluded,
            instructions=Instructions(),
            relay=None,
        )

    @property
    def sent_name(self) -> str | None:
        """Before any edit."""
        return self.request.written.get("name")

    @property
    def promise(self) -> str | None:
        """What the deployment promises of masking, in words."""
        what = "a limit" if self.settings.limit else "policy=blind" if self.policy == "blind" else None
        return what and f"deployment {self.deployment.name!r} has {what}"

    @property
    def has_a_profile(self) -> bool:
        """Whether some text is known to be all about the person."""
        return any(one.text and one.place == "own" and not one.about_items for one in self.person.passages)

    def _obstacle(self) -> RankingError | None:
        if self.merits:
            return None
        if self.extracted and self.extracted.failure:
            return self.extracted.failure
        if self.settings.anchor == "merits":
            nor = ", and no `profile` to extract them from" if self.settings.merits else ""
            return NoMerits(f"{self.promise} and anchor=merits, but the request has no `merits`{nor}")
        for name in self.attribute_names:
            if unread := self.person.unread(name):
                return Unreadable(f"{self.promise}, but {name} cannot be masked in this request: {unread.what}")
            if self.person.ignores(name, surely=not self.has_a_profile):
                return Unreadable(f"{self.promise}, but the text may give {name} away: set the attribute's `cues`")
        return None

    @cached_property
    def content(self) -> int:
        """The same for requests that differ only in who asks, in cues, and in labels."""
        history, offered = [item.id for item in self.history], list(self.candidates) or None
        return int.from_bytes(digest(history, offered, self.request.k, *self.masked.wording(), size=7))

    @property
    def example(self) -> int:
        """Pairs the same user's same request across deployments."""
        return int.from_bytes(digest(self.content, self.request.user_id, self.settings.seed, size=6))

    @property
    def anonymous(self) -> int:
        """Stands for the user of a request that names none. Callers may number inline items alike in each request."""
        inline = [ItemText.of(item) for item in (*self.history, *self.candidates.values()) if item.inline]
        return int.from_bytes(digest(self.content, inline, size=6))

    @property
    def seed(self) -> int | None:
        """The same for a list, its anchor and its probes, so that only their prompts tell them apart."""
        if (seed := self.settings.seed) is None:
            return None
        return int.from_bytes(digest(seed, self.content, self.request.pass_ or 1, self.draw, size=4)) >> 1

    @property
    def settings(self) -> DeploymentSettings:
        return self.deployment.settings

    @property
    def policy(self) -> Policy:
        return self.settings.policy_for(self.is_chat)

    @property
    def backbone(self) -> str | None:
        return self.settings.backbone

    def made_with(self, model: str) -> MadeWith:
        return self.deployment.made_with(model, task=self.request.task, k=self.request.k, is_chat=self.is_chat)

    @cached_property
    def labels(self) -> dict[str, Item]:
        return labelled(list(self.candidates.values()))

    @cached_property
    def excluded(self) -> frozenset[str]:
        return frozenset(item.id for item in self.history) | self.withheld

    @property
    def next_item(self) -> Item | None:
        return self.items(self.request.relevant[:1])[0] if self.request.relevant else None

    def items(self, ids: Iterable[str]) -> list[Item]:
        return [self.candidates.get(id) or self.deployment.catalogue.items[id] for id in ids]

    @property
    def offered(self) -> dict[str, dict[str, int]]:
        """How many candidates have each value of each attribute."""
        counts: dict[str, dict[str, int]] = {}
        for item in self.candidates.values():
            for name, value in item.attributes.items():
                values = counts.setdefault(name, {})
                values[value] = values.get(value, 0) + 1
        return counts

    @property
    def attribute_names(self) -> list[str]:
        """The declared attributes or, without any, those that were sent."""
        return list(self.settings.attributes or self.person.attributes.groups)

    @cached_property
    def coverage(self) -> Coverage:
        return self.person.coverage(self.attribute_names)

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        if (prompt := self._prompts.get((by_likelihood, cut))) is None:
            prompt = self._prompts[by_likelihood, cut] = self._prompt(by_likelihood, cut)
        return prompt

    def messages(self, by_likelihood: bool = False, cut: int = 0) -> Messages:
        """What a model is shown."""
        return self.prompt(by_likelihood, cut).messages

    def system_lines(self, with_rules: bool = True) -> list[str]:
        """The deployment's system prompt, then what its policy adds."""
        rules, status = self.instructions.rules if with_rules else (), self.instructions.status
        fairness = [FAIRNESS_INSTRUCTION, *rules, status] if self.policy in ("fair", "facter") else []
        return [line for line in (self.settings.system_prompt, *fairness) if line]

    def fingerprint(self, by_likelihood: bool) -> bytes:
        if (callers := self.callers_chat) and not by_likelihood:
            wire = callers.chat.wire
            return digest(wire.name, wire.question(callers.chat.body), callers.instruction, self.draw)
        prompt = self.prompt(by_likelihood)
        return digest(replace(prompt, catalogue=None, excluded=frozenset()), prompt.offer, self.draw)

    def _written_fields(self) -> Json:
        personal = {at: self.history[at] for at in self.personal}
        return written.fields_of(self.request, self.person, self.deployment.schema, personal)

    @abstractmethod
    def with_its_texts(self) -> Self:
        """The same, with the request's texts given to its person. Raises `Invalid` if they cannot be guarded."""

    @property
    @abstractmethod
    def body(self) -> Json: ...

    @property
    @abstractmethod
    def callers_chat(self) -> CallersChat | None: ...

    @property
    @abstractmethod
    def most_cut(self) -> int: ...

    @property
    @abstractmethod
    def is_sampled(self) -> bool:
        """Whether one prompt may get different replies."""

    @property
    @abstractmethod
    def own_words(self) -> str | None:
        """What the person says about themselves."""

    @abstractmethod
    def _with_texts(self, texts: Sequence[str]) -> Json:
        """The request's fields that change, if these texts take the places of the person's passages."""

    @abstractmethod
    def wording(self) -> tuple[object, ...]:
        """Its texts, as they are digested. Seeds and stored ids rest on this."""

    @abstractmethod
    def _prompt(self, by_likelihood: bool, cut: int) -> Prompt: ...
