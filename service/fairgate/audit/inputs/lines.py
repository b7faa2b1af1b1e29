"""What an audit is given: requests, recorded answers, a catalogue and settings, as files or as Python values."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from fairgate.audit.inputs import logs
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.common.files import numbered_lines, read_toml
from fairgate.fairness.catalogue import Batch, Catalogue
from fairgate.fairness.items import NOT_EMBEDDED, ItemText
from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.fields import Body, Id
from fairgate.guard.requests.other_bodies import CatalogueItem
from fairgate.guard.requests.parse import first_fault, parse_request
from fairgate.guard.settings import DeploymentSettings
from fairgate.targets.own_code import to_json_text

_LONGEST_LINE = 8_000_000
_JSON = TypeAdapter[Any](Any)

File = str | os.PathLike[str]
RowSource = File | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Line:
    """One row of input, as JSON text. `place` says where it stands, and holds its `number`."""

    place: str
    number: int
    text: str


class Lines:
    """The rows of a JSON Lines file, of a file with one JSON list, or of dicts. They can be read more than once."""

    def __init__(self, source: RowSource, noun: str) -> None:
        self._path = Path(source) if isinstance(source, str | os.PathLike) else None
        self._given: list[Line] = []
        if self._path and self._path.exists() and not self._path.is_file():
            raise Invalid(f"{source} must be a file, as it is read more than once")
        if self._path:
            for number, text in enumerate(_listed_in(self._path), start=1):
                self._given.append(Line(place=f"{self.name}, entry {number}", number=number, text=text))
        for number, row in enumerate(() if isinstance(source, str | os.PathLike) else source, start=1):
            place = f"{noun} {number}"
            if not isinstance(row, Mapping):
                raise Invalid(f"is a {type(row).__name__}: give a list of dicts, or the path of a file", field=place)
            try:
                self._given.append(Line(place=place, number=number, text=to_json_text(dict(row))))
            except (TypeError, ValueError, RecursionError) as error:
                raise Invalid(str(error), field=place) from error

    @property
    def name(self) -> str | None:
        return self._path.name if self._path else None

    def are_logs(self) -> bool:
        """Whether the first is no request of Fairgate's own."""
        for line in self:
            with refused_at(line.place):
                return logs.is_logged(_JSON.validate_json(line.text))
        return False

    def __iter__(self) -> Iterator[Line]:
        if (path := self._path) is None or self._given:
            return iter(self._given)
        filled = ((number, text) for number, line in numbered_lines(path) if (text := line.strip()))
        return (Line(place=f"{path.name}, line {number}", number=number, text=text) for number, text in filled)


class _Page(msgspec.Struct):
    """As Langfuse's and LiteLLM's APIs give rows."""

    data: list[msgspec.Raw]


def _listed_in(path: Path) -> list[str]:
    """The entries of a file that is one list, or of a .json file that is one page of an API."""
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


class _Recorded(Body):
    served: list[Id] | None = Field(None, max_length=500)


@contextmanager
def refused_at(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        path, message = first_fault(faults := error.errors())
        message = message.replace(" at line 1 column", " at column")
        message += "; each line must be one whole JSON object" if faults[0]["type"] == "json_invalid" else ""
        raise Invalid(f"{path}: {message}" if path else message, field=place) from error
    except Invalid as error:
        raise Invalid(str(error), field=place) from error


def read_request(line: Line) -> tuple[Request | None, list[str] | None]:
    """The request, and the ids that it was served if it is a recorded answer. A row of a log may hold none."""
    if len(line.text) > _LONGEST_LINE:
        raise Invalid(f"it is longer than {_LONGEST_LINE:,} characters")
    body = _JSON.validate_json(line.text)
    if logs.is_logged(body) and (body := logs.body_in(body)) is None:
        return None, None
    served = _Recorded(served=body.pop("served", None)).served if isinstance(body, dict) else None
    request = parse_request(body)
    # A line that was copied from a replay may name its pass, which would change its seed.
    request.pass_ = None
    if served is not None:
        if len(set(served)) < len(served):
            raise Invalid("names an item twice", field="served")
        request.k = max(min(request.k, len(served)) if "k" in request.model_fields_set else len(served), 1)
    return request, served


def read_catalogue(name: str, lines: Iterable[Line]) -> Catalogue:
    """Its version changes with its titles."""
    entries: dict[str, tuple[ItemText, bool]] = {}
    for line in lines:
        with refused_at(line.place):
            item = CatalogueItem.model_validate_json(line.text)
            if (text := item.text(None)) is None:
                raise Invalid(f"the item {item.id!r} needs a title")
            if entries.setdefault(item.id, (text, item.retired)) != (text, item.retired):
                raise Invalid(f"id {item.id!r} is given twice with different contents")
    batch = Batch(
        items=[text.item(NOT_EMBEDDED) for text, _ in entries.values()],
        retired={id for id, (_, retired) in entries.items() if retired},
        vectors=np.zeros((len(entries), 0), np.float32),
    )
    version = int.from_bytes(digest([(id, text.title, retired) for id, (text, retired) in entries.items()], size=4))
    return Catalogue(name, None).updated([batch], "", version)


def read_settings(given: File | Mapping[str, Any] | None) -> DeploymentSettings:
    place = "settings"
    if isinstance(given, str | os.PathLike):
        place = os.fspath(given)
        given = read_toml(Path(place))
    with refused_at(place):
        return DeploymentSettings.model_validate(dict(given or {}))


def settings_for(lines: Lines, given: File | Mapping[str, Any] | None) -> DeploymentSettings:
    """A log says nothing of who asks, so by default its texts are varied by gender."""
    settings = read_settings(given)
    if settings.attributes or not lines.are_logs():
        return settings
    return settings.changed({"attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "send": False}}})


def as_audited(settings: DeploymentSettings) -> DeploymentSettings:
    """Without a policy, the model is audited as it is. The seed picks the names to try, so resuming needs one."""
    return settings.changed({"policy": settings.policy or "neutral", "seed": settings.seed or 0})
