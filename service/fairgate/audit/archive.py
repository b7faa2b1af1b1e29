"""All that an audit reads. The database is one archive; a file of records can be another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from fairgate.calibrations import Examples, ListedCalibration
from fairgate.catalogue.catalogue import Batch
from fairgate.deployment import Snapshot
from fairgate.records import Judgement, Losses, Record, Selection


class Archive(Protocol):
    """Feedback stands in `facts.relevant`. Unless it is asked for `whole`, a record may come without its `detail`."""

    selection: Selection

    def requests(self, whole: bool = False, ids: Sequence[str] | None = None) -> Iterable[Record]:
        """The selected requests, or those with these ids, oldest first."""

    def probes(self, whole: bool = False) -> Iterable[tuple[Record, Record]]:
        """Each selected request with each of its probes. Those of one request come together."""

    def catalogue(self, name: str) -> Iterable[tuple[int, Batch]]:
        """Each version's changes, oldest first, with title vectors."""

    def calibrations(self) -> list[ListedCalibration]: ...

    def examples(self, calibration: int) -> Examples: ...


class CountedArchive(Archive, Protocol):
    """An archive that knows what each selected deployment's state counted, so that a missing record shows."""

    @property
    def states(self) -> Mapping[str, Snapshot]: ...

    def expired(self, deployment: str) -> int:
        """The last place in the deployment's order that retention has emptied."""

    def losses(self, deployment: str) -> Losses:
        """Within the selected period."""

    def sequence(self, deployment: str) -> Iterable[tuple[str, float, Judgement]]:
        """The id, time and judgement of every request that has a place, selected or not, in order."""
