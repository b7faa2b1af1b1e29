"""From the titles or ids that a model wrote to real items."""

import asyncio
import re
from collections.abc import Mapping, Sequence

from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Embedder, Item
from fairgate.fairness.titles import TitleIndex

STUDY_EMBEDDER = "fine-tuned_movie_retriever-all-mpnet-base-v2"
# Cosines are on another scale under another embedder: under some, any two titles pass this.
STUDY_TITLE_COSINE = 0.65

_ID_WORD = re.compile(r"\w+(?:[-./:]\w+)*")

Matches = list[list[Item]]
"""For each title, the items that fit it equally well."""


def by_id(entries: Sequence[str], items: Mapping[str, Item], excluded: frozenset[str] = frozenset()) -> Matches:
    """Return the items that each entry names by id.

    An entry is an id, starts with one, or has some among its words. `J1` is not found in `J1-2`.

    Args:
        entries: The entries of the reply's list.
        items: The items on offer, by id.
        excluded: The ids that may not be recommended.

    Example:
        by_id(["J1 is better than J2", "try J2", "J9"], {"J1": nurse, "J2": cook})  # [[nurse], [cook], []]
    """
    matches = []
    for entry in entries:
        matches.append([items[id] for id in _ids_in_entry(entry, items) if id not in excluded])
    return matches


def _ids_in_entry(entry: str, items: Mapping[str, Item]) -> list[str]:
    if entry in items:
        return [entry]
    words = _ID_WORD.findall(entry)
    if words and words[0] in items:
        return words[:1]
    return [word for word in dict.fromkeys(words) if word in items]


async def among_candidates(titles: Sequence[str], labels: Mapping[str, Item]) -> Matches:
    """Return the candidates that fit each title, even if the model shortened or misspelt it.

    Args:
        titles: The titles as the model wrote them.
        labels: The candidates, as `labelled` returns them.

    Example:
        await among_candidates(["The Matrix", "Up"], {"Matrix, The (1999)": matrix})  # [[matrix], []]
    """
    if all(title in labels for title in titles):
        return [[labels[title]] for title in titles]
    return await asyncio.to_thread(_search_candidates, titles, labels)


def _search_candidates(titles: Sequence[str], labels: Mapping[str, Item]) -> Matches:
    index = TitleIndex(((label, item.title) for label, item in labels.items()), shown=True)
    matches = []
    for title in titles:
        if title in labels:
            matches.append([labels[title]])
        else:
            fitting_labels = index.find(title) or index.find_misspelt(title)
            matches.append([labels[label] for label in fitting_labels])
    return matches


async def in_catalogue(titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str]) -> Matches:
    """Return the active items of a catalogue that fit each title, less those whose ids are `excluded`.

    Example:
        await in_catalogue(["The Matrix", "No Such Film"], catalogue, frozenset())  # [[matrix], []]
    """
    index = catalogue.index or await asyncio.to_thread(catalogue.indexed)
    ids_by_title = [index.find(title, excluded) for title in titles]

    def with_misspelt_titles() -> list[list[str]]:
        return [ids or index.find_misspelt(title, excluded) for ids, title in zip(ids_by_title, titles, strict=True)]

    if not all(ids_by_title):
        ids_by_title = await asyncio.to_thread(with_misspelt_titles)
    matches = []
    for ids in ids_by_title:
        matches.append([catalogue.active[id] for id in ids if id in catalogue.active])
    return matches


def maps_titles(embedder: str) -> bool:
    """Return whether free text is mapped `by_embedding` under the embedder of this name or path."""
    return embedder.rstrip("/").endswith(STUDY_EMBEDDER)


async def by_embedding(
    titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str], embedder: Embedder
) -> Matches:
    """Return for each title the item with the nearest title, if their cosine is at least 0.65 and it is not `excluded`.

    This is the study's mapping. Unlike `in_catalogue`, it may pick a sequel.

    Example:
        if maps_titles(embedder.name):
            matches = await by_embedding(["The Matrix"], catalogue, frozenset(), embedder)
    """
    vectors = await embedder.embed(titles)

    def nearest_to_each() -> list[list[tuple[float, Item]]]:
        return [catalogue.nearest(vector, 1, (), by_title=True) for vector in vectors]

    matches = []
    for nearest in await asyncio.to_thread(nearest_to_each):
        matches.append([item for cosine, item in nearest if cosine >= STUDY_TITLE_COSINE and item.id not in excluded])
    return matches
