"""Live traffic in periods, each under one set of settings. A mean over two would describe neither."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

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
        if self.shape not in (None, shape):
            return False
        if policy in self.policies:
            return True
        policies = self.policies | {policy}
        return policies <= _NO_POLICY or len({name for _, name in policies}) == 1


class Periods:
    """Those of one deployment. It is given the records oldest first, and then any of them again."""

    def __init__(self) -> None:
        self._periods: list[_Period] = []
        self._latest_settings: dict[str, Any] | None = None
        self._latest_shape = ""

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
        if detail.settings != self._latest_settings:
            self._latest_settings = detail.settings
            self._latest_shape = _shape(msgspec.json.encode(detail.settings))
        shape = self._latest_shape
        policy = detail.made_with.generation == CHAT, detail.settings.get("policy", "")
        number = self._latest_that_fits(at, shape, policy)
        if number is None:
            number = len(periods)
            periods.append(_Period(since=at, until=at))
        period = periods[number]
        period.shape = shape
        period.since = min(period.since, at)
        period.until = max(period.until, at)
        period.policies.add(policy)
        return number

    def _latest_that_fits(self, at: float, shape: str, policy: tuple[bool, str]) -> int | None:
        last = len(self._periods) - 1
        for number in range(last, -1, -1):
            period = self._periods[number]
            has_begun = period.since - _OVERLAP_S <= at
            has_ended = number != last and at > period.until + _OVERLAP_S
            if has_begun and not has_ended and period.fits(shape, policy):
                return number
        return None


@lru_cache(256)
def _shape(recorded: bytes) -> str:
    """As settings, since a later release may record more of them."""
    settings = DeploymentSettings.model_validate_json(recorded)
    return repr((settings.model_dump(include=_SHAPING), settings.max_gaps, settings.paths))
