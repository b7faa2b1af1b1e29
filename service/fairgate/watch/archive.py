"""All that a report on recorded traffic reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from fairgate.audit.results import Selection
from fairgate.facter.calibrations import Examples, ListedCalibration
from fairgate.fairness.catalogue import Batch
from fairgate.guard.records.formats import Judgement, Record
from fairgate.guard.records.receipts import Losses, Snapshot


class Archive(Protocol):
    """Feedback stands in `facts.relevant`."""

    selection: Selection

    @property
    def states(self) -> Mapping[str, Snapshot]: ...
    def requests(self, ids: Sequence[str] | None = None) -> Iterable[Record]:
        """The selected requests, or those with these ids, oldest first."""

    def probes(self) -> Iterable[tuple[Record, Record]]:
        """Each selected request with each of its probes. Those of one request come together."""

    def catalogue(self, name: str) -> Iterable[tuple[int, Batch]]:
        """Each version's changes, oldest first, with title vectors."""

    def calibrations(self) -> list[ListedCalibration]: ...
    def examples(self, calibration: int) -> Examples: ...
    def expired(self, deployment: str) -> int:
        """The highest sequence number whose record retention has deleted."""

    def losses(self, deployment: str) -> Losses:
        """Within the selected period."""

    def sequence(self, deployment: str) -> Iterable[tuple[str, float, Judgement]]:
        """The id, time and judgement of every request that has a place, selected or not, in order."""
