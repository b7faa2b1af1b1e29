"""What a list was made with. Calibrations, anchors, probes and alarms all carry this value."""

from dataclasses import dataclass
from typing import Any

from fairgate.targets.base import Precision

# The `generation` of a list that was read from the answer to a caller's own chat.
CHAT = "chat"
_VOIDS_A_CALIBRATION = ("backbone", "embedder", "task", "k")


@dataclass(frozen=True, kw_only=True)
class MadeWith:
    """The model and the settings behind an answer. It is a stored format.

    Each comparison names the fields that it leaves out, so a new field counts in all until one does.
    """

    backbone: str
    embedder: str
    catalogue: str
    policy: str
    prompt_template: str | None
    generation: str
    temperature: float
    task: str
    k: int
    max_shift: float | None = None
    catalogue_version: int | None = None
    max_gaps: tuple[tuple[str, float], ...] | None = None
    masking: str | None = None
    named_backbone: str | None = None
    system_prompt: str | None = None
    reply: str = "titles"
    reply_path: str | None = None
    precision: Precision = None
    anchor: str = "masked"
    # A digest of the setting `merits`, where that is in use.
    extraction: str | None = None
    # Each outcome that is read from the reply, with its path.
    paths: tuple[tuple[str, str], ...] | None = None
    withheld: tuple[str, ...] | None = None

    def for_reuse(self) -> dict[str, Any]:
        """Return the fields that must be equal, beside the prompt and the offer, for one reply to serve for another."""
        return self._without("policy", "max_shift", "catalogue_version", "max_gaps", "masking", "withheld")

    def for_alarms(self) -> dict[str, Any]:
        """Return the fields that must be equal for pairs to add up to one alarm test."""
        return self._without("task", "k", "catalogue_version")

    def misfits(self, now: "MadeWith", published_prompts: bool = False) -> tuple[list[str], list[str]]:
        """Return what has changed since a calibration was made with this: what voids it, and what only weakens it."""
        before = self._for_calibration(published_prompts)
        after = now._for_calibration(published_prompts)
        changed = [name for name in before if before[name] != after[name]]
        voiding = [name for name in changed if name in _VOIDS_A_CALIBRATION]
        weakening = [name for name in changed if name not in _VOIDS_A_CALIBRATION]
        return voiding, weakening

    def _for_calibration(self, published_prompts: bool) -> dict[str, Any]:
        # A calibration's prompts hold no rules and, as published, no instruction. Only a limit of 0 changes them.
        alike = ("fair", "facter", "neutral") if published_prompts else ("fair", "facter")
        policy = "fair" if self.policy in alike else self.policy
        return self._without("catalogue_version", "max_gaps") | {"policy": policy, "max_shift": self.max_shift == 0}

    def _without(self, *names: str) -> dict[str, Any]:
        # Not `vars`: a decoded object holds no value of its own for a field that has its default.
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name not in names}
