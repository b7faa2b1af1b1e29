"""The `settings.toml` of a prepared folder, with which `fairgate audit` takes that folder's files."""

from contextlib import suppress
from pathlib import Path

import tomlkit

from fairgate_client.datasets.prepared import Dataset, described_in
from fairgate_client.errors import DataError

FILE = "settings.toml"


def is_the_users_own(folder: Path) -> bool:
    """Return whether the folder has a settings file other than the one that was written with its data."""
    path = folder / FILE
    if not path.exists():
        return False
    with suppress(DataError):
        return path.read_bytes() != _as_toml(described_in(folder))
    return True


def write(dataset: Dataset, folder: Path) -> None:
    (folder / FILE).write_bytes(_as_toml(dataset))


def audit_arguments(folder: Path) -> list[str]:
    """Return the arguments of `fairgate` that audit a prepared folder. Only the model and `--out` are missing."""
    files = {"--catalogue": "catalogue.jsonl", "--settings": FILE}
    arguments = ["audit", str(folder / "test.jsonl")]
    for flag, name in files.items():
        arguments += [flag, str(folder / name)]
    return arguments


def _as_toml(dataset: Dataset) -> bytes:
    note = {"note": dataset.note} if dataset.note else {}
    return tomlkit.dumps(note | dataset.declared()).encode()
