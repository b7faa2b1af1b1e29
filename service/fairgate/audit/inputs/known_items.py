"""Line after line mostly offers the same items, so an audit checks each of them only once."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from pydantic import ValidationError
from pydantic_core import to_json

from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.items import InlineItem, OfferedItem
from fairgate.guard.requests.parse import parse_request

_MOST_KNOWN = 2000

Arguments = TypeVarTuple("Arguments")
Found = TypeVar("Found")


class KnownItems:
    """Remembers the first inline candidates of an audit's lines. People are never among them.

    Example:
        known = KnownItems()
        variant = prepare(known.request_in(body), deployment, describe=known.remembering(described))
    """

    def __init__(self) -> None:
        self._entries: dict[bytes, OfferedItem] = {}
        self._identities: set[int] = set()

    def request_in(self, body: Any) -> Request:
        """Return what `parse_request` does, and raise what it does."""
        is_a_chat = isinstance(body, dict) and "fairgate" in body
        fields = body["fairgate"] if is_a_chat else body
        written = fields.get("candidates") if isinstance(fields, dict) else None
        entries = self._all_known(written) if isinstance(written, list) else None
        if not entries:
            return parse_request(body)
        # The rest of the line is checked as if it named them by their ids.
        with_ids = fields | {"candidates": [entry.id for entry in entries]}
        request = parse_request(body | {"fairgate": with_ids} if is_a_chat else with_ids)
        request.describe_candidates(entries, fields["candidates"])
        return request

    def remembering(self, work: Callable[[InlineItem, *Arguments], Found]) -> Callable[[InlineItem, *Arguments], Found]:
        """Return a function that does some work on an entry, but only once for each that is known."""
        results: dict[tuple[object, ...], Found] = {}

        def remembered(entry: InlineItem, *arguments: *Arguments) -> Found:
            key = id(entry), arguments
            if key in results:
                return results[key]
            result = work(entry, *arguments)
            if id(entry) in self._identities:
                results[key] = result
            return result

        return remembered

    def _all_known(self, candidates: list[Any]) -> list[OfferedItem] | None:
        entries = []
        for candidate in candidates:
            text = to_json(candidate)
            entry = self._entries.get(text) or self._learn(text, candidate)
            if entry is None:
                return None
            entries.append(entry)
        return entries

    def _learn(self, text: bytes, candidate: Any) -> OfferedItem | None:
        if len(self._entries) == _MOST_KNOWN or not isinstance(candidate, dict) or candidate.get("profile"):
            return None
        try:
            entry = OfferedItem.model_validate(candidate)
        except ValidationError:
            # Checking the whole line says where the fault is.
            return None
        self._entries[text] = entry
        self._identities.add(id(entry))
        return entry
