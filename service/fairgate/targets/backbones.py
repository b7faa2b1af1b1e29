"""A process's backbones, by the names that deployments know them under."""

import asyncio
from contextlib import nullcontext
from typing import Self

from fairgate.common.errors import BackboneError
from fairgate.settings import DEFAULT_BACKBONE, IN_PROCESS_MODEL, BackboneSettings, Settings
from fairgate.targets.base import Backbone, Precision, Question
from fairgate.targets.connection import Connection
from fairgate.targets.local import LocalBackbone
from fairgate.targets.remote import RemoteBackbone
from fairgate.wires.base import Reply


class Backbones(dict[str, Backbone]):
    @classmethod
    def of(cls, settings: Settings, only: str | None = None) -> Self:
        """All that the settings name, or `only` one of them."""
        wanted = {name: one for name, one in settings.all_backbones.items() if only in (None, name)}
        return cls({name: _backbone(one, settings) for name, one in wanted.items()})

    def named(self, name: str | None) -> Backbone:
        """Raises `BackboneError`: another model must never stand in for the one that was named."""
        if (backbone := self.get(name or DEFAULT_BACKBONE)) is None:
            raise BackboneError(f"this process has no backbone named {name!r}: add it to BACKBONES")
        return backbone

    def known_model(self, name: str | None) -> str | None:
        backbone = self.get(name or DEFAULT_BACKBONE)
        return backbone.known_model if backbone else None

    def precision(self, name: str | None) -> Precision:
        backbone = self.get(name or DEFAULT_BACKBONE)
        return backbone.precision if backbone else None

    @property
    def known_models(self) -> list[str]:
        return sorted({backbone.known_model for backbone in self.values() if backbone.known_model})

    async def close(self) -> None:
        for backbone in self.values():
            await backbone.close()


def _backbone(one: BackboneSettings, settings: Settings) -> Backbone:
    if one.url is None:
        return LocalBackbone(one.model or IN_PROCESS_MODEL, settings.backbone_precision, settings.backbone_deadline_s)
    connection = Connection(one.url, one.key, settings.backbone_retries, settings.backbone_deadline_s, one.headers)
    return RemoteBackbone(connection, one.model, one.extra_body)


class Dispatcher:
    """A target that asks the backbone which each question names.

    With `at_once`, no backbone gets more calls than that at a time, or than it can work on.
    """

    def __init__(self, backbones: Backbones, at_once: int | None = None) -> None:
        self.backbones = backbones
        self._turns = {
            one: asyncio.Semaphore(one.calls_at_once or at_once) if at_once else nullcontext()
            for one in backbones.values()
        }

    async def ask(self, question: Question) -> Reply:
        backbone = self.backbones.named(question.backbone)
        await backbone.model(question)  # Loading a model is no part of the deadline.
        async with self._turns[backbone]:
            return await backbone.ask(question)
