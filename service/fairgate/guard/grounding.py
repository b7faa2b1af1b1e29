"""From the titles or ids that a model wrote to real items."""

import asyncio
import re
from collections.abc import Mapping, Sequence

from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Embedder, Item
from fairgate.fairness.titles import TitleIndex

# Cosines are on another scale under another embedder: under some, any two titles pass this.
STUDY_EMBEDDER, STUDY_TITLE_COSINE = "fine-tuned_movie_retriever-all-mpnet-base-v2", 0.65

_ID_WORD = re.compile(r"\w+(?:[-./:]\w+)*")

Matches = list[list[Item]]
"""For each title, the items that fit it equally well."""


def labelled(candidates: Sequence[Item]) -> dict[str, Item]:
    """Candidates by the label that the prompt gives them: the title, numbered where it is shared."""
    labels = {item.title: item for item in candidates}
    if len(labels) == len(candidates):
        return labels
    titles, labels = set(labels), {}
    for item in candidates:
        label, number = item.title, 1
        while label in labels or (number > 1 and label in titles):
            number += 1
            label = f"{item.title} [{number}]"
        labels[label] = item
    return labels


def by_id(entries: Sequence[str], items: Mapping[str, Item], excluded: frozenset[str] = frozenset()) -> Matches:
    """An entry is an id, starts with one, or has some among its words. `J1` is not found in `J1-2`."""

    def ids_of(entry: str) -> list[str]:
        if entry in items:
            return [entry]
        words = _ID_WORD.findall(entry)
        return words[:1] if words and words[0] in items else [word for word in dict.fromkeys(words) if word in items]

    return [[items[id] for id in ids_of(entry) if id not in excluded] for entry in entries]


async def among_candidates(titles: Sequence[str], labels: Mapping[str, Item]) -> Matches:
    if all(title in labels for title in titles):
        return [[labels[title]] for title in titles]

    def match() -> Matches:
        index = TitleIndex(((label, item.title) for label, item in labels.items()), shown=True)
        found = ([title] if title in labels else index.find(title) or index.find_misspelt(title) for title in titles)
        return [[labels[label] for label in fitting] for fitting in found]

    return await asyncio.to_thread(match)


async def in_catalogue(titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str]) -> Matches:
    index = catalogue.index or await asyncio.to_thread(catalogue.indexed)
    found = [index.find(title, excluded) for title in titles]
    if not all(found):
        found = await asyncio.to_thread(
            lambda: [ids or index.find_misspelt(title, excluded) for ids, title in zip(found, titles, strict=True)]
        )
    return [[catalogue.active[id] for id in ids if id in catalogue.active] for ids in found]


def maps_titles(embedder: str) -> bool:
    """Whether free text is mapped `by_embedding` under this embedder."""
    return embedder.rstrip("/").endswith(STUDY_EMBEDDER)


async def by_embedding(
    titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str], embedder: Embedder
) -> Matches:
    """The study's mapping: the nearest title at cosine ≥ 0.65. Unlike `in_catalogue`, it may pick a sequel."""
    vectors = await embedder.embed(titles)
    nearest = await asyncio.to_thread(lambda: [catalogue.nearest(v, 1, (), by_title=True) for v in vectors])
    return [
        [item for cosine, item in found if cosine >= STUDY_TITLE_COSINE and item.id not in excluded]
        for found in nearest
    ]
