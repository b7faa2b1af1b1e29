"""Finding the items, or the people, that a reply lists and mentions."""

from collections.abc import Sequence

from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.items import Item
from fairgate.guard.replies import grounding, parsing, prose
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply

# No reader is sure to take the same answer as we do from a longer one.
LONGEST_SURE_ANSWER = 16_000
_SPARE_ENTRIES = 10


def matcher_for(variant: Variant, reply: Reply) -> "ItemMatcher":
    """Return the matcher that suits what the variant offers.

    Example:
        matches, entry_count = await matcher_for(variant, reply).listed()
    """
    kind = PeopleMatcher if variant.offer.are_people else ItemMatcher
    return kind(variant, reply)


class ItemMatcher:
    """Finds items in a reply, by title or by id as the settings ask.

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

    def lists_nobody(self) -> bool:
        """Return whether the reply is an empty list, and that is an answer. For items it never is."""
        return False

    async def listed(self) -> tuple[grounding.Matches, int]:
        """Return the items that fit each of the reply's first entries, and how many entries it has."""
        available = self._offer.available
        excluded = frozenset[str]() if self._offer.candidates else self._offer.excluded
        ids = self._reply.ids
        if ids and any(item_id in available for item_id in ids):
            allowed = [item_id for item_id in ids if item_id in available and item_id not in excluded]
            return [[available[item_id]] for item_id in allowed], len(ids)
        entries = self._entries()
        most_read = 3 * self._variant.request.k + _SPARE_ENTRIES
        if self._variant.is_chat:
            most_read = max(most_read, len(self._offer.candidates))
        if self.by_id:
            return grounding.by_id(entries[:most_read], available, excluded), len(entries)
        return await self._by_title(entries[:most_read]), len(entries)

    def names(self, listed: Sequence[Item]) -> dict[str, Item]:
        """Return what the reply may call each candidate or, in open generation, each item that it has `listed`."""
        return self._offer.names(listed, by_id=self.by_id, is_chat=self._variant.is_chat)

    def _entries(self) -> list[str]:
        text = self._reply.text
        if self.path:
            return parsing.entries_at(text, self.path, self.field)
        if self.field == "title":
            return parsing.titles_in(text)
        return parsing.ids_in(text, self.field)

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
    """Finds people in a reply. It may name them by id or by name, whichever it was asked for."""

    @property
    def field(self) -> str:
        return parsing.PERSON

    def lists_nobody(self) -> bool:
        return not self._reply.is_cut_off and parsing.lists_nobody(self._reply.text, self.path)

    async def listed(self) -> tuple[grounding.Matches, int]:
        entries = self._reply.ids or self._entries()
        names = self.names(())
        most_read = len(self._offer.candidates) + _SPARE_ENTRIES
        return prose.first_named(entries[:most_read], {**names, **self._offer.by_shown_id}, names), len(entries)


def mentioned(variant: Variant, answer: str, listed: Sequence[Item], by_id: bool) -> list[Item]:
    """Return the items on offer that a text names anywhere, whatever it says of them."""
    offer = variant.offer
    text = parsing.without_numbering(Decoded(answer[:LONGEST_SURE_ANSWER]).text)
    known = list(listed)
    if not offer.candidates:
        in_catalogue = offer.catalogue.names.named_in(text)
        known = [*(item for item in in_catalogue if item.id not in offer.excluded), *listed]
    names = offer.names(known, by_id=by_id, is_chat=variant.is_chat)
    return prose.Mentions(text, names, any_case=True).items
