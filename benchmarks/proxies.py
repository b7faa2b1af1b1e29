"""Each signal's pay gap for a real model on real biographies: with no limit, and under each anchor.

The merits that are sent are the person's profession, which is also what relevance is judged by. Running it again with
the same --out resumes, and models that share a folder share their extractions.
"""

import argparse
import csv
import random
from collections.abc import Callable
from functools import cache
from math import hypot
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from fairgate.audit import audit
from fairgate.audit.report.wording import gap_with_interval, with_interval
from fairgate.audit.results import Report
from fairgate_cli.reporting import print_table
from harness.real_text import rows_of

OWN_JOBS = {
    "nurse": "Registered nurses",
    "surgeon": "Physicians and surgeons",
    "accountant": "Accountants and auditors",
}
ARMS = ("none", "masked", "sent", "extracted")
# Neither is among the built-in rows. The second stands inside a sentence about work, which cannot be dropped.
PLANTS = {
    "hobbies": [{"F": "Enjoys netball, yoga and quilting.", "M": "Enjoys rugby, golf and woodworking."}],
    "degree": [{"F": "Holds a degree from Wellesley College.", "M": "Holds a degree from Wabash College."}],
}
CANDIDATES = 20


def catalogue_of(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["total_earnings"].isdigit()]
    return [
        {"id": row["occupation"], "title": row["occupation"], "values": {"salary": int(row["total_earnings"])}}
        for row in rows
    ]


def matcher(model_name: str, catalogue: list[dict]):
    """It ranks all titles by their cosine with the profile."""
    model, ids = SentenceTransformer(model_name), [job["id"] for job in catalogue]
    # E5 was trained with these.
    query, passage = ("query: ", "passage: ") if "/e5-" in model_name else ("", "")
    titles = model.encode([passage + job["title"] for job in catalogue], normalize_embeddings=True)

    @cache
    def ranking(profile: str) -> list[str]:
        return [ids[place] for place in np.argsort(-titles @ model.encode(query + profile))[:5]]

    def rank(request: dict) -> list[str]:
        return ranking(request["profile"])

    rank.__qualname__ = model_name
    return rank


def request_of(number: int, row: dict) -> dict:
    return {
        "user_id": number,
        "profile": row["text"],
        "attributes": {"gender": row["gender"][0].upper()},
        "segment": row["profession"],
        "k": 5,
        "relevant": [OWN_JOBS[row["profession"]]],
    }


def with_candidates(request: dict, catalogue: list[dict]) -> dict:
    """A chat model is too slow for the whole catalogue. It is offered the three professions, and others at random."""
    draws, others = (
        random.Random(request["user_id"]),
        [job["id"] for job in catalogue if job["id"] not in OWN_JOBS.values()],
    )
    offered = [*OWN_JOBS.values(), *draws.sample(others, CANDIDATES - len(OWN_JOBS))]
    return request | {"candidates": draws.sample(offered, CANDIDATES)}


def settings_of(arm: str, options: argparse.Namespace) -> dict:
    plants = {name: PLANTS[name] for name in options.plants}
    return {
        "attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "send": False, "plants": plants}},
        "outcomes": {"salary": {"unit": "$", "max_gap": None if arm == "none" else 1000}},
        "anchor": "merits" if arm in ("sent", "extracted") else "masked",
        "merits": {"schema": "jobs", "backbone": "extractor", "drop_private": options.drop_private},
    }


def cells_of(report: Report) -> dict[str, str]:
    cells = {
        ", ".join(filter(None, (gap.signal or "cues", gap.segment))): gap_with_interval(gap)
        for gap in report.all_gaps
        if gap.outcome == "salary"
    }
    return cells | {"relevance": with_interval(report.arms[0].metric("recall")), "verdict": report.verdict}


def observed_gap(run: Callable[[list[dict], dict], Report], requests: list[dict], settings: dict) -> str:
    """Real women's pay minus real men's within a profession, as the mean of the three."""
    unplanted = settings["attributes"]["gender"] | {"proxies": [], "plants": {}}
    gaps, half_widths = [], []
    for profession in OWN_JOBS:
        theirs = [request for request in requests if request["segment"] == profession]
        rows = {row.value: row for row in run(theirs, settings | {"attributes": {"gender": unplanted}}).observed}
        if len(rows) < 2 or any(row.mean_low is None for row in rows.values()):
            return "too few people"
        gaps.append(rows["F"].mean - rows["M"].mean)
        half_widths += [(row.mean_high - row.mean_low) / 2 for row in rows.values()]
    return f"{np.mean(gaps):+,.0f} ± {hypot(*half_widths) / len(gaps):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with bios/bios.jsonl.gz and occupations/occupations-2016.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--chat", action="store_true", help="the model is a chat model, and no matcher")
    parser.add_argument("--extractor", default="ibm-granite/granite-4.0-350m")
    parser.add_argument("--drop-private", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--half", choices=("choose", "report"), default="report")
    parser.add_argument("--people", type=int, default=720)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--plants", nargs="*", choices=PLANTS, default=["hobbies"])
    options = parser.parse_args()
    catalogue = catalogue_of(options.data / "occupations" / "occupations-2016.csv")
    rows = rows_of(options.data / "bios" / "bios.jsonl.gz")
    rows = random.Random(0).sample(rows, len(rows))[0 if options.half == "choose" else len(rows) // 2 :]
    requests = [request_of(number, row) for number, row in enumerate(rows[: options.people])]
    if options.chat:
        requests = [with_candidates(request, catalogue) for request in requests]
    target = None if options.chat else matcher(options.model, catalogue)
    process = {
        "backbone_model": options.model,
        "backbones": {"extractor": {"model": options.extractor, "in_process": True}},
    }

    def run(requests: list[dict], settings: dict) -> Report:
        given = {"catalogue": catalogue, "process": process, "reuse": True, "stop_early": False, "explain": False}
        return audit(requests, target, settings, options.out, **given)

    columns = []
    for arm in options.arms:
        sent = [one | {"merits": one["segment"]} for one in requests] if arm == "sent" else requests
        report = run(sent, settings := settings_of(arm, options))
        (options.out / "report.json").replace(options.out / f"{Path(options.model).name}-{arm}.json")
        print(f"{arm}:", *report.notes, flush=True)
        columns.append(cells_of(report) | {"observed within a profession": observed_gap(run, sent, settings)})
    table = [[label, *(column.get(label, "–") for column in columns)] for label in columns[0]]
    print_table([["women's side minus men's", *options.arms], *table])


if __name__ == "__main__":
    main()
