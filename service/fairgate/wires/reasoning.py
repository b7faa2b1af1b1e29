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
    """What follows the last reasoning. Some templates open that themselves, so only its end need show."""
    before_any_more = _OPENS.split(_CLOSES.split(reply.strip())[-1], maxsplit=1)[0]
    return _SPECIAL_TOKEN.sub("", before_any_more.removesuffix("<|start|>assistant")).strip()


def has_reasoning(reply: str) -> bool:
    return bool(_OPENS.search(reply.strip()) or _CLOSES.search(reply))
