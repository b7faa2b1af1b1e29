"""Finding the settings under which a model's replies can be read, before an audit is spent on them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.inputs.settings_text import as_toml
from fairgate.fairness.answers import Refusal
from fairgate.guard.attempts import Attempt
from fairgate.guard.replies.json_text import decoded, path_to
from fairgate.guard.replies.labels import may_name_a_person
from fairgate.guard.replies.tool_calls import is_answer
from fairgate.guard.requests.expected import expects_numbers
from fairgate.wires.base import Json
from fairgate.wires.reasoning import answer_in

_MOST_PATHS = 40
_DEEPEST = 5
_LONGEST_PATH = 500
_MOST_SUGGESTIONS = 3


def is_unread(attempt: Attempt) -> bool:
    """Return whether the model gave a whole and final reply, in which no answer was found."""
    answer = attempt.answer
    if not attempt.reply or not isinstance(answer, Refusal):
        return False
    return not (answer.is_broken or answer.is_a_step)


async def better_settings(attempts: Sequence[Attempt]) -> str | None:
    """Return advice on what to set, or None if no other settings would read clearly more of these replies.

    The advice quotes nothing of the replies but their JSON keys.

    Args:
        attempts: The model's attempts at the first requests of an audit. They are read again, but not asked again.
    """
    replied = [attempt for attempt in attempts if _has_replied(attempt)]
    unread = [attempt for attempt in replied if not attempt.usable_answer]
    tolerated = MOST_LOST * len(replied)
    if len(unread) <= tolerated:
        return None

    options = list(_options(unread))
    counts = [await _count_readable(replied, changes) for changes in options]
    read_now = len(replied) - len(unread)
    read_at_best = max(counts, default=0)
    if read_at_best - read_now <= tolerated:
        return None

    best_options = [changes for changes, count in zip(options, counts, strict=True) if count == read_at_best]
    suggestions = "; or with ".join(_suggestions(best_options))
    return (
        f"only {read_now} of the first {len(replied)} replies could be read, "
        f"and {read_at_best} can be with these settings: {suggestions}"
    )


def _has_replied(attempt: Attempt) -> bool:
    """Return whether there is a reply that was read, or that other settings might read."""
    return bool(attempt.reply and (attempt.usable_answer or is_unread(attempt) or attempt.is_a_step))


def _suggestions(options: Sequence[Json]) -> list[str]:
    """Return a few of these equally good options, each as TOML on one line.

    There may be several because, with two lists in a reply, only its author knows which one is served.
    """
    # Of the options that differ only in `reply`, the first is kept. Going backwards, it overwrites the others.
    distinct = {}
    for changes in reversed(options):
        toml = as_toml(changes).strip()
        without_reply = re.sub(r'reply = "\w+"', "", toml)
        distinct[without_reply] = toml

    suggestions = []
    for toml in islice(reversed(distinct.values()), _MOST_SUGGESTIONS):
        lines = [line for line in toml.splitlines() if line]
        suggestions.append(", ".join(lines))
    return suggestions


def _options(unread: Sequence[Attempt]) -> Iterator[Json]:
    """Yield each change of settings that is worth trying on these replies."""
    variant = unread[0].variant
    settings = variant.settings
    # Where the entries were found but not their order, any other path would hide that.
    paths = _paths_advised(unread) or _paths_in(unread)

    if expects_numbers(variant):
        outcome, *other_outcomes = settings.paths
        # With several outcomes, nothing tells which path belongs to which.
        if other_outcomes:
            return
        for path in paths:
            if "[]" not in path:
                yield {"outcomes": {outcome: {"path": path}}}
        return

    for reply in ("titles", "ids"):
        if not settings.reply_path:
            yield {"reply": reply}
        for path in paths:
            yield {"reply": reply, "reply_path": path}


def _paths_advised(attempts: Sequence[Attempt]) -> list[str]:
    refusals = [attempt.answer for attempt in attempts if isinstance(attempt.answer, Refusal)]
    return list(dict.fromkeys(path for refusal in refusals for path in refusal.reply_paths))[:_MOST_PATHS]


def _paths_in(attempts: Sequence[Attempt]) -> list[str]:
    """Return the first distinct paths at which the JSON in these replies has a text or a number."""
    paths: list[str] = []
    for attempt in attempts:
        for text in _texts(attempt):
            value = decoded(answer_in(text))
            paths.extend(_leaf_paths(value, path="", depth=0))
    return list(dict.fromkeys(paths))[:_MOST_PATHS]


def _texts(attempt: Attempt) -> list[str]:
    """Return the reply's text, and the arguments of each of its tool calls."""
    assert attempt.reply
    arguments = [call.arguments for call in attempt.reply.calls or ()]
    return [attempt.reply.text, *arguments]


def _leaf_paths(value: Any, path: str, depth: int) -> Iterator[str]:
    """Yield the JMESPath of each text and number within the value. A list's first entry stands for all of them."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            if not may_name_a_person(key):
                yield from _leaf_paths(inner, path_to(key, within=path), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        if value:
            yield from _leaf_paths(value[0], f"{path}[]", depth + 1)
    elif isinstance(value, str | int | float) and 0 < len(path) <= _LONGEST_PATH:
        yield path


async def _count_readable(attempts: Sequence[Attempt], changes: Json) -> int:
    """Return how many of the replies hold an answer once the settings have these changes."""
    count = 0
    for attempt in attempts:
        assert attempt.reply
        variant = attempt.variant
        deployment = replace(variant.deployment, settings=variant.settings.changed(changes))
        if await is_answer(replace(variant, deployment=deployment), attempt.reply):
            count += 1
    return count
