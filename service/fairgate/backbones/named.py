"""A process's backbones, by the names that deployments know them under."""

from fairgate.backbones.base import Backbone
from fairgate.deployment import DeploymentSettings
from fairgate.errors import BackboneError
from fairgate.made_with import MadeWith, Precision
from fairgate.settings import DEFAULT_BACKBONE


class Backbones(dict[str, Backbone]):
    def of(self, settings: DeploymentSettings) -> Backbone:
        """Raises `BackboneError`: another model must never stand in for the one that was named."""
        if (backbone := self.get(settings.backbone or DEFAULT_BACKBONE)) is None:
            raise BackboneError(f"this process has no backbone named {settings.backbone!r}: add it to BACKBONES")
        return backbone

    def known_model(self, settings: DeploymentSettings) -> str | None:
        backbone = self.get(settings.backbone or DEFAULT_BACKBONE)
        return backbone.known_model if backbone else None

    def precision(self, settings: DeploymentSettings, like: MadeWith | None = None) -> Precision:
        """Lists that are compared with one made in float32 are made in float32 too, on any CPU."""
        backbone = self.get(settings.backbone or DEFAULT_BACKBONE)
        return backbone.precision if backbone and (like is None or like.precision) else None

    @property
    def known_models(self) -> list[str]:
        return sorted({backbone.known_model for backbone in self.values() if backbone.known_model})

    async def close(self) -> None:
        for backbone in self.values():
            await backbone.close()
