"""FACTER's repair: the rules that each group's violations have earned."""

from collections.abc import Container, Iterable, Sequence

from fairgate.facter.rules import evident_rules, frequent_rules
from fairgate.facter.scores import NEEDS
from fairgate.guard.records.formats import Blame
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.tables import GroupKey


class RuleBook:
    """A deployment's AVOID rules, mined again only when its buffer changes.

    Args:
        unsent: The attributes that the model is never sent. They get no rules, as a rule would give them away.

    Example:
        rule_book = RuleBook(settings)
        rule_book.of([("gender", "F")], snapshot.buffer)  # ["Avoid: (gender=F) -> (Romance-only)"]
    """

    def __init__(self, settings: DeploymentSettings, unsent: Container[str] = ()) -> None:
        self._unsent = unsent
        self._settings = settings
        self._buffer: Sequence[Blame] = ()
        # Each group that the buffer blames, with its rules, or with None until they are first asked for.
        self._rules: dict[GroupKey, list[str] | None] = {}

    def of(self, groups: Iterable[GroupKey], buffer: Sequence[Blame]) -> list[str]:
        """Return the rules for a person in these groups. There are none if another policy than `facter` is set.

        Args:
            groups: Pairs of an attribute and its value.
            buffer: The recent violations. As long as it is the same object, its rules are not mined again.
        """
        if self._settings.policy not in (None, "facter"):
            return []
        if buffer is not self._buffer:
            self._buffer = buffer
            self._rules = dict.fromkeys(_blamed_groups(buffer))
        rules = []
        for group in groups:
            attribute, _ = group
            if group in self._rules and attribute not in self._unsent:
                rules.extend(self._rules_of_group(group))
        return rules

    def active(self, buffer: Sequence[Blame]) -> list[str]:
        """Return the rules of all groups, in the order of the groups' names."""
        return self.of(sorted(_blamed_groups(buffer)), buffer)

    def _rules_of_group(self, group: GroupKey) -> list[str]:
        """Return the group's rules, and mine them if that is not done yet."""
        rules = self._rules[group]
        if rules is None:
            rules = self._mine(group)
            self._rules[group] = rules
        return rules

    def _mine(self, group: GroupKey) -> list[str]:
        settings = self._settings
        attribute, value = group
        recent = self._buffer[-settings.buffer_size :]
        if NEEDS[settings.score].published_prompts:
            rules = frequent_rules(recent, attribute, value, settings.rule_min_count)
        else:
            rules = evident_rules(recent, attribute, value, settings.rule_significance)
        return rules[: settings.rules_per_attribute]


def _blamed_groups(buffer: Sequence[Blame]) -> set[GroupKey]:
    return {group for entry in buffer for group in entry.groups.items()}
