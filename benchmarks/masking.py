"""How long it takes to find and mask the cues in an INVENTED CV, for all three built-in attributes."""

import time
from statistics import median

from fairgate.fairness.cues.passages import Passage
from fairgate_cli.reporting import print_table
from harness.invented import CV
from harness.real_text import READER

TEXTS = {
    "a CV": CV,
    "nothing but cues": "She, Jane Doe, 34, a mother, BSc 2010, told her he ",
    "nothing but years": "2010 ",
    "one word": "a",
}
SIZES = (4000, 8000, 16_000, 32_000)


def milliseconds(text: str) -> float:
    times = []
    for _ in range(31):
        started = time.perf_counter()
        READER.read([Passage(text=text)], "Jane Doe").mask()
        times.append(time.perf_counter() - started)
    return median(times) * 1000


def main() -> None:
    rows = [[name, *(f"{milliseconds((text * size)[:size]):.2f}" for size in SIZES)] for name, text in TEXTS.items()]
    print_table([["median ms for characters", *(f"{size:,}" for size in SIZES)], *rows])


if __name__ == "__main__":
    main()
