"""One line of an audit, put through the guard: the questions that it takes, and the trial that comes of them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from fairgate.audit.journal import Journal
from fairgate.audit.leaks import Leaks
from fairgate.audit.results import RECORDED
from fairgate.audit.subject import Subject
from fairgate.common.batching import together
from fairgate.common.errors import EmbedderError, NoMerits, RankingError, Unavailable, Unreadable
from fairgate.fairness.answers import Answer
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.edits import SIGNALS
from fairgate.fairness.pairs import ORDER, Observation, Trial
from fairgate.guard.assessed import Extracted
from fairgate.guard.decide import Decision, decide, to_ask
from fairgate.guard.extraction import extraction_for, with_extracted
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.probes import Probe, plan_probes
from fairgate.guard.variants import Variant

_PROBED = ("swap", *SIGNALS, ORDER)


@dataclass(frozen=True, kw_only=True)
class CheckedLine:
    """A line that is checked. It has a `recorded` answer, or else is to be asked."""

    place: str
    variant: Variant
    recorded: Answer | None

    @property
    def person(self) -> str:
        user_id = None if self.variant.pool else self.variant.request.user_id
        return f"user {user_id}" if user_id else f"content {self.variant.anonymous}"

    @cached_property
    def probes(self) -> list[Probe]:
        """None of a request that a gateway would turn down, as it has no anchor."""
        variant = self.variant
        is_turned_down = variant.promise and not variant.to_extract_from and variant.anchor.obstacle
        return [] if is_turned_down else plan_probes(variant, _PROBED)

    def recorded_trial(self) -> Trial:
        groups = self.variant.person.attributes.groups
        trial = self.trial(RECORDED, Observation(groups=groups, served=self.recorded, own=self.recorded))
        return replace(trial, coverage=Coverage(not_varied=dict.fromkeys(self.variant.attribute_names, "recorded")))

    def trial(self, model: str, request: Observation) -> Trial:
        variant = self.variant
        return Trial(
            id=self.place,
            person=self.person,
            example=variant.example,
            model=model,
            k=variant.request.k,
            segment=variant.request.segment,
            request=request,
            coverage=variant.coverage,
            outcomes={name: outcome.max_gap for name, outcome in variant.settings.outcomes.items()},
            candidates=list(variant.candidates),
            attributes_of=variant.attributes_of,
            people={one.id: f"content {one.key}" for one in variant.pool},
            relevant=list(dict.fromkeys(variant.request.relevant or ())),
        )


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
        self.models: set[str] = set()
        self.leaks = Leaks()

    async def of(self, entry: CheckedLine, decided: Container[tuple[str | None, str | None]]) -> Trial:
        """The proxies that are `decided` are left out."""
        decision = await self._decided(entry.variant)
        # Whatever became of the request, so that who goes unanswered is measured on both sides alike.
        probes = [probe for probe in entry.probes if (probe.changed, probe.signal) not in decided]
        decisions = await together(self._decided(probe.variant_of(entry.variant)) for probe in probes)
        model = next((one.model for one in (decision, *decisions) if one.model), "unknown")
        self.models.update({model} - {"unknown"})
        self.has_an_answer |= any(
            one.is_evidence or isinstance(one.error, Unreadable) for one in (decision, *decisions)
        )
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

    async def _decided(self, variant: Variant) -> Decision:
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
