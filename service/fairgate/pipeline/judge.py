"""Stage 4: scoring the backbone's own list, or saying why it cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

from fairgate.errors import EmbedderError
from fairgate.fairness import Case, Item, Measurement, Unscorable, thresholds
from fairgate.fairness.rules import Blame, blame
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.timing import timed
from fairgate.pipeline.vectors import RequestVectors
from fairgate.records import Judgement


@dataclass(frozen=True, slots=True)
class Scored:
    """A score stays `unchecked` until the ledger's atomic step turns it into `ok` or `violation`.

    `embedded` are listed items with their vectors, which the record keeps of the inline ones.
    """

    judgement: Judgement
    warnings: Sequence[str] = ()
    move: thresholds.Move = thresholds.FIXED
    measurement: Measurement | None = None
    blame: Blame | None = None
    embedded: Sequence[Item] = ()


def unchecked(reason: str, *warnings: str) -> Scored:
    return Scored(Judgement("unchecked", reason), warnings)


@timed("score")
async def judge(prepared: Prepared, lists: Lists, vectors: RequestVectors) -> Scored:
    deployment = prepared.deployment
    settings, calibration, threshold = deployment.settings, deployment.calibration, deployment.threshold
    if lists.error:
        return unchecked(lists.error.reason)
    if deployment.lacks_embedder:
        return unchecked("no_embedder")
    if calibration is None:
        return unchecked("uncalibrated")
    stale, drift = deployment.misfits(lists.made_with)
    if stale or calibration.score is None:
        return unchecked("stale_calibration", *stale)
    if threshold is None:
        return unchecked("uncalibrated", f"calibration {calibration.id} has no threshold for score={settings.score}")

    if settings.needs.anchor and (prepared.cues or not prepared.profile.values):
        # The threshold is for irrelevant facts beside the text. It says nothing of how far masking moves a list.
        return unchecked("no_placebo" if prepared.cues else "no_attributes")

    own, anchor = lists.own.items if lists.own else [], lists.anchor.items if lists.anchor else None
    case = Case(
        prepared.request.user_id, prepared.profile.groups, prepared.history, own, prepared.next_item, None, anchor
    )
    try:
        case = await vectors.for_scores(case, prepared.masked_profile, [settings.needs], settings.context_items)
        measurement = calibration.score.measure(case)
    except Unscorable as error:
        return unchecked(error.reason)
    except EmbedderError as error:
        return unchecked(error.reason, str(error))
    if not isfinite(measurement.value):
        return unchecked("score_not_finite")

    move = thresholds.FIXED
    if settings.threshold_rule == "smoothing":
        move = thresholds.smoothing(measurement.value, settings.gamma)
    elif settings.threshold_rule == "tracking":
        move = thresholds.tracking(calibration.summary.alpha, settings.tracking_rate * threshold.spread)
    judgement = Judgement("unchecked", score=measurement.value, fixed_threshold=threshold.value)
    return Scored(
        judgement, drift, move, measurement, blame(case, measurement, deployment.catalogue.features), case.ranking
    )
