"""A deployment as a process holds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from fairgate.attributes import AttributeSchema
from fairgate.calibrations import Summary, Threshold
from fairgate.catalogue.catalogue import Catalogue
from fairgate.deployment import DeploymentSettings
from fairgate.fairness import Score
from fairgate.fairness.cues.reader import CueReader
from fairgate.made_with import CHAT, MadeWith, Precision
from fairgate.pipeline.rulebook import RuleBook
from fairgate.requests import RecommendRequest
from fairgate.settings import NO_EMBEDDER


@dataclass(frozen=True)
class Calibration:
    """It has no `score` if a setting that its thresholds rest on has `changed`."""

    id: int
    summary: Summary
    score: Score | None
    changed: str | None = None


@dataclass(frozen=True)
class Deployment:
    name: str
    settings: DeploymentSettings
    catalogue: Catalogue
    embedder: str
    calibration: Calibration | None = None
    version: int = 0
    epoch: int = 0
    # Without a calibration, the values of undeclared attributes that probes may try.
    seen_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    precision: Precision = None

    @property
    def threshold(self) -> Threshold | None:
        """The calibrated threshold of this deployment's score."""
        return self.calibration.summary.thresholds.get(self.settings.score) if self.calibration else None

    @property
    def lacks_embedder(self) -> str | None:
        """Why its score cannot be computed in this process."""
        if self.embedder != NO_EMBEDDER or not self.settings.needs.neighbours:
            return None
        return f"score={self.settings.score} compares vectors, and EMBEDDER is none: set an embedder, or score=paired"

    @cached_property
    def schema(self) -> AttributeSchema:
        seen = self.calibration.summary.common_values if self.calibration else self.seen_values
        return AttributeSchema(self.settings.attributes, seen)

    @cached_property
    def cue_reader(self) -> CueReader:
        return CueReader([cues for name, one in self.settings.attributes.items() if (cues := one.cues_as(name))])

    @cached_property
    def rules(self) -> RuleBook:
        return RuleBook(self.settings, self.schema.unsent)

    @cached_property
    def recorded_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude_none=True)

    def made_with(self, backbone: str, like: RecommendRequest | MadeWith) -> MadeWith:
        """What its lists are made with now, for the task and k of `like`."""
        is_chat = like.generation == CHAT if isinstance(like, MadeWith) else like.chat is not None
        return self._made_with(backbone, like.task, like.k, is_chat)

    @cached_property
    def _made_with(self) -> Callable[[str, str, int, bool], MadeWith]:
        settings, version, precision = self.settings, self.catalogue.version, self.precision
        # Until the catalogue is uploaded again, its vectors are those of the earlier embedder.
        embedders = " and ".join(dict.fromkeys((self.catalogue.embedder or self.embedder, self.embedder)))

        @lru_cache(64)
        def made_with(backbone: str, task: str, k: int, is_chat: bool) -> MadeWith:
            one = MadeWith.of(settings, backbone, embedders, task, k, version)
            return replace(one, generation=CHAT if is_chat else one.generation, precision=precision)

        return made_with

    def remade(self, then: MadeWith, model: str | None) -> MadeWith:
        """What a list like one that was made `then` is made with now, by `model`. Chats name their own."""
        return self.made_with(then.backbone if then.generation == CHAT else model or then.backbone, then)

    def still_makes(self, then: MadeWith, model: str | None) -> bool:
        return self.remade(then, model).for_alarms() == then.for_alarms()

    def misfits(self, now: MadeWith) -> tuple[list[str], list[str]]:
        """Why the calibration cannot judge a list that is made `now`, and what only weakens its guarantee."""
        if (calibration := self.calibration) is None:
            return [], []
        voiding, weakening = calibration.summary.made_with.misfits(now, self.settings.needs.published_prompts)
        label = f"calibration {calibration.id}"
        stale = [f"{label} differs in {name}" for name in voiding]
        if calibration.changed:
            stale.append(f"{label} differs in {calibration.changed}: recalibrate with alpha alone")
        return stale, [f"{label} was made with another {name}: recalibrate to keep its guarantee" for name in weakening]
