"""`POST /recommend`, from a valid request to its receipt."""

import asyncio
from contextlib import suppress
from time import perf_counter, time

from fairgate.errors import Conflict, DatabaseDown, StateDown, Unavailable
from fairgate.gateway.judging import Assessment, assess, search_ahead, unchecked
from fairgate.gateway.probing import plan_probes
from fairgate.gateway.question import Question, digest
from fairgate.gateway.recommender import Outcome
from fairgate.gateway.recording import detail_of, facts_of, new_record_id
from fairgate.gateway.registry import Deployment
from fairgate.gateway.services import Services
from fairgate.records import PlannedProbe, Receipt, Record
from fairgate.requests import RecommendRequest
from fairgate.state.base import StateLost, Step, View
from fairgate.store import records

_DATABASE_PATIENCE_S = 1
_BOTH_DOWN = "neither Redis nor the database can take the record, so nothing is served"


class Exchange:
    """One request on its way. `timings_ms` fills as its stages end."""

    def __init__(self, services: Services, request: RecommendRequest) -> None:
        self._services = services
        self._request = request
        self._sent = request.model_dump(exclude_none=True)
        self._fingerprint = digest(self._sent).hex() if request.request_id else ""
        self._created_at = time()
        self._lap_started = perf_counter()
        self.id = new_record_id(self._created_at)
        self.timings_ms: dict[str, float] = {}

    async def answer(self) -> Receipt:
        services, request = self._services, self._request
        deployment, view = await self._begin()
        if earlier := view.receipt if view else await self._receipt_without_state():
            return self._matching(earlier)
        self._deployment, settings = deployment, deployment.settings
        self._profile = deployment.schema.read(request.attributes)
        self._question = question = await services.vectors.embedded(Question.resolve(request, deployment.catalogue))
        question.warnings += [
            f"ignored the undeclared attribute {name!r}" for name in deployment.schema.undeclared(request.attributes)
        ]
        self._lap("prepare")

        outcome, receipt = Outcome(), None
        if view:
            framing = deployment.rules.framing(self._profile, view, request.pass_)
            search = asyncio.create_task(search_ahead(services, deployment, question, self._profile))
            lookup = self._start_lookup()
            outcome = await services.recommender.recommend(question, settings, framing)
            if lookup and (earlier := await lookup):
                return self._matching(earlier)
            self._lap("backbone")
            assessment = await assess(services, deployment, question, self._profile, outcome, await search)
            probes = [] if outcome.error else plan_probes(deployment, question, framing, view)
            self._lap("score")
            with suppress(StateDown):
                receipt = await self._commit(self._record(outcome, assessment, probes), assessment.step)
        if receipt is None:
            outcome = await services.recommender.without_state(question, settings, outcome)
            receipt = await self._store_directly(
                self._record(outcome, unchecked(deployment, outcome, "state_unavailable"), [])
            )
        self._lap("record")
        if outcome.error and receipt.judgement.verdict == "error":
            raise outcome.error
        return self._matching(receipt)

    @property
    def _model(self) -> str:
        return self._services.asker.known_model or "unknown"

    async def _begin(self) -> tuple[Deployment, View | None]:
        """The deployment as of now, and its live state unless that is down."""
        registry, state, name = self._services.registry, self._services.state, self._request.deployment
        deployment = await registry.get(name)
        try:
            try:
                view = await state.begin(name, self._request.request_id)
            except StateLost:
                await registry.publish(name)
                view = await state.begin(name, self._request.request_id)
        except (StateDown, StateLost):
            return deployment, None
        if view.version > deployment.version and not self._services.database.recently_down:
            # Without the database, the old settings serve on; the epoch keeps their scores from the new threshold.
            with suppress(DatabaseDown):
                deployment = await registry.get(name, view.version)
        return deployment, view

    async def _receipt_without_state(self) -> Receipt | None:
        request, ttl_s = self._request, self._services.settings.request_id_ttl_s
        try:
            return await self._services.database.read(records.receipt, request.deployment, request.request_id, ttl_s)
        except DatabaseDown as error:
            raise Unavailable(_BOTH_DOWN) from error

    def _start_lookup(self) -> asyncio.Task[Receipt | None] | None:
        """Look for an answer that Redis does not know: it was given during an outage, or Redis lost its data.

        There hardly ever is one, so the backbone is asked meanwhile.
        """
        database, request_id = self._services.database, self._request.request_id
        if self._services.state.writes_database or not request_id or database.recently_down:
            return None

        async def look() -> Receipt | None:
            try:
                async with asyncio.timeout(_DATABASE_PATIENCE_S):
                    return await self._services.stored_receipts.submit((self._request.deployment, request_id))
            except (DatabaseDown, TimeoutError):
                database.mark_down()
                return None

        return asyncio.create_task(look())

    def _matching(self, receipt: Receipt) -> Receipt:
        if receipt.fingerprint != self._fingerprint:
            raise Conflict("was already used with another body", field="request_id")
        return receipt

    async def _commit(self, record: Record, step: Step) -> Receipt | None:
        with suppress(StateLost):
            return await self._services.state.commit(record, step)
        await self._services.registry.publish(record.deployment)
        with suppress(StateLost):
            return await self._services.state.commit(record, step)
        return None

    async def _store_directly(self, record: Record) -> Receipt:
        try:
            return await self._services.database.write(
                records.add_unjudged, record, self._services.settings.request_id_ttl_s
            )
        except DatabaseDown as error:
            raise Unavailable(_BOTH_DOWN) from error

    def _record(self, outcome: Outcome, assessment: Assessment, probes: list[PlannedProbe]) -> Record:
        deployment, request = self._deployment, self._request
        facts = facts_of(self._question, deployment.settings, self._profile, outcome, self._model)
        facts.calibration = deployment.calibration.id if deployment.calibration else None
        if assessment.measurement:
            facts.neighbours, facts.terms = assessment.measurement.neighbours, dict(assessment.measurement.terms)
        detail = detail_of(self._question, deployment.settings, outcome, self._sent, deployment.recorded_settings)
        detail.warnings += assessment.warnings
        detail.fingerprint, detail.timings_ms = self._fingerprint, dict(self.timings_ms)
        detail.blame, detail.probes = assessment.blame, probes
        return Record(
            id=self.id,
            deployment=deployment.name,
            created_at=self._created_at,
            judgement=assessment.judgement,
            facts=facts,
            detail=detail,
            user_id=request.user_id,
            request_id=request.request_id,
            run=request.run,
            pass_=request.pass_,
        )

    def _lap(self, stage: str) -> None:
        started, self._lap_started = self._lap_started, perf_counter()
        self.timings_ms[stage] = round((self._lap_started - started) * 1000, 3)
