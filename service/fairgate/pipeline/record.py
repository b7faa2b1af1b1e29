"""Stage 5: writing down what the other stages did, for a request or a probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import time
from typing import Any

from fairgate.digest import digest
from fairgate.errors import RankingError
from fairgate.fairness import Item, shift
from fairgate.fairness.bound import smallest_shift
from fairgate.fairness.scores.paper import HISTORY_TITLES
from fairgate.fairness.thresholds import Move
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.judge import Scored
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.timing import timings_ms
from fairgate.records import Detail, Facts, Judgement, PlannedProbe, Record, StoredItem

_LONGEST_KEPT_REPLY = 100_000


@dataclass(frozen=True, slots=True)
class PendingRecord:
    """A record, before the ledger gives it an id, a verdict and a place. With a `failure`, nothing is served."""

    record: Record
    move: Move
    failure: RankingError | None


def record(
    prepared: Prepared, lists: Lists, served: list[Item], scored: Scored, probes: Sequence[PlannedProbe] = ()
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
        titles=[item.title for item in served],
        warnings=[*prepared.warnings, *_warnings(lists, served), *scored.warnings],
        error=str(lists.error) if lists.error else None,
        timings_ms=dict(timings_ms.get({})),
        blame=scored.blame,
        probes=[] if lists.error else list(probes),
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


def _facts(prepared: Prepared, lists: Lists, served: list[Item], scored: Scored) -> Facts:
    request, deployment, measurement = prepared.request, prepared.deployment, scored.measurement
    own, anchor = lists.own.ids if lists.own else [], lists.anchor.ids if lists.anchor else None
    ids, relevant = [item.id for item in served], list(dict.fromkeys(request.relevant or ()))
    named = prepared.items(dict.fromkeys([*own, *ids, *(anchor or ()), *relevant[:1]]))
    return Facts(
        task=request.task,
        k=request.k,
        backbone=lists.made_with.backbone,
        score_name=deployment.settings.score,
        catalogue=deployment.catalogue.name,
        catalogue_version=deployment.catalogue.version,
        example=int.from_bytes(digest(prepared.content, request.user_id, deployment.settings.seed, size=6)),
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
        inline=[StoredItem.of(item) for item in (*prepared.history[-HISTORY_TITLES:], *named) if item.inline],
    )


def _warnings(lists: Lists, served: list[Item]) -> Iterator[str]:
    own, k, limit = lists.own, lists.made_with.k, lists.made_with.max_shift
    if lists.error and served:
        yield f"served the fallback: {lists.error}"
        if limit is not None and not lists.anchor:
            yield "max_shift was not applied, as there is no anchor; attributes played no part in the fallback"
    elif own:
        if own.valid < k:
            yield f"the backbone named {own.valid} of {k} items; the rest were filled in"
        if own.history_cut:
            yield f"left the oldest {own.history_cut} history items out, to fit the backbone's context"
    if limit and limit < smallest_shift(k):
        yield f"max_shift={limit} allows no change at k={k}; the least that does is {smallest_shift(k):.4f}"
