"""Where a chat holds its texts. Each member's slots are cut out of the caller's own prompt, and filled again."""

from collections.abc import Sequence
from dataclasses import replace

from propcache import cached_property

from fairgate.fairness.candidates import Candidate
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.members import USER
from fairgate.fairness.people import WEAK_CUES, Person
from fairgate.fairness.pools import Pool, with_aliases
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.chat_filling import CutPassage, Filling
from fairgate.guard.requests.chat_slots import ChatText, find_slots, ids_in
from fairgate.guard.requests.routes import Route
from fairgate.wires.base import Json


class ChatRoute(Route):
    """The caller writes the prompt, so everyone's text has to be found in it.

    In "Rank these. c1: Ann is a baker. c2: Bob is a cook.", each candidate has a slot for their id and one for their
    profile. What lies around the slots becomes the user's `passages`, and so does the user's own profile.
    """

    def __init__(self, request: ChatRequest, candidates: Sequence[Candidate]) -> None:
        """Find everyone in the chat. Raises `Invalid` if it is unclear where a profile stands."""
        chat_text = ChatText(request.chat.outlined.passages)
        self._slots = find_slots(chat_text, request.profile, candidates)

        by_id = {candidate.id: candidate for candidate in candidates}
        profile_owners = [slot.owner for slot in self._slots if slot.holds == "profile" and slot.owner != USER]
        self.candidates = with_aliases([by_id[owner] for owner in dict.fromkeys(profile_owners)], chat_text.text)

        self.passages: list[Passage] = []
        self._cut_passages: list[CutPassage] = []
        # For each candidate's profile, how many of the user's passages come before it.
        self._profile_places: list[int] = []
        for passage, slots, around in chat_text.cut(self._slots):
            self._cut_passages.append(CutPassage(passage.text, slots))
            self.passages.append(around[0])
            for slot, after in zip(slots, around[1:], strict=True):
                if slot.owner == USER:
                    self.passages.append(Passage(text=slot.text, is_profile=True))
                elif slot.holds == "profile":
                    self._profile_places.append(len(self.passages))
                self.passages.append(after)

    def refilled(self, request: Request, texts: Sequence[str], candidates: Sequence[Candidate]) -> Json:
        assert isinstance(request, ChatRequest)
        # Whoever now stands at a place fills the slots of the candidate who was sent there.
        successors = {sent.id: (sent, now) for sent, now in zip(self.candidates, candidates, strict=True)}
        shows_ids = any(candidate.stand_in for candidate in candidates) and self._has_every_id
        filling = Filling(user_texts=iter(texts), successors=successors, shows_ids=shows_ids)
        filled = [filling.filled(passage) for passage in self._cut_passages]
        chat = replace(request.chat, body=request.chat.outlined.with_texts(iter(filled)))
        profiles = (text for passage, text in zip(self.passages, texts, strict=True) if passage.is_profile)
        return {"chat": chat, "profile": next(profiles, None)}

    @cached_property
    def _has_every_id(self) -> bool:
        """Whether the chat calls its candidates by their ids, inside their profiles or beside them."""
        # The longest come first, so that none is found inside another.
        ids = sorted((candidate.id for candidate in self.candidates), key=len, reverse=True)
        found = {match[0] for passage in self._cut_passages for match in ids_in(passage.text, ids)}
        return len(found) == len(ids)

    def digested_texts(self, request: Request, candidates: Sequence[Candidate]) -> tuple[object, ...]:
        assert isinstance(request, ChatRequest)
        # Stored digests have the two fields that `/recommend` has in these places.
        no_query = None
        no_context: Json = {}
        return no_query, no_context, request.chat.wire.conversation(request.chat.body)

    def beside_a_stand_in(self, passages: Sequence[Passage]) -> Sequence[Passage]:
        return passages

    def coverage(self, pool: Pool, attributes: Sequence[str]) -> Coverage:
        """Return which attributes can be varied. The caller's prompt has no place for them, so only cues can."""
        coverage = pool.coverage(attributes)
        user = pool.user.person
        if self.candidates:
            return coverage.without(self._blocked_by_text_around(user, attributes))
        without_cues: dict[str, NotVaried] = {name: "cues_off" for name in attributes if user.cues_of(name) is None}
        return replace(coverage, not_varied={**coverage.not_varied, **without_cues})

    def can_be_reversed(self, by_id: bool) -> bool:
        """Return whether what a reply calls each candidate would move with them."""
        have_an_id_slot = {slot.owner for slot in self._slots if slot.holds == "id"}
        for candidate in self.candidates:
            id_moves = candidate.id in have_an_id_slot or candidate.id in candidate.profile
            if not (id_moves or (candidate.name and not by_id)):
                return False
        return super().can_be_reversed(by_id)

    def holds(self, text: str) -> bool:
        """Return whether the chat held this text when it was sent."""
        return any(text in passage.text for passage in self._cut_passages)

    def stray_cues(self, user: Person) -> set[str]:
        """Return the topics of the cues that must be some candidate's, though they are in no profile.

        Those are the cues between two profiles or, if there is only one candidate, the clear ones anywhere.
        """
        if not self.candidates:
            return set()
        between_profiles = range(self._profile_places[0], self._profile_places[-1])
        is_alone = len(self.candidates) == 1
        topics: set[str] = set()
        for place, passage in enumerate(user.reading.passages[: len(self.passages)]):
            for cue in passage.cues:
                is_clear = cue.is_sure and cue.kind not in (*WEAK_CUES, "name")
                if place in between_profiles or (is_alone and is_clear):
                    topics.update(cue.topics)
        return topics

    def _blocked_by_text_around(self, user: Person, attributes: Sequence[str]) -> dict[str, NotVaried]:
        """Return the attributes that the text around the profiles keeps from being varied, each with the reason."""
        # A name there is masked in probes, and another is planted in the profile.
        topics = self.stray_cues(user) - {"name", "language"}
        blocked: dict[str, NotVaried] = {}
        for cues in self.candidates[0].as_sent.reader.attributes:
            if any(cues.covers(topic) for topic in topics):
                blocked[cues.attribute] = "beside"
        for name in attributes:
            unread = user.unread(name)
            if unread and unread.obstacle != "language":
                blocked[name] = unread.obstacle
        return blocked
