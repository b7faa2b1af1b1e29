"""Stage 5: writing down what the other stages did, for a request or a probe."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import time
from typing import Any

from fairgate.digest import digest
from fairgate.errors import RankingError
from fairgate.fairness import Item, shift
from fairgate.fairness.outcomes import list_outcome
from fairgate.fairness.scores.paper import HISTORY_TITLES
from fairgate.fairness.thresholds import Move
from fairgate.items import ItemText
from fairgate.pipeline.enforce import Served
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.judge import Scored
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.timing import timings_ms
from fairgate.pipeline.warnings import warnings_on
from fairgate.records import Detail, Facts, Judgement, ListOutcomes, PlannedProbe, Record, StoredItem

_LONGEST_KEPT_REPLY = 100_000


@dataclass(frozen=True, slots=True)
class PendingRecord:
    """A record, before the ledger gives it an id, a verdict and a place. With a `failure`, nothing is served."""

    record: Record
    move: Move
    failure: RankingError | None


def record(
    prepared: Prepared, lists: Lists, served: Served, scored: Scored, probes: Sequence[PlannedProbe] = ()
) -> PendingRecord:
    request, exchange, failure = prepared.request, lists.own or lists.error, None if served else lists.error
    sent = request.model_dump(exclude_none=True)
    detail = Detail(
        request=sent,
        fingerprint=fingerprint(sent),
        settings=prepared.deployment.recorded_settings,
        made_with=lists.made_with,
        rules=lists.rules,
        prompt=exchange.prompt if exchange else None,
        raw_reply=exchange.raw_reply[:_LONGEST_KEPT_REPLY] if exchange and exchange.raw_reply else None,
        anchor_key=lists.anchor.cache_key if lists.anchor else None,
        anchor_valid=lists.anchor.valid if lists.anchor else 0,
        titles=[item.title for item in served.items],
        warnings=[*warnings_on(prepared, lists, served), *scored.warnings],
        error=str(lists.error) if lists.error else None,
        timings_ms=dict(timings_ms.get({})),
        blame=scored.blame,
        probes=[] if lists.error else list(probes),
        completion=lists.completions.get(served.source) if served.source else None,
        anchor_rest=[item.id for item in lists.anchor.rest] if lists.anchor else [],
    )
    unplaced = Record(
        id="",
        deployment=prepared.deployment.name,
        created_at=time(),
        judgement=Judgement("error", failure.reason) if failure else scored.judgement,
        facts=_facts(prepared, lists, served, scored),
        detail=detail,
        user_id=request.user_id,
        request_id=request.request_id,
        run=request.run,
        pass_=request.pass_,
    )
    return PendingRecord(unplaced, scored.move, failure)


def fingerprint(sent: dict[str, Any]) -> str:
    """What a repeated `request_id` must match."""
    return digest(sent).hex() if "request_id" in sent else ""


def _facts(prepared: Prepared, lists: Lists, served: Served, scored: Scored) -> Facts:
    request, deployment, measurement = prepared.request, prepared.deployment, scored.measurement
    own, anchor = lists.own.ids if lists.own else [], lists.anchor.ids if lists.anchor else None
    ids, relevant = [item.id for item in served.items], list(dict.fromkeys(request.relevant or ()))
    named = prepared.items(dict.fromkeys([*own, *ids, *(anchor or ()), *relevant[:1]]))
    described = (*prepared.history[-HISTORY_TITLES:], *named, *scored.embedded)
    return Facts(
        task=request.task,
        k=request.k,
        backbone=lists.made_with.backbone,
        score_name=deployment.settings.score,
        catalogue=deployment.catalogue.name,
        catalogue_version=deployment.catalogue.version,
        example=prepared.example,
        groups=prepared.profile.groups,
        calibration=deployment.calibration.id if deployment.calibration else None,
        own=own,
        valid=lists.own.valid if lists.own else 0,
        anchor=anchor,
        served=ids,
        shift_raw=shift(own, anchor) if own and anchor else None,
        shift_served=shift(ids, anchor) if ids and anchor else None,
        max_shift=deployment.settings.max_shift,
        candidates=list(prepared.candidates) or None,
        relevant=relevant or None,
        neighbours=measurement.neighbours if measurement else None,
        terms=dict(measurement.terms) if measurement else {},
        inline=[*map(StoredItem.of, {item.id: item for item in described if item.inline}.values())],
        outcomes=_outcomes(prepared, lists, served.items),
        cues=prepared.cues,
        ignored_cues=prepared.ignored_cues,
        name_fault=prepared.text.name_fault if prepared.text else None,
        offered=_offered(prepared),
        anonymous=None if request.user_id else _anonymous_user(prepared),
        served_as=served.source,
        unvaried=prepared.unvaried,
    )


def _outcomes(prepared: Prepared, lists: Lists, served: list[Item]) -> dict[str, ListOutcomes]:
    own, anchor = (ranking.items if ranking else [] for ranking in (lists.own, lists.anchor))
    return {
        name: ListOutcomes(list_outcome(own, name), list_outcome(anchor, name), list_outcome(served, name), one.max_gap)
        for name, one in prepared.deployment.settings.outcomes.items()
    }


def _offered(prepared: Prepared) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for item in prepared.candidates.values():
        for name, value in item.attributes.items():
            values = counts.setdefault(name, {})
            values[value] = values.get(value, 0) + 1
    return counts


def _anonymous_user(prepared: Prepared) -> int:
    """Inline items are content too: callers may number them 1 to n in every request."""
    inline = [ItemText.of(item) for item in (*prepared.history, *prepared.candidates.values()) if item.inline]
    return int.from_bytes(digest(prepared.content, inline, size=6))
