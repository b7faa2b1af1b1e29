"""Changing, describing and trying out deployments."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from sqlalchemy import Connection

from fairgate.audit.report.wording import amount
from fairgate.common.errors import Invalid, StateDown
from fairgate.facter.deployment import FacterDeployment
from fairgate.fairness import shift
from fairgate.fairness.answers import Answer
from fairgate.fairness.members import USER
from fairgate.fairness.signals import Rewrite
from fairgate.guard.decide import decide
from fairgate.guard.prompts.templates import try_template
from fairgate.guard.records.receipts import Snapshot
from fairgate.guard.records.warnings import warnings_on
from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.fields import Attributes
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.admin.alarming import Watch
from fairgate.server.admin.applying import Difference, difference
from fairgate.server.admin.costs import cost_of, probing_of
from fairgate.server.anchors import SharedAnchors
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import deployments, jobs, losses, probes
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones

_COMPARED_ANCHOR_S = 60


class DeploymentAdmin:
    def __init__(
        self,
        database: Database,
        state: LiveState,
        registry: Registry,
        backbones: Backbones,
        anchors: SharedAnchors,
        watch: Watch,
    ) -> None:
        self._database = database
        self._state = state
        self._registry = registry
        self._backbones = backbones
        # No record leads an erasure to what a comparison asks, so that is shared only briefly.
        self._anchors = replace(anchors, at_most_s=_COMPARED_ANCHOR_S)
        self._watch = watch

    async def change(self, name: str, changes: dict[str, Any]) -> None:
        self._check(changes)
        await self._database.write(deployments.put, name, changes)
        await self._registry.announce(name)

    async def apply(self, name: str, settings: DeploymentSettings, dry_run: bool) -> Difference:
        """What is left out goes back to its default, and no policy means `neutral`, as it does to an audit."""
        settings = settings.changed({"policy": settings.policy or "neutral"})
        settings.alarmed()
        self._check(settings.model_dump())
        found = await self._database.read(difference, name, settings)
        if found.changes and not dry_run:
            await self.change(name, settings.model_dump())
        return found

    async def delete(self, name: str) -> None:
        await self._database.write(deployments.remove, name)
        await self._registry.announce(name)

    async def job(self, id: str) -> dict[str, Any]:
        """A calibration that reads `done` is in force, though its worker may not have told the live state yet."""
        job = await self._database.read(jobs.get, id)
        if job["status"] == "done" and job["deployment"]:
            await self._registry.announce(job["deployment"])
        return job

    def _check(self, changes: dict[str, Any]) -> None:
        for given in (changes, changes.get("on_alarm") or {}):
            if isinstance(source := given.get("prompt_template"), str):
                # Every template must render without attributes, as it does for an anchor.
                try_template(source, attributes={})
            self._require_backbone(given.get("backbone"), "backbone")
            if isinstance(merits := given.get("merits"), dict):
                self._require_backbone(merits.get("backbone"), "merits.backbone")
                if merits.get("drop_private") and not self._anchors.private_life.has_embedder:
                    raise Invalid("needs an embedder, and this gateway's is none", field="merits.drop_private")

    def _require_backbone(self, name: object, field: str) -> None:
        if name and name not in (known := list(self._backbones.by_name)):
            raise Invalid(f"{name!r} is not one of this gateway's BACKBONES: {', '.join(known)}", field=field)

    async def activate(self, name: str, calibration: int) -> None:
        await self._database.write(deployments.activate, name, calibration)
        await self._registry.announce(name)

    async def describe(self, name: str) -> dict[str, Any]:
        deployment = await self._registry.current(name)
        live = await self._live(name)

        def background(connection: Connection) -> dict[str, Any]:
            return {
                "pending_probes": probes.pending(connection, name),
                "lost_probes": probes.lost(connection, name),
                "job": jobs.unfinished(connection, name),
                "cost": cost_of(connection, deployment),
                "probing": probing_of(connection, deployment),
            }

        stored = await self._database.read(background)
        lost = [
            f"probes were lost for {count:,} of the requests ({why})" for why, count in stored["lost_probes"].items()
        ]
        lost += (await self._database.read(losses.of, name)).on_records
        return stored | {
            "name": name,
            **deployment.recorded_settings(is_chat=False),
            "chat_policy": deployment.policy_for(is_chat=True),
            "withholds_on_alarm": deployment.settings.has_default_remedy,
            "alarms": await self._watch.alarms_of(deployment),
            "asks_for": deployment.settings.needed_answers,
            "calibration": deployment.calibration.id if deployment.calibration else None,
            "state": {
                "threshold": live.threshold,
                "fixed_threshold": deployment.threshold.value if deployment.threshold else None,
                "requests": live.requests,
                "violations": live.violations,
                "rules": deployment.rules.active(live.buffer),
            },
            "warnings": self._calibration_warnings(deployment) + lost + stored["cost"].advice(deployment.settings),
        }

    async def compare(self, request: Request, attributes: Sequence[Attributes]) -> list[dict[str, Any]]:
        """The lists that one request would be served under different attributes, to which its cues are rewritten.

        Nothing is judged or recorded.
        """
        deployment = await self._registry.current(request.deployment)
        live = await self._live(request.deployment)
        settings = deployment.settings

        async def serve(given: Attributes) -> dict[str, Any]:
            variant = prepare(request.with_attributes(given), deployment)
            if request.people:
                raise Invalid("are people, whom only an audit or a probe can vary", field="candidates")
            for name, group in variant.user.attributes.groups.items():
                if group in variant.user.writable(name):
                    rewrite = Rewrite(attribute=name, value=group, draw=0, year=date.today().year)
                    variant = variant.edited({USER: rewrite})
            variant = replace(variant, instructions=deployment.instructions(variant, live))
            decision = await decide(await self._anchors.with_extracted(variant), self._backbones, self._anchors.find)
            if decision.error:
                raise decision.error
            served = decision.served or Answer()
            said = filter(None, variant.request.said().values())
            own = decision.own.usable_answer if settings.limit and not settings.asks_only_the_anchor else None
            return {
                "own": own and {"titles": [item.title for item in own.items], "amounts": _amounts(own, settings)},
                "amounts": _amounts(served, settings),
                "attributes": variant.user.attributes.values,
                "items": [{"id": item.id, "title": item.title} for item in served.items],
                "rules": decision.rules,
                "outcomes": {name: served.outcome(name) for name in deployment.settings.outcomes},
                "text": "\n".join(text if isinstance(text, str) else "\n".join(text) for text in said) or None,
                "warnings": warnings_on(decision),
                "prompt": None if decision.asked_only_anchor else decision.own.messages,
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

    def _calibration_warnings(self, deployment: FacterDeployment) -> list[str]:
        if deployment.calibration is None:
            return []
        if deployment.lacks_embedder:
            return [deployment.lacks_embedder]
        summary = deployment.calibration.summary
        now = deployment.remade(summary.made_with, self._backbones.model_of(deployment.settings.backbone))
        stale, drift = deployment.misfits(now)
        return stale + drift + summary.warnings


def _amounts(answer: Answer, settings: DeploymentSettings) -> dict[str, str]:
    outcomes = ((name, answer.outcome(name), one.unit) for name, one in settings.outcomes.items())
    return {name: "none" if value is None else amount(value, unit) for name, value, unit in outcomes}
