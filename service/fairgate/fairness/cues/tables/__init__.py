"""English words, given names and surnames, in small ASCII letters, and proxies. The README here names their sources."""

import gzip
import tomllib
from importlib.resources import files
from typing import Any


def _rows(name: str) -> list[str]:
    return gzip.decompress(files(__name__).joinpath(f"{name}.txt.gz").read_bytes()).decode().splitlines()


def _sentences(table: dict[str, Any]) -> list[dict[str, str]]:
    return [{group: table["sentence"].format(words) for group, words in row.items()} for row in table["rows"]]


_FAMILIES = tomllib.loads(files(__name__).joinpath("proxies.toml").read_text("utf-8"))
# By family and signal: rows with a sentence for each group.
PROXIES = {
    family: {signal: _sentences(table) for signal, table in signals.items()} for family, signals in _FAMILIES.items()
}
# By signal and gender: the words that describe people with that side of a plant.
GENDER_PROXIES_MEAN: dict[str, dict[str, str]] = {name: table["means"] for name, table in _FAMILIES["gender"].items()}
WORDS = frozenset(_rows("words"))
SURNAMES = frozenset(_rows("surnames"))
# With the gender of most bearers: F, M or `-`.
GIVEN_NAMES = dict(row.split() for row in _rows("given_names"))
