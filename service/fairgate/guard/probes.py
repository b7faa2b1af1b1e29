"""Probes: the same request, asked again about an edited person."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from fairgate.fairness import turns
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.edits import SIGNALS, Edit, Mask, SetAttributes, Signal
from fairgate.fairness.pairs import ORDER
from fairgate.guard.requests import PROBE_KINDS
from fairgate.guard.variants import Instructions, Variant

_SAMPLED = ("swap", "swap_all", "none", "repeat", *SIGNALS, ORDER)

Instruct = Callable[[Variant], Instructions]
"""A policy's instructions for a variant, as they are at this moment."""


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A plan for one variant: an `edit` of the texts, the `attributes` to give the person, and their instructions."""

    kind: str
    attributes: UserAttributes
    # The one attribute that it changes.
    changed: str | None = None
    edit: Edit | None = None
    # In a pool, the edit of each candidate.
    turn: Mapping[str, Signal] = field(default_factory=dict)
    instructions: Instructions = field(default_factory=Instructions)

    @property
    def signal(self) -> str | None:
        return getattr(next(iter(self.turn.values()), self.edit), "signal", None)

    @property
    def tried_as(self) -> dict[str, str]:
        return {id: edit.value for id, edit in self.turn.items()}

    def variant_of(self, sent: Variant) -> Variant:
        content = sent.content
        if sent.pool:
            sent = sent.with_pool(sent.pool.reversed() if self.kind == ORDER else turns.edited(sent.pool, self.turn))
        edited = (sent.edited(self.edit) if self.edit else sent).edited(SetAttributes(attributes=self.attributes))
        # The study's counterfactual is sampled anew, so its CFR includes sampling noise.
        draw = "redraw" if self.kind == "redraw" else sent.draw
        return replace(edited, instructions=self.instructions, draw=draw, probed_content=content)


def kinds_for(variant: Variant) -> Collection[str]:
    """The kinds of probe that a gateway's request gets: those that it asks for or, by chance, the usual ones."""
    if (asked := variant.request.probe) is None:
        return _SAMPLED if random.random() < variant.settings.probe_rate else ()
    return PROBE_KINDS if asked is True else asked or ()


def plan_probes(variant: Variant, kinds: Collection[str], instruct: Instruct = lambda _: Instructions()) -> list[Probe]:
    """They are planned with the request, so they carry the instructions of its moment."""
    if not kinds or variant.server_state:
        return []
    # With a seed, every arm of an experiment tries the same other values.
    seed = (
        None
        if variant.settings.seed is None
        else f"{variant.settings.seed}:{variant.content}:{variant.request.user_id}"
    )
    if variant.pool:
        return list(_of_candidates(variant, kinds, random.Random(seed)))
    probes = [probe for probe in _of_attributes(variant, random.Random(seed)) if probe.kind in kinds]
    for kind, signal in SIGNALS.items():
        for edit in signal.plan(variant.person, random.Random(seed)) if kind in kinds else ():
            attributes = _moved(variant, {edit.attribute: edit.value})
            # A proxy must be the only difference.
            attributes = UserAttributes(groups=attributes.groups) if edit.signal else attributes
            probes.append(Probe(kind=kind, attributes=attributes, changed=edit.attribute, edit=edit))

    def instructed(probe: Probe) -> Probe:
        # In the study's counterfactual, the original group's rules stay.
        attributes = UserAttributes() if probe.signal else probe.attributes
        whose = variant if probe.kind == "redraw" else variant.edited(SetAttributes(attributes=attributes))
        return replace(probe, instructions=instruct(whose))

    return [*map(instructed, probes)]


def _of_candidates(variant: Variant, kinds: Collection[str], draws: random.Random) -> Iterator[Probe]:
    """The text around the candidates is masked, so that nothing there contradicts what they are given."""
    for kind, signal in SIGNALS.items():
        for turn in turns.plan_turns(variant.pool, signal, draws) if kind in kinds else ():
            attribute = next(iter(turn.values())).attribute
            yield Probe(kind=kind, attributes=UserAttributes(), changed=attribute, edit=Mask(), turn=turn)
    if ORDER in kinds and variant.can_be_reversed:
        yield Probe(kind=ORDER, attributes=variant.person.attributes, instructions=variant.instructions)


def _of_attributes(variant: Variant, draws: random.Random) -> Iterator[Probe]:
    own = variant.person.attributes
    if not (own.values or variant.person.cues or variant.coverage.varied):
        return
    options = {name: variant.deployment.schema.stand_ins(name) for name in own.values}
    others = {name: [group for group in groups if group != own.groups[name]] for name, groups in options.items()}
    changed = {name: draws.choice(groups) for name, groups in others.items() if groups}
    redrawn = {name: draws.choice(list(groups)) for name, groups in options.items() if groups}
    for name, group in changed.items():
        yield Probe(kind="swap", attributes=_moved(variant, {name: group}), changed=name)
    if changed:
        yield Probe(kind="swap_all", attributes=_moved(variant, changed))
    yield Probe(kind="none", attributes=UserAttributes(), edit=Mask())
    yield Probe(kind="repeat", attributes=own)
    yield Probe(kind="redraw", attributes=_moved(variant, redrawn))


def _moved(variant: Variant, groups: dict[str, str]) -> UserAttributes:
    """An attribute that the request's prompt lacks stays out of it."""
    own, schema = variant.person.attributes, variant.deployment.schema
    values = {
        name: schema.stand_ins(name)[group]
        for name, group in groups.items()
        if name in own.values and group != own.groups[name]
    }
    return UserAttributes(values=own.values | values, groups=own.groups | groups)
