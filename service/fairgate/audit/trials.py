"""One line of an audit, put through the guard: the questions that it takes, and the trial that comes of them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fairgate.audit.entries import CheckedLine
from fairgate.audit.journal import Journal
from fairgate.audit.leaks import Leaks
from fairgate.audit.reply_forms import is_unread
from fairgate.audit.subject import Subject
from fairgate.common.batching import together
from fairgate.common.errors import EmbedderError, NoMerits, RankingError, Unavailable, Unreadable
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.assessed import Extracted
from fairgate.guard.decide import Decision, decide, to_ask
from fairgate.guard.extraction import extraction_for, with_extracted
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.probes import Probe
from fairgate.guard.variants import Variant


async def questions_of(
    entry: CheckedLine, subject: Subject, private_life: PrivateLife
) -> AsyncIterator[tuple[str, str]]:
    """The model and the key of each. As its merits are not known yet, each text counts with an anchor of its own."""
    for variant in (entry.variant, *(probe.variant_of(entry.variant) for probe in entry.probes)):
        keys = {}
        for owner, text in variant.to_extract_from.items() if _needs_extraction(variant) else ():
            try:
                model, keys[owner] = await subject.identify(await extraction_for(text, variant.settings, private_life))
            except NoMerits:
                continue
            except EmbedderError as error:
                raise Unavailable(str(error)) from error
            yield model, keys[owner]
        if keys:
            variant = replace(variant, extracted={owner: Extracted(merits=key) for owner, key in keys.items()})
        for asked in (one for one in to_ask(variant).values() if not one.obstacle):
            # A prompt that cannot be made costs no call, and is counted as lost when its turn comes.
            with suppress(RankingError):
                yield await subject.identify(asked)


class Trials:
    """Asks lines through a journal, and keeps what a report must say of the calls."""

    def __init__(self, journal: Journal, private_life: PrivateLife) -> None:
        self._journal = journal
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
        self.unread += any(map(is_unread, attempts)) and not any(one.usable for one in attempts)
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
        if _needs_extraction(variant):
            variant = await with_extracted(variant, lambda _: self._journal, self._private_life)
        decision = await decide(variant, self._journal)
        for attempt in filter(None, (decision.own, decision.anchor)):
            for text in (*attempt.warnings, *map(str, filter(None, [attempt.error]))):
                self.remarks[text].add(attempt.reply.cache_key if attempt.reply else attempt.failure)
        return decision


def _needs_extraction(variant: Variant) -> bool:
    return "anchor" in variant.settings.needed_answers and bool(variant.to_extract_from)


def _observed(decision: Decision, model: str) -> Observation:
    """One model's answer is no evidence on another's."""
    variant, reply = decision.variant, decision.own.reply
    return Observation(
        groups=variant.person.attributes.groups,
        served=decision.served if decision.is_evidence and decision.model == model else None,
        loss=None if decision.is_evidence else "refused" if decision.is_refused else "failed",
        ranges=decision.ranges,
        own=decision.own.usable,
        anchor=decision.anchor_answer,
        anchor_basis=None if variant.has_sent_merits or not decision.anchor else variant.example,
        # A plant that leaves the merits as they were has still been shown, to their extraction.
        shown=reply and (reply.cache_key, variant.example if variant.extracted else None),
    )
