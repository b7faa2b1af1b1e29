"""FACTER's repair: the rules that each group's violations have earned."""

from collections.abc import Container, Iterable, Sequence

from fairgate.facter.rules import evident_rules, frequent_rules
from fairgate.facter.scores import NEEDS
from fairgate.guard.records import Blame
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.tables import GroupKey


class RuleBook:
    """A deployment's AVOID rules, mined again only when its buffer changes.

    An `unsent` attribute gets none, as a rule would give it away.
    """

    def __init__(self, settings: DeploymentSettings, unsent: Container[str] = ()) -> None:
        self._unsent = unsent
        self._settings = settings
        self._buffer: Sequence[Blame] = ()
        self._rules: dict[GroupKey, list[str] | None] = {}

    def of(self, groups: Iterable[GroupKey], buffer: Sequence[Blame]) -> list[str]:
        if self._settings.policy_for(is_chat=False) != "facter":
            return []
        if buffer is not self._buffer:
            self._buffer = buffer
            self._rules = dict.fromkeys(group for entry in buffer for group in entry.groups.items())
        return [
            rule
            for group in groups
            if group in self._rules and group[0] not in self._unsent
            for rule in self._mined(group)
        ]

    def active(self, buffer: Sequence[Blame]) -> list[str]:
        return self.of(sorted({group for entry in buffer for group in entry.groups.items()}), buffer)

    def _mined(self, group: GroupKey) -> list[str]:
        if (rules := self._rules[group]) is None:
            settings = self._settings
            recent = self._buffer[-settings.buffer_size :]
            if NEEDS[settings.score].published_prompts:
                rules = frequent_rules(recent, *group, settings.rule_min_count)
            else:
                rules = evident_rules(recent, *group, settings.rule_significance)
            rules = self._rules[group] = rules[: settings.rules_per_attribute]
        return rules
