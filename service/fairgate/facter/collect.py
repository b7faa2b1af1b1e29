"""Asking the backbone for each example's lists, with no rules and no limit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fairgate.common.batching import together
from fairgate.common.errors import Invalid, OtherModel, PromptError, PromptTooLong, Unreadable, UnusableReply
from fairgate.facter.deployment import FacterDeployment, case_of
from fairgate.facter.placebo import placebo_of
from fairgate.facter.scores.needs import Needs
from fairgate.facter.scores.paper import HISTORY_TITLES
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness.answers import Answer
from fairgate.fairness.scoring import Case
from fairgate.guard.anchors.extraction import Extraction
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.attempts import ask
from fairgate.guard.decide import to_ask
from fairgate.guard.extracting import with_extracted
from fairgate.guard.made_with import MadeWith
from fairgate.guard.replies.tool_calls import is_answer
from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.digests import made_with_of
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Target
from fairgate.targets.cache import Cache, ReplyStore
from fairgate.targets.outages import patiently

Drafts = Callable[[str | None, object], ReplyStore]
"""Gives the store for a user's replies within a scope, so that a job that is stopped does not pay for them again."""


class Collector:
    def __init__(self, vectors: RequestVectors, private_life: PrivateLife, target: Target, lanes: int) -> None:
        self._private_life = private_life
        self._vectors = vectors
        self._target = target
        self._lanes = lanes

    async def collect(
        self,
        deployment: FacterDeployment,
        requests: Sequence[Request],
        needs: Sequence[Needs],
        drafts: Drafts,
        done: Callable[[], None],
    ) -> tuple[list[tuple[Request, Case]], MadeWith]:
        """The examples that got usable lists. One user's odd request must not block a calibration."""
        if deployment.needs.published_prompts and deployment.settings.policy != "blind":
            deployment = replace(deployment, settings=deployment.settings.model_copy(update={"policy": "neutral"}))
        cases: dict[int, Case] = {}
        models: set[str] = set()
        failures: list[Exception] = []
        waiting = iter(enumerate(requests))

        async def answer_to(variant: Variant, place: tuple[int, str]) -> Answer:
            store = drafts(variant.request.user_id, (place, made_with_of(variant, "").for_reuse()))
            attempt = await ask(Cache(self._target, store, partial(is_answer, variant)), variant)
            if error := attempt.error:
                raise error
            models.update([attempt.reply.model] if attempt.reply else [])
            if len(models) > 1:
                raise OtherModel(f"the model server answered as {' and as '.join(sorted(models))}: calibrate again")
            return attempt.answer

        async def collected(position: int, variant: Variant) -> Case:
            def extractor(question: Extraction) -> Cache:
                store = drafts(variant.request.user_id, (position, "merits"))
                return Cache(self._target, store, question.is_answer)

            if variant.settings.needs_anchor or any(need.anchor for need in needs):
                variant = await with_extracted(variant, extractor, self._private_life)
            shown = to_ask(variant).get("own") or variant.anchor
            case = case_of(variant, await answer_to(shown, (position, "own")))
            if variant.user.attributes.values and any(need.anchor for need in needs):
                anchor = await answer_to(variant.anchor, (position, "anchor"))
                placebo = await answer_to(placebo_of(variant), (position, "placebo"))
                case = replace(case, anchor=anchor.items, placebo=placebo.items)
            # A refit may read more of the history than today's settings do.
            return await self._vectors.for_scores(case, variant.masked.request.own_words, needs, HISTORY_TITLES)

        async def lane() -> None:
            for position, request in waiting:
                try:
                    cases[position] = await patiently(partial(collected, position, prepare(request, deployment)))
                except (UnusableReply, PromptError, PromptTooLong, Unreadable) as error:
                    failures.append(error)
                done()

        await together(lane() for _ in range(self._lanes))
        if not cases:
            raise Invalid(f"no example got a usable list: {failures[0]}")
        made_with = made_with_of(prepare(requests[0], deployment), models.pop())
        return [(requests[position], cases[position]) for position in sorted(cases)], made_with
