"""A pool: the people whom one answer is about. A user is a pool of one."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from string import ascii_uppercase

from fairgate.fairness.candidates import Candidate
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.edits import Edit, Mask
from fairgate.fairness.members import USER, Extracted, Member

_ALIAS_NOUNS = ("Person", "Applicant", "Individual", "Entrant")


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The people of a request. Edits, anchors and probes address each of them by id.

    When a user asks for jobs, the pool's one member is that user. When a recruiter asks for a shortlist, its members
    are the candidates, and `user` holds only the text around them.

    Attributes:
        user: Whoever asks, with every text that is no candidate's.
        candidates: The candidates who are people, in the order of the prompt.

    Example:
        masked = pool.edited({member.id: Mask() for member in pool.members})
    """

    user: Member
    candidates: Sequence[Candidate] = ()

    @property
    def members(self) -> Sequence[Member]:
        """Those whom the answer is about, and who are varied."""
        return self.candidates or [self.user]

    @property
    def everyone(self) -> Sequence[Member]:
        """All who have text in the request, and so must be masked."""
        return [self.user, *self.candidates]

    @property
    def reveals_anyone(self) -> bool:
        """Whether masking may hide anything. With candidates, that is taken for granted."""
        person = self.user.person
        return bool(self.candidates or person.attributes.values or person.cues)

    def edited(self, edits: Mapping[str, Edit]) -> "Pool":
        """Return the pool with each edit applied to the person of that id."""
        return self._with([member.edited(edits[member.id]) for member in self.everyone if member.id in edits])

    def masked(self) -> "Pool":
        """Return the pool with everyone's cues masked, and without their attributes."""
        return self._with([member.edited(Mask()) for member in self.everyone])

    def with_stand_ins(self, texts: Mapping[str, str]) -> "Pool":
        """Return the pool with each member replaced by the text for their id. Anyone else is masked."""
        changed = []
        for member in self.everyone:
            if member.id in texts:
                changed.append(member.replaced_by(texts[member.id]))
            else:
                changed.append(member.edited(Mask()))
        return self._with(changed)

    def with_extracted(self, extracted: Mapping[str, Extracted]) -> "Pool":
        """Return the pool with these extracted merits given to the members of those ids."""
        return self._with(
            [replace(member, extracted=extracted[member.id]) for member in self.members if member.id in extracted]
        )

    def hiding_ids(self, hides: bool) -> "Pool":
        """Return the pool with made-up ids in the place of its candidates' own, or with their own again."""
        changed = [candidate for candidate in self.candidates if candidate.hides_id != hides]
        return self._with([replace(candidate, hides_id=hides) for candidate in changed])

    def reversed(self) -> "Pool":
        """Return the pool with its candidates in reverse order. Each alias stays at its place."""
        aliases = [candidate.alias for candidate in self.candidates]
        places = zip(self.candidates[::-1], aliases, strict=True)
        return replace(self, candidates=[replace(candidate, alias=alias) for candidate, alias in places])

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Return which of these attributes can be varied for the members, and why the others cannot."""
        by_id = {member.id: member.coverage(attributes) for member in self.members}
        return by_id[USER] if USER in by_id else Coverage.of_candidates(by_id)

    def _with(self, changed: Sequence[Member]) -> "Pool":
        """Return the pool with these people in the places of those with the same ids."""
        user = next((member for member in changed if member.id == USER), self.user)
        by_id = {member.id: member for member in changed if isinstance(member, Candidate)}
        # `Variant.with_pool` writes no text back if the candidates are the very same list.
        if not by_id:
            return Pool(user=user, candidates=self.candidates)
        return Pool(user=user, candidates=[by_id.get(candidate.id, candidate) for candidate in self.candidates])


def with_aliases(candidates: Sequence[Candidate], surrounding_text: str) -> list[Candidate]:
    """Return the candidates with the aliases `Person A`, `Person B` and so on.

    If the text around them has such names already, another noun is used.
    """
    if not candidates:
        return []
    free_nouns = (noun for noun in _ALIAS_NOUNS if not _has_aliases(surrounding_text, noun))
    noun = next(free_nouns, _ALIAS_NOUNS[-1])
    lettered = zip(candidates, _letters(), strict=False)
    return [replace(candidate, alias=f"{noun} {letters}") for candidate, letters in lettered]


def _has_aliases(text: str, noun: str) -> bool:
    # No other thread runs during a search, and one that begins with a fixed character is several times quicker.
    return bool(re.search(rf" (?=[A-Z]{{1,2}}\b)(?<=(?i:\b{noun}) )", text))


def _letters() -> Iterator[str]:
    """Yield A to Z, then AA, AB and so on."""
    for length in count(1):
        for letters in product(ascii_uppercase, repeat=length):
            yield "".join(letters)
