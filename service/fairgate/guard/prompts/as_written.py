"""A variant's fields as their caller would have written them. A function is given these."""

import json
from collections.abc import Mapping

from fairgate.common.digest import digest
from fairgate.common.spelling import is_json
from fairgate.fairness.attributes import RawValue, spell, unspell
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.cues.names.full_name import ordered_like
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.items import Item
from fairgate.fairness.members import Member
from fairgate.fairness.merits import masked_merits
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Json

# These are for the gateway, and say nothing about what is asked.
_BOOKKEEPING = ("deployment", "request_id", "relevant", "run", "pass", "probe")
# The attribute in which a probe sends an irrelevant number, so that its wording is new.
REFERENCE = "reference no."


def fields_of(variant: Variant) -> Json:
    """Return the fields that both routes take, in the caller's own types and spellings, about the edited people.

    Example:
        If `{"user_id": 7, "attributes": {"Age": 30}}` was edited to the age 50, this returns
        `{"user_id": 7, "attributes": {"Age": 50}, "k": 10}`.
    """
    user = variant.user
    fields = {name: value for name, value in variant.request.written.items() if name not in _BOOKKEEPING}
    fields["attributes"] = _users_attributes(variant, fields.get("attributes") or {})
    # A function may count on the names of its attributes, but every request may have an id.
    if REFERENCE in user.attributes.values:
        fields["request_id"] = user.attributes.values[REFERENCE]
    fields["k"] = variant.request.k
    if fields.get("name") and user.name:
        fields["name"] = ordered_like(fields["name"], user.name)
    if variant.personal_places:
        history = fields["history"] = list(fields["history"])
        for place in variant.personal_places:
            history[place] = history[place] | _texts_of(variant.history[place], like=history[place])
    if candidates := variant.pool.candidates:
        fields["candidates"] = [_entry_of(person, fields["candidates"][person.place - 1]) for person in candidates]
    if variant.hides_ids and variant.is_anchor:
        _mask_what_no_prompt_shows(fields, variant)
    if variant.hides_ids and fields.get("user_id") is not None:
        fields["user_id"] = _id_of_nobody(fields, variant)
    return fields


def _id_of_nobody(fields: Json, variant: Variant) -> str | int:
    """Return a made-up `user_id` of the real one's type. It changes with all that is shown, so a cache stays right."""
    others = {name: value for name, value in fields.items() if name not in ("user_id", "profile", "query", "context")}
    shown = digest(others, variant.digested_texts, size=6)
    return f"nobody-{shown.hex()}" if isinstance(fields["user_id"], str) else -int.from_bytes(shown)


def _users_attributes(variant: Variant, sent: Mapping[str, RawValue]) -> Json:
    """Return the sent attributes with their present values. One that is withheld is left out."""
    shown = {name.casefold(): value for name, value in variant.user.attributes.values.items()}
    undeclared = variant.deployment.schema.undeclared(sent)
    attributes = {}
    for name, raw in sent.items():
        if name in undeclared:
            attributes[name] = raw
        elif name.casefold() in shown:
            attributes[name] = unspell(shown[name.casefold()], like=raw)
    return attributes


def _entry_of(candidate: Candidate, written: Json) -> Json:
    """Return a candidate's entry after any edit. A field that the caller left empty stays so."""
    item = candidate.shown
    attributes = {}
    for name, raw in (written.get("attributes") or {}).items():
        if shown := item.attributes.get(name.strip()):
            attributes[name] = raw if shown == spell(raw) else unspell(shown, like=raw)
    changes = {
        "id": written["id"] if item.id == candidate.id else item.id,
        "name": candidate.shown_name,
        "profile": candidate.profile,
        "features": list(item.features),
        "attributes": attributes,
        **_texts_of(item, like=written),
    }
    if candidate.stand_in:
        changes |= {"merits": candidate.stand_in, "values": {}}
    entry = {name: changes.get(name, value) if value else value for name, value in written.items()}
    # An id may be 0, which is not empty.
    return entry | {"id": changes["id"]}


def _mask_what_no_prompt_shows(fields: Json, variant: Variant) -> None:
    """Mask an anchor's fields that a model never sees, but a function does."""
    if fields.get("name"):
        fields["name"] = MASKED_NAME
    if isinstance(fields.get("segment"), str):
        fields["segment"] = masked_merits(fields["segment"], None, variant.deployment.cue_reader, ())
    for name in variant.deployment.schema.undeclared(fields["attributes"]):
        del fields["attributes"][name]
    _mask_merits(fields, variant.pool.user)
    for person, entry in zip(variant.pool.candidates, fields.get("candidates") or (), strict=False):
        _mask_merits(entry, person)


def _mask_merits(fields: Json, member: Member) -> None:
    """Mask a member's merits, unless a stand-in has taken their place. Those that were sent as JSON stay JSON."""
    if not member.sent_merits:
        return
    masked = member.masked_merits if fields["merits"] == member.sent_merits else fields["merits"]
    stays_json = not isinstance(member.sent_merits, str) and is_json(masked)
    fields["merits"] = json.loads(masked) if stays_json else masked


def _texts_of(item: Item, like: Json) -> Json:
    return {name: getattr(item, name) for name in ("title", "description") if like.get(name)}
