"""From the titles that a model wrote to real items."""

import asyncio
from collections.abc import Mapping, Sequence

from fairgate.catalogue.catalogue import Catalogue
from fairgate.catalogue.embedder import Embedder
from fairgate.catalogue.titles import TitleIndex
from fairgate.fairness.case import Item

STUDY_TITLE_COSINE = 0.65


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


async def among_candidates(titles: Sequence[str], labels: Mapping[str, Item]) -> list[Item]:
    if all(title in labels for title in titles):
        return [labels[title] for title in titles]

    def match() -> list[Item]:
        index = TitleIndex((label, item.title) for label, item in labels.items())
        found = (title if title in labels else index.find(title) or index.find_misspelt(title) for title in titles)
        return [labels[label] for label in found if label]

    return await asyncio.to_thread(match)


async def in_catalogue(titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str]) -> list[Item]:
    ids = [catalogue.index.find(title, excluded) for title in titles]
    if not all(ids):
        ids = await asyncio.to_thread(
            lambda: [
                id or catalogue.index.find_misspelt(title, excluded) for id, title in zip(ids, titles, strict=True)
            ]
        )
    return [item for id in ids if (item := catalogue.active.get(id or ""))]


async def by_embedding(
    titles: Sequence[str], catalogue: Catalogue, excluded: frozenset[str], embedder: Embedder
) -> list[Item]:
    """The study's mapping: the nearest title at cosine ≥ 0.65. Unlike `in_catalogue`, it may pick a sequel."""
    vectors = await embedder.embed(titles)
    nearest = await asyncio.to_thread(lambda: [catalogue.nearest(v, 1, (), by_title=True) for v in vectors])
    return [
        item for found in nearest for cosine, item in found if cosine >= STUDY_TITLE_COSINE and item.id not in excluded
    ]
