"""Giving a record of 0.1.0 its `made_with`. A migration does that, but cannot reach those that wait in Redis."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, text

from fairgate.guard.made_with import MadeWith
from fairgate.guard.records import Record
from fairgate.wires.base import Json


def upgraded(connection: Connection, record: Record) -> Record:
    if not (record.facts and record.detail) or record.detail.made_with:
        return record
    made_with = made_with_of(connection, msgspec.to_builtins(record.facts), record.detail.settings)
    return replace(record, detail=replace(record.detail, made_with=msgspec.convert(made_with, MadeWith)))


def made_with_of(connection: Connection, facts: Json, settings: Json) -> Json:
    """Such a record holds all of it in pieces, but for the embedder. That is its calibration's, or its catalogue's."""
    summary = connection.scalar(
        text("SELECT summary FROM calibrations WHERE id = :id"), {"id": facts.get("calibration", 0)}
    )
    embedder = summary and msgspec.json.decode(summary)["made_with"]["embedder"]
    embedder = embedder or connection.scalar(text("SELECT embedder FROM catalogues WHERE name = :catalogue"), facts)
    from_settings = ("catalogue", "policy", "prompt_template", "generation", "temperature", "max_shift")
    from_facts = ("backbone", "task", "k", "catalogue_version")
    return (
        {name: settings.get(name) for name in from_settings}
        | {name: facts[name] for name in from_facts}
        | {"embedder": embedder or ""}
    )
