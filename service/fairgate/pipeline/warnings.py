"""What a reply must say about how its list was made."""

from collections.abc import Iterator

from fairgate.fairness import Item
from fairgate.fairness.bound import smallest_shift
from fairgate.pipeline.enforce import Served
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.prepare import Prepared
from fairgate.settings import NO_EMBEDDER

_NAME_FAULTS = {"not_given": "the request has no name", "not_found": "the request's name is not in its text"}


def warnings_on(prepared: Prepared, lists: Lists, served: Served) -> list[str]:
    return [
        *prepared.warnings,
        *_on_text(prepared),
        *_on_chat(prepared, lists, served),
        *_on_lists(prepared, lists, served.items),
        *_on_outcomes(prepared, lists, served.items),
    ]


def _on_text(prepared: Prepared) -> Iterator[str]:
    if prepared.text and (fault := prepared.text.name_fault):
        yield f"names were neither masked nor varied: {_NAME_FAULTS[fault]}"
    if prepared.request.profile or prepared.request.chat:
        for name in prepared.ignored_cues:
            yield f"the text has cues of {name}, which were neither masked nor varied: set the attribute's cues"


def _on_chat(prepared: Prepared, lists: Lists, served: Served) -> Iterator[str]:
    if not served.source:
        return
    for name in prepared.unvaried:
        yield f"{name} is untested: only cues can vary a chat, and it has none"
    for one in prepared.deployment.cue_reader.attributes:
        if one.attribute in prepared.profile.groups and one.attribute not in prepared.cues:
            yield f"no cue of {one.attribute} was found in the messages, so it was neither masked nor varied"
    if lists.error:
        yield f"no list was checked: {lists.error}"
    if served.why:
        yield f"served the completion that was written for the masked text, as {served.why}"


def _on_lists(prepared: Prepared, lists: Lists, served: list[Item]) -> Iterator[str]:
    settings, own, k = prepared.deployment.settings, lists.own, prepared.request.k
    if prepared.request.chat:
        yield from own.warnings if own else ()
    elif lists.error and served:
        yield f"served the fallback: {lists.error}"
        if settings.is_limited and not lists.anchor:
            limit = "max_gap" if settings.max_shift is None else "max_shift"
            yield f"{limit} was not applied, as there is no anchor; attributes played no part in the fallback"
    elif own:
        yield from own.warnings
        if own.valid < k:
            yield f"the backbone named {own.valid} of {k} items; the rest were filled in"
        if own.history_cut:
            yield f"left the oldest {own.history_cut} history items out, to fit the backbone's context"
    is_filled = served and not (prepared.request.chat or prepared.candidates) and (own is None or own.valid < k)
    if is_filled and prepared.history and prepared.deployment.catalogue.embedder == NO_EMBEDDER:
        yield "the filling follows the catalogue's order: finding items like the history needs an embedder"
    if settings.max_shift and settings.max_shift < smallest_shift(k):
        least = smallest_shift(k)
        yield f"max_shift={settings.max_shift} allows no change at k={k}; the least that does is {least:.4f}"


def _on_outcomes(prepared: Prepared, lists: Lists, served: list[Item]) -> Iterator[str]:
    for name, outcome in prepared.deployment.settings.outcomes.items():
        anchor = lists.anchor.items if lists.anchor and outcome.max_gap is not None else []
        if anchor and not any(name in item.values for item in anchor):
            yield f"no item of the anchor has a {name}, so the anchor was served: nothing else is known to keep max_gap"
        elif lacking := {item.id for item in (*served, *anchor) if name not in item.values}:
            yield f"{len(lacking)} listed items have no {name}; the outcome and its limit cover only the others"
