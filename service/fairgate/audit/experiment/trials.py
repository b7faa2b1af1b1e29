"""One line of an audit, put through the guard, and the trial that comes of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairgate.audit.experiment.leaks import Leaks
from fairgate.audit.experiment.reply_forms import is_unread
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.common.batching import together
from fairgate.common.errors import EmbedderError, RankingError, Unavailable, Unreadable
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.decide import decide
from fairgate.guard.decisions import Decision
from fairgate.guard.extracting import with_extracted
from fairgate.guard.probes import Probe
from fairgate.guard.records.recording import has_a_fixed_anchor
from fairgate.guard.requests.digests import example_of
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Target


class Trials:
    """Asks lines through the audit's cache, and keeps what a report must say of the calls.

    Attributes:
        remarks: What went wrong or should be known, each with the calls that it holds for.
        first_error: Why the first request without an answer has none.
        has_an_answer: Whether anything was answered, or refused for a reason that the report can name.
        unread: The requests that got replies in earnest, none of which could be read in any variant.
        models: The names of those that replied.

    Example:
        trial = await Trials(cache, private_life).of(entry, entry.probes())
    """

    def __init__(self, cache: Target, private_life: PrivateLife) -> None:
        self._cache = cache
        self._private_life = private_life
        self.remarks = defaultdict[str, set[object]](set)
        self.first_error: RankingError | None = None
        self.has_an_answer = False
        self.unread = 0
        self.models: set[str] = set()
        self.leaks = Leaks()

    async def of(self, entry: CheckedLine, probes: Sequence[Probe], asks_as_sent: bool = True) -> Trial:
        """Ask a line's probes, and the line itself unless `asks_as_sent` is false."""
        as_sent = [await self.decided(entry.variant)] if asks_as_sent else []
        # Whatever became of the request, so that who goes unanswered is measured on both sides alike.
        probed = await together(self.decided(probe.variant_of(entry.variant)) for probe in probes)
        decisions = [*as_sent, *probed]
        model = next((decision.model for decision in decisions if decision.model), "unknown")
        self._note(decisions, model)
        self.leaks.add((probe, decision.variant) for probe, decision in zip(probes, probed, strict=True))

        request = _observed(as_sent[0], model) if as_sent else Observation(groups={}, served=None)
        observations = [
            replace(
                _observed(decision, model),
                kind=probe.kind,
                changed=probe.changed,
                signal=probe.signal,
                take=probe.take,
                beside=probe.beside,
                tried_as=probe.tried_as,
            )
            for probe, decision in zip(probes, probed, strict=True)
        ]
        return replace(entry.trial(model, request), probes=observations)

    async def decided(self, variant: Variant) -> Decision:
        """Return what the guard serves for one variant."""
        if variant.settings.needs_anchor:
            variant = await with_extracted(variant, lambda _: self._cache, self._private_life)
            _require_the_embedder(variant)
        decision = await decide(variant, self._cache)
        for attempt in decision.attempts:
            call = attempt.reply.cache_key if attempt.reply else attempt.failure
            for warning in attempt.warnings:
                self.remarks[warning].add(call)
            if attempt.error:
                self.remarks[str(attempt.error)].add(call)
        return decision

    def _note(self, decisions: Sequence[Decision], model: str) -> None:
        if model != "unknown":
            self.models.add(model)
        for decision in decisions:
            self.has_an_answer |= decision.is_evidence or isinstance(decision.error, Unreadable)
            self.first_error = self.first_error or decision.error
        attempts = [decision.own for decision in decisions]
        if any(map(is_unread, attempts)) and not any(attempt.usable_answer for attempt in attempts):
            self.unread += 1


def _require_the_embedder(variant: Variant) -> None:
    """End the audit if an extraction failed for want of its embedder, as every other would."""
    for member in variant.pool.members:
        failure = member.extracted.failure if member.extracted else None
        if isinstance(failure, EmbedderError):
            raise Unavailable(str(failure)) from failure


def _observed(decision: Decision, model: str) -> Observation:
    """Return what a variant was served. An answer of another model than the trial's is no evidence."""
    variant = decision.variant
    reply = decision.own.reply
    # A plant that leaves the merits as they were has still been shown, to their extraction.
    is_extracted = any(member.extracted for member in variant.pool.members)
    observation = Observation(
        groups=variant.user.attributes.groups,
        served=decision.served if decision.is_evidence and decision.model == model else None,
        ranges=decision.ranges,
        own=decision.own.usable_answer,
        anchor=decision.anchor_answer,
        anchor_basis=None if has_a_fixed_anchor(variant) or not decision.anchor else example_of(variant),
        prompt_digest=reply and (reply.cache_key, example_of(variant) if is_extracted else None),
    )
    if decision.is_evidence:
        return observation
    error_reason = decision.error.reason if decision.error else None
    return replace(observation, loss="refused" if decision.is_refused else "failed", error_reason=error_reason)
