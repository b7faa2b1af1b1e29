"""The one step that brings a record of an earlier release to today's format.

A migration applies it to the database, and a worker to records that waited in Redis during an upgrade. It works on
plain JSON, as today's types no longer have the old fields.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from fairgate.fairness.attributes import spell
from fairgate.fairness.cues.attributes import family_named
from fairgate.fairness.members import USER
from fairgate.guard.records.formats import FORMAT
from fairgate.guard.requests.user_ids import user_id_in
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json

_USERS_MERITS = ("merits", "merits_masked", "merits_extracted", "merits_key")


class StoredFacts(Protocol):
    """What old records left out, and the database still knows."""

    def embedder(self, calibration: int | None, catalogue: str) -> str:
        """Return the name of the embedder behind this calibration or, without one, behind this catalogue."""

    def item_attributes(self, catalogue: str, version: int, ids: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        """Return the attributes that these items had in this version of a catalogue, by id."""


def upgrade(record: Json, stored: StoredFacts, *, from_format: int, to_format: int = FORMAT) -> None:
    """Bring a record to a later format, in place.

    Args:
        record: Its `facts`, `detail`, `user_id` and `parent`, as JSON.
        stored: The database.
        from_format: The format that it has. It is 0 for 0.3.0 and earlier.
        to_format: The format to reach. A migration names its own, so that it does the same in every release.

    Example:
        record = {"facts": json.loads(row.facts), "detail": json.loads(row.detail), "user_id": row.user_id}
        upgrade(record, stored, from_format=0)
    """
    # The step at each place starts from that format.
    steps = [_to_format_1]
    if record.get("facts") and record.get("detail"):
        for step in steps[from_format:to_format]:
            step(record, stored)


def _to_format_1(record: Json, stored: StoredFacts) -> None:
    facts = record["facts"]
    detail = record["detail"]
    _add_made_with(facts, detail, stored)
    _add_coverage(facts)
    _add_attributes_of(facts, detail, stored)
    _add_user_id(record)
    _move_merits(detail)
    _move_edits(detail)


def _add_made_with(facts: Json, detail: Json, stored: StoredFacts) -> None:
    """Add `made_with`, which 0.1.0 lacked. Its records hold all of that in pieces, but for the embedder."""
    if "made_with" in detail:
        return
    from_settings = ("catalogue", "policy", "prompt_template", "generation", "temperature", "max_shift")
    from_facts = ("backbone", "task", "k", "catalogue_version")
    detail["made_with"] = {
        **{name: detail["settings"].get(name) for name in from_settings},
        **{name: facts[name] for name in from_facts},
        "embedder": stored.embedder(facts.get("calibration"), facts["catalogue"]),
    }


def _add_coverage(facts: Json) -> None:
    """Add `varied` and `not_varied`. Up to 0.2.0, three other fields said only what could not be varied."""
    lacks_a_name = facts.pop("name_fault", None)
    without_cues = [*facts.pop("ignored_cues", ()), *facts.pop("unvaried", ())]
    if "varied" in facts:
        return
    shown = list(facts.get("cues", ()))
    is_chat = "served_as" in facts
    if not is_chat:
        shown += facts["groups"]
    not_varied = {name: "name" for name in shown if lacks_a_name and family_named(name) != "age"}
    not_varied |= dict.fromkeys(without_cues, "cues_off")
    facts["varied"] = [name for name in dict.fromkeys(shown) if name not in not_varied]
    facts["not_varied"] = not_varied


def _add_attributes_of(facts: Json, detail: Json, stored: StoredFacts) -> None:
    """Add `attributes_of`. 0.2.0 only counted the candidates' attributes, in `offered`."""
    counts = facts.pop("offered", None)
    if not counts or "attributes_of" in facts:
        return
    entries: list[Json] = [
        {"id": entry} if isinstance(entry, str) else entry for entry in detail["request"].get("candidates", ())
    ]
    ids = [entry["id"] for entry in entries]
    in_catalogue = stored.item_attributes(facts["catalogue"], facts["catalogue_version"], ids)
    attributes_of: dict[str, dict[str, str]] = {}
    for entry in entries:
        attributes = entry.get("attributes", in_catalogue.get(entry["id"], {}))
        attributes_of.setdefault(entry["id"], {name: spell(raw) for name, raw in attributes.items() if spell(raw)})
    facts["attributes_of"] = {item_id: attributes for item_id, attributes in attributes_of.items() if attributes}


def _add_user_id(record: Json) -> None:
    """Give a chat the `user_id` that erasure needs, from the protocol's own field.

    Up to 0.2.0, that field was not read. 0.3.0 cut a long one short, so that two users could have the same id.
    """
    request = record["detail"]["request"]
    has_a_sent_id = record.get("user_id") and request.get("user_id")
    if has_a_sent_id or record.get("parent"):
        return
    for wire in WIRES:
        if wire.name in request:
            record["user_id"] = user_id_in(Chat(wire=wire, body=request[wire.name])) or record.get("user_id")


def _move_merits(detail: Json) -> None:
    """Move the user's merits to `shown`, where 0.3.0 kept only the candidates'."""
    merits = {name: detail.pop(name) for name in _USERS_MERITS if name in detail}
    if merits:
        detail["shown"] = [{"id": USER, **merits}]


def _move_edits(detail: Json) -> None:
    """Move the user's edit in each planned probe to `turn`, where 0.3.0 kept only the candidates'."""
    for probe in detail.get("probes", ()):
        if edit := probe.pop("rewrite", None):
            probe["turn"] = {USER: edit}
