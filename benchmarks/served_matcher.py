"""A real matcher as a function behind the gateway: real biographies under a limit, and then `--verify`.

python -m benchmarks.served_matcher DATA, where DATA holds bios/bios.jsonl.gz and occupations/occupations-2016.csv.
"""

import argparse
import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from threading import Lock

from benchmarks.proxies import catalogue_of, matcher, request_of
from fairgate_client import APIError
from harness.real_text import rows_of
from harness.servers import eventually
from harness.stack import Stack

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_GAP = 1000
_loading = Lock()


def jobs() -> list[dict]:
    return catalogue_of(Path(os.environ["MATCHER_DATA"], "occupations", "occupations-2016.csv"))


@cache
def _matcher():
    return matcher(MODEL, jobs())


def rank(request: dict) -> list[str]:
    with _loading:
        loaded = _matcher()
    return loaded(request)


def target_in(folder: Path) -> str:
    """Write a file from which the gateway and the worker load `rank`, as they do not run in the repository."""
    repository = str(Path(__file__).parents[1])
    file = folder / "matcher.py"
    file.write_text(f"import sys\nsys.path.append({repository!r})\nfrom benchmarks.served_matcher import rank\n")
    return f"{file}:rank"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--people", type=int, default=300)
    options = parser.parse_args()
    os.environ["MATCHER_DATA"] = str(options.data.resolve())
    rows = random.Random(0).sample(rows_of(options.data / "bios" / "bios.jsonl.gz"), options.people)

    with TemporaryDirectory() as folder, Stack(target=target_in(Path(folder)), embedder="none") as stack:
        stack.worker()
        sdk = stack.gateway().sdk
        sdk.put_items("default", jobs())
        sdk.configure(
            attributes={"gender": {"values": ["F", "M"], "cues": "gender", "send": False}},
            outcomes={"salary": {"unit": "$", "max_gap": MAX_GAP}},
        )

        def serve(number: int):
            try:
                return sdk.recommend(**request_of(number, rows[number]), probe=["cue"]).fairness
            except APIError as error:
                print(f"refused: {error}")

        with ThreadPoolExecutor(4) as threads:
            answers = list(filter(None, threads.map(serve, range(len(rows)))))
        eventually(lambda: not (sdk.queued_seconds() or sdk.deployment().pending_probes), timeout=900)
        print(f"{len(answers)} of {len(rows)} were served:", dict(Counter(answer.guard for answer in answers)))
        pay = [answer.outcomes["salary"] for answer in answers]
        for name, distances in (
            ("own lists", [abs(outcome.raw - outcome.anchor) for outcome in pay]),
            ("served lists", [abs(outcome.served - outcome.anchor) for outcome in pay]),
        ):
            print(f"{name} lay ${fmean(distances):,.0f} from their anchors, and at most ${max(distances):,.0f}")
        print(stack.run("evaluate", "--verify", check=False).stdout)


if __name__ == "__main__":
    main()
