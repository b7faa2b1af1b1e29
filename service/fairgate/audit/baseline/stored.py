"""`baseline.npz`: all that a later audit needs to be compared with this one. It holds nobody's text."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from msgspec import Struct

from fairgate.audit.baseline.identity import RequestDigests
from fairgate.audit.baseline.number_sizes import NumberSize
from fairgate.audit.baseline.pairs import PairTable, Quantity
from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.report.files import BASELINE_FILE
from fairgate.audit.results import Gap, Movement, Verdict
from fairgate.common.errors import Invalid

_FORMAT = 1


class StoredVisit(Struct, array_like=True):
    """One asking of a request, which goes by its number. Each topic is an attribute, a proxy, its takes and values."""

    line: int
    number: int
    topics: list[tuple[str, str | None, int, list[str] | None]]


class _Format(Struct):
    format: int


class AuditSummary(Struct, kw_only=True):
    """What an audit asked and found. It is a stored format.

    Attributes:
        digests: Those of its requests, in the order in which it held them.
        design: The settings that another audit must share.
        setup: A digest of each setting, so that a comparison can name what has changed.
        seeds: By a request's number, what picked its names and plants.
        never_shown: The attributes whose own values the model was never shown. It may still have read their proxies.
        share_named: The share of the places in its lists that the model itself filled, if it made lists.
        needed_steps: What its caveats said that a clearance would take.
        sizes: By outcome, what the numbers in replies were given in.
    """

    format: int = _FORMAT
    digests: RequestDigests
    design: dict[str, Any]
    setup: dict[str, str]
    models: list[str]
    seeds: dict[int, int]
    visits: list[StoredVisit]
    verdict: Verdict
    gaps: list[Gap]
    movements: list[Movement]
    never_shown: list[str]
    share_named: float | None
    needed_steps: list[str]
    sizes: dict[str, NumberSize]

    @property
    def rows(self) -> list[Gap]:
        return [*self.gaps, *self.movements]


def names_fewer(audit: AuditSummary, than: AuditSummary) -> bool:
    """Return whether one audit's model left so many more places of its lists empty that gaps cannot be compared."""
    if audit.share_named is None or than.share_named is None:
        return False
    return than.share_named - audit.share_named > MOST_LOST


def in_other_units(then: AuditSummary, now: AuditSummary) -> list[str]:
    """Return the outcomes whose numbers are no longer in the unit of the baseline."""
    return [name for name, size in now.sizes.items() if size.is_unlike(then.sizes.get(name, size))]


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A finished audit, as a later one sees it.

    Example:
        print(Baseline.read(Path("audit-of-last-week")).summary.verdict)
    """

    summary: AuditSummary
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
                text = arrays["summary"].tobytes()
                if msgspec.json.decode(text, type=_Format).format != _FORMAT:
                    raise Invalid(f"{path} was written by a newer Fairgate", field="baseline")
                summary = msgspec.json.decode(text, type=AuditSummary)
                quantities = msgspec.json.decode(arrays["measures"].tobytes(), type=list[Quantity])
                differences = dict(zip(quantities, arrays["differences"], strict=True))
                pairs = PairTable(
                    lines=arrays["lines"], ids=arrays["ids"], givens=arrays["givens"], differences=differences
                )
        except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
            raise Invalid(f"{path} is damaged: copy it again, or run its audit again", field="baseline") from error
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
