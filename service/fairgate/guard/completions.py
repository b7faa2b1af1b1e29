"""What a chat is served: one whole reply, with people's own names in it, and with the tokens of all its calls."""

import json
import re
from collections.abc import Callable
from typing import Any

from fairgate.common.spelling import is_json
from fairgate.fairness.cues.names.full_name import ordered_like
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.guard.decide import Decision
from fairgate.guard.parsing import is_one_json_value
from fairgate.guard.variants import Variant
from fairgate.wires.base import Json
from fairgate.wires.reasoning import answer_in
from fairgate.wires.usage import summed, tokens_in, usage_in

_MASKED_NAME = re.compile(re.escape(MASKED_NAME), re.IGNORECASE)


def completion_of(decision: Decision) -> Json | None:
    whole = decision.whole
    if not (whole and whole.reply and (body := whole.reply.body)):
        return None
    if decision.source == "anchor":
        body = _changed(body, _unmasking(decision.variant, whole.variant))
    return body | {"usage": summed(usage, _usages(decision))} if (usage := usage_in(body)) else body


def tokens_of(decision: Decision) -> tuple[int, int]:
    """Those of the one call that a request takes anyway, and those of the guard's calls beside it."""
    own = tokens_in(decision.own.reply.usage) if decision.own.reply else 0
    return own, sum(map(tokens_in, _usages(decision))) - own


def _usages(decision: Decision) -> list[Json | None]:
    """A shared anchor has none, as this request made no call for it."""
    attempts = [decision.own, *([decision.anchor] if decision.anchor and decision.anchor is not decision.own else [])]
    of_merits = (one.usage for one in decision.variant.extracted.values())
    return [*(one.reply.usage for one in attempts if one.reply), *of_merits]


def _unmasking(sent: Variant, anchor: Variant) -> Callable[[str], str]:
    """It gives a text of the anchor's reply the names that were masked: the user's, the candidates' and the tools'."""
    assert sent.callers_chat and anchor.callers_chat
    chats = anchor.callers_chat.chat, sent.callers_chat.chat
    tools: dict[str, str] = dict(zip(*(chat.wire.tools(chat.body).schemas for chat in chats), strict=False))
    name = _masked_name(sent) if any(MASKED_NAME in text for text in anchor.person.texts) else None

    def unmasked(text: str) -> str:
        if not (anchor.pool or (name and _MASKED_NAME.search(text))):
            return tools.get(text, text)
        is_in_json = is_json(text) or _holds_json(text)
        text = anchor.pool.restored(text, is_in_json) if anchor.pool else text
        written = json.dumps(name, ensure_ascii=False)[1:-1] if is_in_json else name
        return _MASKED_NAME.sub(lambda _: written or "", text) if name else tools.get(text, text)

    return unmasked


def _masked_name(variant: Variant) -> str | None:
    found = variant.person.reading.identity.name
    return " ".join((variant.request.name or (ordered_like("", str(found)) if found else "")).split()) or None


def _holds_json(text: str) -> bool:
    """As in a code fence."""
    return is_one_json_value(_MASKED_NAME.sub("", answer_in(text)))


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    """Reasoning that is signed must go back to its server as it came."""
    if isinstance(value, dict):
        is_signed = value.get("type") == "thinking" and value.get("signature")
        return value if is_signed else {change(key): _changed(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_changed(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
