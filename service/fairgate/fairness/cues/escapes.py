"""A chat's message often holds JSON, in which `\\nShe` and `Jos\\u00e9` would hide a pronoun and a name."""

import re

_ESCAPE = re.compile(r"\\(?:[\\nrt]|u(?!00[0-7]|[dD][89a-fA-F])[0-9a-fA-F]{4})")
# Python counts this control character as white space. It marks a break that was written as an escape.
_MARK = "\x1f"
_BREAKS = {"\\n": f"{_MARK}\n", "\\r": f"{_MARK}\r", "\\t": f"{_MARK}\t"}


def _meant(escape: str) -> str:
    return chr(int(escape[2:], 16)) if escape[1] == "u" else _BREAKS.get(escape, escape)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _meant(escape[0]), text)


def escaped_like(original: str, text: str) -> str:
    """`text` is `unescaped(original)` with some words replaced."""
    if "\\" not in original:
        return text
    if text == unescaped(original):
        return original
    escapes = {_meant(escape): escape for escape in _ESCAPE.findall(original)}
    for escape, meant in _BREAKS.items():
        text = text.replace(meant, escape)
    return text.replace(_MARK, "").translate(
        {ord(meant): escape for meant, escape in escapes.items() if len(meant) == 1}
    )
