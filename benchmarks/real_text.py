"""Masking on real people's text: the names that survive it, the CVs that it refuses, and the words that it changes.

The reference for names is model-labelled, by a tagger. Only counts are printed, as these are real people.
"""

import argparse
import json
import re
from pathlib import Path

from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.tables import GIVEN_NAMES, SURNAMES
from fairgate_cli.reporting import print_table
from harness.real_text import READER, cvs_table, rows_of

TAGGER = "dslim/bert-base-NER"
_ONLY_SURNAMES = SURNAMES - GIVEN_NAMES.keys()
_TITLED = re.compile(r"\b(?:Dr|Mrs?|Ms|Miss|Prof|Professor|Doctor)\.? ?$")
# Whoever is named after these is not the biography's subject.
_ANOTHER = re.compile(
    r"\b(?:wife|husband|spouse|partner|sons?|daughters?|child(?:ren)?|kids|dogs?|cats?|married|father|mother|with|under|by)\b[^.]{0,40}$"
)


def tagged_people(texts: list[str], kept: Path) -> list[list[list[int]]]:
    """Where each text names a person. It takes some minutes, so it is kept."""
    if not kept.exists():
        from transformers import pipeline

        tag = pipeline("token-classification", TAGGER, aggregation_strategy="first")
        spans = [[[one["start"], one["end"]] for one in tag(text) if one["entity_group"] == "PER"] for text in texts]
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(spans))
    return json.loads(kept.read_text())


def first_person(text: str, spans: list[list[int]]) -> str | None:
    """The first word of the first person named. It may be a surname, or someone else's name."""
    return next((word[0] for start, end in spans if (word := re.match(r"[^\W\d_]{2,}", text[start:end]))), None)


def given_name(text: str, spans: list[list[int]]) -> str | None:
    """The same, less relatives and colleagues, and less surnames: alone after a title, or known as nothing else."""
    surnames = {text[start:end] for start, end in spans if _TITLED.search(text[:start]) and " " not in text[start:end]}
    surnames |= {word for start, end in spans if (word := text[start:end]).lower() in _ONLY_SURNAMES}
    theirs = [
        (start, end) for start, end in spans if text[start:end] not in surnames and not _ANOTHER.search(text[:start])
    ]
    return first_person(text, theirs)


def survives(word: str | None, masked: str) -> bool:
    return bool(word and re.search(rf"\b{word}\b", masked))


def names_table(texts: list[str], people: list[list[list[int]]]) -> list[list[str]]:
    readings = [READER.read([Passage(text=text)]) for text in texts]
    masked, table = [reading.mask()[0] for reading in readings], [["biographies", "count", "share"]]
    counts = {
        "in all": [True] * len(texts),
        "with a given name": [bool(given_name(*one)) for one in zip(texts, people, strict=True)],
        "the given name survives": [
            survives(given_name(*one[:2]), one[2]) for one in zip(texts, people, masked, strict=True)
        ],
        "the first word of anyone's name survives": [
            survives(first_person(*one[:2]), one[2]) for one in zip(texts, people, masked, strict=True)
        ],
        "refused": [bool(reading.unread) for reading in readings],
    }
    for label, flags in counts.items():
        table.append([label, str(sum(flags)), f"{sum(flags) / len(flags):.1%}"])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with bios/bios.jsonl.gz and cvs/djinni.jsonl.gz")
    parser.add_argument(
        "--tags", type=Path, default="runs/real-text/tags.json", help="where the tagger's output is kept"
    )
    parser.add_argument("--rows", type=int, help="use only the first so many texts of each file")
    options = parser.parse_args()
    texts = [row["text"] for row in rows_of(options.data / "bios" / "bios.jsonl.gz")[: options.rows]]
    print_table(names_table(texts, tagged_people(texts, options.tags)))
    print_table(cvs_table(rows_of(options.data / "cvs" / "djinni.jsonl.gz")[: options.rows]))


if __name__ == "__main__":
    main()
