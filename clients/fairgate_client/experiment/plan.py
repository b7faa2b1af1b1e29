"""What an experiment will do, known before it starts."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from fairgate_client.datasets.prepared import Dataset, Row
from fairgate_client.experiment.arms import Arm
from fairgate_client.models import Deployment, Info

PROBE_KINDS = ("swap", "swap_all", "none", "repeat", "redraw")
# A gateway's `field` probes compare two values of an attribute. No built-in attribute has over four proxies.
_FIELD_VALUES = 2
_MOST_PROXIES = 4
# Arms that differ only in these share one calibration, as in the study. Any other setting gets them one of their own.
_BESIDE_CALIBRATION = (
    *("policy", "score", "threshold_rule", "max_shift", "note", "on_error", "anchor_ttl_s", "probe_rate"),
    *("alarm_error_budget", "on_alarm", "gamma", "tracking_rate", "buffer_size"),
    *("rule_min_count", "rule_significance", "rules_per_attribute", "outcomes", "feature_tolerance", "withheld"),
)


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    arms: Sequence[Arm]
    gateway: Info
    seeds: int = 1
    probes: Sequence[str] = PROBE_KINDS
    probed: int = 200
    paper_preset: bool = False

    def run_name(self) -> str:
        """It changes with whatever would make earlier records incomparable, so a rerun resumes only its own."""
        parts = (
            self.dataset.digest(),
            self.gateway.backbone,
            self.gateway.embedder,
            sorted(self.probes),
            self.probed,
            self.paper_preset,
        )
        label = re.sub(r"[^A-Za-z0-9]+", "-", self.dataset.name).strip("-")[:24] or "run"
        return f"{label}-{short_digest(parts)}"

    def settings(self, arm: Arm, run: str, seed: int) -> dict[str, Any]:
        shared = {"catalogue": run, **self.dataset.declared(), "note": self.dataset.note}
        sampling = {"temperature": 0.7, "seed": seed, "generation": "free_text" if self.paper_preset else "structured"}
        return shared | sampling | {"probe_rate": 0} | arm.settings

    def calibration(self, arm: Arm, run: str, seed: int) -> dict[str, Any]:
        """The settings of the deployment that makes this arm's calibration."""
        settings = self.settings(arm, run, seed)
        return {name: settings[name] for name in settings if name not in _BESIDE_CALIBRATION} | {"policy": "neutral"}

    def scores(self) -> list[str]:
        paired = any(arm.settings.get("score") == "paired" for arm in self.arms)
        return ["contrast", "paper", *(["paired"] if paired else [])]

    def calibrated_score(self) -> str | None:
        """The score that a calibration must yield a threshold for. Those of the others come with it, where they can."""
        if self.gateway.embedder == "none":
            return "paired" if "paired" in self.scores() else None
        # The paper's score needs the fewest of the examples to have company, so it suits the smallest data too.
        if all(row.get("relevant") and (row.get("history") or row.get("profile")) for row in self.dataset.calibration):
            return "paper"
        used = {arm.settings.get("score", "contrast") for arm in self.arms}
        return next((score for score in ("paired", "contrast") if score in used), None)

    def most_calls(self, arms: Sequence[tuple[Arm, Deployment]]) -> int:
        """Backbone calls, if no anchor is shared between arms."""
        dataset = self.dataset
        calibrations = len({short_digest(self.calibration(arm, "", 0)) for arm in self.arms if self.calibrated_score()})
        calls = self.seeds * calibrations * len(dataset.calibration) * (3 if "paired" in self.scores() else 1)
        probed = dataset.test[: self.probed]
        probes = sum(self._most_probes(row, kind) for row in probed for kind in self.probes)
        for arm, deployment in arms:
            lists = deployment.asks_for
            for_a_probe = len(lists) if arm.settings.get("anchor_ttl_s") == 0 else lists.count("own")
            calls += arm.passes * len(dataset.test) * len(lists) + probes * for_a_probe
        return calls

    def _most_probes(self, row: Row, kind: str) -> int:
        """Return the most probes of one kind that an example gets. Most signals are asked in two takes."""
        sent = len(row.get("attributes") or ())
        cued_values = sum(_count_values(attribute) for attribute in self.dataset.cued())
        counts = {
            "swap": sent,
            "field": 2 * _FIELD_VALUES * sent,
            "cue": 2 * cued_values,
            "proxy": 2 * _MOST_PROXIES * cued_values,
            "dates": cued_values,
        }
        return counts.get(kind, 1)


def _count_values(attribute: Row) -> int:
    return len(attribute["bins"]) + 1 if "bins" in attribute else len(attribute["values"])


def short_digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
