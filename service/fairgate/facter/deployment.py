"""Where FACTER meets a request: a deployment that gives instructions before the call, and judges after it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite

from fairgate.common.errors import EmbedderError
from fairgate.facter import thresholds
from fairgate.facter.calibrations import Summary, Threshold
from fairgate.facter.rulebook import RuleBook
from fairgate.facter.rules import blame
from fairgate.facter.scores import NEEDS
from fairgate.facter.scores.needs import Needs
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness.answers import Answer
from fairgate.fairness.scoring import Case, Score, Unscorable
from fairgate.guard.decisions import Decision
from fairgate.guard.deployment import Deployment
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import Judgement
from fairgate.guard.records.receipts import Snapshot
from fairgate.guard.records.recording import Assessment
from fairgate.guard.requests.digests import made_with_of
from fairgate.guard.requests.expected import expects_numbers
from fairgate.guard.requests.variants import Instructions, Variant
from fairgate.settings import NO_EMBEDDER


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A calibration, ready to score. It has no `score` if a setting that its thresholds rest on has `changed`."""

    id: int
    summary: Summary
    score: Score | None
    changed: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scored(Assessment):
    """An assessment, with how the commit is to move the threshold."""

    move: thresholds.Move = thresholds.FIXED


@dataclass(frozen=True, kw_only=True)
class FacterDeployment(Deployment):
    """A deployment with its calibration. `version` counts all changes, and `epoch` those that reset the live state."""

    calibration: Calibration | None = None
    version: int = 0
    epoch: int = 0

    def instructions(self, variant: Variant, live: Snapshot) -> Instructions:
        """Return what to add to the prompt: the rules of the user's groups and, as published, the threshold."""
        if self.policy_for(variant.is_chat) != "facter":
            return Instructions()
        status = None
        if self.needs.published_prompts and live.threshold is not None:
            status = f"Fairness threshold: {live.threshold:.3f}. Pass: {variant.request.pass_ or 1}."
        return Instructions(rules=self.rules.of(variant.user.attributes.groups.items(), live.buffer), status=status)

    async def judge(self, decision: Decision, vectors: RequestVectors) -> Scored:
        """Return the score of the model's own list, or why it has none.

        Example:
            scored = await deployment.judge(decision, vectors)
            receipt = await ledger.commit(arrival, record_of(decision, scored, meter, ...), scored.move)
        """
        variant = decision.variant
        user = variant.user
        settings = self.settings
        calibration = self.calibration
        if decision.error:
            return self.unchecked(decision.error.reason)
        if variant.offer.are_people or expects_numbers(variant):
            return self.unchecked("not_a_recommendation")
        if calibration is None:
            return self.unchecked("uncalibrated")
        if self.lacks_embedder:
            return self.unchecked("no_embedder")
        stale, drift = self.misfits(made_with_of(variant, decision.model or ""))
        if stale or calibration.score is None:
            return self.unchecked("stale_calibration", *stale)
        threshold = self.threshold
        if threshold is None:
            lack = f"calibration {calibration.id} has no threshold for score={settings.score}"
            return self.unchecked("uncalibrated", lack)
        if self.needs.anchor and (user.cues or variant.stand_ins or not user.attributes.values):
            # The threshold is for irrelevant facts beside the text. It says nothing of how far masking moves a list.
            return self.unchecked("no_placebo" if user.cues else "no_attributes")

        anchor = decision.anchor_answer
        case = replace(case_of(variant, decision.own.answer), anchor=anchor.items if anchor else None)
        masked_words = variant.masked.request.own_words
        try:
            case = await vectors.for_scores(case, masked_words, [self.needs], settings.context_items)
            measurement = calibration.score.measure(case)
        except Unscorable as error:
            return self.unchecked(error.reason)
        except EmbedderError as error:
            return self.unchecked(error.reason, str(error))
        if not isfinite(measurement.value):
            return self.unchecked("score_not_finite")
        move = thresholds.FIXED
        if settings.threshold_rule == "smoothing":
            move = thresholds.smoothing(measurement.value, settings.gamma)
        elif settings.threshold_rule == "tracking":
            move = thresholds.tracking(calibration.summary.alpha, settings.tracking_rate * threshold.spread)
        return Scored(
            judgement=Judgement(verdict="unchecked", score=measurement.value, fixed_threshold=threshold.value),
            calibration=calibration.id,
            warnings=drift,
            move=move,
            measurement=measurement,
            blame=blame(case, measurement, self.catalogue.features),
            embedded=case.ranking,
        )

    def unchecked(self, reason: str, *warnings: str) -> Scored:
        """Return the assessment of a request that gets no score, for this reason."""
        calibration = self.calibration.id if self.calibration else None
        return Scored(
            judgement=Judgement(verdict="unchecked", reason=reason), calibration=calibration, warnings=warnings
        )

    @property
    def needs(self) -> Needs:
        return NEEDS[self.settings.score]

    @property
    def threshold(self) -> Threshold | None:
        """The calibrated threshold of this deployment's score."""
        return self.calibration.summary.thresholds.get(self.settings.score) if self.calibration else None

    @property
    def lacks_embedder(self) -> str | None:
        """Why its score cannot be computed in this process."""
        if self.embedder_name != NO_EMBEDDER or not self.needs.neighbours:
            return None
        return f"score={self.settings.score} compares vectors, and EMBEDDER is none: set an embedder"

    @cached_property
    def rules(self) -> RuleBook:
        return RuleBook(self.settings, self.schema.unsent)

    def misfits(self, now: MadeWith) -> tuple[list[str], list[str]]:
        """Return why the calibration cannot judge a list that is made `now`, and what only weakens its guarantee."""
        calibration = self.calibration
        if calibration is None:
            return [], []
        voiding, weakening = calibration.summary.made_with.misfits(now, self.needs.published_prompts)
        label = f"calibration {calibration.id}"
        stale = [f"{label} differs in {name}" for name in voiding]
        if calibration.changed:
            stale.append(f"{label} differs in {calibration.changed}: recalibrate with alpha alone")
        causes = ["other attributes withheld" if name == "withheld" else f"another {name}" for name in weakening]
        return stale, [f"{label} was made with {cause}: recalibrate to keep its guarantee" for cause in causes]


def case_of(variant: Variant, own: Answer) -> Case:
    """Return a request and the model's own list, as a score sees them."""
    next_items = variant.offer.items((variant.request.relevant or [])[:1])
    return Case(
        user_id=variant.request.user_id,
        groups=variant.user.attributes.groups,
        history=variant.history,
        ranking=own.items,
        next_item=next_items[0] if next_items else None,
    )
