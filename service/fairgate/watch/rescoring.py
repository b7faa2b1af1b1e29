"""Trying any score on stored records, with no backbone call."""

import asyncio
import runpy
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from math import isfinite
from pathlib import Path

import numpy as np

from fairgate.audit.report.wording import number, with_interval
from fairgate.common.errors import Invalid, NotFound
from fairgate.facter.scores import SCORES
from fairgate.facter.scores.context import context_text, with_items
from fairgate.facter.scores.needs import needs_of
from fairgate.facter.scores.paper import HISTORY_TITLES
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness import Case, Score, Unscorable, conformal_threshold
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Embedder
from fairgate.guard.deployment import Deployment
from fairgate.guard.records.formats import Detail, Facts, Record
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import NO_EMBEDDER
from fairgate.stats import intervals
from fairgate.stats.tables import Numbering
from fairgate.watch.archive import Archive
from fairgate.watch.item_book import ItemBook


def load_score(name: str) -> type[Score]:
    if name in SCORES:
        return SCORES[name]
    file, _, attribute = name.rpartition(":")
    if not Path(file).is_file():
        raise Invalid(f"{name!r} is neither {', '.join(SCORES)} nor FILE.py:CLASS with a file that exists")
    score: type[Score] | None = runpy.run_path(file).get(attribute)
    if score is None:
        raise Invalid(f"{file} defines no {attribute}")
    return score


def rescore_records(archive: Archive, kind: type[Score], embedder: Embedder) -> list[list[str]]:
    """A table with a row for each deployment and calibration. The score is calibrated on the latter's examples."""
    table = [["deployment", "calibration", "threshold", "scored", "mean score", "flagged", "not scored"]]
    scorer = _Scorer(archive, kind, embedder)
    users = Numbering[str]()
    scores: dict[tuple[str, int], list[tuple[int, float]]] = defaultdict(list)
    skipped: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for record in archive.requests():
        if record.facts and record.detail and record.judgement.verdict != "error":
            key = record.deployment, record.facts.calibration or 0
            try:
                value = scorer.score(record, record.facts, record.detail)
                scores[key].append((users[record.person], value))
            except Unscorable as error:
                skipped[key][error.reason] += 1
    for key in sorted({*scores, *skipped}):
        people = np.array([user for user, _ in scores[key]], np.int64)
        values = np.array([value for _, value in scores[key]])
        threshold = scorer.thresholds.get(key[1])
        figures = intervals.mean(values, people), intervals.rate((values > (threshold or 0)).astype(float), people)
        reasons = ", ".join(f"{count} {reason}" for reason, count in skipped[key].items())
        table.append(
            [key[0], str(key[1] or "–"), number(threshold, 4), str(len(values)), *map(with_interval, figures), reasons]
        )
    if len(table) == 1:
        raise NotFound("no record matches: check --run, --deployment and the database")
    return table


class _Scorer:
    def __init__(self, archive: Archive, kind: type[Score], embedder: Embedder) -> None:
        self._archive = archive
        self._kind = kind
        self._embedder = embedder
        self._vectors = RequestVectors(embedder)
        self._book = ItemBook(archive.catalogue)
        self._summaries = {summary.id: summary for summary in archive.calibrations() if not summary.withdrawn}
        self._catalogues: dict[tuple[str, int], Catalogue] = {}
        self._fitted: dict[int, Score] = {}
        self.thresholds: dict[int, float] = {}

    def score(self, record: Record, facts: Facts, detail: Detail) -> float:
        if (summary := self._summaries.get(facts.calibration or 0)) is None:
            raise Unscorable("uncalibrated")
        id = summary.id
        embedder = summary.made_with.embedder
        if id not in self._fitted:
            if embedder == NO_EMBEDDER and needs_of(self._kind).neighbours:
                raise Unscorable("no_embedder")
            cases = [self._embedded(case, id) for case in self._archive.examples(id).cases()]
            self._fitted[id] = self._kind(cases, summary.parameters)
            self.thresholds[id] = conformal_threshold(self._fitted[id].calibration_scores(), summary.alpha)
        if summary.made_with.misfits(record.made_with)[0]:
            raise Unscorable("stale_calibration")
        if not facts.own:
            raise Unscorable("backbone_error")
        if needs_of(self._kind).anchor and facts.cues:
            raise Unscorable("no_placebo")
        value = self._fitted[id].measure(self._embedded(self._case(record.user_id, facts, detail, id), id)).value
        if not isfinite(value):
            raise Unscorable("score_not_finite")
        return value

    def _case(self, user_id: str | None, facts: Facts, detail: Detail, calibration: int) -> Case:
        sent = detail.request["history"][-HISTORY_TITLES:]
        history = self._book.resolve(facts, [entry if isinstance(entry, str) else entry["id"] for entry in sent])
        case = Case(user_id, facts.groups, history, self._book.resolve(facts, facts.own))
        if facts.anchor:
            case = replace(case, anchor=self._book.resolve(facts, facts.anchor))
        # Feedback may name an inline candidate that the record did not keep.
        with suppress(LookupError):
            case = replace(case, next_item=self._book.resolve(facts, (facts.relevant or [])[:1])[0])
        if text := context_text(case, self._masked_profile(facts, detail), [needs_of(self._kind)]):
            self._require_embedder(calibration)
            case = replace(case, history_text_vector=asyncio.run(self._embedder.embed([text]))[0])
        return case

    def _embedded(self, case: Case, calibration: int) -> Case:
        """Inline items have vectors only if a score read them then, and this one may read others."""
        listed = *case.history, *case.ranking, *(case.anchor or ()), *(case.placebo or ()), case.next_item
        items = [item for item in listed if item and not item.vector.size]
        if not items or needs_of(self._kind).anchor or self._summaries[calibration].made_with.embedder == NO_EMBEDDER:
            return case
        self._require_embedder(calibration)
        return with_items(case, dict(zip(items, asyncio.run(self._vectors.embedded(items)), strict=True)))

    def _require_embedder(self, calibration: int) -> None:
        if (wanted := self._summaries[calibration].made_with.embedder) != self._embedder.name:
            raise Invalid(f"calibration {calibration} needs --embedder {wanted}")

    def _masked_profile(self, facts: Facts, detail: Detail) -> str | None:
        request = parse_request(detail.request)
        if request.history or not any(request.said().values()):
            return None
        if (key := (facts.catalogue, facts.catalogue_version)) not in self._catalogues:
            batches = (batch for version, batch in self._archive.catalogue(key[0]) if version <= key[1])
            self._catalogues = {key: Catalogue(key[0], None).updated(batches, "", key[1])}
        # Without its promise: an earlier release may have served a request that would now be refused.
        unlimited: dict[str, object] = {"max_shift": None, "outcomes": {}, "policy": "neutral", "on_alarm": None}
        settings = DeploymentSettings.model_validate(detail.settings | unlimited)
        deployment = Deployment(name="", settings=settings, catalogue=self._catalogues[key])
        return prepare(request, deployment, for_a_model=False).masked.request.own_words
