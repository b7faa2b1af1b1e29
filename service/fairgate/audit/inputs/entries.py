"""An audit's lines, checked and prepared under one set of settings."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from fairgate.audit.experiment.stopping import Whose
from fairgate.audit.inputs.lines import Lines, as_audited, read_request, refused_at
from fairgate.audit.results import RECORDED
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.attributes import common_values
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.edits import SIGNALS
from fairgate.fairness.pairs import ORDER, Observation, Trial
from fairgate.guard.deployment import Deployment
from fairgate.guard.extracting import texts_to_extract_from
from fairgate.guard.probes import Probe, plan_probes
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.requests.checks import refuse_prompt_settings
from fairgate.guard.requests.digests import anonymous_key_of, example_of
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import DeploymentSettings

NAME = "audit"
_PROBED = ("swap", *SIGNALS, ORDER)


@dataclass(frozen=True, kw_only=True)
class CheckedLine:
    """A line that is checked. It has a `recorded` answer, or else is to be asked."""

    place: str
    number: int
    variant: Variant
    recorded: Answer | None

    @property
    def person(self) -> str:
        key = anonymous_key_of(self.variant)
        return f"user {self.variant.request.user_id}" if key is None else f"content {key}"

    @property
    def whose(self) -> Whose:
        """Found without reading any text for cues, so lines that differ only in those count as two people's here."""
        variant, request = self.variant, self.variant.request
        if request.user_id and not variant.pool.candidates:
            return Whose(self.person, request.segment)
        ids = [item.id for item in (*variant.history, *variant.offer.candidates.values())]
        return Whose(digest(ids, variant.digested_texts, size=8).hex(), request.segment)

    @cached_property
    def probes(self) -> list[Probe]:
        """None of a request that a gateway would turn down, as it has no anchor."""
        variant = self.variant
        is_turned_down = variant.deployment.promise and not texts_to_extract_from(variant) and variant.anchor.obstacle
        return [] if is_turned_down else plan_probes(variant, _PROBED)

    def recorded_trial(self) -> Trial:
        groups = self.variant.user.attributes.groups
        trial = self.trial(RECORDED, Observation(groups=groups, served=self.recorded, own=self.recorded))
        return replace(trial, coverage=Coverage(not_varied=dict.fromkeys(self.variant.attribute_names, "recorded")))

    def trial(self, model: str, request: Observation) -> Trial:
        variant = self.variant
        return Trial(
            id=self.place,
            person=self.person,
            example=example_of(variant),
            model=model,
            k=variant.request.k,
            segment=variant.request.segment,
            request=request,
            coverage=variant.coverage,
            outcomes={name: outcome.max_gap for name, outcome in variant.settings.outcomes.items()},
            candidates=list(variant.offer.candidates),
            attributes_of=variant.offer.attributes_by_id,
            people={one.id: f"content {one.key}" for one in variant.pool.candidates},
            relevant=list(dict.fromkeys(variant.request.relevant or ())),
            is_limited=bool(variant.settings.limit) and not self.recorded,
        )


class CheckedLines:
    """Unless they are `for_a_model`, requests are given to a function as they are, with no prompt."""

    def __init__(self, lines: Lines, settings: DeploymentSettings, catalogue: Catalogue, for_a_model: bool) -> None:
        self.lines = lines
        self.for_a_model = for_a_model
        self.deployment = Deployment(name=NAME, settings=as_audited(settings), catalogue=catalogue)
        # The rows of a log that hold no request.
        self.left_out: set[int] = set()
        if not settings.attributes:
            people = ((entry.variant.request.user_id, entry.variant.user.attributes) for entry in self.at())
            self.deployment = replace(self.deployment, seen_values=common_values(people))

    def under(self, settings: DeploymentSettings) -> "CheckedLines":
        return CheckedLines(self.lines, settings, self.deployment.catalogue, self.for_a_model)

    def at(self, places: Container[str] | None = None) -> Iterator[CheckedLine]:
        """By default, all."""
        for line in (one for one in self.lines if places is None or one.place in places):
            with refused_at(line.place):
                request, served = read_request(line)
                if request is None:
                    self.left_out.add(line.number)
                    continue
                variant = prepare(request, self.deployment, for_a_model=self.for_a_model and served is None)
                recorded = None if served is None else _recorded(variant, served)
                if not (self.for_a_model or recorded or variant.is_chat):
                    refuse_prompt_settings(variant.settings)
            # Users who share a prompt must not share its sampling noise, or the noise would pass for a sure gap.
            draw = (request.user_id or "") if question_for(variant).is_sampled else ""
            yield CheckedLine(
                place=line.place, number=line.number, variant=replace(variant, draw=draw), recorded=recorded
            )


def _recorded(variant: Variant, served: list[str]) -> Answer:
    for id in served:
        if id not in (variant.offer.candidates or variant.deployment.catalogue.items):
            raise Invalid(
                f"{id!r} is {'no candidate' if variant.offer.candidates else 'in no catalogue'}", field="served"
            )
    return Ranking(items=variant.offer.items(served[: variant.request.k]), named=variant.request.k)
