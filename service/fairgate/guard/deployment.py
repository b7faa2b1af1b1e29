"""A deployment as a process holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fairgate.common.digest import digest
from fairgate.fairness.attributes import Attribute, AttributeSchema
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.items import Embedder
from fairgate.guard.anchors.base import Anchor
from fairgate.guard.learned import Learned
from fairgate.guard.made_with import CHAT, MadeWith
from fairgate.guard.settings import LEARNING_PROBE_RATE, DeploymentSettings, Policy
from fairgate.settings import DEFAULT_BACKBONE, NO_EMBEDDER
from fairgate.targets.base import Precision


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """A name with its settings and its items.

    Attributes:
        embedder: This process's embedder.
        precision: What its backbone computes in, in this process.
        serves_a_function: Whether a gateway runs it on a Python function, which gets requests and no prompts.
        seen_values: The values of undeclared attributes that probes may try.
        binned: The bins that an audit chose for undeclared attributes that are numbers.
        learned: What a gateway has learned from its traffic.

    Example:
        Deployment(name="jobs", settings=DeploymentSettings(max_shift=0.1), catalogue=Catalogue("default", None))
    """

    name: str
    settings: DeploymentSettings
    catalogue: Catalogue
    embedder: Embedder | None = None
    precision: Precision = None
    serves_a_function: bool = False
    seen_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    binned: Mapping[str, Attribute] = field(default_factory=dict)
    learned: Learned = field(default_factory=Learned)

    @property
    def embedder_name(self) -> str:
        return self.embedder.name if self.embedder else NO_EMBEDDER

    @cached_property
    def schema(self) -> AttributeSchema:
        """Turns a request's attributes into values and groups."""
        return AttributeSchema(
            self.settings.attributes,
            self.seen_values,
            self.binned,
            withheld=self.settings.withheld,
            learned_values=self.learned.values,
            learned_bins=self.learned.bins,
        )

    @cached_property
    def cue_reader(self) -> CueReader:
        """Finds the cues of those attributes that have any."""
        return self.settings.cue_reader()

    @cached_property
    def anchor(self) -> Anchor:
        """How its anchors are made."""
        return self.settings.chosen_anchor

    @cached_property
    def promise(self) -> str | None:
        """The words that open a refusal, if it promises that who asks plays little or no part."""
        if self.settings.limit:
            return f"deployment {self.name!r} has a limit"
        if self.settings.policy == "blind":
            return f"deployment {self.name!r} has policy=blind"
        return None

    @cached_property
    def settings_digest(self) -> str:
        """A digest of the settings that a verdict speaks for. It is the same in every process."""
        made_with = self.made_with(model="", task="", k=0, is_chat=False)
        of_settings = replace(made_with, embedder="", precision=None).for_alarms()
        return digest(of_settings, self._given_settings["attributes"], size=8).hex()

    @cached_property
    def is_learning(self) -> bool:
        """Whether it probes faster than usual, as it has had no verdict under its present settings."""
        return self.settings.probe_rate is None and self.learned.ended_for != self.settings_digest

    @property
    def probe_rate(self) -> float:
        """The share of requests that are probed now."""
        return LEARNING_PROBE_RATE if self.is_learning else self.settings.usual_probe_rate

    def policy_for(self, is_chat: bool) -> Policy:
        """Return the policy on a route. Unless one is set, FACTER runs only where Fairgate writes a prompt."""
        if self.settings.policy:
            return self.settings.policy
        return "neutral" if is_chat or self.serves_a_function else "facter"

    def recorded_settings(self, is_chat: bool) -> dict[str, Any]:
        """Return the settings, with the policy that applies on this route."""
        return self._given_settings | {"policy": self.policy_for(is_chat)}

    def made_with(self, model: str, *, task: str, k: int, is_chat: bool) -> MadeWith:
        """Return what this model's answer to such a request is made with now."""
        settings = self.settings
        catalogue = self.catalogue
        # Until the catalogue is uploaded again, its vectors are those of the earlier embedder.
        embedders = dict.fromkeys((catalogue.embedder or self.embedder_name, self.embedder_name))
        return MadeWith(
            backbone=model,
            embedder=" and ".join(embedders),
            catalogue=settings.catalogue,
            policy=self.policy_for(is_chat),
            prompt_template=settings.prompt_template,
            generation=CHAT if is_chat else settings.generation,
            temperature=float(settings.temperature),
            task=task,
            k=k,
            max_shift=settings.max_shift,
            catalogue_version=catalogue.version,
            max_gaps=tuple(sorted(settings.max_gaps.items())) or None,
            masking=self._masking,
            # A chat's prompt is its caller's, and never held the attributes.
            withheld=None if is_chat and not self.serves_a_function else tuple(sorted(settings.withheld)) or None,
            named_backbone=None if settings.backbone == DEFAULT_BACKBONE else settings.backbone,
            system_prompt=settings.system_prompt,
            reply=settings.reply,
            reply_path=settings.reply_path,
            paths=tuple(sorted(settings.paths.items())) or None,
            precision=self.precision,
            anchor=settings.anchor,
            extraction=self.anchor.extraction_digest,
        )

    def remade(self, then: MadeWith, model: str | None) -> MadeWith:
        """Return what an answer like one that was made `then` is made with now, by `model`."""
        is_chat = then.generation == CHAT
        # A chat names its own model, but has no say in which function answers it.
        if model is None or (is_chat and not self.serves_a_function):
            model = then.backbone
        return self.made_with(model, task=then.task, k=then.k, is_chat=is_chat)

    def still_makes(self, then: MadeWith, model: str | None) -> bool:
        """Return whether answers are still made as they were `then`, so that earlier probes speak for them."""
        return self.remade(then, model).for_alarms() == then.for_alarms()

    @cached_property
    def _given_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude_none=True)

    @cached_property
    def _masking(self) -> str | None:
        """A digest of the settings that keep attributes and cues out of prompts."""
        hidden = {}
        for name, attribute in self.settings.attributes.items():
            masking = attribute.cues, attribute.send is False, attribute.phrases, bool(attribute.names)
            if any(masking):
                hidden[name] = masking
        return digest(hidden, size=4).hex() if hidden else None
