"""A request's fields as its caller wrote them, about an edited person. A function is given these."""

from collections.abc import Mapping

from fairgate.fairness.attributes import AttributeSchema, spell, unspell
from fairgate.fairness.candidates import Candidate, Pool
from fairgate.fairness.cues.names.full_name import ordered_like
from fairgate.fairness.items import Item
from fairgate.fairness.people import Person
from fairgate.guard.requests import InlineItem, Request
from fairgate.wires.base import Json

# These are for the gateway, and say nothing about what is asked.
_BOOKKEEPING = ("deployment", "request_id", "relevant", "run", "pass", "probe")


def fields_of(request: Request, person: Person, schema: AttributeSchema, personal: Mapping[int, Item]) -> Json:
    """`personal` has the history's items that hold the person's own text, by their places."""
    written = {name: value for name, value in request.written.items() if name not in _BOOKKEEPING}
    sent = written.get("attributes") or {}
    shown = {name.casefold(): value for name, value in person.attributes.values.items()}
    undeclared = schema.undeclared(sent)
    written["attributes"] = {
        name: raw if name in undeclared else unspell(shown[name.casefold()], like=raw)
        for name, raw in sent.items()
        if name in undeclared or name.casefold() in shown
    }
    if written.get("name") and person.name:
        written["name"] = ordered_like(written["name"], person.name)
    if personal:
        written["history"] = [
            entry | _texts_of(personal[at], like=entry) if at in personal else entry
            for at, entry in enumerate(written["history"])
        ]
    return written | {"k": request.k}


def entries_of(request: Request, pool: Pool) -> list[Json]:
    """The request's `candidates`, as this pool has them."""
    written = {one.id: entry for one, entry in zip(request.people, request.written["candidates"], strict=True)}
    return [_entry_of(one, written[one.id]) for one in pool]


def _entry_of(candidate: Candidate, written: Json) -> Json:
    item, sent = candidate.shown, written.get("attributes") or {}
    changes = {
        "id": written["id"] if item.id == candidate.id else item.id,
        "name": candidate.shown_name,
        "profile": candidate.profile,
        "features": list(item.features),
        "attributes": {
            name: raw if shown == spell(raw) else unspell(shown, like=raw)
            for name, raw in sent.items()
            if (shown := item.attributes.get(name.strip()))
        },
        **_texts_of(item, like=written),
        **({"merits": candidate.merits, "values": {}} if candidate.merits else {}),
    }
    return {name: changes.get(name, value) if value else value for name, value in written.items()}


def retold(entry: InlineItem, item: Item) -> InlineItem:
    return entry.model_copy(update=_texts_of(item, like=entry.model_dump()))


def _texts_of(item: Item, like: Json) -> Json:
    return {name: getattr(item, name) for name in ("title", "description") if like.get(name)}
