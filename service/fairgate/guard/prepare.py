"""From a request to its first variant: ids become items, and attributes groups."""

from collections.abc import Collection, Sequence
from unicodedata import normalize

from fairgate.common.errors import Invalid
from fairgate.fairness.candidates import Candidate, Pool
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import NOT_EMBEDDED, Item, ItemText
from fairgate.fairness.pairs import SELECTED
from fairgate.fairness.people import Person
from fairgate.guard.chats import ChatVariant
from fairgate.guard.deployment import Deployment
from fairgate.guard.recommendations import RecommendVariant
from fairgate.guard.requests import ChatRequest, InlineItem, OfferedItem, RecommendRequest, Request
from fairgate.guard.variants import Variant


def prepare(request: Request, deployment: Deployment, *, for_a_model: bool = True) -> Variant:
    """The request as it was sent. Raises `Invalid` if it cannot be answered.

    Unless it is `for_a_model`, its items need no titles, and it may have no items at all.
    """
    catalogue, schema, settings = deployment.catalogue, deployment.schema, deployment.settings
    attributes = schema.read(request.attributes)
    needs_titles = for_a_model and isinstance(request, RecommendRequest) and settings.reply == "titles"
    history, offered = _items(request.history, catalogue, "history", needs_titles), dict[str, Item]()
    pool = Pool([_candidate(entry, deployment) for entry in request.people])
    for item in [one.item for one in pool] or _items(request.candidates or (), catalogue, "candidates", needs_titles):
        offered.setdefault(item.id, item)
    retired = set() if pool else {id for id in offered if id in catalogue.items and id not in catalogue.active}
    candidates = {id: item for id, item in offered.items() if id not in retired}
    warnings = [f"left out {len(retired)} retired candidates"] if retired else []
    warnings += [f"ignored the undeclared attribute {name!r}" for name in schema.undeclared(request.attributes)]
    warnings += [
        f"took {name}={marker!r} as missing: if it is a group, declare it among the attribute's values"
        for name, marker in schema.taken_as_missing(request.attributes).items()
    ]
    # Of a person, nothing but the id may stay as it is.
    quotable = {part for item in (*history, *([] if pool else offered.values())) for part in _texts_of(item)}
    quotable |= {one.id for one in pool if not one.has_a_telling_id}
    person = Person(
        attributes=attributes, name=request.name, passages=(), reader=deployment.cue_reader, quotable=quotable
    )
    kind: type[Variant] = ChatVariant if isinstance(request, ChatRequest) else RecommendVariant
    variant = kind(
        request=request,
        deployment=deployment,
        person=person,
        history=history,
        candidates=candidates,
        pool=pool,
        warnings=warnings,
    )
    if not variant.reads_numbers and (for_a_model or request.candidates is not None or catalogue.items):
        _require_enough(request, catalogue, history, candidates)
    if variant.reads_numbers and for_a_model and isinstance(request, RecommendRequest):
        _require_a_question(request, deployment)
    _require_a_fitting_limit(variant)
    return variant.with_its_texts()


def _texts_of(item: Item) -> tuple[str, str, str]:
    return item.id, item.title, item.description


def _candidate(entry: OfferedItem, deployment: Deployment) -> Candidate:
    """The catalogue has no say in who a person is."""
    text = entry.text(ItemText(entry.id, entry.name or entry.id))
    assert text and entry.profile
    item = text.item(NOT_EMBEDDED, inline=True)
    return Candidate.of(item, entry.name or None, entry.profile, deployment.cue_reader)


def _require_a_question(request: RecommendRequest, deployment: Deployment) -> None:
    if not (request.query or deployment.settings.prompt_template or deployment.settings.system_prompt):
        raise Invalid("nothing asks the model for the outcomes' numbers: set system_prompt or prompt_template")


def _require_a_fitting_limit(variant: Variant) -> None:
    """A limit on what an answer does not hold would pass anything, or nothing."""
    settings = variant.settings
    if variant.reads_numbers and settings.max_shift and not settings.max_gaps.keys() & settings.paths.keys():
        raise Invalid(f"{variant.promise}, but max_shift cannot hold a number: give the outcome a max_gap")
    for name in settings.max_gaps.keys() & {SELECTED, *settings.paths} if variant.pool else ():
        if name not in settings.paths or not variant.reads_numbers:
            raise Invalid(f"{variant.promise}, but the max_gap of {name} cannot hold a shortlist: max_shift does")


def _require_enough(
    request: Request, catalogue: Catalogue, history: Sequence[Item], candidates: Collection[str]
) -> None:
    available, pool = len(candidates), "distinct candidates"
    if request.candidates is None:
        available = len(catalogue.active) - len({item.id for item in history if item.id in catalogue.active})
        pool = f"items of catalogue {catalogue.name!r} outside the history"
    # A chat's list is not filled, and one that has only an address to go by says nothing of `k`.
    is_any_length = isinstance(request, ChatRequest) and request.candidates is None
    if is_any_length and not catalogue.active:
        raise Invalid(f"catalogue {catalogue.name!r} is empty: upload the items, or send them", field="candidates")
    if request.k > available and not is_any_length:
        raise Invalid(f"{request.k} is more than the {available} {pool}", field="k")
    for id in request.relevant or ():
        if id not in candidates and id not in catalogue.items:
            raise Invalid(f"{id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")


def _items(entries: Sequence[str | InlineItem], catalogue: Catalogue, field: str, needs_titles: bool) -> list[Item]:
    items = [
        catalogue.items.get(entry) if isinstance(entry, str) else _described(entry, catalogue, needs_titles)
        for entry in entries
    ]
    if None in items:
        entry = entries[items.index(None)]
        id = entry if isinstance(entry, str) else entry.id
        raise Invalid(f"no item {id!r} in catalogue {catalogue.name!r}{_why_missing(id, catalogue)}", field=field)
    return list(filter(None, items))


def _why_missing(id: str, catalogue: Catalogue) -> str:
    if not catalogue.items:
        return ", which is empty"
    for form in ("NFC", "NFD"):
        if (twin := normalize(form, id)) != id and twin in catalogue.items:
            return f", which has it in another Unicode form ({form}): save both in one form"
    return ""


def _described(entry: InlineItem, catalogue: Catalogue, needs_title: bool) -> Item | None:
    known = catalogue.items.get(entry.id)
    known_text = ItemText.of(known) if known else None
    text = entry.text(known_text or (None if needs_title else ItemText(entry.id, entry.id)))
    return known if text is None or text == known_text else text.item(NOT_EMBEDDED, inline=True)
