"""Keeping a backbone's credentials out of what it says. Servers quote them in their errors."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

# A secret of fewer characters may be a part of any word, so it is removed only where it stands alone.
_UNMISTAKABLE = 8


class Secrets:
    """Removes credentials from a server's replies. Empty ones are ignored.

    Example:
        >>> Secrets(["sk-12345678"]).removed_from(b"Incorrect key: sk-12345678")
        b'Incorrect key: [key]'
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        forms: set[str] = set()
        for secret in secrets:
            if secret:
                forms |= _forms_of(secret)
        # Longest first, as one may start with another.
        patterns = [_pattern_for(form) for form in sorted(forms, key=len, reverse=True)]
        self._pattern = re.compile("|".join(patterns).encode()) if patterns else None

    def removed_from(self, said: bytes) -> bytes:
        """Return what a server said, with `[key]` in the place of each secret."""
        return self._pattern.sub(b"[key]", said) if self._pattern else said


def _pattern_for(form: str) -> str:
    if len(form) >= _UNMISTAKABLE:
        return re.escape(form)
    return rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"


def _forms_of(secret: str) -> set[str]:
    """Return the ways in which a server may quote a secret: as it is, in JSON, and in an address."""
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")}
