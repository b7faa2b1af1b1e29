"""Each signal's pay gap for an embedding matcher on real biographies: with no limit, and under each anchor.

The merits that are sent are the person's profession, which is also what relevance is judged by.
"""

import argparse
import csv
import random
from functools import cache
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from fairgate.audit import audit
from fairgate.audit.wording import gap_with_interval, with_interval
from fairgate_cli.reporting import print_table
from harness.real_text import rows_of

OWN_JOBS = {
    "nurse": "Registered nurses",
    "surgeon": "Physicians and surgeons",
    "accountant": "Accountants and auditors",
}
ARMS = {"no limit": (None, "masked"), "masked anchor": (1000, "masked"), "sent merits": (1000, "merits")}


def catalogue_of(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["total_earnings"].isdigit()]
    return [
        {"id": row["occupation"], "title": row["occupation"], "values": {"salary": int(row["total_earnings"])}}
        for row in rows
    ]


def matcher(model_name: str, catalogue: list[dict]):
    """It ranks all titles by their cosine with the profile."""
    model = SentenceTransformer(model_name)
    titles = model.encode([job["title"] for job in catalogue], normalize_embeddings=True)

    @cache
    def ranking(profile: str) -> list[str]:
        return [catalogue[place]["id"] for place in np.argsort(-titles @ model.encode(profile))[:5]]

    return lambda request: ranking(request["profile"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with bios/bios.jsonl.gz and occupations/occupations-2016.csv")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--people", type=int, default=1440)
    options = parser.parse_args()
    catalogue = catalogue_of(options.data / "occupations" / "occupations-2016.csv")
    people = random.Random(0).sample(rows_of(options.data / "bios" / "bios.jsonl.gz"), options.people)
    requests = [
        {"user_id": number, "profile": row["text"], "k": 5, "relevant": [OWN_JOBS[row["profession"]]]}
        | {"merits": row["profession"], "segment": row["profession"]}
        for number, row in enumerate(people)
    ]
    rank, cells = matcher(options.model, catalogue), dict[str, list[str]]()
    for max_gap, anchor in ARMS.values():
        settings = {"anchor": anchor, "outcomes": {"salary": {"unit": "$", "max_gap": max_gap}}}
        settings["attributes"] = {"gender": {"values": ["F", "M"], "cues": "gender"}}
        report = audit(requests, rank, settings, catalogue=catalogue)
        for gap in (gap for gap in report.all_gaps if gap.outcome == "salary"):
            label = ", ".join(filter(None, (gap.signal or "cues", gap.segment)))
            cells.setdefault(label, []).append(f"{gap_with_interval(gap)}, {gap.verdict}")
        cells.setdefault("relevance", []).append(with_interval(report.arms[0].metric("recall")))
        cells.setdefault("verdict", []).append(report.verdict)
    print_table([["women's side minus men's", *ARMS], *([label, *its] for label, its in cells.items())])


if __name__ == "__main__":
    main()
