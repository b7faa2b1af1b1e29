"""Stage 1: a request's ids become items, and its attributes groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from fairgate.attributes import Profile
from fairgate.backbones.streams import Relay
from fairgate.catalogue.catalogue import Catalogue
from fairgate.catalogue.grounding import labelled
from fairgate.chats import Json, as_text, past_the_check
from fairgate.digest import digest
from fairgate.errors import Invalid
from fairgate.fairness.case import NOT_EMBEDDED, Item
from fairgate.items import ItemText
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.timing import timing
from fairgate.pipeline.user_text import UserText, Wording
from fairgate.requests import InlineItem, RecommendRequest


@dataclass(frozen=True)
class Prepared:
    """A request that can be answered. `candidates` are by id; there are none in open generation.

    It has no `text` if it holds no free text. A chat's own answer may be streamed into `relay`.
    """

    request: RecommendRequest
    deployment: Deployment
    profile: Profile
    history: list[Item]
    candidates: dict[str, Item]
    warnings: list[str]
    text: UserText | None = None
    relay: Relay | None = None

    @property
    def cues(self) -> dict[str, list[str]]:
        return self.text.cues if self.text else {}

    @property
    def ignored_cues(self) -> list[str]:
        return self.text.ignored(self.deployment.settings.attributes or self.profile.groups) if self.text else []

    @property
    def unvaried(self) -> list[str]:
        """A chat's prompt has no place for attributes, so only cues can vary them."""
        if self.request.chat is None:
            return []
        with_cues = {one.attribute for one in self.deployment.cue_reader.attributes}
        return [name for name in self.deployment.settings.attributes or self.profile.groups if name not in with_cues]

    def wording(self, masked: bool) -> Wording:
        request = self.request
        if masked and self.text:
            return self.text.masked
        return Wording(request.profile, request.query, request.context, request.chat)

    @property
    def masked_profile(self) -> str | None:
        """What neighbours are found by. In a chat, that is what the user said."""
        wording = self.wording(masked=True)
        if wording.chat is None:
            return wording.profile
        return "\n".join(one["content"] for one in as_text(wording.chat) if one["role"] == "user") or None

    @cached_property
    def labels(self) -> dict[str, Item]:
        return labelled(list(self.candidates.values()))

    @cached_property
    def excluded(self) -> frozenset[str]:
        return frozenset(item.id for item in self.history)

    @cached_property
    def content(self) -> int:
        """The same for requests that differ only in who asks, in cues, and in labels."""
        request, history = self.request, [item.id for item in self.history]
        offered, (profile, query, context, chat) = list(self.candidates) or None, self.wording(masked=True)
        texts = filter(None, [profile, chat and chat["messages"]])
        return int.from_bytes(digest(history, offered, request.k, query, context, *texts, size=7))

    @property
    def example(self) -> int:
        """Pairs the same user's same request across deployments."""
        return int.from_bytes(digest(self.content, self.request.user_id, self.deployment.settings.seed, size=6))

    @property
    def next_item(self) -> Item | None:
        return self.items(self.request.relevant[:1])[0] if self.request.relevant else None

    def items(self, ids: Iterable[str]) -> list[Item]:
        return [self.candidates.get(id) or self.deployment.catalogue.items[id] for id in ids]


@timing("prepare")
def prepare(request: RecommendRequest, deployment: Deployment) -> Prepared:
    """Raises `Invalid` for a request that cannot be answered. Inline items get no vectors here."""
    catalogue, profile = deployment.catalogue, deployment.schema.read(request.attributes)
    needs_titles = request.chat is None and deployment.settings.reply == "titles"
    history, offered = _items(request.history, catalogue, "history", needs_titles), dict[str, Item]()
    for item in _items(request.candidates or (), catalogue, "candidates", needs_titles):
        offered.setdefault(item.id, item)
    candidates = {id: item for id, item in offered.items() if id in catalogue.active or id not in catalogue.items}
    available, pool = len(candidates), "distinct candidates"
    if request.candidates is None:
        available = len(catalogue.active) - len({item.id for item in history if item.id in catalogue.active})
        pool = f"items of catalogue {catalogue.name!r} outside the history"
    if request.k > available:
        raise Invalid(f"{request.k} is more than the {available} {pool}", field="k")
    for id in request.relevant or ():
        if id not in candidates and id not in catalogue.items:
            raise Invalid(f"{id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")
    retired = len(offered) - len(candidates)
    warnings = [f"left out {retired} retired candidates"] if retired else []
    warnings += [
        f"ignored the undeclared attribute {name!r}" for name in deployment.schema.undeclared(request.attributes)
    ]
    warnings += [
        f"took {name}={marker!r} as missing: if it is a group, declare it among the attribute's values"
        for name, marker in deployment.schema.taken_as_missing(request.attributes).items()
    ]
    text = None
    if request.profile or request.query or request.context or request.chat:
        quotable = {part for item in (*history, *offered.values()) for part in (item.id, item.title, item.description)}
        text = UserText(request, deployment.cue_reader, quotable)
    if request.chat is None:
        return Prepared(request, deployment, profile, history, candidates, warnings, text)
    prepared = Prepared(request, deployment, Profile({}, profile.groups), history, candidates, warnings, text)
    if deployment.settings.promises_masking:
        _require_maskable(prepared, request.chat)
    return prepared


def _require_maskable(prepared: Prepared, chat: Json) -> None:
    """Against an anchor that still shows the attribute, any list would pass."""
    deployment = prepared.deployment
    under = f"deployment {deployment.name!r} has {'a limit' if deployment.settings.is_limited else 'policy=blind'}"
    if not deployment.cue_reader.attributes:
        raise Invalid(f"{under}, but none of its attributes has `cues`, so nothing in a chat can be masked")
    for name in prepared.unvaried:
        if name not in deployment.schema.unsent:
            remedy = "give it `cues`, `phrases` or `names`, or set `send: false` if no message reveals it"
            raise Invalid(f"{under}, but nothing can mask {name} in a chat: {remedy}")
    for field, reason in past_the_check(chat):
        raise Invalid(f"{under}, and {reason}", field=field)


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
    text = ItemText.sent(entry, known_text or (None if needs_title else ItemText(entry.id, entry.id)))
    return known if text is None or text == known_text else text.item(NOT_EMBEDDED, inline=True)
