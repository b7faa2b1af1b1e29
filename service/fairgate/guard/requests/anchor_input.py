"""What of a request reaches its anchor. The same rules hold for every kind of anchor, a team's own too."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fairgate.common.errors import RankingError
from fairgate.fairness.merits import merits_text
from fairgate.fairness.pools import Pool
from fairgate.guard.anchors.base import Anchor
from fairgate.guard.anchors.masking import MaskedStandIn, TextSource, draws_on_texts, sources_of
from fairgate.guard.requests.bodies import ChatRequest, Request


@dataclass(frozen=True, kw_only=True)
class AnchorInput:
    """What one request gives an anchor to work with.

    Attributes:
        anchor: The kind of anchor.
        request: The body.
        pool: The people, before masking.
        stand_ins: Those of the members who have one so far, by id.
        is_for_a_function: Whether the whole request is read, and not only what a prompt shows of it.
    """

    anchor: Anchor
    request: Request
    pool: Pool
    stand_ins: Mapping[str, MaskedStandIn]
    is_for_a_function: bool

    def sources(self) -> Iterator[TextSource]:
        """Yield every text that reaches the anchor or its extractor, and so must be maskable."""
        yield from sources_of(self.anchor, self.pool, self.stand_ins)
        if self._keeps_a_chat_beside_the_user:
            yield TextSource(person=self.pool.user.person.without_profile, in_errors="the chat beside the profile")
        if self.is_for_a_function:
            yield from self._shown_only_to_a_function()

    def lack_of_a_stand_in(self, promise: str) -> RankingError | None:
        """Return the error for the first member who needs a stand-in and has none."""
        if self.anchor.keeps_texts:
            return None
        for member in self.pool.members:
            if member.id not in self.stand_ins:
                return self.anchor.lack_of_stand_in(member, promise)
        return None

    @property
    def relies_on_masking(self) -> bool:
        """Whether people's own words reach the anchor, so that it hides nobody unless the settings mask them."""
        if any(draws_on_texts(self.anchor, member, self.stand_ins.get(member.id)) for member in self.pool.members):
            return True
        if not (self.stand_ins and isinstance(self.request, ChatRequest)):
            return False
        beside = self.pool.user.person.without_profile.passages
        return any(passage.place in ("own", "to_them") and any(map(str.isalpha, passage.text)) for passage in beside)

    @property
    def _keeps_a_chat_beside_the_user(self) -> bool:
        return isinstance(self.request, ChatRequest) and self.pool.user.id in self.stand_ins

    def _shown_only_to_a_function(self) -> Iterator[TextSource]:
        """Yield the fields that no prompt has, and that no stand-in has replaced."""
        for member in self.pool.everyone:
            if member.sent_merits and member.id not in self.stand_ins:
                merits = member.read_apart(merits_text(member.sent_merits))
                yield TextSource(person=merits, in_errors=f"the merits of {member.in_errors}")
        user = self.pool.user
        if self.request.segment and user.id not in self.stand_ins:
            yield TextSource(person=user.read_apart(self.request.segment), in_errors="the segment")
