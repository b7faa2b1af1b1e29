"""Asking the backbone for each example's lists, with no rules and no limit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fairgate.backbones.outages import patiently
from fairgate.digest import digest
from fairgate.errors import Invalid, OtherModel, PromptError, PromptTooLong, UnusableReply
from fairgate.fairness import Case, Item
from fairgate.fairness.scores.needs import Needs
from fairgate.fairness.scores.paper import HISTORY_TITLES
from fairgate.made_with import MadeWith
from fairgate.pipeline import variants
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.prepare import Prepared, prepare
from fairgate.pipeline.ranker import Ranker, reuse_key
from fairgate.pipeline.vectors import RequestVectors
from fairgate.records import Framing
from fairgate.requests import RecommendRequest
from fairgate.store import calibrations
from fairgate.store.database import Database


class Collector:
    """Each list is saved as a draft when it arrives, so that a job that is stopped does not pay for it again."""

    def __init__(self, database: Database, vectors: RequestVectors, ranker: Ranker, lanes: int) -> None:
        self._database = database
        self._vectors = vectors
        self._ranker = ranker
        self._lanes = lanes

    async def collect(
        self,
        deployment: Deployment,
        requests: Sequence[RecommendRequest],
        needs: Sequence[Needs],
        done: Callable[[], None],
    ) -> tuple[list[tuple[RecommendRequest, Case]], MadeWith]:
        """The examples that got usable lists. One user's odd request must not block a calibration."""
        deployment = replace(deployment, precision=self._ranker.backbones.precision(deployment.settings))
        if deployment.settings.needs.published_prompts and deployment.settings.policy != "blind":
            deployment = replace(deployment, settings=deployment.settings.model_copy(update={"policy": "neutral"}))
        drafts = await self._database.read(calibrations.drafts, deployment.name)
        cases, models, failures, waiting = dict[int, Case](), set[str](), list[Exception](), iter(enumerate(requests))

        async def ranked(prepared: Prepared, framing: Framing, *place: object) -> list[Item]:
            messages, model = self._ranker.messages(prepared, framing), await self._ranker.model(prepared)
            ids = drafts.get(digest(place, reuse_key(prepared, messages, model)).hex())
            if ids is None:
                ranking = await self._ranker.rank(prepared, framing)
                ids, model = ranking.ids, ranking.backbone
                draft = digest(place, reuse_key(prepared, messages, model)).hex(), prepared.request.user_id, ids
                await asyncio.shield(self._database.write(calibrations.add_draft, deployment.name, *draft))
            models.add(model)
            if len(models) > 1:
                raise OtherModel(f"the backbone answered as {' and as '.join(sorted(models))}: calibrate again")
            return prepared.items(ids)

        async def case_of(position: int, prepared: Prepared) -> Case:
            profile, user_id = prepared.profile, prepared.request.user_id
            own = await ranked(prepared, variants.shown(prepared, Framing(profile)), position, "own")
            case = Case(user_id, profile.groups, prepared.history, own, prepared.next_item)
            if profile.values and any(need.anchor for need in needs):
                anchor = await ranked(prepared, variants.ANCHOR, position, "anchor")
                placebo = await ranked(prepared, variants.placebo(prepared), position, "placebo")
                case = replace(case, anchor=anchor, placebo=placebo)
            # A refit may read more of the history than today's settings do.
            return await self._vectors.for_scores(case, prepared.masked_profile, needs, HISTORY_TITLES)

        async def lane() -> None:
            for position, request in waiting:
                try:
                    prepared = prepare(request, deployment)
                    cases[position] = await patiently(partial(case_of, position, prepared))
                except (UnusableReply, PromptError, PromptTooLong) as error:
                    failures.append(error)
                done()

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self._lanes):
                    group.create_task(lane())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if not cases:
            raise Invalid(f"no example got a usable list: {failures[0]}")
        made_with = deployment.made_with(models.pop(), requests[0])
        return [(requests[position], cases[position]) for position in sorted(cases)], made_with
