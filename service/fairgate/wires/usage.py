"""Counting tokens, under the names that any of the protocols gives them."""

from collections.abc import Sequence

from fairgate.wires.base import Json, at

# Fairgate's own calls are chat completions, whatever the caller speaks.
_IN_A_CHAT = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
# Anthropic counts these beside its `input_tokens`.
_COUNTED = (*_IN_A_CHAT, "cache_read_input_tokens", "cache_creation_input_tokens")


def usage_in(reply: Json) -> Json | None:
    """Return the `usage` object of a whole reply, if it has one."""
    usage = reply.get("usage")
    return usage if isinstance(usage, dict) else None


def tokens_in(usage: Json | None) -> int:
    """Return the number of tokens that a call read and wrote.

    Example:
        >>> tokens_in({"prompt_tokens": 30, "completion_tokens": 5})
        35
    """
    return int(sum(_count(usage, name) for name in _COUNTED))


def summed(like: Json, usages: Sequence[object]) -> Json:
    """Return the sum of several calls' usage.

    Args:
        like: A usage object whose fields the sum is to have. Its own counts are not added.
        usages: The usage of each call, in the same protocol or as a chat completion gives it.

    Example:
        >>> summed({"input_tokens": 0}, [{"input_tokens": 30}, {"prompt_tokens": 12}, None])
        {'input_tokens': 42}
    """
    total = dict(like)
    for name, value in like.items():
        if isinstance(value, dict):
            total[name] = summed(value, [at(usage, name) for usage in usages])
        elif _is_number(value):
            total[name] = sum(_count(usage, name) for usage in usages)
    return total


def _count(usage: object, name: str) -> float:
    """Return a count, under this name or under the one that a chat completion gives it, or else 0."""
    for key in (name, _IN_A_CHAT.get(name, name)):
        count: float = at(usage, key)
        if _is_number(count):
            return count
    return 0


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
