"""Asking a record's request again with other attributes, and feeding the alarms."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic, time

from sqlalchemy import Connection

from fairgate.deployment import DeploymentSettings
from fairgate.errors import DatabaseDown, Invalid, UnusableReply
from fairgate.fairness.exposure import feature_gains
from fairgate.gateway.asking import Answer
from fairgate.gateway.question import Question, digest
from fairgate.gateway.recording import detail_of, facts_of
from fairgate.gateway.services import Services
from fairgate.records import Judgement, PlannedProbe, Record
from fairgate.requests import RecommendRequest
from fairgate.store import alarms, probes, records

log = logging.getLogger(__name__)
_LEASE_S = 15
_MOST_ATTEMPTS = 3


class Prober:
    def __init__(self, services: Services, slots: asyncio.Semaphore, at_once: int) -> None:
        self._services = services
        self._slots = slots
        self._at_once = at_once
        self._running: dict[str, asyncio.Task[None]] = {}
        self._renewed = monotonic()

    async def step(self) -> bool:
        database = self._services.database
        self._running = {id: task for id, task in self._running.items() if not task.done()}
        if self._running and monotonic() - self._renewed > _LEASE_S / 3:
            await database.write(probes.lease, list(self._running), _LEASE_S)
            self._renewed = monotonic()
        if free := self._at_once - len(self._running):
            for id, failures in await database.write(probes.claim, free, _LEASE_S):
                if id not in self._running:
                    self._running[id] = asyncio.create_task(self._run(id, is_last_try=failures + 1 >= _MOST_ATTEMPTS))
        if len(self._running) < self._at_once:
            return False
        await asyncio.wait(self._running.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def hand_back(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        with suppress(DatabaseDown):
            await self._services.database.write(probes.lease, list(self._running), 0)

    async def _run(self, id: str, is_last_try: bool) -> None:
        database = self._services.database
        with suppress(DatabaseDown):
            try:
                await self._probe(id, is_last_try)
            except DatabaseDown:
                raise
            except Exception as error:
                log.warning("a probe failed", extra={"fields": {"id": id, "error": type(error).__name__}})
                if is_last_try or isinstance(error, Invalid):
                    await database.write(probes.finish, id)
                else:
                    await database.write(probes.postpone, id, 5)

    async def _probe(self, id: str, is_last_try: bool) -> None:
        services = self._services
        parent, stored = await services.database.read(lambda c: (records.get(c, id), records.probes_of(c, id)))
        if parent is None or parent.facts is None or parent.detail is None:
            await services.database.write(probes.finish, id)
            return
        if parent.facts.backbone != await services.asker.model():
            raise Invalid("the record was made by another backbone")
        settings = DeploymentSettings.model_validate(parent.detail.settings)
        catalogue = await services.registry.catalogues.get(settings, parent.facts.catalogue_version)
        request = RecommendRequest.model_validate(parent.detail.request)
        question = await services.vectors.embedded(Question.resolve(request, catalogue))
        # A cached anchor would be the record's own, however late the probe runs.
        shared = parent.facts.anchor if settings.anchor_ttl_s else None
        anchor = Answer(question.items(shared), parent.detail.anchor_valid, None) if shared else None

        done = {probe.id: probe for probe in stored}
        for plan in parent.detail.probes:
            if _probe_id(parent, plan) not in done:
                probe = await self._ask(parent, plan, question, settings, anchor, is_last_try)
                await asyncio.shield(services.database.write(records.add_probe, probe))
                done[probe.id] = probe

        differences = [
            (
                name,
                parent.facts.groups[name],
                probe.facts.groups[name],
                _gains(question, parent.facts.served, probe.facts.served),
            )
            for probe in done.values()
            if probe.facts and (name := probe.facts.changed) and probe.judgement.verdict != "error"
        ]

        def finish(connection: Connection) -> None:
            alarms.observe(connection, parent, differences, settings.alarm_error_budget)
            probes.finish(connection, id)

        await services.database.write(finish)

    async def _ask(
        self,
        parent: Record,
        plan: PlannedProbe,
        question: Question,
        settings: DeploymentSettings,
        anchor: Answer | None,
        is_last_try: bool,
    ) -> Record:
        assert parent.detail and parent.facts
        # The study's counterfactual is sampled anew, so its CFR includes sampling noise.
        draw = "redraw" if plan.kind == "redraw" else ""
        async with self._slots:
            outcome = await self._services.recommender.recommend(
                question, settings, plan.framing, anchor=anchor, draw=draw
            )
        if outcome.error and not (is_last_try or isinstance(outcome.error, UnusableReply)):
            raise outcome.error
        facts = facts_of(question, settings, plan.framing.profile, outcome, parent.facts.backbone)
        facts.changed, facts.candidates = plan.changed, None
        request = parent.detail.request | {"attributes": plan.framing.profile.values}
        return Record(
            id=_probe_id(parent, plan),
            deployment=parent.deployment,
            created_at=time(),
            judgement=Judgement("error", "backbone_error") if outcome.error else Judgement("unchecked", "probe"),
            facts=facts,
            detail=detail_of(question, settings, outcome, request, parent.detail.settings),
            kind=plan.kind,
            parent=parent.id,
            user_id=parent.user_id,
            run=parent.run,
            pass_=parent.pass_,
        )


def _probe_id(parent: Record, plan: PlannedProbe) -> str:
    return f"{parent.id}-{digest(plan.kind, plan.changed, size=4).hex()}"


def _gains(question: Question, served: list[str], probed: list[str]) -> dict[str, float]:
    """Only the catalogue's features: an inline item's are a user's text, and could be without number."""
    gains = feature_gains(question.items(served), [question.items(probed)])
    return {feature: gain for feature, gain in gains.items() if feature in question.catalogue.features}
