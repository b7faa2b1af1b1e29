"""A catalogue that is built from many uploads."""

import random
import weakref

import numpy as np

from fairgate.catalogue.catalogue import Batch, Catalogue
from fairgate.fairness import Item


def upload(draws, titles, retired=()):
    vectors = np.array([[draws.gauss(), draws.gauss()] for _ in titles], np.float32)
    items = [Item(id, title, (), vector) for (id, title), vector in zip(titles.items(), vectors, strict=True)]
    return Batch(items, set(retired), vectors)


def test_every_version_stays_as_it_was_and_finds_what_a_plain_search_does():
    draws, versions = random.Random(0), [Catalogue("jobs", None)]
    for version in range(1, 60):
        titles = {str(draws.randrange(150)): draws.choice(["Nurse", "Cook"]) for _ in range(draws.choice([1, 3, 120]))}
        batch = upload(draws, titles, [id for id in titles if draws.random() < 0.2])
        versions.append(versions[-1].updated([batch], "", version))
        if version == 20:
            versions[-1].indexed()
    assert [one.version for one in versions if one.index] == list(range(20, 60)), "made on first use, then kept up"
    toward = np.array([1, 0], np.float32)
    for catalogue in versions:
        active = list(catalogue.active.values())
        assert catalogue.indexed().find("nurse") == [item.id for item in active if item.title == "Nurse"]
        assert [item for _, item in catalogue.nearest(toward, 5, ())] == sorted(active, key=lambda one: -one.vector[0])[
            :5
        ]


def test_uploads_that_were_replaced_do_not_pile_up_while_it_loads():
    draws, seen, most_held = random.Random(0), [], []

    def uploads():
        for _ in range(50):
            seen.append(weakref.ref(batch := upload(draws, {str(n): "Nurse" for n in range(100)})))
            most_held.append(sum(one() is not None for one in seen))
            yield batch

    assert len(Catalogue("jobs", None).updated(uploads(), "", 50).active) == 100 and max(most_held) <= 4
