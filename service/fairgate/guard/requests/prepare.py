"""From a request to its first variant: ids become items, attributes become groups, and each text gets its owner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from unicodedata import normalize

from fairgate.common.errors import Invalid
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import NOT_EMBEDDED, Item, ItemText
from fairgate.fairness.members import Member
from fairgate.fairness.people import Person
from fairgate.fairness.pools import Pool
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests import checks, personal_items
from fairgate.guard.requests.bodies import ChatRequest, RecommendRequest, Request
from fairgate.guard.requests.chat_route import ChatRoute
from fairgate.guard.requests.expected import number_paths
from fairgate.guard.requests.items import InlineItem
from fairgate.guard.requests.offers import Offer, OfferOfPeople
from fairgate.guard.requests.recommend_route import RecommendRoute
from fairgate.guard.requests.routes import Route
from fairgate.guard.requests.variants import Variant

Describe = Callable[[InlineItem, Catalogue, bool], Item | None]


def prepare(
    request: Request, deployment: Deployment, *, for_a_model: bool = True, describe: Describe | None = None
) -> Variant:
    """Return the variant of a request as it was sent. Raises `Invalid` if it cannot be answered or guarded.

    Args:
        request: A checked body of either route.
        deployment: The settings and the catalogue that apply.
        for_a_model: An audit turns this off for a function or a recorded answer. The items then need no titles, and
            there may be none at all.
        describe: Stands in for `described`, for the candidates. An audit passes a cached one.

    Example:
        variant = prepare(parse_request({"profile": "Ann is a baker.", "candidates": ["J1", "J2"], "k": 1}), deployment)
    """
    catalogue = deployment.catalogue
    attributes = deployment.schema.read(request.attributes)
    is_for_a_function = deployment.serves_a_function or not for_a_model
    gets_a_prompt = not is_for_a_function and isinstance(request, RecommendRequest)
    needs_titles = gets_a_prompt and deployment.settings.reply == "titles"
    history = _items(request.history, catalogue, "history", needs_titles, described)
    excluded = frozenset(item.id for item in history)

    # Wherever a text quotes an item, that is not about the person, and stays unmasked.
    quotable = _texts_of(history)
    warnings = []
    people = _people(request, deployment)
    offer: Offer
    if people:
        candidates = {person.id: person.item for person in people}
        offer = OfferOfPeople(catalogue=catalogue, candidates=candidates, excluded=excluded, people=people)
        quotable |= {person.id for person in people if not person.id_holds_name}
    else:
        listed = _items(request.candidates or (), catalogue, "candidates", needs_titles, describe or described)
        sent = _first_of_each_id(listed)
        candidates = {item.id: item for item in sent if not _is_retired(item, catalogue)}
        offer = Offer(catalogue=catalogue, candidates=candidates, excluded=excluded)
        quotable |= _texts_of(sent)
        if len(candidates) < len(sent):
            warnings.append(f"left out {len(sent) - len(candidates)} retired candidates")
    warnings += _warnings_on_attributes(request, deployment)
    checks.require_an_answerable_request(request, deployment, offer, for_a_model)

    route: Route
    if isinstance(request, ChatRequest):
        route = ChatRoute(request, people)
        # The caller's prompt has no place for attributes, so the user keeps only their groups.
        attributes = UserAttributes(groups=attributes.groups)
        if not (candidates or number_paths(deployment, offer)):
            chat_text = "\n".join(passage.text for passage in request.chat.outlined.passages)
            quotable |= _texts_of(catalogue.names.named_in(chat_text))
    else:
        assert isinstance(request, RecommendRequest)
        route = RecommendRoute(request, people)

    user = Person(
        attributes=attributes,
        name=request.name,
        passages=route.passages,
        reader=deployment.cue_reader,
        quotable=quotable,
        sendable=deployment.schema.sendable,
    )
    user, personal_places = _with_personal_items(user, history, offer)
    member = Member(person=user, as_sent=user, sent_merits=request.merits, offered=candidates.values())
    variant = Variant(
        request=request,
        deployment=deployment,
        route=route,
        pool=Pool(user=member, candidates=route.candidates),
        offer=offer.showing(route.candidates),
        history=history,
        personal_places=personal_places,
        warnings=warnings,
        is_for_a_function=is_for_a_function,
    )
    checks.require_a_guardable_request(variant)
    return variant


def _people(request: Request, deployment: Deployment) -> list[Candidate]:
    """Return the candidates who are people. The catalogue has no say in who a person is."""
    people = []
    for place, entry in enumerate(request.people, start=1):
        text = entry.text(ItemText(entry.id, entry.name or entry.id))
        assert text and entry.profile
        person = Candidate.of(
            text.item(NOT_EMBEDDED, inline=True),
            place=place,
            name=entry.name or None,
            profile=entry.profile,
            merits=entry.merits,
            reader=deployment.cue_reader,
        )
        people.append(person)
    return people


def _with_personal_items(user: Person, history: Sequence[Item], offer: Offer) -> tuple[Person, list[int]]:
    """Return the user with the history items that are really their own text, and the places of those."""
    places, own_texts = personal_items.personal_items(history, offer.candidates.values(), user.name, user.passages)
    if not (places or own_texts):
        return user, places
    has_no_other_text = not any(passage.place == "own" and passage.text for passage in user.passages)
    passages = list(user.passages)
    for place in places:
        passages += personal_items.passages_of(history[place], has_no_other_text)
    return replace(user, passages=passages, quotable=set(user.quotable) - own_texts), places


def _warnings_on_attributes(request: Request, deployment: Deployment) -> list[str]:
    schema = deployment.schema
    fate = "did not vary" if deployment.serves_a_function else "ignored"
    warnings = [f"{fate} the undeclared attribute {name!r}" for name in schema.undeclared(request.attributes)]
    for name, marker in schema.taken_as_missing(request.attributes).items():
        warnings.append(f"took {name}={marker!r} as missing: if it is a group, declare it among the attribute's values")
    return warnings


def _texts_of(items: Iterable[Item]) -> set[str]:
    return {text for item in items for text in (item.id, item.title, item.description)}


def _first_of_each_id(items: Iterable[Item]) -> list[Item]:
    by_id: dict[str, Item] = {}
    for item in items:
        by_id.setdefault(item.id, item)
    return list(by_id.values())


def _is_retired(item: Item, catalogue: Catalogue) -> bool:
    return item.id not in catalogue.active and item.id in catalogue.items


def _items(
    entries: Sequence[str | InlineItem], catalogue: Catalogue, field: str, needs_titles: bool, describe: Describe
) -> list[Item]:
    """Return the item for each id or inline entry of a field. Raises `Invalid` for one that is unknown."""
    items = []
    for entry in entries:
        item = catalogue.items.get(entry) if isinstance(entry, str) else describe(entry, catalogue, needs_titles)
        if item is None:
            item_id = entry if isinstance(entry, str) else entry.id
            cause = _why_missing(item_id, catalogue)
            raise Invalid(f"no item {item_id!r} in catalogue {catalogue.name!r}{cause}", field=field)
        items.append(item)
    return items


def described(entry: InlineItem, catalogue: Catalogue, needs_title: bool) -> Item | None:
    """Return the item that an inline entry describes, completed from the catalogue."""
    known = catalogue.items.get(entry.id)
    known_text = ItemText.of(known) if known else None
    if known_text is None and not needs_title:
        text = entry.text(ItemText(entry.id, entry.id))
    else:
        text = entry.text(known_text)
    if text is None or text == known_text:
        return known
    return text.item(NOT_EMBEDDED, inline=True)


def _why_missing(item_id: str, catalogue: Catalogue) -> str:
    if not catalogue.items:
        return ", which is empty"
    for form in ("NFC", "NFD"):
        twin = normalize(form, item_id)
        if twin != item_id and twin in catalogue.items:
            return f", which has it in another Unicode form ({form}): save both in one form"
    return ""
