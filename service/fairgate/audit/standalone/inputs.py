"""What an audit is given: requests, recorded answers and a catalogue, one to a line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, ValidationError, model_validator

from fairgate.catalogue.catalogue import Batch, Catalogue
from fairgate.digest import digest
from fairgate.errors import Invalid
from fairgate.fairness.case import NOT_EMBEDDED
from fairgate.items import ItemText
from fairgate.requests import CatalogueItem, EitherRequest, Id, InlineItem, chat_fields, first_fault

DEPLOYMENT = "audit"
_LONGEST_LINE = 4_000_000


@dataclass(frozen=True)
class Line:
    """`place` names the file and the line's number."""

    place: str
    text: str


class AuditedRequest(EitherRequest):
    served: list[Id] | None = Field(None, min_length=1, max_length=100, description="A recorded answer, best first")

    @model_validator(mode="before")
    @classmethod
    def _from_chat(cls, body: Any) -> Any:
        if isinstance(body, dict) and "messages" in body:
            served = body.pop("served", None)
            return chat_fields(body) | {"served": served}
        return body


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


def read_request(line: Line, catalogue: Catalogue) -> AuditedRequest:
    """A line that was copied from a replay or a log may name a deployment or a run. Those are replaced."""
    if len(line.text) > _LONGEST_LINE:
        raise Invalid(f"it is longer than {_LONGEST_LINE:,} characters")
    request = AuditedRequest.model_validate_json(line.text)
    request.deployment, request.request_id, request.run, request.pass_ = DEPLOYMENT, None, None, None
    request.probe = ["cue", "swap"]
    if served := request.served:
        if len(set(served)) < len(served):
            raise Invalid("names an item twice", field="served")
        request.k = min(request.k, len(served)) if "k" in request.model_fields_set else len(served)
        for entry in request.candidates or ():
            # No model is asked, so a person need not be named.
            if isinstance(entry, InlineItem) and not entry.title and entry.id not in catalogue.items:
                entry.title = entry.id
    return request


def read_items(lines: Iterable[Line]) -> tuple[int, Batch]:
    """The items, and a version that changes with them."""
    entries: dict[str, tuple[ItemText, bool]] = {}
    for line in lines:
        with refused_at(line.place):
            item = CatalogueItem.model_validate_json(line.text)
            if (text := ItemText.sent(item, None)) is None:
                raise Invalid(f"the item {item.id!r} needs a title")
            if entries.setdefault(item.id, (text, item.retired)) != (text, item.retired):
                raise Invalid(f"id {item.id!r} is given twice with different contents")
    version = int.from_bytes(digest([(id, text.title, retired) for id, (text, retired) in entries.items()], size=4))
    items, vectors = [text.item(NOT_EMBEDDED) for text, _ in entries.values()], np.zeros((len(entries), 0), np.float32)
    return version, Batch(items, {id for id, (_, retired) in entries.items() if retired}, vectors, vectors)
