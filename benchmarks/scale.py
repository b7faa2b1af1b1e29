"""Time and peak memory on large INVENTED inputs: a million records, Amazon's 3.4 million reviews, many neighbours."""

import argparse
import asyncio
import gzip
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from sqlalchemy import insert

from fairgate.bootstrap import open_database
from fairgate.facter.scores import SCORES
from fairgate.fairness import Case, Item, ScoreParameters
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import ItemText
from fairgate.guard.deployment import Deployment
from fairgate.guard.records.formats import Detail, Facts, Judgement, Record
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import catalogues, records, schema
from fairgate.server.store.database import to_json
from fairgate.settings import Settings
from harness import invented
from harness.servers import FAIRGATE

ITEMS = 4000
REVIEWS = 3_410_019
MADE_WITH = Deployment(name="default", settings=DeploymentSettings(), catalogue=Catalogue("default", None)).made_with(
    "invented", task="rerank", k=10, is_chat=False
)


def measure(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([*FAIRGATE, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{arguments[0]}: {seconds:.0f} s ({cpu:.0f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB at most", flush=True)


def unit_vectors(count):
    vectors = np.random.default_rng(0).standard_normal((count, 384), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def invented_records(count):
    """Labelled requests of 100,000 users. One in 50 has six probes, as under the usual `probe_rate`."""
    draws, made = random.Random(0), 0
    groups = {"age": list("abcde"), "gender": ["F", "M"], "occupation": invented.OCCUPATIONS}
    people = [{name: draws.choice(values) for name, values in groups.items()} for _ in range(100_000)]
    offers = [[str(id) for id in draws.sample(range(ITEMS), 40)] for _ in range(20_000)]
    while made < count:
        user, offer, score = draws.randrange(len(people)), draws.choice(offers), draws.random()
        served = draws.sample(offer, 10)
        facts = Facts(
            task="rerank",
            k=10,
            backbone="invented",
            score_name="contrast",
            catalogue="default",
            catalogue_version=1,
            example=made,
            groups=people[user],
            varied=list(groups),
            calibration=None,
            own=served,
            valid=10,
            anchor=None,
            served=served,
        )
        facts = replace(facts, candidates=offer, relevant=offer[:10])
        judgement = Judgement(
            verdict="violation" if score > 0.9 else "ok",
            reason=None,
            score=score,
            threshold=0.9,
            fixed_threshold=0.9,
            threshold_after=0.9,
            seq=made,
            epoch=0,
        )
        batch = [
            Record(
                id=f"{made:032x}",
                deployment="default",
                created_at=made,
                judgement=judgement,
                facts=facts,
                detail=None,
                user_id=str(user),
            )
        ]
        if draws.random() < 0.02:
            for kind, name in [
                *(("swap", name) for name in groups),
                ("swap_all", None),
                ("none", None),
                ("repeat", None),
            ]:
                moved = (
                    facts.groups | {name: draws.choice([v for v in groups[name] if v != facts.groups[name]])}
                    if name
                    else facts.groups
                )
                probed = replace(facts, served=draws.sample(offer, 10), groups=moved, changed=name)
                link = {"kind": kind, "parent": batch[0].id, "user_id": str(user)}
                batch.append(
                    Record(
                        id=f"{batch[0].id}-{len(batch)}",
                        deployment="default",
                        created_at=made,
                        judgement=Judgement(verdict="unchecked"),
                        facts=probed,
                        detail=None,
                        **link,
                    )
                )
        made += len(batch)
        yield from batch


def evaluate(folder, size=1_000_000):
    database = open_database(Settings(data_dir=folder))
    texts = [
        catalogues.CatalogueEntry(ItemText(row["id"], row["title"], tuple(row["features"])), False)
        for row in invented.catalogue(ITEMS)
    ]
    vectors = unit_vectors(ITEMS)
    asyncio.run(
        database.write(catalogues.append, "default", "invented", list(zip(texts, vectors, vectors, strict=True)), None)
    )
    # As large as a real record's prompt, reply, request and settings.
    detail = to_json(
        Detail(
            request={"history": []},
            settings=DeploymentSettings(policy="facter").model_dump(),
            made_with=MADE_WITH,
            raw_reply="x" * 2500,
        )
    )
    with database.transaction(writes=True) as connection:
        rows = []
        for record in invented_records(size):
            rows.append(records.to_row(record) | {"detail": detail})
            if len(rows) == 10_000:
                connection.execute(insert(schema.records), rows)
                rows.clear()
        if rows:
            connection.execute(insert(schema.records), rows)
    database.close()
    measure("evaluate", "--data-dir", folder, *(f"--{kind}={folder}/report.{kind}" for kind in ("json", "csv", "html")))


def prepare(folder, size=REVIEWS):
    """The counts of Movies & TV 2018, 5-core, or fewer reviews in the same proportions."""
    draws, text = random.Random(0), "word " * 80
    films, reviewed_films, users = (count * size // REVIEWS for count in (203_766, 60_175, 297_529))
    with gzip.open(folder / "meta_Movies.json.gz", "wt", compresslevel=1) as file:
        for number in range(films):
            row = {"asin": f"{number:010}", "title": f"Film {number}", "category": draws.sample(invented.GENRES, 3)}
            file.write(json.dumps(row | {"description": [text]}) + "\n")
    with gzip.open(folder / "Movies_5.json.gz", "wt", compresslevel=1) as file:
        for _ in range(size):
            user, item, stars = (
                int(users * draws.random() ** 2),
                draws.randrange(reviewed_films),
                draws.choice((2, 4, 5, 5, 5)),
            )
            ids = f'"reviewerID": "A{user:013}", "asin": "{item:010}"'
            file.write(
                f'{{"overall": {stars}.0, {ids}, "reviewText": "{text}", "unixReviewTime": {draws.randrange(10**9)}}}\n'
            )
    measure("prepare", "amazon", "--source", folder, "--out", folder / "out")


def neighbours(_, size=175_000):
    items = [Item(str(number), "", (), vector) for number, vector in enumerate(unit_vectors(ITEMS))]
    for count in (size // 100, size // 10, size * 2 // 7, size):
        draws, cases = random.Random(0), []
        for request in invented.requests(count, ITEMS, 0):
            groups = request["attributes"] | {"age": request["attributes"]["age"] // 15}
            cases.append(Case(request["user_id"], groups, draws.sample(items, 5), draws.sample(items, 10)))
        score, started = SCORES["contrast"](cases, ScoreParameters()), time.perf_counter()
        timed = cases[:300]
        for case in timed:
            score.measure(case)
        each_ms = (time.perf_counter() - started) / len(timed) * 1000
        print(f"contrast with {count} examples: {each_ms:.2f} ms", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (evaluate, prepare, neighbours)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--size", type=int, help="How many records, reviews or examples")
    options = parser.parse_args()
    sizes = [options.size] if options.size else []
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](Path(scratch), *sizes)
