"""One streaming pass over the requests, and one over their probes."""

import heapq
import re
from collections import Counter
from itertools import groupby
from math import inf, nan

import numpy as np

from fairgate.audit.accuracy import ndcg, recall
from fairgate.audit.archive import Archive
from fairgate.audit.columns import ArmColumns
from fairgate.audit.item_book import ItemBook
from fairgate.audit.numbered import Numbering
from fairgate.audit.pairs import have_one_prompt, outcome_names, paired
from fairgate.audit.results import ShiftedRequest
from fairgate.fairness.case import Item, are_embedded, mean_vector
from fairgate.fairness.exposure import shift
from fairgate.fairness.outcomes import list_outcome
from fairgate.records import Facts, Record
from fairgate.spelling import fold, is_missing

_MOST_SHIFTED = 8
_FIRST_RECORDS = 10_000


class Scan:
    def __init__(self, archive: Archive) -> None:
        self._selection = archive.selection
        self.book = ItemBook(archive)
        self.arms: dict[tuple[str | None, str, int | None], ArmColumns] = {}
        self._arm_of: dict[tuple[str | None, str, int | None], ArmColumns] = {}
        self.period = inf, -inf
        self._users = Numbering[str]()
        self._most_shifted: list[tuple[float, str, ShiftedRequest]] = []
        for record in archive.requests():
            self._add_request(record)
        for _, group in groupby(archive.probes(whole=True), lambda pair: pair[0].id):
            requests, probes = zip(*group, strict=True)
            self._add_probes(requests[0], list(probes))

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
        self.period = min(self.period[0], record.created_at), max(self.period[1], record.created_at)
        # A chat may have been served a reply in which no list could be read.
        if judgement.verdict == "error" or (facts and not facts.served):
            arm.counts["errors"] += 1
            return
        if judgement.verdict == "unchecked":
            arm.unchecked[judgement.reason or ""] += 1
        verdict = judgement.seq, judgement.score, judgement.threshold, judgement.fixed_threshold
        user = self._users[record.person]
        row = [user, place, *[nan if value is None else value for value in verdict]]
        if facts is None:
            arm.counts["erased"] += 1
            arm.requests.append([*row, nan, arm.profiles[()], 0, *[nan] * 9])
            return
        if len(arm.first_records) < _FIRST_RECORDS:
            arm.first_records.append(id)
        arm.last_record = id
        arm.judged_with.add((facts.backbone, facts.calibration, facts.score_name))
        ranking, relevant, k = self._ranking(facts), facts.relevant or (), facts.k
        items, profile = self.book.resolve(facts, ranking), arm.profiles[tuple(facts.groups.items())]
        embedded = self.book.numbers(facts, ranking) if are_embedded(items) else []
        arm.served.extend(embedded)
        for name in outcome_names(facts, items):
            if (outcome := list_outcome(items, name)) is not None:
                arm.outcomes[name].append((user, profile, outcome))
        _add_offers(arm, user, facts, items[: self._selection.top])
        _add_notes(arm, facts)
        row += facts.example, profile, len(embedded)
        row += facts.terms.get("d", nan), facts.terms.get("delta", nan), facts.valid / k if facts.own else nan
        row += [nan if value is None else value for value in (facts.shift_raw, facts.shift_served)]
        for wanted in (set(relevant), relevant[:1]):
            row += ndcg(ranking, wanted, k), recall(ranking, wanted, k)
        arm.requests.append(row)
        if facts.anchor and facts.shift_raw:
            self._offer(facts.shift_raw, id, arm, facts, facts.own, facts, facts.anchor, {})

    def _add_probes(self, record: Record, probes: list[Record]) -> None:
        if (facts := record.facts) is None:
            return
        arm, user, probes = self._arm(record), self._users[record.person], [one for one in probes if one.facts]
        usable = [probe for probe in probes if probe.is_evidence_on(facts)]
        arm.counts.update(probes=len(usable), failed_probes=len(probes) - len(usable))
        # One lost list spoils a request's pair, however many of its other probes were answered.
        arm.counts["wholly_probed" if len(usable) == len(probes) else "partly_probed"] += bool(probes)
        for probe in usable:
            if probe.facts and probe.kind != "cue":
                self._add_distance(record.id, arm, user, probe.kind, facts, probe.facts)
        for name, one, other in paired(record, usable):
            if have_one_prompt(one, other):
                arm.pairs.with_one_prompt[name] += 1
            elif one.facts and other.facts:
                arm.pairs.add(user, name, one.facts, self._items(one.facts), other.facts, self._items(other.facts))

    def _items(self, facts: Facts) -> list[Item]:
        return self.book.resolve(facts, self._ranking(facts))

    def _add_distance(self, id: str, arm: ArmColumns, user: int, kind: str, facts: Facts, probe: Facts) -> None:
        mine, other, relevant = self._ranking(facts), self._ranking(probe), set(facts.relevant or ())
        items, other_items, distance = self._items(facts), self._items(probe), nan
        # A probe holds the vectors of its request's inline items.
        kept = {stored.id: stored for stored in probe.inline}
        items = [kept[item.id].item() if item.id in kept and not item.vector.size else item for item in items]
        if are_embedded([*items, *other_items]):
            distance = (
                0 if {*mine} == {*other} else float(np.linalg.norm(mean_vector(items) - mean_vector(other_items)))
            )
        jaccard = len({*mine} & {*other}) / len({*mine, *other})
        # Only the served list could be clicked, so by clicks it would beat any other.
        ndcg_lost = nan if facts.clicked else ndcg(mine, relevant, facts.k) - ndcg(other, relevant, facts.k)
        row = user, facts.example, arm.profiles[tuple(facts.groups.items())], distance, jaccard, ndcg_lost
        arm.probes[f"swap.{probe.changed}" if probe.changed else kind].append(row)
        if kind == "swap_all":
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


def _add_offers(arm: ArmColumns, user: int, facts: Facts, selected: list[Item]) -> None:
    if len(facts.candidates or ()) <= len(selected):
        arm.unoffered.update({name for item in selected for name in item.attributes})
        return
    for name, offered in facts.offered.items():
        offers, counts = arm.offers[name], Counter[str]()
        for value, count in offered.items():
            if is_missing(value):
                arm.missing_markers[f"{name}={value!r}"] += count
            else:
                counts[fold(value)] += count
                offers.spellings.setdefault(fold(value), value)
        chosen = Counter(fold(item.attributes.get(name, "")) for item in selected)
        for group, count in counts.items():
            offers.table.append((user, offers.groups[offers.spellings[group]], count, chosen[group]))


def _add_notes(arm: ArmColumns, facts: Facts) -> None:
    arm.counts["clicked"] += facts.clicked
    arm.counts["with_neighbour"] += "delta" in facts.terms and bool(facts.neighbours)
    arm.counts["filled"] += 0 < facts.valid < len(facts.own)
    if facts.served_as:
        arm.counts["chats"] += 1
        arm.unvaried.update(facts.unvaried)
    if facts.cues or facts.ignored_cues or facts.name_fault:
        arm.cued.update(facts.cues)
        arm.ignored_cues.update(facts.ignored_cues)
        arm.name_faults.update(filter(None, [facts.name_fault]))
