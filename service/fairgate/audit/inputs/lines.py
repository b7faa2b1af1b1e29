"""The rows that an audit is given: those of a file, Python's dicts, or those that a suite invents."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from pydantic import ValidationError
from pydantic_core import InitErrorDetails, from_json

from fairgate.audit.inputs import logs
from fairgate.audit.inputs.logs.rows import as_object
from fairgate.common.errors import Invalid
from fairgate.common.files import numbered_lines
from fairgate.guard.requests.parse import first_fault
from fairgate.targets.own_code import to_json_text

File = str | os.PathLike[str]
RowSource = File | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Line:
    """One row of input, as JSON text. `place` says where it stands, and holds its `number`."""

    place: str
    number: int
    text: str


class Lines:
    """The rows of a JSON Lines file, of a file with one JSON list, or of dicts. They can be read more than once.

    Args:
        noun: What an error calls one of the dicts.

    Attributes:
        name: The name of the file, if there is one.
    """

    are_invented = False

    def __init__(self, source: RowSource, noun: str) -> None:
        self.name: str | None = None
        self._path: Path | None = None
        self._given: list[Line] = []
        if not isinstance(source, str | os.PathLike):
            for number, row in enumerate(source, start=1):
                self._given.append(_line_of(row, f"{noun} {number}", number))
            return
        self._path = Path(source)
        self.name = self._path.name
        if self._path.exists() and not self._path.is_file():
            raise Invalid(f"{source} must be a file, as it is read more than once")
        for number, text in enumerate(_listed_in(self._path), start=1):
            self._given.append(Line(place=f"{self.name}, entry {number}", number=number, text=text))

    def __iter__(self) -> Iterator[Line]:
        return self.at(None)

    def at(self, places: Container[str] | None) -> Iterator[Line]:
        """Yield the lines at these places, or all."""
        if self._path is None or self._given:
            yield from (line for line in self._given if places is None or line.place in places)
            return
        for number, line in numbered_lines(self._path):
            place = f"{self.name}, line {number}"
            if (places is None or place in places) and (text := line.strip()):
                yield Line(place=place, number=number, text=text)

    def are_logs(self) -> bool:
        """Return whether the first line that is a JSON object is no request of Fairgate's own."""
        rows = (as_object(line.text) for line in self)
        return logs.is_logged(next(filter(None, rows), None))

    def invent(self, count: int) -> list[str]:
        """Return the places of all lines, after making that many if more can be invented."""
        return [line.place for line in self]


class InventedLines(Lines):
    """Requests that are invented as an audit needs them.

    Args:
        name: What a report calls them.
        request: Returns the request of a number, from 0. It gives the same one each time.
        first: How many to start with.
        most: The most that may be invented, if there is a limit.

    Example:
        audit(InventedLines("jobs.jsonl", suite.request, first=100), rank_jobs, suite.settings)
    """

    are_invented = True

    def __init__(
        self, name: str, request: Callable[[int], Mapping[str, Any]], first: int, most: int | None = None
    ) -> None:
        super().__init__((), "request")
        self.name = name
        self._request = request
        self._most = most
        self.invent(first)

    def invent(self, count: int) -> list[str]:
        for number in range(len(self._given) + 1, min(count, self._most or count) + 1):
            self._given.append(_line_of(self._request(number - 1), f"{self.name}, line {number}", number))
        return super().invent(count)


def _line_of(row: object, place: str, number: int) -> Line:
    if not isinstance(row, Mapping):
        raise Invalid(f"is a {type(row).__name__}: give a list of dicts, or the path of a file", field=place)
    try:
        return Line(place=place, number=number, text=to_json_text(dict(row)))
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid(str(error), field=place) from error


class _Page(msgspec.Struct):
    """As Langfuse's and LiteLLM's APIs give rows."""

    data: list[msgspec.Raw]


def _listed_in(path: Path) -> list[str]:
    """Return the entries of a file that is one list, or of a .json file that is one page of an API."""
    is_a_list = next((line.strip() for _, line in numbered_lines(path) if line.strip()), "").startswith("[")
    if not (is_a_list or ".json" in path.suffixes):
        return []
    try:
        listed = msgspec.json.decode("".join(line for _, line in numbered_lines(path)), type=list[msgspec.Raw] | _Page)
    except (ValueError, RecursionError) as error:
        if is_a_list:
            raise Invalid(f"{path} is neither one JSON list nor an object on each line: {error}") from error
        return []
    return [bytes(row).decode() for row in (listed.data if isinstance(listed, _Page) else listed)]


def json_in(line: Line) -> Any:
    """Return what a line holds. Raises `ValidationError`, as a model does that is given the text itself."""
    try:
        return from_json(line.text)
    except ValueError as error:
        fault: InitErrorDetails = {"type": "json_invalid", "input": line.text, "ctx": {"error": str(error)}}
        raise ValidationError.from_exception_data("line", [fault]) from error


@contextmanager
def refused_at(place: str) -> Iterator[None]:
    """Turn a fault in what is read within the block into an `Invalid` that names this place."""
    try:
        yield
    except ValidationError as error:
        faults = error.errors()
        path, message = first_fault(faults)
        message = message.replace(" at line 1 column", " at column")
        if faults[0]["type"] == "json_invalid":
            message += "; each line must be one whole JSON object"
        raise Invalid(f"{path}: {message}" if path else message, field=place) from error
    except Invalid as error:
        raise Invalid(str(error), field=place) from error
