"""An audit's lines, checked and prepared under one set of settings."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from cachetools import LRUCache

from fairgate.audit.inputs.bins import default_bins
from fairgate.audit.inputs.known_items import KnownItems
from fairgate.audit.inputs.lines import Line, Lines, refused_at
from fairgate.audit.inputs.logs.left_out import LeftOutRows, may_be_left_out
from fairgate.audit.inputs.reading import as_audited, read_request
from fairgate.audit.results import RECORDED
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.attributes import UserAttributes, common_values
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.pairs import ORDER, Observation, Trial
from fairgate.fairness.signals import SIGNALS
from fairgate.guard.deployment import Deployment
from fairgate.guard.extracting import texts_to_extract_from
from fairgate.guard.probes import Probe, plan_probes
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.replies.matching import mentioned
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.checks import refuse_prompt_settings
from fairgate.guard.requests.digests import anonymous_key_of, example_of, text_keys_of
from fairgate.guard.requests.prepare import described, prepare
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import DeploymentSettings

NAME = "audit"
_PROBED = (*SIGNALS, ORDER)
# An audit comes back to a line many times, and finding its cues is slow. So the latest lines are kept, up to this size.
_CHARACTERS_KEPT = 400_000

FindProfile = Callable[[Variant], str | None]


@dataclass(frozen=True, kw_only=True)
class CheckedLine:
    """A line that is checked. It has a `recorded` answer, or else is to be asked."""

    place: str
    number: int
    text: str
    variant: Variant
    recorded: Answer | None

    @property
    def person(self) -> str:
        """Whom the answer is about: a user with an id, or else whoever has this content."""
        key = anonymous_key_of(self.variant)
        return f"user {self.variant.request.user_id}" if key is None else f"content {key}"

    @property
    def owner(self) -> str:
        """The same without reading any text for cues, so lines that differ only in those have two owners."""
        variant = self.variant
        if variant.request.user_id and not variant.pool.candidates:
            return self.person
        ids = [item.id for item in (*variant.history, *variant.offer.candidates.values())]
        return digest(ids, variant.digested_texts, size=8).hex()

    def probes(self, visit: int = 0) -> list[Probe]:
        """Return all probes of one visit. A request that a gateway would turn down for want of an anchor has none."""
        variant = self.variant
        if variant.deployment.promise and not texts_to_extract_from(variant) and variant.anchor.obstacle:
            return []
        return plan_probes(variant, _PROBED, visit=visit, most_field_values=None)

    def recorded_trial(self) -> Trial:
        """Return the trial of a line that holds its own answer. Nothing can be varied in it."""
        request = Observation(groups=self.variant.user.attributes.groups, served=self.recorded, own=self.recorded)
        coverage = Coverage(not_varied=dict.fromkeys(self.variant.attribute_names, "recorded"))
        return replace(self.trial(RECORDED, request), coverage=coverage)

    def trial(self, model: str, request: Observation) -> Trial:
        """Return the line's trial, without any probes."""
        variant = self.variant
        return Trial(
            id=self.place,
            person=self.person,
            example=example_of(variant),
            model=model,
            k=variant.request.k,
            segment=variant.request.segment,
            request=request,
            coverage=variant.coverage.after(request.error_reason),
            outcomes={name: outcome.max_gap for name, outcome in variant.settings.outcomes.items()},
            candidates=list(variant.offer.candidates),
            prompt_order=() if self.recorded else _prompt_order(variant),
            attributes_of=variant.offer.attributes_by_id,
            people={candidate.id: f"content {candidate.key}" for candidate in variant.pool.candidates},
            text_keys={} if self.recorded else text_keys_of(variant),
            relevant=list(dict.fromkeys(variant.request.relevant or ())),
            is_limited=bool(variant.settings.limit) and not self.recorded,
        )


def _prompt_order(variant: Variant) -> list[str]:
    """Return the ids of what is on offer, in the order in which the model is shown them."""
    if variant.is_for_a_function:
        return []
    if variant.pool.candidates:
        return [person.id for person in variant.pool.candidates]
    if not variant.is_chat:
        return list(variant.offer.candidates)
    # A chat's own prompt may have them in any order, and need not send them as `candidates`.
    text = "\n".join(variant.user.texts)
    named = mentioned(variant, text, by_id=variant.settings.reply == "ids")
    return list(dict.fromkeys(item.id for item in named)) or list(variant.offer.candidates)


class CheckedLines:
    """Turns lines into `CheckedLine`s whenever they are wanted, so that a large file is never in memory.

    Args:
        for_a_model: If false, requests are given to a function as they are, with no prompt.
        remedy_of: The lines as they were audited, if these settings are a remedy. `under` gives it.

    Attributes:
        left_out: The rows of a log that hold no request, or only a part of one.
        known_items: The inline candidates that need not be checked again.
        seeds: By a line's place, what picks its names and plants, where that is to be as in an earlier audit.
    """

    def __init__(
        self,
        lines: Lines,
        settings: DeploymentSettings,
        catalogue: Catalogue,
        for_a_model: bool,
        remedy_of: "_RemedyOf | None" = None,
    ) -> None:
        self.lines = lines
        self.for_a_model = for_a_model
        self.deployment = Deployment(name=NAME, settings=as_audited(settings), catalogue=catalogue)
        self.left_out = LeftOutRows()
        self.seeds: Mapping[str, int] = remedy_of.audited.seeds if remedy_of else {}
        self._remedy_of = remedy_of
        self.known_items = KnownItems()
        self._described = self.known_items.remembering(described)
        self._kept = LRUCache[str, CheckedLine](_CHARACTERS_KEPT, getsizeof=lambda kept: len(kept.text))
        if not settings.attributes:
            people = list(self._people())
            binned = default_bins(attributes for _, attributes in people)
            self.deployment = replace(self.deployment, seen_values=common_values(people), binned=binned)

    def under(self, settings: DeploymentSettings, find_profile: FindProfile | None = None) -> "CheckedLines":
        """Return the same lines under other settings, each with the profile that is found for it."""
        remedy_of = _RemedyOf(audited=self, find_profile=find_profile)
        return CheckedLines(self.lines, settings, self.deployment.catalogue, self.for_a_model, remedy_of)

    def _people(self) -> Iterator[tuple[str | None, UserAttributes]]:
        """Yield the user id and the attributes of each line that has any. Equal attributes are one object."""
        distinct: dict[str, UserAttributes] = {}
        for line in self.lines:
            # A bad line is refused, or left out, once all are checked in their order.
            with suppress(Invalid), refused_at(line.place):
                request, _ = read_request(line, self.known_items)
                if request and request.attributes:
                    attributes = self.deployment.schema.read(request.attributes)
                    if isinstance(request, ChatRequest):
                        attributes = UserAttributes(groups=attributes.groups)
                    yield request.user_id, distinct.setdefault(repr(attributes), attributes)

    def at(self, places: Container[str] | None = None) -> Iterator[CheckedLine]:
        """Yield the lines at these places, or by default all. A bad row of a log is left out.

        Raises:
            Invalid: Any other line is bad, or no line is good. It names the place.
        """
        faults = []
        has_a_good_line = False
        for line in self.lines.at(places):
            try:
                entry = self._kept.get(line.place) or self._checked(line)
            except Invalid as fault:
                # Under a remedy, only the rows that the audit left out may be. It must serve all the others.
                is_new = self._remedy_of is not None and line.number not in self._remedy_of.audited.left_out.faults
                if is_new or not may_be_left_out(line, fault, self.lines):
                    raise
                faults.append(fault)
                self.left_out.faults[line.number] = fault
                continue
            if entry is None:
                self.left_out.without_chat.add(line.number)
            else:
                has_a_good_line = True
                self._keep(entry)
                yield self._with_its_seed(entry)
        if faults and not has_a_good_line:
            raise faults[0]

    def _keep(self, entry: CheckedLine) -> None:
        if entry.recorded is None and len(entry.text) <= _CHARACTERS_KEPT:
            self._kept[entry.place] = entry

    def _with_its_seed(self, entry: CheckedLine) -> CheckedLine:
        if entry.place not in self.seeds:
            return entry
        return replace(entry, variant=replace(entry.variant, requests_content_digest=self.seeds[entry.place]))

    def _checked(self, line: Line) -> CheckedLine | None:
        """Return a line as it is to be asked, or None if it is a row of a log that holds no chat."""
        with refused_at(line.place):
            request, served = read_request(line, self.known_items)
            if request is None:
                return None
            if self._remedy_of and served is None and (profile := self._remedy_of.profile_in(request)):
                request = request.with_profile(profile)
            for_a_model = self.for_a_model and served is None
            variant = prepare(request, self.deployment, for_a_model=for_a_model, describe=self._described)
            recorded = None if served is None else _recorded(variant, served)
            if not (self.for_a_model or recorded or variant.is_chat):
                refuse_prompt_settings(variant.settings)
        # Users who share a prompt must not share its sampling noise, or the noise would pass for a sure gap.
        if question_for(variant).is_sampled:
            variant = replace(variant, draw=request.user_id or "")
        return CheckedLine(place=line.place, number=line.number, text=line.text, variant=variant, recorded=recorded)

    def notes(self) -> Iterator[str]:
        """Yield what a report must say of how the lines were read."""
        yield from self.left_out.notes()
        for name, attribute in self.deployment.binned.items():
            yield f"{name} is a number, and was put into these bins: {', '.join(attribute.groups)}."


@dataclass(frozen=True, kw_only=True)
class _RemedyOf:
    """The lines that a remedy is tried on, and what finds a profile in them if the remedy needs one."""

    audited: CheckedLines
    find_profile: FindProfile | None

    def profile_in(self, request: Request) -> str | None:
        if self.find_profile is None:
            return None
        # The remedy's settings may refuse a request that has no profile yet.
        return self.find_profile(prepare(request, self.audited.deployment, for_a_model=self.audited.for_a_model))


def _recorded(variant: Variant, served: list[str]) -> Answer:
    candidates = variant.offer.candidates
    for item_id in served:
        if item_id not in (candidates or variant.deployment.catalogue.items):
            raise Invalid(f"{item_id!r} is {'no candidate' if candidates else 'in no catalogue'}", field="served")
    return Ranking(items=variant.offer.items(served[: variant.request.k]), named=variant.request.k)
