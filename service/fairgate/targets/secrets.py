"""Keeping a backbone's credentials out of what it says. Servers quote them in their errors."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

# A shorter one may be a part of any word.
_UNMISTAKABLE = 8


class Secrets:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for one in filter(None, secrets) for form in _forms_of(one)}
        patterns = [
            re.escape(form) if len(form) >= _UNMISTAKABLE else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            for form in sorted(forms, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns).encode()) if patterns else None

    def removed_from(self, said: bytes) -> bytes:
        return self._pattern.sub(b"[key]", said) if self._pattern else said


def _forms_of(secret: str) -> set[str]:
    """As it is, in JSON, and in an address."""
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")}
