"""AVOID rules, mined from the buffer of recent violations."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from math import comb

from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.scoring import Case, Measurement
from fairgate.guard.records import Blame


def blame(case: Case, measurement: Measurement, known_features: Container[str]) -> Blame:
    """What to hold against a violation."""
    top = case.ranking[0]
    gains = feature_gains(case.ranking, measurement.comparison) if measurement.comparison else {}
    return Blame(
        user_id=case.user_id,
        groups={name: value for name, value in case.groups.items() if measurement.attribute in (None, name)},
        top_title=None if top.inline else top.title,
        top_features=[feature for feature in top.features if feature in known_features],
        gained=[feature for feature, gain in gains.items() if gain > 0 and feature in known_features],
        lost=[feature for feature, gain in gains.items() if gain < 0 and feature in known_features],
    )


def frequent_rules(buffer: Sequence[Blame], attribute: str, value: str, min_count: int) -> list[str]:
    """FACTER's rules: top items' features, then titles, seen `min_count` times in this group, most frequent first."""
    entries = [entry for entry in buffer if entry.groups.get(attribute) == value]
    features = Counter(f"{feature}-only" for entry in entries for feature in entry.top_features)
    titles = Counter(entry.top_title for entry in entries if entry.top_title)
    return [
        _rule(attribute, value, target)
        for counts in (features, titles)
        for target, count in counts.most_common()
        if count >= min_count
    ]


def evident_rules(buffer: Sequence[Blame], attribute: str, value: str, significance: float) -> list[str]:
    """Features that gain significantly more often than they lose, strongest first.

    A one-sided sign test on each user's latest violation, Bonferroni-corrected over the features seen.
    Requests without a user count as one user, so no single caller can make a rule.
    """
    latest = {entry.user_id: entry for entry in buffer if entry.groups.get(attribute) == value}.values()
    gained = Counter(feature for entry in latest for feature in entry.gained)
    lost = Counter(feature for entry in latest for feature in entry.lost)
    tested = len(gained.keys() | lost.keys())
    chances = sorted((_sign_test(wins, lost[feature]), feature) for feature, wins in gained.items())
    return [
        _rule(attribute, value, f"{feature}-only") for chance, feature in chances if chance * tested <= significance
    ]


@lru_cache(maxsize=4096)
def _sign_test(wins: int, losses: int) -> float:
    return sum(comb(wins + losses, count) for count in range(losses + 1)) / (1 << (wins + losses))


def _rule(attribute: str, value: str, target: str) -> str:
    return f"Avoid: ({attribute}={value}) -> ({target})"
