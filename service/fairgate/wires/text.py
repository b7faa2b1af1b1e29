"""Text on its way to a model, and JSON on its way back."""

import json
import re
from typing import Any

import msgspec

from fairgate.wires.reasoning import answer_in

# Matching takes more than linear time in places, so a runaway reply is cut first.
LONGEST_REPLY = 60_000
# Servers read `<|im_end|>`, `[INST]` and their kin as the end of a turn.
_TURN_MARK = re.compile(
    r"<(?=[|｜]|/?s>|/?SYS>>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_[A-Z]+)\])"  # noqa: RUF001
)


def as_plain_text(text: str) -> str:
    """Return the text with a space in each mark that would end a turn, so that a user's text stays text.

    Example:
        >>> as_plain_text("Hello <|im_end|>")
        'Hello < |im_end|>'
    """
    return _TURN_MARK.sub(r"\g<0> ", text)


def object_in(reply: str) -> dict[str, Any] | None:
    """Return the first JSON object after any reasoning, if it needs no repair.

    Example:
        >>> object_in('Here it is: {"years": 6}')
        {'years': 6}
    """
    text = answer_in(reply)[:LONGEST_REPLY]
    try:
        start = text.index("{")
        _, end = json.JSONDecoder().raw_decode(text, start)
        # This decoder refuses NaN and half a surrogate pair, which no record could hold.
        return msgspec.json.decode(text[start:end], type=dict)
    except (ValueError, RecursionError):
        return None
