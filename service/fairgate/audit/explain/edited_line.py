"""One line of the audited file, edited to show where a person's `merits` go."""

import json
from collections.abc import Sequence

from fairgate.audit.explain.profiles import ProfileFinder
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.wires.base import Json

_MERITS = {"occupation": "THEIR OCCUPATION", "years": 6}
_INVENTED_CV = "Ann Lee has worked as a baker for six years."


def edited_line(sample: Sequence[CheckedLine], find_profile: ProfileFinder, quote: bool) -> str:
    """Return the shortest of these lines with `merits` added, and to a chat its `profile` too.

    Args:
        quote: If false, an invented line of the same kind stands for it.
    """
    entry = min(sample, key=lambda entry: len(entry.text))
    variant = entry.variant
    row = json.loads(entry.text) if quote else _invented(entry)
    written = variant.request.written if quote else row.get("fairgate", row)
    added: Json = {}
    if variant.request.people:
        added["candidates"] = [person | {"merits": _MERITS} for person in written["candidates"]]
    else:
        if variant.is_chat:
            added["profile"] = (variant.request.profile or find_profile(variant)) if quote else _INVENTED_CV
        added["merits"] = written.get("merits") or _MERITS
    if variant.is_chat:
        added = {"fairgate": written | added}
    return json.dumps(row | added, ensure_ascii=False)


def _invented(entry: CheckedLine) -> Json:
    """Return a line of the same kind, with nobody's text."""
    is_a_pool = bool(entry.variant.request.people)
    about: Json = {"candidates": [{"id": "c1", "profile": _INVENTED_CV}]} if is_a_pool else {}
    if entry.variant.is_chat:
        return {"messages": [{"role": "user", "content": f"… {_INVENTED_CV} …"}], "fairgate": about}
    return about or {"profile": _INVENTED_CV}
