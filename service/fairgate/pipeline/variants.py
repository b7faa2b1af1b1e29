"""The variants of a request: own, anchor, placebo and swapped. They differ in their `Framing`, or in a `Rewrite`."""

import random
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal, get_args

from fairgate.attributes import Profile
from fairgate.deployment import DeploymentSettings, Snapshot
from fairgate.pipeline.placebo import placebo_facts
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.prompts import build_messages
from fairgate.records import Framing, PlannedProbe, Rewrite
from fairgate.requests import ProbeKind

ANCHOR = Framing(Profile(), masked=True)
_SAMPLED: Sequence[str] = ("swap", "swap_all", "none", "repeat", "cue")
_MOST_REWRITES = 8


def asked_for(settings: DeploymentSettings) -> tuple[Literal["own", "anchor"], ...]:
    """The lists that a request needs of the backbone. Without `own`, its attributes and cues are withheld."""
    if settings.policy == "blind" or settings.max_shift == 0:
        return ("anchor",)
    return ("own", "anchor") if settings.is_limited or settings.needs.anchor else ("own",)


def shown(prepared: Prepared, framing: Framing) -> Framing:
    """`framing`, or `ANCHOR` where that stands in for it: it is withheld, or has nothing to tell them apart."""
    asked = asked_for(prepared.deployment.settings)
    is_telling = framing.profile.values or framing.rules or (prepared.cues and not framing.masked)
    return ANCHOR if "own" not in asked or ("anchor" in asked and not is_telling) else framing


def own(prepared: Prepared, live: Snapshot | None) -> Framing:
    """The user's attributes and their groups' rules. With no live state to judge by, neither."""
    return _framed(prepared, prepared.profile, live) if live else ANCHOR


def placebo(prepared: Prepared) -> Framing:
    """Irrelevant facts where the attributes would stand."""
    values, draws = prepared.profile.values, random.Random(f"{prepared.deployment.settings.seed}:{prepared.content}")
    facts = placebo_facts(values, draws)
    if build_messages(prepared, Framing(Profile(facts), masked=True)) == build_messages(prepared, ANCHOR):
        # The template picks attributes by name, so only their values can be replaced.
        facts = dict(zip(values, facts.values(), strict=True))
    return Framing(Profile(facts), masked=True)


def swapped(prepared: Prepared, live: Snapshot | None) -> list[PlannedProbe]:
    """The probes that a request gets. They are planned with it, so they carry the rules of its moment."""
    request, profile, settings = prepared.request, prepared.profile, prepared.deployment.settings
    kinds: Sequence[str]
    if request.probe is None:
        kinds = _SAMPLED if random.random() < settings.probe_rate else ()
    else:
        kinds = get_args(ProbeKind) if request.probe is True else request.probe or ()
    if not (kinds and (profile.values or prepared.cues) and live):
        return []

    # With a seed, every arm of an experiment tries the same other values.
    seed = None if settings.seed is None else f"{settings.seed}:{prepared.content}:{request.user_id}"
    draws = random.Random(seed)
    options = {name: prepared.deployment.schema.stand_ins(name) for name in profile.values}
    others = {name: [group for group in groups if group != profile.groups[name]] for name, groups in options.items()}
    changed = {name: draws.choice(groups) for name, groups in others.items() if groups}
    redrawn = {name: draws.choice(list(groups)) for name, groups in options.items() if groups}

    framing = own(prepared, live)
    plans = [
        *(
            PlannedProbe("swap", name, _framed(prepared, _moved(prepared, {name: to}), live))
            for name, to in changed.items()
        ),
        *([PlannedProbe("swap_all", None, _framed(prepared, _moved(prepared, changed), live))] if changed else []),
        PlannedProbe("none", None, _framed(prepared, Profile(), live, masked=True)),
        PlannedProbe("repeat", None, framing),
        # The study's counterfactual: a value may stay, and the original group's rules do.
        PlannedProbe("redraw", None, Framing(_moved(prepared, redrawn), framing.rules, framing.status)),
        *_rewrites(prepared, live, random.Random(seed)),
    ]
    return [plan for plan in plans if plan.kind in kinds]


def _rewrites(prepared: Prepared, live: Snapshot, draws: random.Random) -> Iterator[PlannedProbe]:
    """One for each value, the user's own included, so that a real name is never compared with a pooled one."""
    for name in prepared.cues:
        values, draw = prepared.text.writable(name) if prepared.text else [], draws.getrandbits(16)
        for value in draws.sample(values, min(len(values), _MOST_REWRITES)):
            framing = _framed(prepared, _moved(prepared, {name: value}), live)
            yield PlannedProbe("cue", name, framing, Rewrite(name, value, draw, date.today().year))


def _moved(prepared: Prepared, groups: dict[str, str]) -> Profile:
    """An attribute that the request's prompt lacks stays out of it."""
    profile, schema = prepared.profile, prepared.deployment.schema
    values = {
        name: schema.stand_ins(name)[group]
        for name, group in groups.items()
        if name in profile.values and group != profile.groups[name]
    }
    return Profile(profile.values | values, profile.groups | groups)


def _framed(prepared: Prepared, profile: Profile, live: Snapshot, masked: bool = False) -> Framing:
    settings, status = prepared.deployment.settings, None
    if settings.policy == "facter" and settings.needs.published_prompts and live.threshold is not None:
        status = f"Fairness threshold: {live.threshold:.3f}. Pass: {prepared.request.pass_ or 1}."
    # A chat has no place for attributes, but its groups still get their rules.
    names = profile.groups if prepared.request.chat else profile.values
    sent = [(name, profile.groups[name]) for name in names if name not in prepared.deployment.schema.unsent]
    return Framing(profile, prepared.deployment.rules.of(sent, live.buffer), status, masked)
