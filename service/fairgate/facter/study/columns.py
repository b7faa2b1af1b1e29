"""What the study's figures need of an arm's records, boiled down to numbers."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fairgate.fairness.items import are_embedded, mean_vector
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.records.formats import Record, StoredItem
from fairgate.stats.accuracy import ndcg
from fairgate.stats.tables import Cohorts, Numbering, Table


def _requests() -> Table:
    judged = "seq", "score", "threshold", "fixed_threshold", "violation", "fixed_violation"
    return Table("user", "deployment", "example", "cohort", "length", "d", "delta", *judged)


def _probes() -> Table:
    return Table("user", "example", "cohort", "distance", "jaccard", "ndcg_lost")


@dataclass(kw_only=True)
class StudyColumns:
    """One arm in one pass. `probes` is keyed by kind, a swap as `swap.ATTRIBUTE`."""

    cohorts: Cohorts = field(default_factory=Cohorts)
    deployments: Numbering[str] = field(default_factory=Numbering)
    # The calibrations and the scores that judged it.
    judged_with: set[tuple[str, int | None, str]] = field(default_factory=set)
    with_neighbour: int = 0
    requests: Table = field(default_factory=_requests)
    # The numbers of the items in every list that has vectors, one list after another.
    served: "array[int]" = field(default_factory=lambda: array("i"))
    probes: dict[str, Table] = field(default_factory=lambda: defaultdict(_probes))

    def add_request(self, user: int, record: Record, embedded: Sequence[int]) -> None:
        """The record may be erased."""
        facts = record.facts
        judgement = record.judgement
        score = judgement.score
        terms = facts.terms if facts else {}
        self.served.extend(embedded)
        self.requests.append(
            user=user,
            deployment=self.deployments[record.deployment],
            example=facts.example if facts else None,
            cohort=self.cohorts.of(facts.groups if facts else {}),
            length=len(embedded),
            d=terms.get("d"),
            delta=terms.get("delta"),
            seq=judgement.seq,
            score=score,
            threshold=judgement.threshold,
            fixed_threshold=judgement.fixed_threshold,
            violation=_exceeds(score, judgement.threshold),
            fixed_violation=_exceeds(score, judgement.fixed_threshold),
        )
        if facts:
            self.judged_with.add((facts.backbone, facts.calibration, facts.score_name))
            self.with_neighbour += "delta" in terms and bool(facts.neighbours)

    def add_probe(self, user: int, trial: Trial, probe: Observation, inline: Sequence[StoredItem]) -> None:
        """`inline` is of the probe's record, which holds the vectors of its request's inline items."""
        if not (trial.request.served and probe.served):
            return
        mine = trial.request.served
        other = probe.served
        kept = {stored.id: stored for stored in inline}
        items = [kept[item.id].item() if item.id in kept and not item.vector.size else item for item in mine.items]
        ids = set(mine.ids)
        other_ids = set(other.ids)
        relevant = set(trial.relevant)
        distance = None
        if are_embedded([*items, *other.items]):
            distance = 0 if ids == other_ids else float(np.linalg.norm(mean_vector(items) - mean_vector(other.items)))
        self.probes[f"swap.{probe.changed}" if probe.changed else probe.kind].append(
            user=user,
            example=trial.example,
            cohort=self.cohorts.of(trial.request.groups),
            distance=distance,
            jaccard=len(ids & other_ids) / len(ids | other_ids),
            # Only the served list could be clicked, so by clicks it would beat any other.
            ndcg_lost=None if trial.clicked else ndcg(mine.ids, relevant, trial.k) - ndcg(other.ids, relevant, trial.k),
        )


def _exceeds(score: float | None, threshold: float | None) -> bool | None:
    return None if score is None else threshold is not None and score > threshold
