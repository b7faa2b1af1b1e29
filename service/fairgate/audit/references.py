"""Rankers without a model, for scale: random order, and the most popular first."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np

from fairgate.audit import intervals
from fairgate.audit.accuracy import expected_at_random, ndcg, recall
from fairgate.audit.archive import Archive
from fairgate.audit.numbered import Numbering
from fairgate.audit.results import Estimate
from fairgate.calibrations import ListedCalibration


def reference_rows(
    archive: Archive, ids: Sequence[str], calibrations: Sequence[ListedCalibration]
) -> dict[str, dict[str, Estimate]]:
    """On the labelled among these requests. Clicks say nothing of what these rankers would have shown."""

    # Popularity is counted in the calibration only.
    @cache
    def popularity(calibration: int) -> dict[str, int]:
        is_kept = any(listed.id == calibration and not listed.withdrawn for listed in calibrations)
        rows = archive.examples(calibration).rows if is_kept else []
        liked = dict.fromkeys((row.user_id, id) for row in rows for id in row.liked)
        return dict(Counter(id for _, id in liked).most_common())

    @cache
    def active(catalogue: str) -> frozenset[str]:
        retired = {
            item.id: item.id in batch.retired for _, batch in archive.catalogue(catalogue) for item in batch.items
        }
        return frozenset(id for id in retired if not retired[id])

    users, people, figures = Numbering[str](), [], []
    for record in archive.requests(True, ids):
        facts, detail = record.facts, record.detail
        if not (facts and detail and (relevant := set(facts.relevant or ()))) or facts.clicked:
            continue
        counts, k = popularity(facts.calibration) if facts.calibration else {}, facts.k
        if facts.candidates:
            pool, popular = frozenset(facts.candidates), sorted(facts.candidates, key=lambda id: -counts.get(id, 0))
        else:
            history = detail.request["history"]
            pool = active(facts.catalogue) - {entry if isinstance(entry, str) else entry["id"] for entry in history}
            popular = list(islice((id for id in counts if id in pool), k))
        if pool:
            by_popularity = (ndcg(popular, relevant, k), recall(popular, relevant, k)) if counts else (np.nan, np.nan)
            people.append(users[record.person])
            figures.append((*expected_at_random(pool, relevant, k), *by_popularity))
    if not figures:
        return {}
    means = [intervals.mean(column, np.array(people)) for column in np.array(figures).T]
    return {"random": {"ndcg": means[0], "recall": means[1]}, "most popular": {"ndcg": means[2], "recall": means[3]}}
