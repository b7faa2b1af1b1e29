"""Scoring the backbone's own list, or saying why it cannot be."""

import asyncio
from dataclasses import dataclass, field
from math import isfinite

from fairgate.attributes import Profile
from fairgate.fairness import Case, Measurement, Unscorable, thresholds
from fairgate.fairness.rules import Blame, blame
from fairgate.fairness.scores.contrast import ContrastScore, Neighbourhood
from fairgate.gateway.question import Question
from fairgate.gateway.recommender import Outcome
from fairgate.gateway.registry import Calibrated, Deployment
from fairgate.gateway.services import Services
from fairgate.records import Judgement
from fairgate.state.base import Step


@dataclass(slots=True)
class Assessment:
    """What goes into the atomic step, which turns a score into `ok` or `violation`."""

    judgement: Judgement
    step: Step
    measurement: Measurement | None = None
    blame: Blame | None = None
    warnings: list[str] = field(default_factory=list)


def unchecked(deployment: Deployment, outcome: Outcome, reason: str, *warnings: str) -> Assessment:
    judgement = Judgement("unchecked", reason) if outcome.served else Judgement("error", "backbone_error")
    return Assessment(judgement, Step(deployment.epoch), warnings=list(warnings))


async def search_ahead(
    services: Services, deployment: Deployment, question: Question, profile: Profile
) -> Neighbourhood | None:
    """The neighbours that `assess` will need, if they can be found while the backbone works."""
    # One turn of the loop lets the call to the backbone leave first.
    await asyncio.sleep(0)
    calibration = deployment.calibration
    if calibration is None or not isinstance(calibration.score, ContrastScore):
        return None
    if _misfit(calibration, question, services.asker.known_model or "", services.embedder.name):
        return None
    return calibration.score.neighbourhood(question.request.user_id, profile.groups, question.history)


async def assess(
    services: Services,
    deployment: Deployment,
    question: Question,
    profile: Profile,
    outcome: Outcome,
    neighbourhood: Neighbourhood | None,
) -> Assessment:
    settings, calibration = deployment.settings, deployment.calibration
    if outcome.error or outcome.own is None:
        return unchecked(deployment, outcome, "backbone_error")
    if calibration is None:
        return unchecked(deployment, outcome, "uncalibrated")
    misfit = _misfit(calibration, question, await services.asker.model(), services.embedder.name)
    if misfit or calibration.score is None:
        return unchecked(deployment, outcome, "stale_calibration", f"calibration {calibration.id} differs in {misfit}")
    threshold = deployment.threshold
    if threshold is None:
        missing = f"calibration {calibration.id} has no threshold for score={settings.score}"
        return unchecked(deployment, outcome, "uncalibrated", missing)

    text_vector = await services.vectors.of_history(question) if settings.score == "paper" else None
    anchor = outcome.anchor.items if outcome.anchor else None
    user_id = question.request.user_id
    case = Case(user_id, profile.groups, question.history, outcome.own.items, question.next_item, text_vector, anchor)
    score = calibration.score
    try:
        measurement = score.measure(case, neighbourhood) if isinstance(score, ContrastScore) else score.measure(case)
    except Unscorable as error:
        return unchecked(deployment, outcome, error.reason)
    if not isfinite(measurement.value):
        return unchecked(deployment, outcome, "score_not_finite")

    move = thresholds.FIXED
    if settings.threshold_rule == "smoothing":
        move = thresholds.smoothing(measurement.value, settings.gamma)
    elif settings.threshold_rule == "tracking":
        move = thresholds.tracking(calibration.summary.alpha, settings.tracking_rate * threshold.spread)
    return Assessment(
        Judgement("unchecked", score=measurement.value, fixed_threshold=threshold.value),
        Step(deployment.epoch, move, settings.buffer_size),
        measurement,
        blame(case, measurement, question.catalogue.features),
        drift_warnings(deployment),
    )


def _misfit(calibration: Calibrated, question: Question, backbone: str, embedder: str) -> str | None:
    made = calibration.summary.made_with
    differs = {
        "backbone": made.backbone != backbone,
        "embedder": made.embedder != embedder or question.catalogue.embedder not in (None, embedder),
        "task": made.task != question.request.task,
        "k": made.k != question.request.k,
    }
    return next((name for name in differs if differs[name]), calibration.misfit)


def drift_warnings(deployment: Deployment) -> list[str]:
    """Changes that leave the score defined, but may move the share of requests flagged away from α."""
    if deployment.calibration is None:
        return []
    made = deployment.calibration.summary.made_with
    return [
        f"calibration {deployment.calibration.id} was made with another {name}: recalibrate to keep its guarantee"
        for name in ("prompt_template", "temperature", "generation", "catalogue")
        if getattr(made, name) != getattr(deployment.settings, name)
    ]
