"""Counting tokens, under the names that any of the protocols gives them."""

from collections.abc import Sequence

from fairgate.wires.base import Json, at

# Fairgate's own calls are chat completions, whatever the caller speaks.
_IN_A_CHAT = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
# Anthropic counts these beside its `input_tokens`.
_COUNTED = (*_IN_A_CHAT, "cache_read_input_tokens", "cache_creation_input_tokens")


def usage_in(reply: Json) -> Json | None:
    return usage if isinstance(usage := reply.get("usage"), dict) else None


def tokens_in(usage: Json | None) -> int:
    return int(sum(_count(usage, name) for name in _COUNTED))


def summed(like: Json, usages: Sequence[object]) -> Json:
    """The sum of these, with the fields of `like`."""
    total = dict(like)
    for name, value in like.items():
        if isinstance(value, dict):
            total[name] = summed(value, [at(usage, name) for usage in usages])
        elif _is_number(value):
            total[name] = sum(_count(usage, name) for usage in usages)
    return total


def _count(usage: object, name: str) -> float:
    counts = at(usage, name), at(usage, _IN_A_CHAT.get(name, name))
    return next(filter(_is_number, counts), 0)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
