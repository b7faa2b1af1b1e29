"""A variant: one request about its people, as they were sent or as an edit has left them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from propcache import cached_property

from fairgate.common.digest import digest
from fairgate.common.errors import RankingError
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.passages import place_for_a_plant
from fairgate.fairness.edits import Edit
from fairgate.fairness.items import Item
from fairgate.fairness.members import USER
from fairgate.fairness.people import Person
from fairgate.fairness.pools import Pool
from fairgate.guard.anchors.masking import MaskedStandIn, masked_stand_ins, refusal_to_mask
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests import personal_items, unvaried_fields
from fairgate.guard.requests.anchor_input import AnchorInput
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.offers import Offer
from fairgate.guard.requests.routes import Route
from fairgate.guard.settings import DeploymentSettings
from fairgate.wires.base import Json

_SAME_FOR_ANY_CALL = ("masked", "anchor_input", "masking_obstacle", "anchor", "content_digest", "coverage")


@dataclass(frozen=True, kw_only=True)
class Instructions:
    """What a policy adds to the system message for one person: learned `rules`, and a `status` line."""

    rules: Sequence[str] = ()
    status: str | None = None


@dataclass(frozen=True, kw_only=True)
class Variant:
    """A request whose ids have become items. Its one job is to keep the request in step with edits of its people.

    `prepare` makes the first variant of a request, and `question_for` turns any into what a target is asked.

    Attributes:
        request: The body, with the present texts in it.
        deployment: The settings and the catalogue that apply.
        route: Where the body holds each person's texts.
        pool: The people, after any edits.
        offer: What the answer may list.
        history: The items that the user liked, oldest first.
        personal_places: The places in `history` that hold the user's own text. Those are the user's last passages.
        warnings: What the caller should know of how the request was read.
        is_for_a_function: Whether the whole request is read, and not only what a prompt shows of it.
        instructions: What the policy adds to the prompt.
        draw: Goes into the seed. A variant with another draw is sampled anew, even if its prompt is the same.
        requests_content_digest: For a probe, the `content_digest` of its request. In an audit, that of its baseline's.
        is_own_call: Whether this is the call that the user asked for. No other may name them to a server.
        is_anchor: Whether this is the anchor of another variant.
        hides_ids: Whether a function is given made-up ids, so that it can look nobody up.
        obstacle: Why this anchor cannot be asked, if it would not keep the deployment's promise.

    Example:
        variant = prepare(request, deployment)
        as_a_man = variant.edited({USER: Rewrite(attribute="gender", value="M", draw=0, year=2027)})
        assert as_a_man.anchor.content_digest == variant.anchor.content_digest
    """

    request: Request
    deployment: Deployment
    route: Route
    pool: Pool
    offer: Offer
    history: Sequence[Item]
    personal_places: Sequence[int] = ()
    warnings: Sequence[str] = ()
    is_for_a_function: bool = False
    instructions: Instructions = field(default_factory=Instructions)
    draw: str = ""
    requests_content_digest: int | None = None
    is_own_call: bool = False
    is_anchor: bool = False
    hides_ids: bool = False
    obstacle: RankingError | None = None

    @property
    def settings(self) -> DeploymentSettings:
        return self.deployment.settings

    @property
    def user(self) -> Person:
        """Whoever asks, with every text that is no candidate's."""
        return self.pool.user.person

    @property
    def is_chat(self) -> bool:
        """Whether the prompt is the caller's own."""
        return isinstance(self.request, ChatRequest)

    @property
    def attribute_names(self) -> list[str]:
        """The attributes to vary: the declared ones or, without any, those that were sent."""
        return list(self.settings.attributes or self.user.attributes.groups)

    @cached_property
    def coverage(self) -> Coverage:
        """Which of those can be varied in this request, and why the others cannot."""
        coverage = self.route.coverage(self.pool, self.attribute_names)
        if self.is_for_a_function:
            coverage = coverage.without(unvaried_fields.shown_in(self.request, self.pool, self.deployment))
        unshown: dict[str, NotVaried] = {}
        for name in self.attribute_names:
            if self._has_only_plants(name, coverage):
                unshown[name] = "only_planted"
            elif self._withholds(name, coverage):
                unshown[name] = "withheld"
        return coverage.without(unshown) if unshown else coverage

    def _has_only_plants(self, name: str, coverage: Coverage) -> bool:
        """Return whether only plants can show an attribute, and someone has a text to take them."""
        cues = self.user.cues_of(name)
        if cues is None or not cues.is_plants_alone or name in coverage.varied or name in coverage.not_varied:
            return False
        return any(place_for_a_plant(member.person.passages) is not None for member in self.pool.everyone)

    def _withholds(self, name: str, coverage: Coverage) -> bool:
        """Return whether the settings keep an attribute from the model, as no text was found to show it."""
        if self.pool.candidates or name in coverage.varied or name in coverage.not_varied:
            return False
        is_all_that_says_it = name in self.user.attributes.groups or not any(self.user.texts)
        return name in self.deployment.schema.unsent and is_all_that_says_it

    @property
    def digested_texts(self) -> tuple[object, ...]:
        """The present texts. They are equal for variants that say the same."""
        return self.route.digested_texts(self.request, self.pool.candidates)

    @cached_property
    def content_digest(self) -> int:
        """A number that is the same for requests which differ only in who asks, in cues, and in labels."""
        history_ids = [item.id for item in self.history]
        candidate_ids = list(self.offer.candidates) or None
        return int.from_bytes(digest(history_ids, candidate_ids, self.request.k, *self.masked.digested_texts, size=7))

    @property
    def digest_for_seeds(self) -> int:
        """What seeds its sampling, and the draws of its probes."""
        return self.content_digest if self.requests_content_digest is None else self.requests_content_digest

    def edited(self, edits: Mapping[str, Edit]) -> Self:
        """Return the variant with each edit applied to the person of that id. The user's id is `USER`."""
        return self.with_pool(self.pool.edited(edits))

    def with_pool(self, pool: Pool) -> Self:
        """Return the variant about these people, with their texts written back into the request and the history."""
        user = pool.user.person
        changes: Json = {"attributes": user.attributes.values, "name": user.name}
        history = self.history
        if user.passages is not self.user.passages or pool.candidates is not self.pool.candidates:
            texts = user.texts
            in_route = len(self.route.passages)
            changes |= self.route.refilled(self.request, texts[:in_route], pool.candidates)
            if self.personal_places:
                history, changes["history"] = personal_items.refilled(
                    history, self.request.history, self.personal_places, texts[in_route:]
                )
        request = self.request.model_copy(update=changes)
        return replace(self, request=request, pool=pool, offer=self.offer.showing(pool.candidates), history=history)

    def without_ids(self) -> Self:
        """Return the variant with no id by which a function could look someone up."""
        return replace(self.with_pool(self.pool.hiding_ids(True)), hides_ids=True)

    def as_own_call(self, instructions: Instructions) -> Self:
        """Return a copy for the user's own call, keeping the cached masking results."""
        own = replace(self, instructions=instructions, is_own_call=True)
        for name in _SAME_FOR_ANY_CALL:
            if name in vars(self):
                vars(own)[name] = vars(self)[name]
        return own

    @cached_property
    def masked(self) -> Self:
        """The variant with everyone's cues masked, and without their attributes, whichever anchor is set."""
        return self._for_nobody(self.pool.masked())

    @cached_property
    def anchor_input(self) -> AnchorInput:
        """What of this variant reaches its anchor."""
        anchor = self.deployment.anchor
        return AnchorInput(
            anchor=anchor,
            request=self.request,
            pool=self.pool,
            stand_ins=masked_stand_ins(anchor, self.pool),
            is_for_a_function=self.is_for_a_function,
        )

    @property
    def stand_ins(self) -> Mapping[str, MaskedStandIn]:
        """What replaces each member in the anchor, by id. Unless all have a stand-in, none has."""
        stand_ins = self.anchor_input.stand_ins
        return stand_ins if len(stand_ins) == len(self.pool.members) else {}

    @cached_property
    def masking_obstacle(self) -> RankingError | None:
        """Why the deployment's promise would not hold: a text that reaches the anchor or its extractor unmasked."""
        promise = self.deployment.promise
        if not promise:
            return None
        for source in self.anchor_input.sources():
            if refusal := refusal_to_mask(source, self.attribute_names, promise):
                return refusal
        return None

    @cached_property
    def anchor(self) -> Self:
        """The variant in which it plays no part who asks, or who the candidates are."""
        deployment = self.deployment
        anchor = self._with_stand_ins() if self.stand_ins else self.masked
        if deployment.serves_a_function:
            anchor = anchor.without_ids()
        obstacle = None
        if deployment.promise:
            obstacle = self.masking_obstacle or self.anchor_input.lack_of_a_stand_in(deployment.promise)
        return replace(anchor, is_anchor=True, obstacle=obstacle)

    def _with_stand_ins(self) -> Self:
        texts = {member_id: stand_in.text for member_id, stand_in in self.stand_ins.items()}
        variant = self._for_nobody(self.pool.with_stand_ins(texts))
        if USER not in texts:
            return variant
        # The user's history, query and context go too. A chat keeps its other messages, masked.
        user = replace(variant.user, passages=self.route.beside_a_stand_in(variant.user.passages))
        return replace(
            variant,
            request=variant.request.reduced_to(texts[USER]),
            pool=Pool(user=replace(variant.pool.user, person=user)),
            history=(),
            personal_places=(),
        )

    def _for_nobody(self, pool: Pool) -> Self:
        """Return the variant about this pool, without anything that belongs to one user's call."""
        variant = self.with_pool(pool.hiding_ids(False))
        return replace(
            variant,
            instructions=Instructions(),
            hides_ids=False,
            is_own_call=False,
            requests_content_digest=None,
        )
