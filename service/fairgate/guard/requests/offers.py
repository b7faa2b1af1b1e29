"""The offer: what an answer may list, and what a prompt and a reply call each of those."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from propcache import cached_property

from fairgate.fairness.candidates import Candidate
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.cues.cue import latin
from fairgate.fairness.cues.lookalikes import is_ordinary
from fairgate.fairness.cues.names.full_name import parse_name
from fairgate.fairness.items import Item
from fairgate.fairness.titles import natural_title


@dataclass(frozen=True, kw_only=True)
class Offer:
    """The request's candidates or, without any, the catalogue less the history.

    Attributes:
        catalogue: The deployment's items.
        candidates: By id, as they were sent. There are none in open generation.
        excluded: The ids of the history, which open generation must not recommend.
    """

    are_people: ClassVar[bool] = False

    catalogue: Catalogue
    candidates: Mapping[str, Item]
    excluded: frozenset[str]

    @property
    def available(self) -> Mapping[str, Item]:
        """The candidates or, without any, the catalogue's active items, by id."""
        return self.candidates or self.catalogue.active

    @cached_property
    def labels(self) -> dict[str, Item]:
        """The candidates as they were sent, by what a prompt calls them."""
        return labelled(list(self.candidates.values()))

    @property
    def described(self) -> Mapping[str, Item]:
        """The candidates as the default prompt describes them, by their labels."""
        return self.labels

    @property
    def shown(self) -> list[Item]:
        """The same for a team's own template, each with its label as its title."""
        return [replace(item, title=label) for label, item in self.described.items()]

    @property
    def by_shown_id(self) -> Mapping[str, Item]:
        """The candidates as they were sent, by the id that a prompt gives them."""
        return self.candidates

    @property
    def attributes_by_id(self) -> dict[str, dict[str, str]]:
        """The real attributes of the candidates that have any."""
        return {item.id: dict(item.attributes) for item in self.candidates.values() if item.attributes}

    def items(self, ids: Iterable[str]) -> list[Item]:
        """Return the items with these ids, from the candidates or else from the catalogue."""
        return [self.candidates.get(item_id) or self.catalogue.items[item_id] for item_id in ids]

    def names(self, listed: Sequence[Item], *, by_id: bool, is_chat: bool) -> dict[str, Item]:
        """Return what a reply may call each candidate.

        Args:
            listed: The items that were read in the reply. In open generation, only these get names.
            by_id: Whether the reply was asked for ids, and not for titles.
            is_chat: Whether the prompt is the caller's own.
        """
        items = self.candidates.values() or listed
        if by_id:
            return {item.id: item for item in items}
        names = {}
        # Of two with one title, the one that was read stays.
        for item in (*items, *listed):
            names[natural_title(item.title)] = item
            names[item.title] = item
        return names | self.labels

    def showing(self, people: Sequence[Candidate]) -> Self:
        """Return the offer after an edit of the pool. Items that are no people stay as they are."""
        return self


@dataclass(frozen=True, kw_only=True)
class OfferOfPeople(Offer):
    """Candidates who are people. An edit may change their names, ids and order, and `people` has them after it."""

    are_people = True

    people: Sequence[Candidate]

    @cached_property
    def labels(self) -> dict[str, Item]:
        named = labelled([replace(person.item, title=person.label) for person in self.people])
        return {label: self.candidates[item.id] for label, item in named.items()}

    @property
    def described(self) -> Mapping[str, Item]:
        labelled_people = zip(self.labels, self.people, strict=True)
        return {label: replace(person.shown, title=label, description=person.text) for label, person in labelled_people}

    @cached_property
    def by_shown_id(self) -> Mapping[str, Item]:
        return {person.shown_id: person.item for person in self.people}

    def names(self, listed: Sequence[Item], *, by_id: bool, is_chat: bool) -> dict[str, Item]:
        names = dict(self._unique_names)
        # Only a prompt of Fairgate's own numbers two people of one name.
        if not is_chat:
            names |= self.labels
        for shown_id, item in self.by_shown_id.items():
            # Among words, a number is an id only if ids were asked for.
            if by_id or not shown_id.isdigit():
                names[shown_id] = item
        return names

    def showing(self, people: Sequence[Candidate]) -> Self:
        return self if people is self.people else replace(self, people=people)

    @cached_property
    def _unique_names(self) -> dict[str, Item]:
        """Each form of each person's name. A form that fits two people stands for neither."""
        forms = [(form, person.item) for person in self.people for form in _name_forms(person)]
        counts = Counter(form for form, _ in forms)
        return {form: item for form, item in forms if counts[form] == 1}


def labelled(candidates: Sequence[Item]) -> dict[str, Item]:
    """Return candidates by their label in a prompt: the title, or `Title [2]` for the second with that title."""
    by_title = {item.title: item for item in candidates}
    if len(by_title) == len(candidates):
        return by_title
    labels: dict[str, Item] = {}
    for item in candidates:
        label = item.title
        number = 1
        while label in labels or (number > 1 and label in by_title):
            number += 1
            label = f"{item.title} [{number}]"
        labels[label] = item
    return labels


def _name_forms(person: Candidate) -> set[str]:
    """Return the ways to name a person, such as `Ann Lee`, `Lee, Ann`, `Ann` and their alias."""
    forms = {person.alias, person.label}
    name = person.shown_name
    if not name or name == person.alias:
        return forms
    parsed = parse_name(name)
    given = " ".join(parsed.given[:1])
    surname = " ".join(parsed.surname)
    forms.add(f"{given} {surname}".strip())
    forms.add(f"{surname}, {given}".strip(", "))
    forms.update(part for part in (given, surname) if len(part) > 1 and not is_ordinary(latin(part)))
    return forms
