"""Finding the settings under which a model's replies can be read, before an audit is spent on them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from fairgate.audit.evidence.caveats import MOST_LOST
from fairgate.audit.inputs.settings_text import as_toml
from fairgate.fairness.answers import Refusal
from fairgate.guard.attempts import Attempt
from fairgate.guard.replies import parsing
from fairgate.guard.replies.tool_calls import is_answer
from fairgate.guard.requests.expected import expects_numbers
from fairgate.wires.base import Json
from fairgate.wires.reasoning import answer_in

_MOST_PATHS, _DEEPEST = 40, 5


def is_unread(attempt: Attempt) -> bool:
    """Whether the model did reply in earnest, and no answer was found in that."""
    answer = attempt.answer
    return bool(attempt.reply) and isinstance(answer, Refusal) and not (answer.is_broken or answer.is_a_step)


async def better_settings(attempts: Sequence[Attempt]) -> str | None:
    """What to set, if that would read clearly more of these replies. It quotes nothing of them but their keys."""
    replied = [one for one in attempts if one.reply and (one.usable_answer or is_unread(one) or one.is_a_step)]
    unread = [one for one in replied if not one.usable_answer]
    if len(unread) <= MOST_LOST * len(replied):
        return None
    options = list(_options(unread))
    counts = [sum([await _is_read(one, changes) for one in replied]) for changes in options]
    read, most = len(replied) - len(unread), max(counts, default=0)
    if most - read <= MOST_LOST * len(replied):
        return None
    best = [as_toml(changes).strip() for changes, count in zip(options, counts, strict=True) if count == most]
    text = f"only {read} of the first {len(replied)} replies could be read, and {most} can be with these settings: "
    # With two lists in a reply, only its author knows which one is served.
    choices = list({re.sub(r'reply = "\w+"', "", one): one for one in reversed(best)}.values())[::-1][:3]
    return text + "; or with ".join(", ".join(filter(None, one.splitlines())) for one in choices)


def _options(unread: Sequence[Attempt]) -> Iterator[Json]:
    settings, texts = unread[0].variant.settings, [text for one in unread for text in _texts(one)]
    found = (leaf for text in texts for leaf in _leaves(parsing.value_at(answer_in(text), "@"), "", 0))
    leaves = dict(islice(dict(found).items(), _MOST_PATHS))
    if expects_numbers(unread[0].variant):
        name, *others = settings.paths
        paths = () if others else (path for path in leaves if "[]" not in path)
        yield from ({"outcomes": {name: {"path": path}}} for path in paths)
        return
    for reply in ("titles", "ids"):
        yield from () if settings.reply_path else [{"reply": reply}]
        yield from ({"reply": reply, "reply_path": path} for path in leaves)


def _texts(attempt: Attempt) -> list[str]:
    assert attempt.reply
    return [attempt.reply.text, *(call.arguments for call in attempt.reply.calls or ())]


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Each plain value, by its JMESPath. The entries of a list share one."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            name = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
            yield from _leaves(inner, f"{path}.{name}" if path else name, depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for inner in value[:1]:
            yield from _leaves(inner, f"{path}[]", depth + 1)
    elif isinstance(value, str | int | float) and 0 < len(path) <= 500:
        yield path, value


async def _is_read(attempt: Attempt, changes: Json) -> bool:
    assert attempt.reply
    variant = attempt.variant
    deployment = replace(variant.deployment, settings=variant.settings.changed(changes))
    return await is_answer(replace(variant, deployment=deployment), attempt.reply)
