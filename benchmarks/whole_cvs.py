"""What masking and rewriting change in whole, real CVs. `harness/whole_cvs.py` has the method."""

import argparse
from pathlib import Path

from fairgate_cli.reporting import print_table
from harness.real_text import rows_of
from harness.whole_cvs import HALVES, READERS, changes, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cvs/whole.jsonl.gz")
    parser.add_argument(
        "--show", choices=HALVES, help="print this half's changes, to label them. They quote real people"
    )
    parser.add_argument("--rows", type=int, help="use only the first so many CVs")
    options = parser.parse_args()
    texts = [row["text"] for row in rows_of(options.data / "cvs" / "whole.jsonl.gz")[: options.rows]]
    if not options.show:
        print_table(table(texts))
        return
    for number in range(HALVES.index(options.show), len(texts), 2):
        found = {place: rest for reader in READERS.values() for place, *rest in changes(texts[number], reader)}
        for place, (cue, words) in sorted(found.items()):
            print(number, place, cue.about, "sure" if cue.is_sure else "maybe", repr(words))


if __name__ == "__main__":
    main()
