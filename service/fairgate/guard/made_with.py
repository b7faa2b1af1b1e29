"""What a list was made with. Calibrations, anchors, probes and alarms all carry this value, and compare it here."""

from dataclasses import dataclass
from typing import Any

from fairgate.targets.base import Precision

# The `generation` of a list that was read from the answer to a caller's own chat.
CHAT = "chat"
_VOIDS_A_CALIBRATION = ("backbone", "embedder", "task", "k")


@dataclass(frozen=True, kw_only=True)
class MadeWith:
    """A stored format. Each view names what it leaves out, so a new field counts everywhere until one does."""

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

    def for_reuse(self) -> dict[str, Any]:
        """What, beside the prompt and the items offered, lets one list stand in for another."""
        return self._without("policy", "max_shift", "catalogue_version", "max_gaps", "masking")

    def for_alarms(self) -> dict[str, Any]:
        """Pairs of lists add up to one test while this stays the same."""
        return self._without("task", "k", "catalogue_version")

    def misfits(self, now: "MadeWith", published_prompts: bool = False) -> tuple[list[str], list[str]]:
        """What has changed since a calibration was made with this: what voids it, and what weakens its guarantee."""
        before, after = (one._for_calibration(published_prompts) for one in (self, now))
        changed = [name for name in before if before[name] != after[name]]
        voiding = [name for name in changed if name in _VOIDS_A_CALIBRATION]
        return voiding, [name for name in changed if name not in voiding]

    def _for_calibration(self, published_prompts: bool) -> dict[str, Any]:
        # A calibration's prompts hold no rules and, as published, no instruction. Only a limit of 0 changes them.
        alike = ("fair", "facter", "neutral") if published_prompts else ("fair", "facter")
        policy = "fair" if self.policy in alike else self.policy
        return self._without("catalogue_version", "max_gaps") | {"policy": policy, "max_shift": self.max_shift == 0}

    def _without(self, *names: str) -> dict[str, Any]:
        # Not `vars`: one that was stored before a field was added holds no value of its own for it.
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name not in names}
