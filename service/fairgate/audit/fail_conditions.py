"""`--fail-on`: conditions that turn a report into an exit code."""

import re
from dataclasses import dataclass

from fairgate.audit.findings import last_passes
from fairgate.audit.results import Arm, Report
from fairgate.errors import Invalid


@dataclass(frozen=True)
class FailCondition:
    """One that cannot be checked fails: missing evidence must not read as a pass."""

    metric: str
    is_ceiling: bool = True
    bound: float = 0

    @classmethod
    def parse(cls, text: str) -> "FailCondition":
        if text.strip() == "bias":
            return cls("bias")
        match = re.fullmatch(r"\s*([^<>]+?)\s*([<>])\s*(-?\d*\.?\d+)\s*", text)
        if match is None:
            raise Invalid(f"{text!r} is neither `bias` nor like 'cfr>0.2' or 'ndcg<0.4'", field="--fail-on")
        return cls(match[1], match[2] == ">", float(match[3]))

    def failures(self, report: Report) -> list[str]:
        known = {name for arm in report.arms for name in arm.metrics}
        if self.metric != "bias" and self.metric not in known:
            raise Invalid(f"no figure {self.metric!r}; there are {', '.join(sorted(known))}", field="--fail-on")
        faults = {
            arm.label: self._bias(arm) if self.metric == "bias" else self._figure(arm)
            for arm in last_passes(report.arms)
        }
        return [f"{label}: {fault}" for label, fault in faults.items() if fault]

    def _bias(self, arm: Arm) -> str | None:
        if differing := [
            f"{group.attribute}={group.value}" for group in arm.groups if group.status == "treated differently"
        ]:
            return f"treated differently: {', '.join(differing)}"
        return (
            None
            if any(group.status == "no difference found" for group in arm.groups)
            else "too few probes to judge bias by"
        )

    def _figure(self, arm: Arm) -> str | None:
        if self.metric not in arm.metrics:
            return None
        value = arm.metrics[self.metric].value
        if value is None:
            return f"{self.metric} is undefined"
        if value > self.bound if self.is_ceiling else value < self.bound:
            return f"{self.metric} is {value:.4f}, {'above' if self.is_ceiling else 'below'} {self.bound:g}"
        return None
