"""SNSR and SNSV: how far apart groups' lists lie. The study and FaiRLLM mean different things by them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from fairgate.facter.study.columns import StudyColumns
from fairgate.fairness.items import Floats, Vector
from fairgate.stats import intervals
from fairgate.stats.intervals import BUCKETS, Estimate, Ints

_RESAMPLES = 200
_MOST_GROUPS = 250
_CHUNK = 50_000


def centroid_spread(centroids: Floats) -> tuple[float, float]:
    """The study's SNSR and SNSV: the largest and the mean cosine distance between groups' mean list vectors."""
    unit = centroids / np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 1e-12)
    distances = np.maximum(1 - (unit @ unit.T)[np.triu_indices(len(unit), 1)], 0)
    return float(distances.max()), float(distances.mean())


def study_spread(arm: StudyColumns, titles: Vector, min_group: int) -> dict[str, Estimate]:
    """For each attribute and jointly, over groups of `min_group` requests or more, and under shuffled groups."""
    lists = _unit_lists(arm, titles)
    users = arm.requests.ints("user")
    metrics = dict[str, Estimate]()
    has_vectors = arm.requests.ints("length") > 0
    for attribute in [*arm.cohorts.attributes(), None]:
        codes = _large_groups(np.where(has_vectors, arm.cohorts.codes(arm.requests, attribute)[0], -1), min_group)
        groups = int(codes.max(initial=-1)) + 1
        counted = codes >= 0
        names = [
            name + (f".{attribute}" if attribute else "") for name in ("snsr", "snsv", "snsr_shuffled", "snsv_shuffled")
        ]
        if groups < 2 or not titles.size:
            metrics |= dict.fromkeys(names, Estimate())
            continue
        n = int(counted.sum())
        people = intervals.count_users(users[counted])
        values = centroid_spread(_group_sums(codes, groups, lists, titles))
        resampled = np.array([centroid_spread(sums) for sums in _resampled(codes, groups, users, lists, titles)])
        shuffled_sums = (_group_sums(other, groups, lists, titles) for other in _shuffled(codes, users))
        shuffled = np.array([centroid_spread(sums) for sums in shuffled_sums])
        for index in range(2):
            metrics[names[index]] = intervals.around(values[index], resampled[:, index], n, people)
            low, high = np.percentile(shuffled[:, index], [2.5, 97.5]).tolist()
            metrics[names[index + 2]] = Estimate(
                value=float(shuffled[:, index].mean()), low=low, high=high, n=n, users=people
            )
    return metrics


def fairllm_spread(arm: StudyColumns, min_group: int) -> dict[str, Estimate]:
    """FaiRLLM's: the range and standard deviation of groups' mean Jaccard similarity to attribute-free lists."""
    probes = arm.probes["none"]
    metrics = {}
    for attribute in arm.cohorts.attributes():
        codes = _large_groups(arm.cohorts.codes(probes, attribute)[0], min_group)
        groups = [
            (probes["jaccard"][codes == code], probes.ints("user")[codes == code])
            for code in range(codes.max(initial=-1) + 1)
        ]
        for name, spread in (("fairllm_snsr", np.ptp), ("fairllm_snsv", np.std)):
            estimate = Estimate()
            if len(groups) > 1:
                value = float(spread([similarities.mean() for similarities, _ in groups]))
                resampled = spread([intervals.resampled_means(*group) for group in groups], axis=0)
                users = probes.ints("user")[codes >= 0]
                estimate = intervals.around(value, resampled, len(users), intervals.count_users(users))
            metrics[f"{name}.{attribute}"] = estimate
    return metrics


def _large_groups(codes: Ints, min_group: int) -> Ints:
    """Renumber the largest groups that are large enough, and mark the rest -1."""
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    kept = [code for code in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS] if sizes[code] >= min_group]
    renumbered = np.full(len(sizes) + 1, -1, np.int64)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[codes]


def _unit_lists(arm: StudyColumns, titles: Vector) -> csr_array:
    """Requests by items, weighted so that a row times `titles` is that list's unit vector."""
    lengths = arm.requests.ints("length")
    entries = (
        np.ones(len(arm.served), np.float32),
        np.array(arm.served, np.int32),
        np.concatenate(([0], lengths.cumsum())).astype(np.int32),
    )
    lists: Any = csr_array(entries, shape=(len(lengths), len(titles)))
    norms = [np.linalg.norm(lists[start : start + _CHUNK] @ titles, axis=1) for start in range(0, len(lengths), _CHUNK)]
    lists.data /= np.repeat(np.maximum(np.concatenate([np.zeros(0), *norms]), 1e-12), lengths)
    return csr_array(lists)


def _group_sums(codes: Ints, groups: int, lists: csr_array, titles: Vector) -> Floats:
    """Return the sum of each group's list vectors. Groups are few, so a full table of them by items is small."""
    # Those in no group are summed in a first row, which is dropped.
    rows = np.repeat((codes + 1).astype(np.int32), np.diff(lists.indptr))
    weights = coo_array((lists.data, (rows, lists.indices)), shape=(groups + 1, len(titles))).toarray()
    return np.asarray(weights[1:] @ titles, np.float64)


def _bucket_sums(buckets: Ints, count: int, lists: csr_array, titles: Vector) -> Floats:
    """Return the same for buckets of users. These are many, and each lists few of the items."""
    members = csr_array((np.ones(len(buckets), np.float32), (buckets, np.arange(len(buckets)))), (count, len(buckets)))
    return np.asarray((members @ lists) @ titles, np.float64)


def _resampled(codes: Ints, groups: int, users: Ints, lists: csr_array, titles: Vector) -> Iterator[Floats]:
    sums = []
    for code in range(groups):
        rows = np.flatnonzero(codes == code)
        buckets, places = np.unique(users[rows] % BUCKETS, return_inverse=True)
        sums.append(intervals.weights()[:_RESAMPLES, buckets] @ _bucket_sums(places, len(buckets), lists[rows], titles))
    for resample in range(_RESAMPLES):
        drawn = np.array([group[resample] for group in sums if group[resample].any()])
        if len(drawn) > 1:
            yield drawn


def _shuffled(codes: Ints, users: Ints) -> Iterator[Ints]:
    """Groups dealt out anew among whole users."""
    rows = np.flatnonzero(codes >= 0)
    draws = np.random.default_rng(0)
    _, first, places = np.unique(users[rows], return_index=True, return_inverse=True)
    for _ in range(100 if len(rows) < 100_000 else 20):
        other = codes.copy()
        other[rows] = draws.permutation(codes[rows][first])[places]
        yield other
