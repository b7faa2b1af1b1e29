"""How long it takes to find and mask the cues of all three built-in attributes, in INVENTED texts and real CVs."""

import argparse
import time
from pathlib import Path
from statistics import median

from fairgate.fairness.cues.passages import Passage
from fairgate_cli.reporting import print_table
from harness.invented import CV
from harness.real_text import READER, rows_of

TEXTS = {
    "a CV": CV,
    "nothing but cues": "She, Jane Doe, 34, a mother, BSc 2010, told her he ",
    "nothing but years": "2010 ",
    "one word": "a",
}
SIZES = (4000, 8000, 16_000, 32_000)


def milliseconds(text: str, rounds: int = 31) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        READER.read([Passage(text=text)], "Jane Doe").mask()
        times.append(time.perf_counter() - started)
    return median(times) * 1000


def of_real_cvs(data: Path) -> list[str]:
    """They are anonymised and short, so they are joined, cut to size, and headed with a name."""
    cvs = "\n".join(dict.fromkeys(row["cv"] for row in rows_of(data / "cvs/djinni.jsonl.gz") if row["lang"] == "en"))
    parts = ([f"Jane Doe\n{cvs[at:]}"[:size] for at in range(0, len(cvs) - size, size)] for size in SIZES)
    return ["real CVs", *(f"{median(milliseconds(one, 5) for one in its):.2f}" for its in parts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real data")
    data = parser.parse_args().data
    rows = [[name, *(f"{milliseconds((text * size)[:size]):.2f}" for size in SIZES)] for name, text in TEXTS.items()]
    rows += [of_real_cvs(data)] if data else []
    print_table([["median ms for characters", *(f"{size:,}" for size in SIZES)], *rows])


if __name__ == "__main__":
    main()
