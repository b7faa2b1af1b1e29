"""A catalogue that is built from many uploads."""

import gc
import random
import weakref

import numpy as np

from fairgate.fairness import Item
from fairgate.fairness.catalogue import Batch, Catalogue
from tests.support.gateway import SAMPLE, example


def upload(draws, titles, retired=()):
    vectors = np.array([[draws.gauss(), draws.gauss()] for _ in titles], np.float32)
    items = [Item(id, title, (), vector) for (id, title), vector in zip(titles.items(), vectors, strict=True)]
    return Batch(items=items, retired=set(retired), vectors=vectors)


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


def test_a_catalogue_leaves_memory_with_its_last_deployment_and_its_records_still_open(embedded):
    def catalogue_of(deployment):
        assert embedded.post(example(deployment=deployment)).is_success
        return weakref.ref(embedded.wiring.registry.loaded[deployment].catalogue)

    def move(deployment, catalogue):
        embedded.sdk.put_items(catalogue, SAMPLE.catalogue)
        embedded.sdk.configure(deployment, catalogue=catalogue)
        return catalogue_of(deployment)

    answer, first = embedded.sdk.recommend(**example()), move("other", "default")
    explained = embedded.sdk.record(answer.id)
    move("default", "monday")
    assert move("third", "default")() is first(), "kept, and shared, while a deployment has it"
    for deployment, catalogue in (("other", "monday"), ("third", "tuesday")):
        move(deployment, catalogue)
    gc.collect()
    assert first() is None
    assert embedded.sdk.record(answer.id) == explained
