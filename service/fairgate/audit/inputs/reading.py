"""From lines and files to requests, a catalogue and settings."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from fairgate.audit.inputs import logs
from fairgate.audit.inputs.known_items import KnownItems
from fairgate.audit.inputs.lines import File, Line, Lines, json_in, refused_at
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.common.files import read_toml
from fairgate.fairness.catalogue import Batch, Catalogue
from fairgate.fairness.items import NOT_EMBEDDED, ItemText
from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.fields import Body, Id
from fairgate.guard.requests.other_bodies import CatalogueItem
from fairgate.guard.settings import DeploymentSettings

_LONGEST_LINE = 8_000_000


class _Recorded(Body):
    served: list[Id] | None = Field(None, max_length=500)


def read_request(line: Line, known_items: KnownItems) -> tuple[Request | None, list[str] | None]:
    """Return the request, and the ids that it was served if it is a recorded answer. A row of a log may hold none."""
    if len(line.text) > _LONGEST_LINE:
        raise Invalid(f"it is longer than {_LONGEST_LINE:,} characters")
    body = json_in(line)
    if logs.is_logged(body) and (body := logs.body_in(body)) is None:
        return None, None
    is_recorded = isinstance(body, dict) and "served" in body
    served = _Recorded(served=body.pop("served")).served if is_recorded else None
    request = known_items.request_in(body)
    # A line that was copied from a replay may name its pass, which would change its seed.
    request.pass_ = None
    if served is not None:
        if len(set(served)) < len(served):
            raise Invalid("names an item twice", field="served")
        request.k = max(min(request.k, len(served)) if "k" in request.model_fields_set else len(served), 1)
    return request, served


def read_catalogue(name: str, lines: Iterable[Line]) -> Catalogue:
    """Return the catalogue with an item for each line. Its version changes with its titles."""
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
    """Return the settings in a TOML file or a dict."""
    place = "settings"
    if isinstance(given, str | os.PathLike):
        place = os.fspath(given)
        given = read_toml(Path(place))
    with refused_at(place):
        return DeploymentSettings.model_validate(dict(given or {}))


def settings_for(lines: Lines, given: File | Mapping[str, Any] | None) -> DeploymentSettings:
    """Return the settings. A log says nothing of who asks, so by default its texts are varied by gender."""
    settings = read_settings(given)
    if settings.attributes or not lines.are_logs():
        return settings
    return settings.changed({"attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "send": False}}})


def as_audited(settings: DeploymentSettings) -> DeploymentSettings:
    """Return the settings with a policy that leaves the model as it is, and a seed, which resuming needs."""
    return settings.changed({"policy": settings.policy or "neutral", "seed": settings.seed or 0})
