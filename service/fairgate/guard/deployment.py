"""A deployment as a process holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fairgate.common.digest import digest
from fairgate.fairness.attributes import AttributeSchema
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.items import Embedder
from fairgate.guard.made_with import CHAT, MadeWith
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import DEFAULT_BACKBONE, NO_EMBEDDER
from fairgate.targets.base import Precision


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """A name with its settings and its items. `embedder` and `precision` are those of this process."""

    name: str
    settings: DeploymentSettings
    catalogue: Catalogue
    embedder: Embedder | None = None
    precision: Precision = None
    # The values of undeclared attributes that probes may try.
    seen_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def embedder_name(self) -> str:
        return self.embedder.name if self.embedder else NO_EMBEDDER

    @cached_property
    def schema(self) -> AttributeSchema:
        return AttributeSchema(self.settings.attributes, self.seen_values)

    @cached_property
    def cue_reader(self) -> CueReader:
        return CueReader([cues for name, one in self.settings.attributes.items() if (cues := one.cues_as(name))])

    def recorded_settings(self, is_chat: bool) -> dict[str, Any]:
        """The settings, with the policy that applies on this route."""
        return self._given_settings | {"policy": self.settings.policy_for(is_chat)}

    def made_with(self, model: str, *, task: str, k: int, is_chat: bool) -> MadeWith:
        """What such a list is made with now."""
        settings, catalogue = self.settings, self.catalogue
        # Until the catalogue is uploaded again, its vectors are those of the earlier embedder.
        embedders = dict.fromkeys((catalogue.embedder or self.embedder_name, self.embedder_name))
        return MadeWith(
            backbone=model,
            embedder=" and ".join(embedders),
            catalogue=settings.catalogue,
            policy=settings.policy_for(is_chat),
            prompt_template=settings.prompt_template,
            generation=CHAT if is_chat else settings.generation,
            temperature=float(settings.temperature),
            task=task,
            k=k,
            max_shift=settings.max_shift,
            catalogue_version=catalogue.version,
            max_gaps=tuple(sorted(settings.max_gaps.items())) or None,
            masking=self._masking,
            named_backbone=None if settings.backbone == DEFAULT_BACKBONE else settings.backbone,
            system_prompt=settings.system_prompt,
            reply=settings.reply,
            reply_path=settings.reply_path,
            paths=tuple(sorted(settings.paths.items())) or None,
            precision=self.precision,
            anchor=settings.anchor,
            extraction=settings.merits.fingerprint if settings.merits and settings.extracts else None,
        )

    def remade(self, then: MadeWith, model: str | None) -> MadeWith:
        """What a list like one that was made `then` is made with now, by `model`. Chats name their own."""
        is_chat = then.generation == CHAT
        model = then.backbone if is_chat else model or then.backbone
        return self.made_with(model, task=then.task, k=then.k, is_chat=is_chat)

    def still_makes(self, then: MadeWith, model: str | None) -> bool:
        return self.remade(then, model).for_alarms() == then.for_alarms()

    @cached_property
    def _given_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude_none=True)

    @cached_property
    def _masking(self) -> str | None:
        """A digest of the settings that keep attributes and cues out of prompts."""
        hidden = {
            name: (one.cues, one.send is False, one.phrases, bool(one.names))
            for name, one in self.settings.attributes.items()
            if one.cues or one.send is False or one.phrases or one.names
        }
        return digest(hidden, size=4).hex() if hidden else None
