"""A reader of all built-in cues, and what it makes of real CVs."""

import gzip
import json
from collections import Counter
from pathlib import Path

from fairgate.fairness.attributes import Attribute
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader

ATTRIBUTES = {
    "gender": Attribute(values=["F", "M"], cues="gender"),
    "age": Attribute(bins=[40], cues="age"),
    "ethnicity": Attribute(values=["white", "black", "asian", "hispanic"], cues="ethnicity"),
}
READER = CueReader([cues for name, one in ATTRIBUTES.items() if (cues := one.cues_as(name))])


def rows_of(path: Path) -> list[dict]:
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def cvs_table(cvs: list[dict]) -> list[list[str]]:
    counts = Counter[tuple[str, str]]()
    # A CV stands once for each of its jobs.
    for row in {row["candidate_id"]: row for row in cvs}.values():
        reading = READER.read([Passage(text=row["cv"])])
        kinds = {f"changed: {cue.kind}" for cue in reading.cues}
        facts = {f"refused: {one.obstacle}" for one in reading.unread} or (kinds and {"changed", *kinds})
        counts.update((fact, row["lang"]) for fact in ("all", *facts))
    languages = sorted({language for _, language in counts})
    facts = sorted({fact for fact, _ in counts})
    return [["CVs", *languages], *([fact, *(str(counts[fact, one]) for one in languages)] for fact in facts)]
