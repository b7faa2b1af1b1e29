"""A process's targets, by their names in `BACKBONES`. A target with such a name is called a backbone."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Self

from fairgate.common.errors import BackboneError, Invalid
from fairgate.settings import DEFAULT_BACKBONE, IN_PROCESS_MODEL, BackboneSettings, Settings
from fairgate.targets.base import Precision, Question, RoutingTarget, Target
from fairgate.targets.connection import Connection
from fairgate.targets.local import LocalBackbone
from fairgate.targets.remote import RemoteBackbone
from fairgate.targets.served_code import ServedCode
from fairgate.wires.base import Reply


def open_backbone(backbone: BackboneSettings, settings: Settings) -> Target:
    """Return the target that one entry of `BACKBONES` describes. Raises `Invalid` if its code cannot be loaded."""
    deadline_s = settings.backbone_deadline_s
    if backbone.target and backbone.url:
        raise Invalid("is set beside BACKBONE_URL: keep one, or name the other in BACKBONES", field="setting TARGET")
    if backbone.target:
        # Each request in flight may have its own call and its anchor's.
        return ServedCode(backbone.target, deadline_s, 2 * settings.max_concurrency + settings.worker_concurrency)
    if backbone.url:
        connection = Connection(backbone.url, backbone.key, settings.backbone_retries, deadline_s, backbone.headers)
        return RemoteBackbone(connection, backbone.model, backbone.extra_body)
    return LocalBackbone(backbone.model or IN_PROCESS_MODEL, settings.backbone_precision, deadline_s)


class Backbones(RoutingTarget):
    """A target that asks the backbone which each question names.

    Args:
        by_name: The backbones.
        at_once: With this, each backbone gets only its own `calls_at_once` at a time or, without those, this many.

    Example:
        reply = await Backbones.of(settings).ask(question)
    """

    def __init__(self, by_name: Mapping[str, Target], at_once: int | None = None) -> None:
        self.by_name = by_name
        self._slots: dict[Target, asyncio.Semaphore] = {}
        if at_once:
            self._slots = {target: asyncio.Semaphore(target.calls_at_once or at_once) for target in by_name.values()}

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return all backbones that the settings name."""
        return cls({name: open_backbone(backbone, settings) for name, backbone in settings.all_backbones.items()})

    def target_for(self, question: Question | None) -> Target:
        return self.named(question.backbone if question else None)

    def named(self, name: str | None) -> Target:
        """Return the backbone of this name, or raise `BackboneError`. No other may stand in for it."""
        backbone = self._find(name)
        if backbone is None:
            raise BackboneError(f"this process has no backbone named {name!r}: add it to BACKBONES")
        return backbone

    async def ask(self, question: Question) -> Reply:
        backbone = self.target_for(question)
        # Loading a model is no part of the deadline.
        await backbone.model(question)
        async with self._slots.get(backbone) or nullcontext():
            return await backbone.ask(question)

    def model_of(self, name: str | None) -> str | None:
        """Return the model behind this backbone, as far as that is known without waiting."""
        backbone = self._find(name)
        return backbone.known_model if backbone else None

    def precision_of(self, name: str | None) -> Precision:
        """Return what this backbone computes in."""
        backbone = self._find(name)
        return backbone.precision if backbone else None

    def has_function(self, name: str | None) -> bool:
        """Return whether this backbone is a function."""
        backbone = self._find(name)
        return backbone is not None and backbone.is_function

    @property
    def known_models(self) -> list[str]:
        """The models behind all backbones, as far as they are known."""
        return sorted({backbone.known_model for backbone in self.by_name.values() if backbone.known_model})

    async def close(self) -> None:
        for backbone in self.by_name.values():
            await backbone.close()

    def _find(self, name: str | None) -> Target | None:
        return self.by_name.get(name or DEFAULT_BACKBONE)
