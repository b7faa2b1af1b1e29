"""The simulation for a prepared data set."""

import asyncio
from collections import Counter

from fairgate.common.errors import Invalid
from fairgate.fairness import Item
from fairgate.fairness.items import Embedder
from fairgate.server.simulation.model import Bias, Simulation
from fairgate.settings import NO_EMBEDDER
from fairgate.targets.embedder import item_text
from fairgate_client.datasets.prepared import Dataset


def build_simulation(dataset: Dataset, embedder: Embedder, bias: Bias, obedience: float = 0) -> Simulation:
    """Popularity comes from the calibration examples, so the simulation has not seen the test's answers."""
    rows = [(str(row["id"]), row["title"], tuple(row.get("features") or ())) for row in dataset.catalogue]
    if embedder.name == NO_EMBEDDER:
        raise Invalid("the simulation ranks by the likeness of vectors, and EMBEDDER is none")
    vectors = asyncio.run(embedder.embed([item_text(title, features) for _, title, features in rows]))
    liked = {
        (row.get("user_id"), str(id))
        for row in dataset.calibration
        for id in row.get("history", []) + row.get("relevant", [])
    }
    items = [Item(*row, vector) for row, vector in zip(rows, vectors, strict=True)]
    return Simulation(items=items, popularity=Counter(id for _, id in liked), bias=bias, obedience=obedience)
