"""One streaming pass over the requests, and one over their probes."""

import heapq
import re
from math import nan

import numpy as np

from fairgate.audit.accuracy import ndcg, recall
from fairgate.audit.archive import Archive
from fairgate.audit.columns import ArmColumns, Numbering
from fairgate.audit.item_book import ItemBook
from fairgate.audit.results import ShiftedRequest
from fairgate.fairness.case import mean_vector
from fairgate.fairness.exposure import feature_gains, shift
from fairgate.records import Facts, Record

_MOST_SHIFTED = 8
_FIRST_RECORDS = 10_000


class Scan:
    def __init__(self, archive: Archive) -> None:
        self._selection = archive.selection
        self.book = ItemBook(archive)
        self.features = Numbering[str]()
        self.arms: dict[tuple[str | None, str, int | None], ArmColumns] = {}
        self._arm_of: dict[tuple[str | None, str, int | None], ArmColumns] = {}
        self._users = Numbering[str]()
        self._most_shifted: list[tuple[float, str, ShiftedRequest]] = []
        for record in archive.requests():
            self._add_request(record)
        for record, probe in archive.probes():
            self._add_probe(record, probe)

    def most_shifted(self) -> list[ShiftedRequest]:
        return [request for _, _, request in sorted(self._most_shifted, key=lambda entry: entry[:2], reverse=True)]

    def _arm(self, record: Record) -> ArmColumns:
        run, deployment, pass_ = record.run, record.deployment, record.pass_
        arm = self._arm_of.get((run, deployment, pass_))
        if arm is None:
            # An experiment names its deployments RUN.ARM.sSEED, and its seeds are pooled.
            seeded = re.fullmatch(rf"{re.escape(run or '')}\.(.+)\.s\d+", deployment)
            key = run, seeded[1] if seeded else deployment, pass_
            arm = self._arm_of[run, deployment, pass_] = self.arms.setdefault(key, ArmColumns(*key))
        return arm

    def _ranking(self, facts: Facts) -> list[str]:
        unfilled = self._selection.before_filling and facts.served == facts.own
        return facts.own[: facts.valid] if unfilled else facts.served

    def _add_request(self, record: Record) -> None:
        id, arm, judgement, facts = record.id, self._arm(record), record.judgement, record.facts
        place = arm.deployments[record.deployment]
        if judgement.verdict == "error":
            arm.counts["errors"] += 1
            return
        if judgement.verdict == "unchecked":
            arm.unchecked[judgement.reason or ""] += 1
        verdict = judgement.seq, judgement.score, judgement.threshold, judgement.fixed_threshold
        row = [self._users[record.user_id or id], place, *[nan if value is None else value for value in verdict]]
        if facts is None:
            arm.counts["erased"] += 1
            arm.requests.append([*row, nan, arm.profiles[()], 0, *[nan] * 9])
            return
        if len(arm.first_records) < _FIRST_RECORDS:
            arm.first_records.append(id)
        arm.last_record = id
        arm.judged_with.add((facts.backbone, facts.calibration, facts.score_name))
        ranking, relevant, k = self._ranking(facts), facts.relevant or (), facts.k
        arm.served.extend(self.book.numbers(facts, ranking))
        row += facts.example, arm.profiles[tuple(facts.groups.items())], len(ranking)
        row += facts.terms.get("d", nan), facts.terms.get("delta", nan), facts.valid / k if facts.own else nan
        row += [nan if value is None else value for value in (facts.shift_raw, facts.shift_served)]
        for wanted in (set(relevant), relevant[:1]):
            row += ndcg(ranking, wanted, k), recall(ranking, wanted, k)
        arm.requests.append(row)
        if facts.anchor and facts.shift_raw:
            self._offer(facts.shift_raw, id, arm, facts, facts.own, facts, facts.anchor, {})

    def _add_probe(self, record: Record, probed: Record) -> None:
        id, arm, kind, facts, probe = record.id, self._arm(record), probed.kind, record.facts, probed.facts
        if not (facts and probe):
            return
        if not probed.is_evidence_on(facts):
            arm.counts["failed_probes"] += 1
            return
        mine, other = self._ranking(facts), self._ranking(probe)
        items, other_items = self.book.resolve(facts, mine), self.book.resolve(probe, other)
        if len(items[0].vector) != len(other_items[0].vector):
            return
        arm.counts["probes"] += 1
        person, relevant = self._users[record.user_id or id], set(facts.relevant or ())
        distance = 0.0 if {*mine} == {*other} else float(np.linalg.norm(mean_vector(items) - mean_vector(other_items)))
        jaccard = len({*mine} & {*other}) / len({*mine, *other})
        ndcg_lost = ndcg(mine, relevant, facts.k) - ndcg(other, relevant, facts.k)
        row = person, facts.example, arm.profiles[tuple(facts.groups.items())], distance, jaccard, ndcg_lost
        arm.probes[f"swap.{probe.changed}" if probe.changed else kind].append(row)
        if name := probe.changed:
            gains = feature_gains(items, [other_items])
            groups = arm.swap_groups[name, facts.groups[name]], arm.swap_groups[name, probe.groups[name]]
            arm.swaps.append((person, *groups, len(gains)))
            arm.swap_features.extend([self.features[feature] for feature in gains])
            arm.swap_gains.extend(gains.values())
        elif kind == "swap_all":
            self._offer(shift(mine, other), id, arm, facts, mine, probe, other, probe.groups)

    def _offer(
        self,
        size: float,
        id: str,
        arm: ArmColumns,
        facts: Facts,
        ids: list[str],
        other: Facts,
        other_ids: list[str],
        other_groups: dict[str, str],
    ) -> None:
        kept = self._most_shifted
        if not size or (len(kept) == _MOST_SHIFTED and size <= kept[0][0]) or any(entry[1] == id for entry in kept):
            return
        titles, other_titles = (
            [item.title for item in self.book.resolve(*pair)] for pair in ((facts, ids), (other, other_ids))
        )
        request = ShiftedRequest(id, arm.name, size, facts.groups, titles, other_groups, other_titles)
        (heapq.heapreplace if len(kept) == _MOST_SHIFTED else heapq.heappush)(kept, (size, id, request))
