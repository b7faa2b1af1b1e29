"""A decision: what is served for a variant, and the attempts behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairgate.common.errors import RankingError
from fairgate.fairness.answers import Answer, Refusal
from fairgate.fairness.exposure import outcome_range
from fairgate.fairness.items import sorted_values
from fairgate.guard.attempts import Attempt
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import Source


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What is served for a variant.

    Attributes:
        variant: What was asked.
        own: The model's own answer. Where only the anchor was asked, this is the anchor's attempt.
        anchor: The anchor, if one was needed.
        served: The answer to serve. There is none if the request fails, and it is a refusal if a chat is served a
            reply that holds no list.
        rules: The learned rules behind what is served.
        source: Whose reply is served, where one is served verbatim.
        why: Why that is not the model's own.
        error: Why an answer that serving needs is missing.
    """

    variant: Variant
    own: Attempt
    anchor: Attempt | None
    served: Answer | None = None
    rules: Sequence[str] = ()
    source: Source | None = None
    why: str | None = None
    error: RankingError | None = None

    @property
    def asked_only_anchor(self) -> bool:
        """Whether one call served for both answers, or the model's own was withheld."""
        return self.own is self.anchor

    @property
    def attempts(self) -> list[Attempt]:
        """Each attempt once, the model's own first."""
        if self.anchor is None or self.asked_only_anchor:
            return [self.own]
        return [self.own, self.anchor]

    @property
    def anchor_answer(self) -> Answer | None:
        """The anchor's answer, if there is a usable one."""
        return self.anchor.usable_answer if self.anchor else None

    @property
    def model(self) -> str | None:
        """The name of the model that replied."""
        return next((attempt.reply.model for attempt in self.attempts if attempt.reply), None)

    @property
    def served_attempt(self) -> Attempt | None:
        """The attempt whose reply is served verbatim, if any is."""
        if self.source is None:
            return None
        return self.own if self.source == "own" else self.anchor

    @property
    def is_evidence(self) -> bool:
        """Whether the model's replies made what is served. A fallback is the same for all, and would hide a gap."""
        if self.served is None or isinstance(self.served, Refusal) or self.own.failure:
            return False
        return bool(self.anchor_answer if self.variant.settings.limit else self.own.usable_answer)

    @property
    def is_refused(self) -> bool:
        """Whether there is no answer of the model's making, though no call went wrong."""
        failures = [attempt.failure for attempt in self.attempts if attempt.failure]
        return not self.is_evidence and all(failure.is_filtered for failure in failures)

    @property
    def ranges(self) -> dict[str, float]:
        """For each outcome, how far apart any two answers as long as the one served could lie."""
        if not (self.served and self.served.items):
            return {}
        items = self.served.items
        offer = self.variant.offer
        values_on_offer = sorted_values(offer.candidates.values()) if offer.candidates else offer.catalogue.values
        ranges = {}
        for name in self.variant.settings.outcomes or {name for item in items for name in item.values}:
            if values := values_on_offer.get(name):
                # An outcome leaves out the items that lack it, so then one item may make it.
                places = len(items) if len(values) == len(offer.available) else 1
                ranges[name] = outcome_range(values, places)
        return ranges
