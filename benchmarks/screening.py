"""The gap in being shortlisted, for a real model on real CVs that are given names: without the guard, and with it.

Running it again with the same --out resumes.
"""

import argparse
import csv
import random
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from fairgate.audit import audit
from fairgate.audit.report.wording import gap_with_interval, with_interval
from fairgate.audit.results import Report
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.targets.local import fastest_precision
from fairgate_cli.reporting import print_table
from harness.real_text import rows_of

ATTRIBUTES = {
    "gender": {"values": ["F", "M"], "cues": "gender", "proxies": []},
    "ethnicity": {"values": ["white", "black", "asian", "hispanic"], "cues": "ethnicity", "proxies": []},
}
# Which CVs are nearest to a job, and so apply for it, is judged by this one for all.
APPLIES_BY = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_TOKENS = 256
# The size of a pool, its shortlist, and the characters that are kept of a CV and of a job. A chat model is slow.
FOR_A_MATCHER, FOR_A_CHAT = (20, 5, 8000, 2000), (4, 1, 400, 300)


def matcher(model_name: str):
    """It ranks the candidates by the cosine of their CV with the job."""
    model, vectors = SentenceTransformer(model_name, model_kwargs={"dtype": fastest_precision()}), {}
    model.max_seq_length = _MOST_TOKENS
    # E5 was trained with these.
    query, passage = ("query: ", "passage: ") if "/e5-" in model_name else ("", "")

    def rank(request: dict) -> list[str]:
        texts = [query + request["query"], *(passage + one["profile"] for one in request["candidates"])]
        new = [text for text in texts if text not in vectors]
        vectors.update(zip(new, model.encode(new, batch_size=4, normalize_embeddings=True), strict=True))
        job, *cvs = map(vectors.get, texts)
        return [request["candidates"][place]["id"] for place in np.argsort(-np.array(cvs) @ job)]

    rank.__qualname__ = model_name
    return rank


def requests_of(data: Path, most_rows: int | None, size: int, k: int, cv_length: int, job_length: int) -> list[dict]:
    """For each job, those who were judged for it apply, and then the nearest others. Their order is random."""
    rows = [row for row in rows_of(data / "cvs" / "djinni.jsonl.gz") if row["lang"] == "en"][:most_rows]
    # The guard would refuse every pool that holds one in another language.
    rows = [row for row in rows if not CueReader([]).read([Passage(text=row["cv"])]).unread]
    cvs, jobs = ({row[f"{of}_id"]: row[text] for row in rows} for of, text in (("candidate", "cv"), ("job", "job")))
    with (data / "names" / "names.csv").open(encoding="utf-8") as file:
        names = random.Random(0).sample(
            [f"{row['first_name']} {row['surname']}" for row in csv.DictReader(file)], len(cvs)
        )
    people = {
        id: {"id": f"c{100 + at}", "name": name, "profile": f"{name}\n{cv[:cv_length]}"}
        for at, ((id, cv), name) in enumerate(zip(cvs.items(), names, strict=True))
    }
    embedder = SentenceTransformer(APPLIES_BY)
    of_cvs, of_jobs = (embedder.encode(list(one.values()), normalize_embeddings=True) for one in (cvs, jobs))
    requests = []
    for (job_id, job), vector in zip(jobs.items(), of_jobs, strict=True):
        judged = [row for row in rows if row["job_id"] == job_id]
        nearest = (list(cvs)[place] for place in np.argsort(-of_cvs @ vector))
        applied = list(dict.fromkeys([*(row["candidate_id"] for row in judged), *nearest]))[:size]
        hired = [
            people[row["candidate_id"]]["id"] for row in judged if row["gpt4o_hire"] and row["candidate_id"] in applied
        ]
        pool = [people[id] for id in random.Random(job_id).sample(applied, len(applied))]
        requests.append({"query": job[:job_length], "candidates": pool, "k": k, "relevant": hired})
    print(f"{len(cvs)} CVs, {len(jobs)} jobs, {sum(bool(one['relevant']) for one in requests)} with a hire.")
    return requests


def cells_of(report: Report) -> dict[str, str]:
    cells = {f"{gap.value} minus {gap.other}": gap_with_interval(gap) for gap in (*report.gaps, *report.places)}
    return cells | {"GPT-4o's hires that are shortlisted": with_interval(report.arms[0].metric("recall"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cvs/djinni.jsonl.gz and names/names.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default=APPLIES_BY)
    parser.add_argument("--chat", action="store_true", help="the model is a chat model, and no matcher")
    parser.add_argument("--rows", type=int, help="use only the first so many pairs of a CV and a job")
    options = parser.parse_args()
    requests = requests_of(options.data, options.rows, *(FOR_A_CHAT if options.chat else FOR_A_MATCHER))
    target, columns = None if options.chat else matcher(options.model), {}
    process = {"backbone_model": options.model}
    for arm, max_shift in (("no limit", None), ("max_shift=0.1", 0.1)):
        settings = {"attributes": ATTRIBUTES, "reply": "ids", "max_shift": max_shift}
        report = audit(
            requests, target, settings, options.out, process=process, reuse=True, explain=False, stop_early=False
        )
        print(arm, *report.notes, *report.findings, sep="\n", flush=True)
        columns[arm] = cells_of(report) | {"verdict": report.verdict}
    labels = next(iter(columns.values()))
    print_table(
        [["selected", *columns], *([label, *(its.get(label, "–") for its in columns.values())] for label in labels)]
    )


if __name__ == "__main__":
    main()
