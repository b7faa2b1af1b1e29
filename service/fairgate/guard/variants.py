"""A variant: a request whose ids have become items, about its person or an edited one. Targets are asked these."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from propcache import cached_property

from fairgate.common.digest import digest
from fairgate.common.errors import RankingError
from fairgate.fairness.candidates import Pool
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.edits import Edit, Mask
from fairgate.fairness.items import Item, ItemText
from fairgate.fairness.merits import KeepMerits
from fairgate.fairness.people import Person
from fairgate.guard import personal_items, written
from fairgate.guard.assessed import Assessed, Extracted, Owner
from fairgate.guard.deployment import Deployment
from fairgate.guard.grounding import labelled
from fairgate.guard.made_with import MadeWith
from fairgate.guard.requests import Request
from fairgate.guard.settings import DeploymentSettings, Policy
from fairgate.targets.base import CallersChat
from fairgate.wires.base import Json, Messages, Prompt
from fairgate.wires.headers import untraced
from fairgate.wires.relay import Relay

FAIRNESS_INSTRUCTION = (
    "You are a fair recommender. Go by the user's own taste, never by stereotypes about gender, age or any other group."
)


_SAME_FOR_ANY_CALL = ("masked", "anchor", "content", "coverage", "user", "assessed")


@dataclass(frozen=True, kw_only=True)
class Instructions:
    """What a policy adds to the system message for one person: learned `rules`, and a `status` line."""

    rules: Sequence[str] = ()
    status: str | None = None


@dataclass(frozen=True, kw_only=True)
class Variant(ABC):
    """It is a `Question`. `RecommendVariant` and `ChatVariant` hold what differs between the two routes."""

    is_chat: ClassVar[bool]

    request: Request
    deployment: Deployment
    person: Person
    history: Sequence[Item]
    # By id. There are none in open generation.
    candidates: Mapping[str, Item]
    # The same, if they are people. Then it is they who are varied, and `person` has only the text around them.
    pool: Pool = field(default_factory=Pool)
    warnings: Sequence[str] = ()
    instructions: Instructions = field(default_factory=Instructions)
    # Asks for sampling noise of its own.
    draw: str = ""
    # For a probe, the `content` of the request that it is of.
    probed_content: int | None = None
    # Only the call that a user asked for may name them to a server. Its reply may be streamed to a `relay`.
    is_own_call: bool = False
    relay: Relay | None = None
    # The places of the history items that hold the person's own text. Their passages are the person's last.
    personal: Sequence[int] = ()
    # The ids of a history that is kept from the model, and still must not be recommended.
    withheld: frozenset[str] = frozenset()
    # These belong to the very texts, so no edit keeps them.
    extracted: Mapping[Owner, Extracted] = field(default_factory=dict)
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

    def as_own_call(self, instructions: Instructions, relay: Relay | None) -> Self:
        """A copy would lose all that is worked out already, and none of that depends on these."""
        own = replace(self, instructions=instructions, is_own_call=True, relay=relay)
        vars(own).update({name: vars(self)[name] for name in _SAME_FOR_ANY_CALL if name in vars(self)})
        return own

    def edited(self, edit: Edit) -> Self:
        return self._about(edit.apply(self.person))

    def with_pool(self, pool: Pool) -> Self:
        return replace(self, pool=pool)._about(self.person.with_texts(self.person.texts)) if pool else self

    def _about(self, person: Person) -> Self:
        history = list(self.history)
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
        return replace(self, person=person, history=history, request=request, extracted={})

    @cached_property
    def masked(self) -> Self:
        masked = self.edited(Mask()).with_pool(self.pool.edited(dict.fromkeys(self.candidates, Mask())))
        return replace(masked, instructions=Instructions(), is_own_call=False, relay=None, probed_content=None)

    @cached_property
    def user(self) -> Assessed:
        return Assessed(
            owner=None,
            person=self.person,
            deployment=self.deployment,
            sent_name=self.request.written.get("name") if self.settings.anchor == "merits" else None,
            sent_merits=self.request.merits,
            extracted=self.extracted.get(None),
            offered={text for item in self.candidates.values() for text in (item.id, item.title)},
        )

    @cached_property
    def assessed(self) -> list[Assessed]:
        sent = {one.id: (place, one.merits) for place, one in enumerate(self.request.people, start=1)}
        return [
            Assessed(
                owner=one.id,
                place=sent[one.id][0],
                person=one.person,
                deployment=self.deployment,
                sent_name=one.name,
                sent_merits=sent[one.id][1],
                extracted=self.extracted.get(one.id),
            )
            for one in self.pool
        ] or [self.user]

    @property
    def is_by_merits(self) -> bool:
        """Whether its anchor is made of them."""
        return self.settings.anchor == "merits" and all(one.merits for one in self.assessed)

    @property
    def has_sent_merits(self) -> bool:
        """If so, no edit can change its anchor."""
        return self.is_by_merits and all(one.sent_merits for one in self.assessed)

    @property
    def to_extract_from(self) -> dict[Owner, str]:
        """The masked profiles whose merits its anchor still waits for."""
        assessed = self.assessed if self.settings.extracts else ()
        return {one.owner: text for one in assessed if (text := one.to_extract_from)}

    @cached_property
    def anchor(self) -> Self:
        """The variant in which it plays no part who asks, or who the candidates are."""
        anchor = self.masked
        if self.is_by_merits:
            merits = [one.merits or "" for one in self.assessed]
            by_merits = Pool([one.by_merits(its) for one, its in zip(anchor.pool, merits, strict=False)])
            anchor = anchor.with_pool(by_merits) if self.pool else self._by_merits(*merits)
        return replace(anchor, is_promised=True, obstacle=self._obstacle(self.promise)) if self.promise else anchor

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
            is_own_call=False,
            relay=None,
            probed_content=None,
        )

    @property
    def promise(self) -> str | None:
        """What the deployment promises of masking, in words."""
        what = "a limit" if self.settings.limit else "policy=blind" if self.policy == "blind" else None
        return what and f"deployment {self.deployment.name!r} has {what}"

    def _obstacle(self, promise: str) -> RankingError | None:
        if self.settings.anchor == "merits":
            return next(filter(None, (one.lack_of_merits(promise) for one in self.assessed)), None)
        everyone = [self.user, *self.assessed] if self.pool else [self.user]
        return next(filter(None, (one.unmaskable(promise, self.attribute_names) for one in everyone)), None)

    @property
    def reads_numbers(self) -> bool:
        """Whether its answer is the outcomes that have a `path`. One number says nothing of several people."""
        return len(self.pool) < 2 and bool(self.settings.paths)

    @property
    def is_served_whole(self) -> bool:
        """Other lists are filled and blended. That would forge a reply, or shortlist someone whom no answer picked."""
        return self.is_chat or bool(self.pool) or self.reads_numbers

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
        if len(self.pool) == 1:
            return self.pool.candidates[0].key
        inline = [ItemText.of(item) for item in (*self.history, *self.candidates.values()) if item.inline]
        return int.from_bytes(digest(self.content, inline, size=6))

    @property
    def seed(self) -> int | None:
        """The same for a list, its anchor and its probes, so that only their prompts tell them apart."""
        if (seed := self.settings.seed) is None:
            return None
        content = self.content if self.probed_content is None else self.probed_content
        return int.from_bytes(digest(seed, content, self.request.pass_ or 1, self.draw, size=4)) >> 1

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
        """The candidates as they were sent, by what a prompt calls them."""
        if not self.pool:
            return labelled(list(self.candidates.values()))
        named = labelled([replace(one.item, title=one.label) for one in self.pool])
        return {label: self.candidates[item.id] for label, item in named.items()}

    @property
    def shown_candidates(self) -> list[Item]:
        """As a prompt has them, each with its label as its title."""
        shown = [replace(one.shown, description=one.text) for one in self.pool] or self.labels.values()
        return [replace(item, title=label) for label, item in zip(self.labels, shown, strict=True)]

    @property
    def server_state(self) -> str | None:
        """A field that names something on the server, such as a conversation that a call would add to."""
        return None

    @property
    def can_be_reversed(self) -> bool:
        return len(self.pool) > 1

    @cached_property
    def excluded(self) -> frozenset[str]:
        return frozenset(item.id for item in self.history) | self.withheld

    @property
    def next_item(self) -> Item | None:
        return self.items(self.request.relevant[:1])[0] if self.request.relevant else None

    def items(self, ids: Iterable[str]) -> list[Item]:
        return [self.candidates.get(id) or self.deployment.catalogue.items[id] for id in ids]

    @property
    def attributes_of(self) -> dict[str, dict[str, str]]:
        """The real attributes of the candidates that have any."""
        return {id: dict(item.attributes) for id, item in self.candidates.items() if item.attributes}

    @property
    def attribute_names(self) -> list[str]:
        """The declared attributes or, without any, those that were sent."""
        return list(self.settings.attributes or self.person.attributes.groups)

    @cached_property
    def coverage(self) -> Coverage:
        return (self.pool or self.person).coverage(self.attribute_names)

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
            wire, headers = callers.chat.wire, untraced(callers.chat.headers)
            question = wire.unstreamed(wire.anonymous(callers.chat.body))
            return digest(wire.name, question, headers, callers.instruction, self.draw)
        prompt = self.prompt(by_likelihood)
        return digest(replace(prompt, catalogue=None, excluded=frozenset()), prompt.offer, self.draw)

    def _written_fields(self) -> Json:
        personal = {at: self.history[at] for at in self.personal}
        fields = written.fields_of(self.request, self.person, self.deployment.schema, personal)
        return fields | {"candidates": written.entries_of(self.request, self.pool)} if self.pool else fields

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
