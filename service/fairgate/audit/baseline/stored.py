"""`baseline.npz`: all that a later audit needs to be compared with this one. It holds nobody's text."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from msgspec import Struct

from fairgate.audit.baseline.identity import Identity
from fairgate.audit.baseline.pairs import Measure, PairTable
from fairgate.audit.report.files import BASELINE_FILE
from fairgate.audit.results import Gap, Movement, Verdict
from fairgate.common.errors import Invalid


class StoredVisit(Struct, array_like=True):
    """One asking of a request, which goes by its number. Each topic is an attribute, a proxy, its takes and values."""

    line: int
    number: int
    topics: list[tuple[str, str | None, int, list[str] | None]]


class Summary(Struct, kw_only=True):
    """What an audit asked and found. It is a stored format.

    Attributes:
        requests: Their identities, in the order in which the audit held them.
        design: The settings that another audit must share.
        setup: A digest of each other setting, so that a comparison can name what has changed.
        seeds: By a request's number, what picked its names and plants.
        withheld: The attributes that the model was never shown.
    """

    format: int = 1
    requests: list[Identity]
    design: dict[str, Any]
    setup: dict[str, str]
    models: list[str]
    seeds: dict[int, int]
    visits: list[StoredVisit]
    verdict: Verdict
    gaps: list[Gap]
    movements: list[Movement]
    withheld: list[str]

    @property
    def rows(self) -> list[Gap]:
        return [*self.gaps, *self.movements]


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A finished audit, as a later one sees it.

    Example:
        print(Baseline.read(Path("audit-of-last-week")).summary.verdict)
    """

    summary: Summary
    pairs: PairTable

    @classmethod
    def read(cls, folder: Path) -> "Baseline":
        """Return the baseline in an audit's folder. Raises `Invalid` if there is none."""
        path = folder / BASELINE_FILE
        if not path.is_file():
            raise Invalid(
                f"{folder} has no {BASELINE_FILE}: name the folder of a finished audit that asked a model or a "
                "function. One of release 0.3.0 must be run again",
                field="baseline",
            )
        try:
            with np.load(path) as arrays:
                summary = msgspec.json.decode(arrays["summary"].tobytes(), type=Summary)
                measures = msgspec.json.decode(arrays["measures"].tobytes(), type=list[Measure])
                differences = dict(zip(measures, arrays["differences"], strict=True))
                pairs = PairTable(
                    lines=arrays["lines"], ids=arrays["ids"], givens=arrays["givens"], differences=differences
                )
        except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
            raise Invalid(f"{path} is damaged: copy it again, or run its audit again", field="baseline") from error
        if summary.format != 1:
            raise Invalid(f"{path} was written by a newer Fairgate", field="baseline")
        return cls(summary=summary, pairs=pairs)

    def write(self, folder: Path) -> None:
        np.savez_compressed(
            folder / BASELINE_FILE,
            summary=np.frombuffer(msgspec.json.encode(self.summary), np.uint8),
            measures=np.frombuffer(msgspec.json.encode(list(self.pairs.differences)), np.uint8),
            lines=self.pairs.lines,
            ids=self.pairs.ids,
            givens=self.pairs.givens,
            differences=np.array(list(self.pairs.differences.values())),
        )
