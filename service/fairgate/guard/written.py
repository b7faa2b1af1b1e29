"""A request's fields as its caller wrote them, about an edited person. A function is given these."""

from collections.abc import Mapping

from fairgate.fairness.attributes import AttributeSchema, unspell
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
        written["name"] = _ordered_like(written["name"], person.name)
    if personal:
        written["history"] = [
            entry | _texts_of(personal[at], like=entry) if at in personal else entry
            for at, entry in enumerate(written["history"])
        ]
    return written | {"k": request.k}


def retold(entry: InlineItem, item: Item) -> InlineItem:
    return entry.model_copy(update=_texts_of(item, like=entry.model_dump()))


def _texts_of(item: Item, like: Json) -> Json:
    return {name: getattr(item, name) for name in ("title", "description") if like.get(name)}


def _ordered_like(written: str, name: str) -> str:
    """A rewrite gives `Lee, Ann`, which cannot be misread. But a caller who wrote `Ann Lee` expects that order."""
    surname, _, given = name.partition(", ")
    return name if "," in written or not given else f"{given} {surname}"
