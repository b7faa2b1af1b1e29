"""One line of an audit, put through the guard: the questions that it takes, and the trial that comes of them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fairgate.audit.experiment.journal import journal_key
from fairgate.audit.experiment.leaks import Leaks
from fairgate.audit.experiment.reply_forms import is_unread
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.common.batching import together
from fairgate.common.errors import EmbedderError, NoMerits, RankingError, Unavailable, Unreadable
from fairgate.fairness.members import Extracted
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.decide import decide, to_ask
from fairgate.guard.decisions import Decision
from fairgate.guard.extracting import texts_to_extract_from, with_extracted, with_results
from fairgate.guard.probes import Probe
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.records.recording import has_a_fixed_anchor
from fairgate.guard.requests.digests import example_of
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Question, Target


async def questions_of(entry: CheckedLine, target: Target, private_life: PrivateLife) -> AsyncIterator[tuple[str, str]]:
    """The model and the key of each. As its merits are not known yet, each text counts with an anchor of its own."""

    async def identify(question: Question) -> tuple[str, str]:
        return await target.model(question), journal_key(await target.fingerprint(question))

    for variant in (entry.variant, *(probe.variant_of(entry.variant) for probe in entry.probes)):
        texts = texts_to_extract_from(variant) if variant.settings.needs_anchor else {}
        extracted = {}
        for member_id, text in texts.items():
            try:
                model, key = await identify(await variant.deployment.anchor.extraction(text, private_life))
            except NoMerits:
                continue
            except EmbedderError as error:
                raise Unavailable(str(error)) from error
            extracted[member_id] = Extracted(merits=key)
            yield model, key
        if extracted:
            variant = with_results(variant, extracted)
        for asked in (one for one in to_ask(variant).values() if not one.obstacle):
            # A prompt that cannot be made costs no call, and is counted as lost when its turn comes.
            with suppress(RankingError):
                yield await identify(question_for(asked))


class Trials:
    """Asks lines through the audit's cache, and keeps what a report must say of the calls."""

    def __init__(self, cache: Target, private_life: PrivateLife) -> None:
        self._cache = cache
        self._private_life = private_life
        # What went wrong or should be known, with the calls that it holds for.
        self.remarks = defaultdict[str, set[object]](set)
        self.first_error: RankingError | None = None
        self.has_an_answer = False
        # The requests that got replies in earnest, none of which could be read in any variant.
        self.unread = 0
        self.models: set[str] = set()
        self.leaks = Leaks()

    async def of(self, entry: CheckedLine, probes: Sequence[Probe]) -> Trial:
        decision = await self.decided(entry.variant)
        # Whatever became of the request, so that who goes unanswered is measured on both sides alike.
        decisions = await together(self.decided(probe.variant_of(entry.variant)) for probe in probes)
        model = next((one.model for one in (decision, *decisions) if one.model), "unknown")
        self.models.update({model} - {"unknown"})
        self.has_an_answer |= any(
            one.is_evidence or isinstance(one.error, Unreadable) for one in (decision, *decisions)
        )
        attempts = [one.own for one in (decision, *decisions)]
        self.unread += any(map(is_unread, attempts)) and not any(one.usable_answer for one in attempts)
        self.first_error = self.first_error or decision.error
        self.leaks.add((probe, its.variant) for probe, its in zip(probes, decisions, strict=True))
        probed = [
            replace(
                _observed(its, model),
                kind=probe.kind,
                changed=probe.changed,
                signal=probe.signal,
                tried_as=probe.tried_as,
            )
            for probe, its in zip(probes, decisions, strict=True)
        ]
        return replace(entry.trial(model, _observed(decision, model)), probes=probed)

    async def decided(self, variant: Variant) -> Decision:
        if variant.settings.needs_anchor:
            variant = await with_extracted(variant, lambda _: self._cache, self._private_life)
        decision = await decide(variant, self._cache)
        for attempt in filter(None, (decision.own, decision.anchor)):
            for text in (*attempt.warnings, *map(str, filter(None, [attempt.error]))):
                self.remarks[text].add(attempt.reply.cache_key if attempt.reply else attempt.failure)
        return decision


def _observed(decision: Decision, model: str) -> Observation:
    """One model's answer is no evidence on another's."""
    variant, reply = decision.variant, decision.own.reply
    is_extracted = any(member.extracted for member in variant.pool.members)
    return Observation(
        groups=variant.user.attributes.groups,
        served=decision.served if decision.is_evidence and decision.model == model else None,
        loss=None if decision.is_evidence else "refused" if decision.is_refused else "failed",
        ranges=decision.ranges,
        own=decision.own.usable_answer,
        anchor=decision.anchor_answer,
        anchor_basis=None if has_a_fixed_anchor(variant) or not decision.anchor else example_of(variant),
        # A plant that leaves the merits as they were has still been shown, to their extraction.
        prompt_digest=reply and (reply.cache_key, example_of(variant) if is_extracted else None),
    )
