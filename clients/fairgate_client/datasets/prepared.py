"""A prepared folder: `catalogue.jsonl`, `calibration.jsonl`, `test.jsonl` and, optionally, `dataset.json`."""

import json
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from fairgate_client.datasets.files import filled_lines
from fairgate_client.errors import DataError

Row = dict[str, Any]

_PARTS = ("catalogue", "calibration", "test")
_EXAMPLE_FIELDS = {
    "user_id",
    "attributes",
    "history",
    "candidates",
    "k",
    "query",
    "context",
    "relevant",
    "name",
    "profile",
}
# A replay sets these itself.
_REPLACED_FIELDS = {"deployment", "request_id", "run", "pass", "probe"}


@dataclass(frozen=True)
class Dataset:
    """`attributes` and `outcomes` are a deployment's settings. `note` is a caveat that every result must carry."""

    name: str
    catalogue: list[Row]
    calibration: list[Row]
    test: list[Row]
    attributes: Row = field(default_factory=dict)
    note: str | None = None
    preparation: Row = field(default_factory=dict)
    outcomes: Row = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        catalogue = [row for _, row in _rows(folder / "catalogue.jsonl")]
        calibration, test = _examples(folder / "calibration.jsonl"), _examples(folder / "test.jsonl")
        return replace(described_in(folder), catalogue=catalogue, calibration=calibration, test=test)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for part in _PARTS:
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in getattr(self, part))
            (folder / f"{part}.jsonl").write_text("".join(lines), encoding="utf-8")
        about = {"name": self.name, "attributes": self.attributes, "note": self.note, "preparation": self.preparation}
        about |= self.declared()
        (folder / "dataset.json").write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")

    def cut(self, calibration: int | None, test: int | None) -> "Dataset":
        return replace(self, calibration=self.calibration[:calibration], test=self.test[:test])

    def without_candidates(self) -> "Dataset":
        """The same examples, for open generation."""
        calibration, test = (
            [{name: value for name, value in row.items() if name != "candidates"} for row in rows]
            for rows in (self.calibration, self.test)
        )
        return replace(self, calibration=calibration, test=test)

    def declared(self) -> Row:
        """The settings that it brings to a deployment."""
        return {"attributes": self.attributes} | ({"outcomes": self.outcomes} if self.outcomes else {})

    def cued(self) -> list[Row]:
        """The attributes that are looked for in the users' text."""
        return [one for one in self.attributes.values() if one.keys() & {"cues", "phrases", "names"}]

    def digest(self) -> str:
        return sha256(
            json.dumps([self.catalogue, self.calibration, self.test, *self.declared().values()]).encode()
        ).hexdigest()


def described_in(folder: Path) -> Dataset:
    """Return what a folder's `dataset.json` says, as a data set without items or examples."""
    about = {}
    path = folder / "dataset.json"
    if path.exists():
        about = _object("".join(text for _, text in filled_lines(path)), str(path))
    return Dataset(
        name=about.get("name") or folder.resolve().name,
        catalogue=[],
        calibration=[],
        test=[],
        attributes=about.get("attributes") or {},
        note=about.get("note"),
        preparation=about.get("preparation") or {},
        outcomes=about.get("outcomes") or {},
    )


def _object(text: str, place: str) -> Row:
    try:
        row = json.loads(text)
    except ValueError as error:
        raise DataError(f"{place}: not JSON ({error})") from error
    if not isinstance(row, dict):
        raise DataError(f"{place}: not a JSON object")
    return row


def _rows(path: Path) -> list[tuple[int, Row]]:
    return [(number, _object(text, f"{path}, line {number}")) for number, text in filled_lines(path)]


def _examples(path: Path) -> list[Row]:
    rows = _rows(path)
    for number, row in rows:
        if unknown := row.keys() - _EXAMPLE_FIELDS - _REPLACED_FIELDS:
            raise DataError(f"{path}, line {number}: unknown field {min(unknown)!r}")
    return [{name: value for name, value in row.items() if name in _EXAMPLE_FIELDS} for _, row in rows]
