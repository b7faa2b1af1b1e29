"""What an audit is of: a backbone, a function, or any other target."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Protocol

from fairgate.common.digest import digest
from fairgate.common.errors import BackboneError, Unavailable
from fairgate.guard.extraction import Extraction
from fairgate.settings import Settings
from fairgate.targets.backbones import Backbones, Dispatcher
from fairgate.targets.base import Question, Target
from fairgate.targets.function import FunctionTarget, name_of, version_of
from fairgate.wires.base import Json, Reply


class Subject(Protocol):
    """A target, with what an audit must know of it."""

    target: Target
    # How many calls it gets at a time.
    at_once: int

    async def identify(self, question: Question) -> tuple[str, str]:
        """The name of the model that would answer, and a key that is equal where one reply may serve for another."""

    def notes(self) -> list[str]: ...

    async def close(self) -> None: ...


class BackboneSubject:
    """One of the process's backbones. Another server's replies are never taken for its own."""

    def __init__(self, process: Settings, name: str) -> None:
        settings, backbones = process.all_backbones[name], Backbones.of(process, only=name)
        self._backbone = backbones[name]
        self._address = settings.url, settings.extra_body, self._backbone.precision
        self.at_once = self._backbone.calls_at_once or process.worker_concurrency
        self.target: Target = Dispatcher(backbones)
        # As they were before the first call: a reply may give a model another name, which a resumed run cannot know.
        self._models: dict[str | None, str] = {}

    async def identify(self, question: Question) -> tuple[str, str]:
        asked = question.callers_chat.chat.model if question.callers_chat else None
        if asked not in self._models:
            try:
                self._models[asked] = await self._backbone.model(question)
            except BackboneError as error:
                # That ends the audit, not one request.
                raise Unavailable(str(error)) from error
        model = self._models[asked]
        return model, digest(self._address, model, question.fingerprint(self._backbone.ranks_by_likelihood)).hex()

    def notes(self) -> list[str]:
        note = f"The model ran in {self._backbone.precision}. BACKBONE_PRECISION=float32 may rank a little otherwise."
        return [note] if self._backbone.precision else []

    async def close(self) -> None:
        await self._backbone.close()


class CodeSubject:
    """A function, or an object with an `ask` method. A change to its file makes it another."""

    def __init__(self, given: Target | Callable[[Json], Any], executor: Executor, at_once: int) -> None:
        self.target: Target = FunctionTarget(given, executor) if callable(given) else given
        self.at_once = at_once
        self._name, self._version = name_of(given), version_of(given)

    async def identify(self, question: Question) -> tuple[str, str]:
        # A function is given no prompt, but another target may take either.
        prompt = None if isinstance(self.target, FunctionTarget) else question.fingerprint(False)
        return self._name, digest(self._name, self._version, question.body, prompt).hex()

    def notes(self) -> list[str]:
        return []

    async def close(self) -> None:
        """It is the caller's."""


class WithExtractor:
    """A subject, and another one that is asked the extractions."""

    def __init__(self, audited: Subject, extractor: Subject) -> None:
        self._audited = audited
        self._extractor = extractor
        self.target: Target = self
        self.at_once = min(audited.at_once, extractor.at_once)

    async def ask(self, question: Question) -> Reply:
        return await self._for(question).target.ask(question)

    async def identify(self, question: Question) -> tuple[str, str]:
        return await self._for(question).identify(question)

    def _for(self, question: Question) -> Subject:
        return self._extractor if isinstance(question, Extraction) else self._audited

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self._audited.notes(), *self._extractor.notes()]))

    async def close(self) -> None:
        await self._audited.close()
        await self._extractor.close()
