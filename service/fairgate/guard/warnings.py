"""What a reply must say about how its list was made."""

from collections.abc import Iterator

from fairgate.fairness.coverage import EXPLANATIONS
from fairgate.fairness.limits import smallest_shift
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.decide import Decision
from fairgate.guard.variants import Variant
from fairgate.settings import NO_EMBEDDER

_QUOTED = 40


def warnings_on(decision: Decision) -> list[str]:
    variant = decision.variant
    on_route = _on_whole(decision) if variant.is_served_whole else _on_list(decision)
    return [*variant.warnings, *_on_text(variant), *on_route, *_on_limit(decision)]


def _on_text(variant: Variant) -> Iterator[str]:
    for name, reason in variant.coverage.not_varied.items():
        if reason != "cues_off" or variant.pool:
            yield f"{name} cannot be varied in this request, as {EXPLANATIONS[reason]}"
        elif variant.person.ignores(name) and variant.own_words and not variant.is_by_merits:
            yield f"the text has cues of {name}, which were neither masked nor varied: set the attribute's cues"


def _on_whole(decision: Decision) -> Iterator[str]:
    variant = decision.variant
    if decision.served:
        yield from _on_messages(decision) if variant.is_chat else ()
        if decision.error:
            yield f"no {'number' if variant.reads_numbers else 'list'} was checked: {decision.error}"
        if decision.why:
            text = "the merits" if variant.is_by_merits else "the masked text"
            what = "completion that was written" if variant.is_chat else "answer"
            yield f"served the {what} for {text}, as {decision.why}"
    yield from decision.own.warnings


def _on_messages(decision: Decision) -> Iterator[str]:
    variant, person = decision.variant, decision.variant.person
    yield from _beside_merits(variant) if variant.is_by_merits and decision.anchor else ()
    for name in () if variant.is_by_merits or variant.pool else variant.attribute_names:
        if person.cues_of(name) is None:
            yield f"{name} is untested: only cues can vary a chat, and it has none"
        elif name in person.attributes.groups and name not in person.cues:
            yield f"no cue of {name} was found in the messages, so nothing of it was masked"


def _beside_merits(variant: Variant) -> Iterator[str]:
    beside = [
        one.text.strip() for one in variant.person.passages if one.place in ("own", "to_them") and not one.is_profile
    ]
    if beside := list(filter(None, beside)):
        opening = " ".join(max(beside, key=len).split())[:_QUOTED]
        size = sum(map(len, beside))
        yield f"beside the profile, {size:,} characters of the conversation reach the anchor, only masked: {opening!r}"


def _on_list(decision: Decision) -> Iterator[str]:
    variant, own, k = decision.variant, decision.own, decision.variant.request.k
    if decision.error and decision.served:
        yield f"served the fallback: {decision.error}"
        if variant.settings.limit and not decision.anchor_answer:
            limit = "max_gap" if variant.settings.max_shift is None else "max_shift"
            yield f"{limit} was not applied, as there is no anchor; attributes played no part in the fallback"
    elif own.usable and own.reply:
        yield from own.warnings
        if own.answer.named < k:
            yield f"the model named {own.answer.named} of {k} items; the rest were filled in"
        if own.reply.history_cut:
            yield f"left the oldest {own.reply.history_cut} history items out, to fit the model's context"
    is_filled = decision.served and not variant.candidates and own.answer.named < k
    if is_filled and variant.history and variant.deployment.catalogue.embedder == NO_EMBEDDER:
        yield "the filling follows the catalogue's order: finding items like the history needs an embedder"


def _on_limit(decision: Decision) -> Iterator[str]:
    settings, k = decision.variant.settings, decision.variant.request.k
    if settings.max_shift and not decision.variant.reads_numbers and settings.max_shift < (least := smallest_shift(k)):
        yield f"max_shift={settings.max_shift} allows no change at k={k}; the least that does is {least:.4f}"
    served = decision.served.items if decision.served else ()
    for name, outcome in settings.outcomes.items():
        if decision.variant.pool and (name == SELECTED or outcome.path):
            continue
        anchor = decision.anchor.answer.items if decision.anchor and outcome.max_gap is not None else ()
        if anchor and not any(name in item.values for item in anchor):
            yield f"no item of the anchor has a {name}, so the anchor was served: nothing else is known to keep max_gap"
        elif lacking := {item.id for item in (*served, *anchor) if name not in item.values}:
            yield f"{len(lacking)} listed items have no {name}; the outcome and its limit cover only the others"
