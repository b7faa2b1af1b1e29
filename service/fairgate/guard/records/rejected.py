"""Looking for people in a record that could not be stored. It may not even be JSON."""

import json
import re
from contextlib import suppress

from fairgate.guard.records.entries import IsTheirs, traces_in
from fairgate.guard.records.mentions import CandidateFinder
from fairgate.guard.records.traces import Traces, Words
from fairgate.wires.base import Json

_CREATED_AT = re.compile(r'"created_at":([0-9]+(?:\.[0-9]+)?)')


class RejectedRecord:
    """What can still be read in the bytes of such a record.

    Example:
        RejectedRecord(b'{"user_id":"42","fac').values_of("user_id")  # ["42"]
    """

    def __init__(self, payload: bytes) -> None:
        self._text = payload.decode(errors="replace")

    @property
    def created_at(self) -> float:
        """When its request came in. It is 0 if that cannot be read."""
        found = _CREATED_AT.search(self._text)
        return float(found[1]) if found else 0

    @property
    def id(self) -> str:
        """The record's id, which comes before all others."""
        return next(iter(self.values_of("id")), "")

    @property
    def shared_keys(self) -> set[str]:
        """The keys under which its anchor and its extracted merits are shared."""
        return {*self.values_of("anchor_key"), *self.values_of("merits_key")}

    def values_of(self, field: str) -> list[str]:
        """Return the text of each field of this name, at any depth."""
        values = []
        for quoted in re.findall(rf'"{field}":("(?:[^"\\]|\\.)*")', self._text):
            with suppress(ValueError):
                values.append(json.loads(quoted))
        return values

    def traces_of(self, is_theirs: IsTheirs) -> Traces:
        """Return the traces that its request gives of a candidate, if that can be read."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return traces_in(self._request(), is_theirs)
        return Traces()

    def holds(self, finder: CandidateFinder) -> bool:
        """Return whether it has the candidate's id, or names or quotes them."""
        return any(map(finder.is_theirs, self.values_of("id"))) or finder.traces.are_in(Words(self._text))

    def _request(self) -> Json:
        # Its judgement stands on a line before it.
        return dict(json.loads(self._text.rpartition("\n")[2])["detail"]["request"])
