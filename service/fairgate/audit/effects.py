"""Which features each group gains and loses, from probes that change one attribute."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr

from fairgate.audit import intervals
from fairgate.audit.intervals import BUCKETS
from fairgate.audit.numbered import GroupKey
from fairgate.audit.pairs import Pairs
from fairgate.audit.results import Effect, Estimate, Group

SIGNIFICANCE = 0.05


def signed_effects(pairs: Pairs) -> dict[GroupKey, tuple[int, list[Effect]]]:
    """For each group, its probed users and each feature's gain, with an uncorrected p-value.

    A pair counts for both of its values, with opposite signs, and each user's pairs are averaged. If the attribute has
    no effect, each average is symmetric about 0, so `Σx/√Σx²` is at most about normal: a sign-flip test.
    """
    gains, features, found = pairs.gains(), list(pairs.features), {}
    for key, number in pairs.groups.items():
        own, other = (np.flatnonzero(pairs.table[side] == number) for side in ("group", "other_group"))
        users, places, counts = np.unique(
            pairs.table.ints("user")[[*own, *other]], return_inverse=True, return_counts=True
        )
        averaging = csr_array((1 / counts[places], (places, np.arange(len(places)))))
        by_user = csr_array(averaging @ vstack([gains[own], -gains[other]], format="csr"))
        totals, squares = by_user.sum(axis=0), (by_user * by_user).sum(axis=0)
        moved = np.flatnonzero(squares > 1e-18)

        buckets, in_bucket, sizes = np.unique(users % BUCKETS, return_inverse=True, return_counts=True)
        by_bucket = (csr_array((np.ones(len(users)), (in_bucket, np.arange(len(users))))) @ by_user)[:, moved].toarray()
        drawn = intervals.weights()[:, buckets]
        drawn = drawn[drawn.any(axis=1)]
        bounds = np.percentile(drawn @ by_bucket / (drawn @ sizes)[:, None], [2.5, 97.5], axis=0).T.tolist()
        effects = []
        for feature, (low, high) in zip(
            moved.tolist(), bounds if len(users) > 1 else repeat((None, None)), strict=False
        ):
            gain = Estimate(float(totals[feature]) / len(users), low, high, len(places), len(users))
            chance = float(2 * ndtr(-abs(totals[feature]) / squares[feature] ** 0.5))
            effects.append(Effect(features[feature], gain, chance))
        found[key] = len(users), sorted(effects, key=lambda effect: -abs(effect.gain.value or 0))
    return found


def conclude(groups: Sequence[Group], min_group: int) -> None:
    """Correct all p-values together (Holm), and give each group its status."""
    effects = sorted((effect for group in groups for effect in group.effects), key=lambda effect: effect.p_value)
    corrected = 0.0
    for rank, effect in enumerate(effects):
        effect.p_value = corrected = min(1.0, max(corrected, effect.p_value * (len(effects) - rank)))
        effect.significant = corrected <= SIGNIFICANCE
    for group in groups:
        if any(effect.significant for effect in group.effects):
            group.status = "treated differently"
        elif group.probed_users and group.status != "untested":
            group.status = "too small" if group.probed_users < min_group else "no difference found"
