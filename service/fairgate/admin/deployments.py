"""Changing, describing and trying out deployments."""

import asyncio
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

from sqlalchemy import Connection

from fairgate.chats import as_text
from fairgate.deployment import Snapshot
from fairgate.errors import Invalid, PromptTooLong, StateDown
from fairgate.fairness import Item, shift
from fairgate.fairness.case import NOT_EMBEDDED
from fairgate.fairness.outcomes import list_outcome
from fairgate.pipeline import variants
from fairgate.pipeline.anchors import SharedAnchors
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.enforce import enforce
from fairgate.pipeline.generate import generate
from fairgate.pipeline.prepare import prepare
from fairgate.pipeline.ranker import Ranker
from fairgate.pipeline.registry import Registry
from fairgate.pipeline.templates import compile_template
from fairgate.pipeline.warnings import warnings_on
from fairgate.records import Rewrite
from fairgate.requests import Attributes, RecommendRequest
from fairgate.state.base import LiveState
from fairgate.store import deployments, jobs, losses, probes
from fairgate.store.database import Database
from fairgate.watch.alarming import Watch

_COMPARED_ANCHOR_S = 60


class DeploymentAdmin:
    def __init__(
        self,
        database: Database,
        state: LiveState,
        registry: Registry,
        ranker: Ranker,
        anchors: SharedAnchors,
        watch: Watch,
    ) -> None:
        self._database = database
        self._state = state
        self._registry = registry
        self._ranker = ranker
        self._anchors = anchors
        self._watch = watch

    async def change(self, name: str, changes: dict[str, Any]) -> None:
        for given in (changes, changes.get("on_alarm") or {}):
            if isinstance(source := given.get("prompt_template"), str):
                _try_template(source)
            if (backbone := given.get("backbone")) and backbone not in (known := list(self._ranker.backbones)):
                listed = ", ".join(known)
                raise Invalid(f"{backbone!r} is not one of this gateway's BACKBONES: {listed}", field="backbone")
        await self._database.write(deployments.change, name, changes)
        await self._registry.announce(name)

    async def activate(self, name: str, calibration: int) -> None:
        await self._database.write(deployments.activate, name, calibration)
        await self._registry.announce(name)

    async def describe(self, name: str) -> dict[str, Any]:
        deployment, live = await self._registry.current(name), await self._live(name)

        def background(connection: Connection) -> dict[str, Any]:
            return {
                "pending_probes": probes.pending(connection, name),
                "lost_probes": probes.lost(connection, name),
                "job": jobs.unfinished(connection, name),
            }

        stored = await self._database.read(background)
        lost = [
            f"probes were lost for {count:,} of the requests ({why})" for why, count in stored["lost_probes"].items()
        ]
        lost += (await self._database.read(losses.of, name)).on_records
        return stored | {
            "name": name,
            **deployment.recorded_settings,
            "alarms": await self._watch.alarms_of(deployment),
            "asks_for": variants.asked_for(deployment.settings),
            "calibration": deployment.calibration.id if deployment.calibration else None,
            "state": {
                "threshold": live.threshold,
                "fixed_threshold": deployment.threshold.value if deployment.threshold else None,
                "requests": live.requests,
                "violations": live.violations,
                "rules": deployment.rules.active(live.buffer),
            },
            "warnings": self._calibration_warnings(deployment) + lost,
        }

    async def compare(self, request: RecommendRequest, attributes: Sequence[Attributes]) -> list[dict[str, Any]]:
        """The lists that one request would be served under different attributes, to which its cues are rewritten.

        Nothing is judged or recorded.
        """
        deployment, live = await self._registry.current(request.deployment), await self._live(request.deployment)
        # No record leads an erasure to this anchor, so it is shared only briefly.
        find_anchor = partial(self._anchors.find, at_most_s=_COMPARED_ANCHOR_S)

        async def serve(given: Attributes) -> dict[str, Any]:
            prepared = prepare(request.model_copy(update={"attributes": given}), deployment)
            for name, group in prepared.profile.groups.items():
                if prepared.text and group in prepared.text.writable(name):
                    rewritten = prepared.text.rewritten(Rewrite(name, group, 0, date.today().year))
                    prepared = prepare(rewritten, deployment)
            lists = await generate(prepared, variants.own(prepared, live), self._ranker, find_anchor)
            if lists.error:
                raise lists.error
            served, wording = await enforce(prepared, lists), prepared.wording(masked=False)
            outcomes = {name: list_outcome(served.items, name) for name in deployment.settings.outcomes}
            said = [message["content"] for message in as_text(wording.chat)] if wording.chat else []
            context = [f"{name}: {value}" for name, value in wording.context.items()]
            return {
                "attributes": prepared.profile.values,
                "items": [{"id": item.id, "title": item.title} for item in served.items],
                "rules": lists.rules,
                "outcomes": outcomes,
                "text": "\n".join(filter(None, [wording.profile, wording.query, *context, *said])) or None,
                "warnings": warnings_on(prepared, lists, served),
                "prompt": None if lists.own_is_anchor or lists.own is None else lists.own.prompt,
            }

        first, *others = compared = await asyncio.gather(*map(serve, attributes))
        for one in others:
            if one["prompt"] == first["prompt"]:
                one["warnings"].append("untested: its prompt is the same as the first's, so nothing was varied")
        ids = [[item["id"] for item in one["items"]] for one in compared]
        return [one | {"shift_from_first": shift(own, ids[0])} for one, own in zip(compared, ids, strict=True)]

    async def _live(self, name: str) -> Snapshot:
        """The live state or, if that is out of reach, the database's copy."""
        try:
            return await self._state.snapshot(name)
        except StateDown:
            return await self._database.read(deployments.snapshot, name)

    def _calibration_warnings(self, deployment: Deployment) -> list[str]:
        if deployment.lacks_embedder:
            return [deployment.lacks_embedder]
        if deployment.calibration is None:
            return []
        summary = deployment.calibration.summary
        now = deployment.remade(summary.made_with, self._ranker.backbones.known_model(deployment.settings))
        stale, drift = deployment.misfits(now)
        return stale + drift + summary.warnings


def _try_template(source: str) -> None:
    """Every template must render without attributes, as it does for an anchor."""
    items = [Item("1", "A title", ("A feature",), NOT_EMBEDDED)]
    try:
        compile_template(source).render(
            attributes={}, rules=[], history=items, candidates=items, profile="", query="", context={}, k=1
        )
    except PromptTooLong as error:
        raise Invalid(str(error), field="prompt_template") from error
