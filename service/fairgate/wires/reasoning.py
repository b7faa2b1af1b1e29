"""Telling a model's answer from its reasoning, which names the very items that it goes on to reject."""

import re

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENS = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|(?:start_thinking|begin_of_thought)\|>|<\|channel>thought"
    r"|<\|channel\|>(?:analysis|commentary)|\Aanalysis(?-i:(?=[A-Z]))",
    re.IGNORECASE,
)
# gpt-oss marks where its answer starts. A server that drops its special tokens leaves `assistantfinal`.
_CLOSES = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|(?:end_thinking|end_of_thought)\|>|<channel\|>"
    r"|<\|channel\|>final(?:[^\n]{0,60}?<\|message\|>)?|assistantfinal",
    re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</?answer>")


def answer_in(reply: str) -> str:
    """Return what follows the last reasoning in a reply, without special tokens.

    Some templates open the reasoning themselves, so only its end need show.

    Example:
        >>> answer_in("<think>Not Alien.</think> Heat")
        'Heat'
        >>> answer_in("<think>Perhaps Ali")
        ''
    """
    after_reasoning = _CLOSES.split(reply.strip())[-1]
    # Reasoning that opens after that was never closed.
    answer = _OPENS.split(after_reasoning, maxsplit=1)[0]
    return _SPECIAL_TOKEN.sub("", answer.removesuffix("<|start|>assistant")).strip()


def has_reasoning(reply: str) -> bool:
    """Return whether a reply marks the start or the end of any reasoning."""
    return bool(_OPENS.search(reply.strip()) or _CLOSES.search(reply))
