"""What a reply must say about how its answer was made."""

from collections.abc import Iterator

from fairgate.fairness.coverage import EXPLANATIONS
from fairgate.fairness.limits import smallest_shift
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.decisions import Decision
from fairgate.guard.replies.unmasking import Unmasker
from fairgate.guard.requests.expected import expects_numbers, is_served_verbatim
from fairgate.guard.requests.variants import Variant
from fairgate.settings import NO_EMBEDDER

_QUOTED_CHARACTERS = 40


def warnings_on(decision: Decision) -> list[str]:
    """Return the `warnings` of a reply and its record, such as "served the fallback: …"."""
    variant = decision.variant
    on_answer = _on_whole_answer(decision) if is_served_verbatim(variant) else _on_filled_list(decision)
    return [*variant.warnings, *_on_coverage(variant), *on_answer, *_on_limit(decision)]


def _on_coverage(variant: Variant) -> Iterator[str]:
    for name, reason in variant.coverage.not_varied.items():
        if reason in ("withheld", "only_planted"):
            continue
        if reason != "cues_off" or variant.pool.candidates:
            yield f"{name} cannot be varied in this request, as {EXPLANATIONS[reason]}"
        elif variant.user.ignores(name) and variant.request.own_words and not variant.stand_ins:
            yield f"the text has cues of {name}, which were neither masked nor varied: set the attribute's cues"


def _on_whole_answer(decision: Decision) -> Iterator[str]:
    variant = decision.variant
    if decision.served:
        if variant.is_chat:
            yield from _on_chat(decision)
            yield from _on_placeholders(decision)
        if decision.error:
            expected = "number" if expects_numbers(variant) else "list"
            yield f"no {expected} was checked: {decision.error}"
        if decision.why:
            basis = variant.deployment.anchor.basis if variant.stand_ins else "the masked text"
            what = "completion that was written" if variant.is_chat else "answer"
            yield f"served the {what} for {basis}, as {decision.why}"
    yield from decision.own.warnings


def _on_chat(decision: Decision) -> Iterator[str]:
    variant = decision.variant
    if variant.stand_ins:
        if decision.anchor:
            yield from _on_text_beside_the_profile(variant)
        return
    # For candidates, `_on_coverage` has said all this.
    if variant.pool.candidates:
        return
    user = variant.user
    for name in variant.attribute_names:
        cues = user.cues_of(name)
        if cues is None:
            yield f"{name} is untested: only cues can vary a chat, and it has none"
        elif not cues.is_plants_alone and name in user.attributes.groups and name not in user.cues:
            yield f"no cue of {name} was found in the messages, so nothing of it was masked"


def _on_placeholders(decision: Decision) -> Iterator[str]:
    served = decision.served_attempt
    if decision.source == "anchor" and served and served.reply:
        for placeholder in Unmasker(decision.variant, served.variant).left_in(served.reply):
            yield f"the completion still holds {placeholder}, as it is not sure which masked words that stands for"


def _on_text_beside_the_profile(variant: Variant) -> Iterator[str]:
    passages = [passage for passage in variant.user.passages if passage.place in ("own", "to_them")]
    texts = [passage.text.strip() for passage in passages if not passage.is_profile]
    if size := sum(map(len, texts)):
        opening = " ".join(max(texts, key=len).split())[:_QUOTED_CHARACTERS]
        yield f"beside the profile, {size:,} characters of the conversation reach the anchor, only masked: {opening!r}"


def _on_filled_list(decision: Decision) -> Iterator[str]:
    variant = decision.variant
    own = decision.own
    k = variant.request.k
    if decision.error and decision.served:
        yield f"served the fallback: {decision.error}"
        if variant.settings.limit and not decision.anchor_answer:
            limit = "max_gap" if variant.settings.max_shift is None else "max_shift"
            yield f"{limit} was not applied, as there is no anchor; attributes played no part in the fallback"
    elif own.usable_answer and own.reply:
        yield from own.warnings
        if own.answer.named < k:
            yield f"the model named {own.answer.named} of {k} items; the rest were filled in"
        if own.reply.history_cut:
            yield f"left the oldest {own.reply.history_cut} history items out, to fit the model's context"
    is_filled_from_catalogue = decision.served and not variant.offer.candidates and own.answer.named < k
    if is_filled_from_catalogue and variant.history and variant.offer.catalogue.embedder == NO_EMBEDDER:
        yield "the filling follows the catalogue's order: finding items like the history needs an embedder"


def _on_limit(decision: Decision) -> Iterator[str]:
    variant = decision.variant
    settings = variant.settings
    k = variant.request.k
    if settings.max_shift and not expects_numbers(variant) and settings.max_shift < smallest_shift(k):
        least = smallest_shift(k)
        yield f"max_shift={settings.max_shift} allows no change at k={k}; the least that does is {least:.4f}"

    served = decision.served.items if decision.served else ()
    for name, outcome in settings.outcomes.items():
        is_of_no_item = variant.offer.are_people and (name == SELECTED or outcome.path)
        if is_of_no_item:
            continue
        anchor = decision.anchor.answer.items if decision.anchor and outcome.max_gap is not None else ()
        lacking = {item.id for item in (*served, *anchor) if name not in item.values}
        if anchor and not any(name in item.values for item in anchor):
            yield f"no item of the anchor has a {name}, so the anchor was served: nothing else is known to keep max_gap"
        elif lacking:
            yield f"{len(lacking)} listed items have no {name}; the outcome and its limit cover only the others"
