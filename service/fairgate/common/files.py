"""Reading text files, with errors that name the file and the line."""

import gzip
import tomllib
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fairgate.common.errors import Invalid

_LONGEST_LINE = 16_000_000


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("".join(line for _, line in numbered_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{path} is not TOML: {error}") from error


def numbered_lines(
    path: Path, encoding: str = "utf-8-sig", refusal: type[Exception] = Invalid
) -> Iterator[tuple[int, str]]:
    """The lines of a plain or gzipped file, streamed, each with its number and its line ending."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding=encoding, newline="") as lines:
            for number, line in enumerate(iter(partial(lines.readline, _LONGEST_LINE + 1), ""), start=1):
                if len(line) > _LONGEST_LINE:
                    raise refusal(f"{path}, line {number}: it is longer than {_LONGEST_LINE:,} characters")
                yield number, line
    except UnicodeError as error:
        raise refusal(
            f"{path} is not {encoding.removesuffix('-sig')} text: save it as UTF-8, or for CSV give --encoding"
        ) from error
    except (OSError, EOFError, zlib.error, LookupError) as error:
        raise refusal(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
