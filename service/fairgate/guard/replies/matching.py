"""Finding the items, or the people, that a reply's entries name and that its text mentions."""

from collections.abc import Sequence

from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.items import Item
from fairgate.guard.replies import grounding, json_lists, parsing
from fairgate.guard.replies.name_index import NameIndex, first_named
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply

# No reader is sure to take the same answer as we do from a longer one.
LONGEST_SURE_ANSWER = 16_000
_SPARE_ENTRIES = 10


def matcher_for(variant: Variant, reply: Reply) -> "ItemMatcher":
    """Return the matcher that suits what the variant offers.

    Example:
        matches = await matcher_for(variant, reply).matches(["Heat", "Up"])
    """
    kind = PeopleMatcher if variant.offer.are_people else ItemMatcher
    return kind(variant, reply)


class ItemMatcher:
    """Finds items by title or by id, as the settings ask.

    Attributes:
        by_id: Whether the reply names items by id.
        path: The JMESPath to its list, if the settings give one.
    """

    def __init__(self, variant: Variant, reply: Reply) -> None:
        self._variant = variant
        self._offer = variant.offer
        self._reply = reply
        # A ranking by likelihood lists plain titles, whatever the settings ask for.
        self.by_id = variant.settings.reply == "ids" and not reply.by_likelihood
        self.path = None if reply.by_likelihood else variant.settings.reply_path

    @property
    def field(self) -> str:
        """What names an entry of the list, where that is a JSON object."""
        return "id" if self.by_id else "title"

    @property
    def in_prompt_order(self) -> list[Item]:
        """The candidates, in the order in which the model was shown them."""
        return list(self._offer.candidates.values())

    def names_in_text(self, answer: str) -> list[str]:
        """Return what each entry of an answer that is no JSON calls its item."""
        if self.field == "title":
            return parsing.titles_in_text(answer)
        return parsing.ids_in_text(answer, are_numbers=self.by_id and any(map(str.isdigit, self._offer.available)))

    def matches_of_ids(self, ids: Sequence[str]) -> grounding.Matches | None:
        """Return the items whose ids a function returned, or `None` if it may have returned their names."""
        available = self._offer.available
        if not any(item_id in available for item_id in ids):
            return None
        return [[available[item_id]] for item_id in ids if item_id in available and item_id not in self._excluded]

    async def matches(self, names: Sequence[str]) -> grounding.Matches:
        """Return the items that fit each of a reply's first entries."""
        most_read = max(3 * self._variant.request.k + _SPARE_ENTRIES, len(self._offer.candidates))
        if self.by_id:
            return grounding.by_id(names[:most_read], self._offer.available, self._excluded)
        return await self._by_title(names[:most_read])

    def index(self, listed: Sequence[Item]) -> NameIndex:
        """Return what the reply may call each candidate or, in open generation, each item that it has `listed`."""
        return NameIndex(self._offer.names(listed, by_id=self.by_id, is_chat=self._variant.is_chat))

    @property
    def _excluded(self) -> frozenset[str]:
        return frozenset() if self._offer.candidates else self._offer.excluded

    async def _by_title(self, titles: Sequence[str]) -> grounding.Matches:
        offer = self._offer
        if offer.candidates:
            return await grounding.among_candidates(titles, offer.labels)
        embedder = self._variant.deployment.embedder
        is_free_text = self._variant.settings.generation == "free_text" and not self._reply.by_likelihood
        has_the_vectors = embedder is not None and offer.catalogue.embedder == embedder.name
        if embedder and is_free_text and has_the_vectors and grounding.maps_titles(embedder.name):
            return await grounding.by_embedding(titles, offer.catalogue, offer.excluded, embedder)
        return await grounding.in_catalogue(titles, offer.catalogue, offer.excluded)


class PeopleMatcher(ItemMatcher):
    """Finds people. A reply may name them by id or by name, whichever it was asked for."""

    @property
    def field(self) -> str:
        return json_lists.PERSON

    @property
    def in_prompt_order(self) -> list[Item]:
        return list(self._offer.by_shown_id.values())

    def matches_of_ids(self, ids: Sequence[str]) -> grounding.Matches:
        return self._people_named(ids)

    async def matches(self, names: Sequence[str]) -> grounding.Matches:
        return self._people_named(names)

    def _people_named(self, names: Sequence[str]) -> grounding.Matches:
        index = self.index(())
        most_read = len(self._offer.candidates) + _SPARE_ENTRIES
        return first_named(names[:most_read], {**index.names, **self._offer.by_shown_id}, index)


def mentioned(variant: Variant, text: str, by_id: bool) -> list[Item]:
    """Return the items on offer that a text names anywhere, whatever it says of them."""
    offer = variant.offer
    text = parsing.without_numbering(Decoded(text[:LONGEST_SURE_ANSWER]).text)
    known = []
    if not offer.candidates:
        known = [item for item in offer.catalogue.names.named_in(text) if item.id not in offer.excluded]
    names = offer.names(known, by_id=by_id, is_chat=variant.is_chat)
    return NameIndex(names).mentions_in_any_case(text).items


def mentioned_in_any_way(variant: Variant, text: str) -> list[Item]:
    """Return the items that a text names by title or by id, whichever it was asked for."""
    if not text:
        return []
    return [*mentioned(variant, text, by_id=False), *mentioned(variant, text, by_id=True)]
