"""The target as an audit asks it: counted, patiently, and with an end once it keeps failing."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from fairgate.common.errors import BackboneError, RankingError, RateLimited, Unavailable
from fairgate.guard.anchors.extraction import Extraction
from fairgate.settings import Settings
from fairgate.targets.backbones import open_backbone
from fairgate.targets.base import Fingerprint, Question, RoutingTarget, Target
from fairgate.targets.outages import is_outage, patiently
from fairgate.wires.base import Reply

_FAILURES_IN_A_ROW = 10


class AuditedTarget(RoutingTarget):
    """What is audited, and beside it the backbone that extracts merits, if that is another.

    Its fingerprints name the model and its address, so no other model's replies are ever taken for its own.

    Args:
        process: The process's settings.
        audited: A name in `BACKBONES`, or the target for a team's own code.
        extractor: The name of the backbone that is asked the extractions. By default the audited one is.
    """

    def __init__(self, process: Settings, audited: str | Target, extractor: str | None) -> None:
        self._addresses: dict[Target, tuple[object, ...]] = {}
        self._audited = self._open(audited, process) if isinstance(audited, str) else audited
        if extractor is None or extractor == audited:
            self._extractor = self._audited
        else:
            self._extractor = self._open(extractor, process)
        self._targets = list(dict.fromkeys([self._audited, self._extractor]))
        self.at_once = min(target.calls_at_once or process.worker_concurrency for target in self._targets)
        # The models' names as they were before the first call, by target and by the name that the request asks for.
        # A reply may give a model another name, which a resumed run cannot know.
        self._models: dict[tuple[Target, str | None], str] = {}

    def target_for(self, question: Question | None) -> Target:
        return self._extractor if isinstance(question, Extraction) else self._audited

    async def model(self, question: Question | None = None) -> str:
        """Return the name of the model that answers this question. It stays the same for the whole audit."""
        target = self.target_for(question)
        asked_model = None
        if question and question.callers_chat:
            asked_model = question.callers_chat.chat.model
        if (target, asked_model) not in self._models:
            try:
                self._models[target, asked_model] = await patiently(lambda: target.model(question), patience_s=0)
            except BackboneError as error:
                # This must end the whole audit, and not just one request.
                raise Unavailable(str(error)) from error
        return self._models[target, asked_model]

    async def fingerprint(self, question: Question) -> Fingerprint:
        target = self.target_for(question)
        address = self._addresses.get(target, ())
        model = await self.model(question)
        fingerprint = await target.fingerprint(question)
        return (*address, model, *fingerprint)

    def notes(self) -> list[str]:
        """Return what a report must say of how the models ran."""
        precisions = dict.fromkeys(target.precision for target in self._targets if target.precision)
        advice = "BACKBONE_PRECISION=float32 may rank a little otherwise."
        return [f"The model ran in {precision}. {advice}" for precision in precisions]

    async def close(self) -> None:
        for target in self._targets:
            await target.close()

    def _open(self, name: str, process: Settings) -> Target:
        """Open the backbone of this name, and note its address for the fingerprints."""
        settings = process.all_backbones[name]
        backbone = open_backbone(settings, process)
        address = (settings.url, settings.extra_body, backbone.precision)
        self._addresses[backbone] = (address,)
        return backbone


class CountedCalls(RoutingTarget):
    """A target that counts its `calls`.

    It waits out outages and rate limits. It raises `Unavailable` once too many calls have failed in a row, or a rate
    limit does not end.

    Args:
        target: What is asked.
        calls_per_request: A server may turn down all calls of one request, and that counts as one failure.
        on_call: Is called after each call.
    """

    def __init__(self, target: AuditedTarget, calls_per_request: float, on_call: Callable[[], None]) -> None:
        self._target = target
        self._slots = asyncio.Semaphore(target.at_once)
        self._calls_per_request = max(calls_per_request, 1)
        self._on_call = on_call
        self._failed_in_a_row = 0.0
        self.calls = 0

    def target_for(self, question: Question | None) -> Target:
        return self._target

    async def ask(self, question: Question) -> Reply:
        self.calls += 1
        try:
            async with self._slots:
                reply = await patiently(lambda: self._target.ask(question))
        except RateLimited as error:
            raise _stopped_by(error, "waiting does not end the model server's limit, so check its quota: ") from error
        except RankingError as error:
            if is_outage(error):
                self._failed_in_a_row += 1
            else:
                self._failed_in_a_row += 1 / self._calls_per_request
            if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
                raise _stopped_by(error) from error
            self._on_call()
            raise
        self._failed_in_a_row = 0
        self._on_call()
        # An audit serves nobody, so it has no use for the whole reply.
        return replace(reply, body=None, usage=None, headers=None)


def _stopped_by(error: RankingError, opening: str = "") -> Unavailable:
    """Return the error that ends an audit because of this one."""
    advice = "The answers so far are kept: run the same command again"
    return Unavailable(f"{opening}{error}. {advice}", without_quote=f"{opening}{error.without_quote}. {advice}")
