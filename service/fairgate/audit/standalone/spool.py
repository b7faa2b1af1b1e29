"""An audit's records as an `Archive`, in a temporary file, so that memory does not grow with them."""

import os
from array import array
from collections.abc import Iterator, Sequence
from typing import IO

import msgspec

from fairgate.calibrations import Examples, ListedCalibration
from fairgate.catalogue.catalogue import Batch
from fairgate.errors import NotFound
from fairgate.records import Record, Selection

_DECODER = msgspec.msgpack.Decoder(list[Record])


class Spool:
    """A request and its probes are stored together."""

    def __init__(self, file: IO[bytes], selection: Selection, items: tuple[int, Batch]) -> None:
        self.selection = selection
        self._file = file
        self._items = items
        self._ends = array("q", [0])
        self._places: dict[str, int] = {}
        self._probed: list[int] = []

    def add(self, request: Record, probes: Sequence[Record] = ()) -> None:
        self._places[request.id] = place = len(self._places)
        self._probed += [place] if probes else []
        self._file.seek(0, os.SEEK_END)
        self._ends.append(self._ends[-1] + self._file.write(msgspec.msgpack.encode([request, *probes])))

    def requests(self, whole: bool = False, ids: Sequence[str] | None = None) -> Iterator[Record]:
        for place in self._places.values() if ids is None else (self._places[id] for id in ids if id in self._places):
            yield self._read(place)[0]

    def probes(self, whole: bool = False) -> Iterator[tuple[Record, Record]]:
        for request, *probes in map(self._read, self._probed):
            yield from ((request, probe) for probe in probes)

    def catalogue(self, name: str) -> list[tuple[int, Batch]]:
        return [self._items]

    def calibrations(self) -> list[ListedCalibration]:
        return []

    def examples(self, calibration: int) -> Examples:
        raise NotFound("an audit has no calibration")

    def _read(self, place: int) -> list[Record]:
        self._file.seek(self._ends[place])
        return _DECODER.decode(self._file.read(self._ends[place + 1] - self._ends[place]))
