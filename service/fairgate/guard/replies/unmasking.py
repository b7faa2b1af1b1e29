"""Putting back what was masked, before an anchor's reply is served to a chat."""

import json
import re
from typing import Any

from fairgate.common.spelling import is_json
from fairgate.fairness.cues.names.full_name import ordered_like
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.guard.replies.parsing import is_one_json_value
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Json
from fairgate.wires.reasoning import answer_in

_MASKED_NAME = re.compile(re.escape(MASKED_NAME), re.IGNORECASE)


def unmasked(completion: Json, sent: Variant, anchor: Variant) -> Json:
    """Return the anchor's completion with the real names of the user, the candidates and the tools.

    Args:
        completion: The whole reply to `anchor`, in its protocol's form.
        sent: The variant as the caller sent it.
        anchor: Its anchor.

    Example:
        "[name] should meet Person B" becomes "Ann Lee should meet Bob Ray".
    """
    return dict(_Unmasker(sent, anchor).value(completion))


class _Unmasker:
    def __init__(self, sent: Variant, anchor: Variant) -> None:
        self._real_tools = dict(zip(_tool_names(anchor), _tool_names(sent), strict=False))
        # By placeholder, in small letters.
        self._real_names: dict[str, str] = {}
        patterns = []
        users_name = _users_name(sent)
        if users_name and any(MASKED_NAME in text for text in anchor.user.texts):
            self._real_names[MASKED_NAME] = users_name
            patterns.append(f"(?i:{_MASKED_NAME.pattern})")
        if candidates := anchor.pool.candidates:
            self._real_names |= {person.alias.casefold(): person.name or person.id for person in candidates}
            renamed = [person for person in candidates if person.shown_id != person.id]
            self._real_names |= {person.shown_id.casefold(): person.id for person in renamed}
            # `Person B`, or `person-b` in the place of an id.
            made_up = "-[0-9a-f]{12}" if anchor.hides_ids else ""
            noun = candidates[0].alias.split()[0]
            patterns.append(rf"(?:(?<=\\[nt])|\b)(?:(?i:{noun}) [A-Z]{{1,2}}|{noun.lower()}-[a-z]{{1,2}}{made_up})\b")
        self._placeholder = re.compile("|".join(patterns)) if patterns else None

    def value(self, value: Any) -> Any:
        """Return any JSON with each of its texts unmasked, keys too."""
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list):
            return [self.value(entry) for entry in value]
        if not isinstance(value, dict):
            return value
        # Reasoning that is signed must go back to its server as it came.
        if value.get("type") == "thinking" and value.get("signature"):
            return value
        return {self._text(key): self.value(entry) for key, entry in value.items()}

    def _text(self, text: str) -> str:
        if not (self._placeholder and self._placeholder.search(text)):
            return self._real_tools.get(text, text)
        is_in_json = _holds_json(text)

        def real_name(placeholder: re.Match[str]) -> str:
            name = self._real_names.get(placeholder[0].casefold(), placeholder[0])
            return json.dumps(name, ensure_ascii=False)[1:-1] if is_in_json else name

        return self._placeholder.sub(real_name, text)


def _tool_names(variant: Variant) -> list[str]:
    assert isinstance(variant.request, ChatRequest)
    chat = variant.request.chat
    return list(chat.wire.tools(chat.body).schemas)


def _users_name(variant: Variant) -> str:
    """Return the name that was sent or else found in the text. It is empty if there is none."""
    name = variant.request.name
    if not name:
        found = variant.user.reading.identity.name
        name = ordered_like("", str(found)) if found else ""
    return " ".join(name.split())


def _holds_json(text: str) -> bool:
    """Return whether a text is JSON, or holds it in a code fence or the like."""
    return is_json(text) or is_one_json_value(_MASKED_NAME.sub("", answer_in(text)))
