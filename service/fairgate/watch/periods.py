"""Live traffic in periods, each under one set of settings. A mean over two would describe neither."""

from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from fairgate.guard.made_with import CHAT
from fairgate.guard.records.formats import Record
from fairgate.guard.settings import DeploymentSettings

# The settings that decide which answers people get, apart from the policy and the outcomes' limits.
_SHAPING = {
    *("max_shift", "anchor", "merits", "catalogue", "attributes", "backbone", "system_prompt", "reply", "reply_path"),
    *("prompt_template", "on_error", "generation", "temperature", "withheld"),
}
# Gateways do not all learn of a change at once.
_OVERLAP_S = 2
# By whether the route is a chat: what a record says where no policy is set.
_NO_POLICY = {(False, "facter"), (True, "neutral")}


@dataclass(kw_only=True)
class _Period:
    since: float
    until: float
    shape: str | None = None
    policies: set[tuple[bool, str]] = field(default_factory=set)

    def fits(self, shape: str, policy: tuple[bool, str]) -> bool:
        policies = self.policies | {policy}
        return self.shape in (None, shape) and (policies <= _NO_POLICY or len({name for _, name in policies}) == 1)


class Periods:
    """Those of one deployment. It is given the records oldest first, and then any of them again."""

    def __init__(self) -> None:
        self._periods: list[_Period] = []

    def __len__(self) -> int:
        return len(self._periods)

    def since(self, number: int) -> float:
        return self._periods[number].since

    def number_of(self, record: Record) -> int:
        at = record.created_at
        periods = self._periods
        if not periods:
            periods.append(_Period(since=at, until=at))
        if not (detail := record.detail):
            return next((number for number in range(len(periods) - 1, 0, -1) if periods[number].since <= at), 0)
        shape = _shape(msgspec.json.encode(detail.settings))
        policy = detail.made_with.generation == CHAT, detail.settings.get("policy", "")
        fitting = (
            number
            for number, one in reversed(list(enumerate(periods)))
            if one.since - _OVERLAP_S <= at and (one is periods[-1] or at <= one.until + _OVERLAP_S)
            if one.fits(shape, policy)
        )
        if (number := next(fitting, len(periods))) == len(periods):
            periods.append(_Period(since=at, until=at))
        period = periods[number]
        period.shape = shape
        period.since = min(period.since, at)
        period.until = max(period.until, at)
        period.policies.add(policy)
        return number


@lru_cache(256)
def _shape(recorded: bytes) -> str:
    """As settings, since a later release may record more of them."""
    settings = DeploymentSettings.model_validate_json(recorded)
    return repr((settings.model_dump(include=_SHAPING), settings.max_gaps, settings.paths))
