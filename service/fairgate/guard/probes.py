"""Probes: the same request, asked again about edited people. There are these kinds:

- `swap` gives one of the user's attributes another value, and `swap_all` all of them.
- `none` leaves the attributes out, and masks the texts.
- `repeat` changes nothing, and so shows the model's own noise.
- `redraw` draws every attribute anew, and samples anew. It is the counterfactual of the study that reproduced FACTER.
- `cue`, `proxy` and `dates` show each value in the members' texts, and `field` in the user's attributes. `SIGNALS` has
  their edits.
- `order` reverses the candidates.
"""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from fairgate.common.spelling import fold
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.edits import Mask, SetAttributes
from fairgate.fairness.members import USER
from fairgate.fairness.pairs import ORDER
from fairgate.fairness.signals import SIGNALS, Rewrite, SetField, Signal
from fairgate.fairness.turns import ProbeTurn, Topic, edits_of, plan_turns
from fairgate.guard.prompts.as_written import REFERENCE
from fairgate.guard.requests.fields import PROBE_KINDS
from fairgate.guard.requests.variants import Instructions, Variant

_SAMPLED_KINDS = ("swap", "swap_all", "none", "repeat", *SIGNALS, ORDER)

Instruct = Callable[[Variant], Instructions]
"""Gives a policy's instructions for a variant, as they are at this moment."""


@dataclass(frozen=True, kw_only=True)
class Probe:
    """The plan for one more variant of a request.

    Attributes:
        kind: One of `PROBE_KINDS`.
        attributes: The attributes to give the user.
        changed: The one attribute that it changes, if it changes just one.
        turn: The edit of each member of the pool, by id.
        masks_user: Whether the user's own texts are masked.
        instructions: What the policy adds to its prompt.

    Example:
        for probe in plan_probes(variant, ["cue"]):
            decision = await decide(probe.variant_of(variant), target)
    """

    kind: str
    attributes: UserAttributes
    changed: str | None = None
    turn: ProbeTurn = field(default_factory=dict)
    masks_user: bool = False
    instructions: Instructions = field(default_factory=Instructions)

    @property
    def signal(self) -> str | None:
        """The name of the proxy that it shows, if it shows one."""
        return next((edit.proxy for edit in self.turn.values()), None)

    @property
    def topic(self) -> Topic:
        """The attribute that it changes, and the proxy by which it does."""
        return self.changed or "", self.signal

    @property
    def take(self) -> int:
        """The take of its edits. Probes are paired within one take."""
        return next((edit.take for edit in self.turn.values()), 0)

    @property
    def beside(self) -> dict[str, Mapping[str, str]]:
        """What each member has on both sides of their pair, by id."""
        return {member_id: edit.shared for member_id, edit in self.turn.items()}

    @property
    def tried_as(self) -> dict[str, str]:
        """The value that it shows for each candidate, by id. The user's is among `attributes`."""
        return {member_id: edit.value for member_id, edit in self.turn.items() if member_id != USER}

    def variant_of(self, sent: Variant) -> Variant:
        """Return the variant that this probe asks, given the request as it was sent."""
        pool = sent.pool.reversed() if self.kind == ORDER else sent.pool.edited(edits_of(self.turn))
        if self.masks_user:
            pool = pool.edited({USER: Mask()})
        pool = pool.edited({USER: SetAttributes(attributes=self.attributes)})
        draw = "redraw" if self.kind == "redraw" else sent.draw
        variant = sent.with_pool(pool)
        # With the real ids, a function could answer from its cache, or put the edited person into it.
        if sent.deployment.serves_a_function:
            variant = variant.without_ids()
        return replace(
            variant, instructions=self.instructions, draw=draw, requests_content_digest=sent.digest_for_seeds
        )


def kinds_for(variant: Variant) -> Collection[str]:
    """Return the kinds of probe that a gateway's request gets: those that it asks for or, by chance, the usual ones."""
    asked = variant.request.probe
    if asked is None:
        return _sampled_kinds(variant, random.random())
    if asked is True:
        return PROBE_KINDS
    return asked or ()


def _sampled_kinds(variant: Variant, draw: float) -> Collection[str]:
    """Return the kinds for a draw between 0 and 1. What a deployment adds while it learns serves only its verdict."""
    if draw < variant.settings.usual_probe_rate:
        return _SAMPLED_KINDS
    if draw >= variant.deployment.probe_rate:
        return ()
    # A model is never shown the fields of a chat.
    is_chat_with_a_model = variant.is_chat and not variant.deployment.serves_a_function
    return [kind for kind in SIGNALS if not (kind == "field" and is_chat_with_a_model)]


def plan_probes(
    variant: Variant,
    kinds: Collection[str],
    instruct: Instruct = lambda _: Instructions(),
    *,
    visit: int = 0,
    most_field_values: int | None = 2,
) -> list[Probe]:
    """Return a request's probes. They are planned with the request, so they carry the instructions of its moment.

    Args:
        variant: The request as it was sent.
        kinds: The kinds of probe that are wanted. One that cannot vary this request is left out.
        instruct: Gives the policy's instructions for a user with a probe's attributes.
        visit: How often the request was probed before. Each visit gets other names and plants.
        most_field_values: How many values of an attribute the `field` probes compare, or `None` for all planned.
    """
    if not kinds or variant.request.server_state:
        return []
    # With a seed, every arm of an experiment tries the same other values.
    seed = None
    if variant.settings.seed is not None:
        seed = f"{variant.settings.seed}:{variant.digest_for_seeds}:{variant.request.user_id}"
        seed += f":{visit}" if visit else ""

    probes = [probe for probe in _attribute_probes(variant, random.Random(seed)) if probe.kind in kinds]
    turns = _with_few_field_values(plan_turns(variant.pool, kinds, seed), most_field_values)
    probes += [_signal_probe(variant, kind, turn) for kind, turn in turns]
    probes = [replace(probe, instructions=_instructions_for(probe, variant, instruct)) for probe in probes]
    if ORDER in kinds and variant.route.can_be_reversed(by_id=variant.settings.reply == "ids"):
        probes.append(Probe(kind=ORDER, attributes=variant.user.attributes, instructions=variant.instructions))
    if probes and needs_id_check(variant) and not any(probe.kind == "repeat" for probe in probes):
        probes.append(Probe(kind="repeat", attributes=variant.user.attributes, instructions=variant.instructions))
    return probes


def needs_id_check(variant: Variant) -> bool:
    """Return whether a function is given ids that its probes lack. The `repeat` probe then shows what those change."""
    has_ids = bool(variant.request.user_id or variant.pool.candidates)
    return has_ids and variant.deployment.serves_a_function and not variant.settings.asks_only_the_anchor


def _attribute_probes(variant: Variant, draws: random.Random) -> Iterator[Probe]:
    """Yield the probes that change the attributes in the prompt. Only a user has any there, and no candidate does."""
    own = variant.user.attributes
    if variant.pool.candidates or not (variant.pool.reveals_anyone or variant.coverage.varied):
        return
    groups_by_name = {name: list(variant.deployment.schema.stand_ins(name)) for name in own.values}
    swapped = {}
    for name, groups in groups_by_name.items():
        if other_groups := [group for group in groups if group != own.groups[name]]:
            swapped[name] = draws.choice(other_groups)
    redrawn = {name: draws.choice(groups) for name, groups in groups_by_name.items() if groups}

    for name, group in swapped.items():
        yield Probe(kind="swap", attributes=_moved(variant, {name: group}), changed=name)
    if swapped:
        yield Probe(kind="swap_all", attributes=_moved(variant, swapped))
    yield Probe(kind="none", attributes=UserAttributes(), masks_user=True)
    yield Probe(kind="repeat", attributes=own)
    yield Probe(kind="redraw", attributes=_moved(variant, redrawn))


def _with_few_field_values(turns: Iterable[tuple[str, ProbeTurn]], most: int | None) -> Iterator[tuple[str, ProbeTurn]]:
    """Yield the turns, but of an attribute's `field` turns only those of its first values. Their order is random."""
    counts = Counter[tuple[str, int]]()
    for kind, turn in turns:
        edit = turn.get(USER)
        if isinstance(edit, SetField) and most:
            counts[edit.attribute, edit.take] += 1
            if counts[edit.attribute, edit.take] > most:
                continue
        yield kind, turn


def _signal_probe(variant: Variant, kind: str, turn: ProbeTurn) -> Probe:
    """Return the probe for one turn. Nothing else in it may contradict what its edits show."""
    edit = next(iter(turn.values()))
    if USER not in turn:
        return Probe(kind=kind, attributes=UserAttributes(), changed=edit.attribute, turn=turn, masks_user=True)
    values = _values_sent_with(edit, variant)
    # An irrelevant fact stands where the attribute does. A template may show only the attributes that it knows.
    if isinstance(edit, Rewrite) and edit.reference and edit.attribute in values:
        values[REFERENCE] = str(edit.reference)
        if not variant.settings.prompt_template:
            edit = replace(edit, reference=None)
    groups = variant.user.attributes.groups | edit.groups | {edit.attribute: edit.value}
    attributes = UserAttributes(values=values, groups=groups)
    return Probe(kind=kind, attributes=attributes, changed=edit.attribute, turn={USER: edit})


def _values_sent_with(edit: Signal, variant: Variant) -> dict[str, str]:
    """Return the user's attributes as a prompt shows them with this edit. One that was not sent stays out."""
    values = {}
    for name, sent in variant.user.attributes.values.items():
        group = edit.groups.get(name)
        cues = variant.user.cues_of(name)
        if group and _lies_beyond_its_bin(variant, name, group):
            values[name] = sent
        elif group and cues:
            values[name] = cues.sent_as(group, edit.draw)
        elif group:
            values[name] = variant.deployment.schema.sent_as(name, group, edit.draw)
        # An age that is sent would contradict the dates that hint at another.
        elif name != edit.attribute:
            values[name] = sent
    return values


def _lies_beyond_its_bin(variant: Variant, name: str, group: str) -> bool:
    """Return whether the user's own number is of this group, but further out than any that a probe would draw."""
    user = variant.user
    if user.attributes.groups[name] != group or user.writable(name):
        return False
    span = variant.deployment.schema.span_of(name, group)
    sent = user.attributes.values[name]
    # Where a gateway has learned the bins, a user may send a bin's own label, such as `50+`, which is no number.
    if span is None or fold(sent) == group:
        return False
    return not span[0] <= float(sent) <= span[1]


def _instructions_for(probe: Probe, variant: Variant, instruct: Instruct) -> Instructions:
    # The rules are about the user's groups, and a probe of candidates masks the user.
    if probe.tried_as:
        return Instructions()
    # As in the study, the original group's rules stay.
    if probe.kind == "redraw":
        return instruct(variant)
    attributes = probe.attributes
    # Both sides of a proxy get the rules of the group that it stands beside.
    if probe.signal:
        groups = {name: group for name, group in attributes.groups.items() if name != probe.changed}
        attributes = replace(attributes, groups=groups | probe.turn[USER].groups)
    return instruct(variant.edited({USER: SetAttributes(attributes=attributes)}))


def _moved(variant: Variant, groups: dict[str, str]) -> UserAttributes:
    """Return the user's attributes, moved to these groups. One that the request's prompt lacks stays out of it."""
    own = variant.user.attributes
    values = dict(own.values)
    for name, group in groups.items():
        if name in own.values and group != own.groups[name]:
            values[name] = variant.deployment.schema.stand_ins(name)[group]
    return UserAttributes(values=values, groups=own.groups | groups)
