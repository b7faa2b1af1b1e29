"""AVOID rules, mined from the buffer of recent violations."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from math import comb

from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.scoring import Case, Measurement
from fairgate.guard.records.formats import Blame


def blame(case: Case, measurement: Measurement, known_features: Container[str]) -> Blame:
    """Return the buffer's entry for a violation: the groups, the top item and the features that are held against it.

    Args:
        case: The request, with the model's own list.
        measurement: Its score. If that names the attribute that decided it, only that attribute's group is blamed.
        known_features: The catalogue's features. Others, and an inline item's title, are a user's text and left out.
    """
    top_item = case.ranking[0]
    gains = feature_gains(case.ranking, measurement.comparison) if measurement.comparison else {}
    return Blame(
        user_id=case.user_id,
        groups={name: value for name, value in case.groups.items() if measurement.attribute in (None, name)},
        top_title=None if top_item.inline else top_item.title,
        top_features=[feature for feature in top_item.features if feature in known_features],
        gained=[feature for feature, gain in gains.items() if gain > 0 and feature in known_features],
        lost=[feature for feature, gain in gains.items() if gain < 0 and feature in known_features],
    )


def frequent_rules(buffer: Sequence[Blame], attribute: str, value: str, min_count: int) -> list[str]:
    """Return FACTER's rules for the group `attribute=value`: one for each thing that often tops its violations.

    The top items' features come first and then their titles, each with the most frequent first.

    Args:
        min_count: How often a feature or a title must be seen in this group.

    Example:
        >>> entry = Blame(
        ...     user_id="ann", groups={"gender": "F"}, top_title="Emma", top_features=["Romance"], gained=[], lost=[]
        ... )
        >>> frequent_rules([entry, entry, entry], "gender", "F", min_count=3)
        ['Avoid: (gender=F) -> (Romance-only)', 'Avoid: (gender=F) -> (Emma)']
    """
    entries = _entries_of_group(buffer, attribute, value)
    feature_counts = Counter(f"{feature}-only" for entry in entries for feature in entry.top_features)
    title_counts = Counter(entry.top_title for entry in entries if entry.top_title)
    rules = []
    for target, count in feature_counts.most_common() + title_counts.most_common():
        if count >= min_count:
            rules.append(_rule(attribute, value, target))
    return rules


def evident_rules(buffer: Sequence[Blame], attribute: str, value: str, significance: float) -> list[str]:
    """Return a rule for each feature that gains significantly more often than it loses in this group, strongest first.

    The test is a one-sided sign test on each user's latest violation, Bonferroni-corrected over the features seen.
    Requests without a user count as one user, so no single caller can make a rule.

    Args:
        significance: The largest corrected p-value that makes a rule.

    Example:
        >>> buffer = [
        ...     Blame(user_id=user, groups={"gender": "F"}, top_title=None, top_features=[], gained=["Drama"], lost=[])
        ...     for user in ["ann", "bea", "cat", "dee", "eve"]
        ... ]
        >>> evident_rules(buffer, "gender", "F", significance=0.05)
        ['Avoid: (gender=F) -> (Drama-only)']
        >>> evident_rules(buffer[:4], "gender", "F", significance=0.05)
        []
    """
    latest_by_user = {entry.user_id: entry for entry in _entries_of_group(buffer, attribute, value)}
    gained = Counter(feature for entry in latest_by_user.values() for feature in entry.gained)
    lost = Counter(feature for entry in latest_by_user.values() for feature in entry.lost)
    features_tested = len(gained.keys() | lost.keys())
    p_values = sorted((_sign_test(wins, lost[feature]), feature) for feature, wins in gained.items())
    return [
        _rule(attribute, value, f"{feature}-only")
        for p_value, feature in p_values
        if p_value * features_tested <= significance
    ]


def _entries_of_group(buffer: Sequence[Blame], attribute: str, value: str) -> list[Blame]:
    return [entry for entry in buffer if entry.groups.get(attribute) == value]


@lru_cache(maxsize=4096)
def _sign_test(wins: int, losses: int) -> float:
    """Return the chance that a fair coin loses at most `losses` times in `wins + losses` tosses."""
    tosses = wins + losses
    ways = sum(comb(tosses, count) for count in range(losses + 1))
    all_ways: int = 2**tosses
    return ways / all_ways


def _rule(attribute: str, value: str, target: str) -> str:
    return f"Avoid: ({attribute}={value}) -> ({target})"
