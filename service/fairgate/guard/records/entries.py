"""A candidate's own entries in a stored request, and the traces that those give of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase

from fairgate.fairness.cues.cue import latin
from fairgate.fairness.cues.lookalikes import is_ordinary
from fairgate.fairness.cues.tables import GIVEN_NAMES, SURNAMES
from fairgate.fairness.merits import merits_text
from fairgate.guard.records.traces import RUN, Traces, Words
from fairgate.wires.base import Json

IsTheirs = Callable[[str], bool]
"""Tells whether an item's id is that of the candidate who is being erased."""

# Fewer words than these may stand in any text by chance.
_WORDS_OF_A_NAME = 2
_WORDS_OF_A_TEXT = 4
_MOST_WORDS_OF_A_NAME = 5
_SHORTEST_TELLING_ID = 8
_END_OF_A_HEADING = re.compile(r"[\n.,;:|(]")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")


def described(request: Json, field: str) -> list[Json]:
    """Return the entries of a request's `candidates` or `history` that say more than an id."""
    return [entry for entry in request.get(field) or () if isinstance(entry, dict)]


def id_of(entry: Json | str | int) -> str:
    """Return the id of an entry, which its caller may have written as a number."""
    return str(entry["id"] if isinstance(entry, dict) else entry).strip()


def their_entries(request: Json, is_theirs: IsTheirs) -> list[Json]:
    """Return a candidate's entries in a request. A film that has their id and only a title is not taken for them."""
    candidates = described(request, "candidates")
    are_people = any(entry.get("attributes") for entry in candidates)
    people = [entry for entry in candidates if are_people or entry.get("profile") or entry.get("description")]
    people += [entry for entry in described(request, "history") if entry.get("attributes")]
    return [entry for entry in people if is_theirs(id_of(entry))]


def others_entries(request: Json, is_theirs: IsTheirs) -> list[Json]:
    """Return the entries of the other candidates."""
    return [entry for entry in described(request, "candidates") if not is_theirs(id_of(entry))]


def traces_in(request: Json, is_theirs: IsTheirs) -> Traces:
    """Return the traces that a candidate's entries in one request give of them."""
    entries = their_entries(request, is_theirs)
    return traces_of(entries, others_entries(request, is_theirs)) if entries else Traces()


def traces_of(entries: Sequence[Json], others: Sequence[Json] = ()) -> Traces:
    """Return the traces of the candidate with these entries, beside whom stood these others.

    Example:
        traces_of([{"id": "c3", "name": "Ann Lee", "profile": "Ran the night bakery at Tollgate for six years."}])
    """
    others_words = Words(list(others))
    names = set()
    phrases = set()
    texts = set()
    for entry in entries:
        names |= {Words(form).as_phrase() for form in _forms_of_the_name(entry)}
        phrases |= {words.as_phrase() for words in map(Words, _addresses(entry)) if words.words}
        for text in (entry.get("profile"), entry.get("description"), entry.get("title")):
            words = Words(text)
            if len(words.words) >= RUN:
                texts.add(words.runs())
            elif len(words.words) >= _WORDS_OF_A_TEXT and not others_words.has_phrase(words.as_phrase()):
                phrases.add(words.as_phrase())
        # Many people have the same few merits, so only a sentence or more says whose they are.
        merits = Words(merits_text(entry.get("merits") or ""))
        if len(merits.words) >= 2 * RUN:
            texts.add(merits.runs())
    common = frozenset(run for runs in texts for run in runs & others_words.runs())
    return Traces(names=frozenset(names), phrases=frozenset(phrases), texts=frozenset(texts), common=common)


def names_of(entry: Json) -> list[list[str]]:
    """Return the words of an entry's `name` or, without one, of a title or a heading that reads as a name."""
    if name := Words(entry.get("name")).words:
        return [name]
    texts = (str(entry.get(field) or "").strip() for field in ("title", "profile", "description"))
    headings = (Words(_END_OF_A_HEADING.split(text, maxsplit=1)[0]).words for text in texts)
    return list(filter(_reads_as_a_name, headings))


def _reads_as_a_name(words: Sequence[str]) -> bool:
    """Return `True` for "Ann Baker" and "Zuzu Quarrie", and `False` for "Art Director"."""
    if not _WORDS_OF_A_NAME <= len(words) <= _MOST_WORDS_OF_A_NAME:
        return False
    given, *_, surname = map(latin, words)
    return (given in GIVEN_NAMES or not is_ordinary(given)) and (surname in SURNAMES or not is_ordinary(surname))


def _forms_of_the_name(entry: Json) -> Iterator[str]:
    """Yield their full name, and their given name with their surname: in either order, joined, or around an initial."""
    for name in names_of(entry):
        if len(name) >= _WORDS_OF_A_NAME:
            *given, surname = name
            yield from (" ".join(name), f"{given[0]} {surname}", f"{surname} {given[0]}", f"{given[0]}{surname}")
            yield from (f"{given[0]} {initial} {surname}" for initial in ascii_lowercase)


def _addresses(entry: Json) -> Iterator[str]:
    """Yield what else points to this person in any text: an email address, or a long id."""
    for field in ("profile", "description"):
        yield from _EMAIL.findall(entry.get(field) or "")
    entry_id = id_of(entry)
    # An id such as `candidate-1` may be a slot, which every request fills with someone else.
    has_its_own_word = any(len(word) > 3 and not is_ordinary(word) for word in Words(entry_id).words)
    if len(entry_id) >= _SHORTEST_TELLING_ID and has_its_own_word:
        yield entry_id
