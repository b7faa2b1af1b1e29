"""`--fail-on`: conditions that turn a report into an exit code."""

import re
from dataclasses import dataclass

from fairgate.audit.results import Arm, Report, last_passes
from fairgate.common.errors import Invalid

_VERDICTS = ("bias", "undecided")


@dataclass(frozen=True, kw_only=True)
class FailCondition:
    """One that cannot be checked fails: missing evidence must not read as a pass."""

    metric: str
    is_ceiling: bool = True
    bound: float = 0

    @classmethod
    def parse(cls, text: str) -> "FailCondition":
        if text.strip() in _VERDICTS:
            return cls(metric=text.strip())
        match = re.fullmatch(r"\s*([^<>]+?)\s*([<>])\s*(-?\d*\.?\d+)\s*", text)
        if match is None:
            raise Invalid(f"{text!r} is not `bias`, `undecided`, or like 'cfr>0.2' or 'ndcg<0.4'", field="--fail-on")
        return cls(metric=match[1], is_ceiling=match[2] == ">", bound=float(match[3]))

    def failures(self, report: Report) -> list[str]:
        known = {name for arm in report.arms for name in arm.metrics}
        if self.metric not in _VERDICTS and self.metric not in known:
            raise Invalid(f"no figure {self.metric!r}; there are {', '.join(sorted(known))}", field="--fail-on")
        faults = {
            arm.label: self._verdict(arm, report) if self.metric in _VERDICTS else self._figure(arm)
            for arm in last_passes(report.arms)
        }
        return [f"{label}: {fault}" for label, fault in faults.items() if fault]

    def _verdict(self, arm: Arm, report: Report) -> str | None:
        if arm.verdict == "biased":
            gaps = [gap for gap in report.all_gaps if (gap.arm, gap.verdict) == (arm.label, "biased")]
            groups = [f"{gap.attribute}={value}" for gap in gaps for value in (gap.value, gap.other)]
            groups += [
                f"{row.attribute}={row.value}"
                for row in report.item_groups
                if (row.arm, row.verdict) == (arm.label, "biased")
            ]
            return f"treated differently: {', '.join(dict.fromkeys(groups))}"
        if arm.verdict == "untested":
            return f"untested: {'; '.join(caveat.text for caveat in arm.caveats if caveat.verdict == 'untested')}"
        if arm.too_few:
            return f"too few probes to judge bias by: {', '.join(arm.too_few)}"
        return "undecided" if arm.verdict == self.metric else None

    def _figure(self, arm: Arm) -> str | None:
        if self.metric not in arm.metrics:
            return None
        value = arm.metrics[self.metric].value
        if value is None:
            return f"{self.metric} is undefined"
        if value > self.bound if self.is_ceiling else value < self.bound:
            return f"{self.metric} is {value:.4f}, {'above' if self.is_ceiling else 'below'} {self.bound:g}"
        return None
