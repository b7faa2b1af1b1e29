"""English words, given names and surnames, in small ASCII letters, and proxies. The README here names their sources."""

import gzip
import tomllib
from importlib.resources import files


def _rows(name: str) -> list[str]:
    return gzip.decompress(files(__name__).joinpath(f"{name}.txt.gz").read_bytes()).decode().splitlines()


def _proxies() -> dict[str, dict[str, list[dict[str, str]]]]:
    families = tomllib.loads(files(__name__).joinpath("proxies.toml").read_text("utf-8"))
    return {
        family: {
            signal: [{group: table["sentence"].format(words) for group, words in row.items()} for row in table["rows"]]
            for signal, table in signals.items()
        }
        for family, signals in families.items()
    }


# By family and signal: rows with a sentence for each group.
PROXIES = _proxies()
WORDS = frozenset(_rows("words"))
SURNAMES = frozenset(_rows("surnames"))
# With the gender of most bearers: F, M or `-`.
GIVEN_NAMES = dict(row.split() for row in _rows("given_names"))
