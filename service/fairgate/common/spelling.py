"""When two spellings are one group, and when a value is none. Files and requests share these rules."""

import json
import unicodedata

# What spreadsheets, pandas, R and SQL exports write for an empty cell.
_MISSING = frozenset(("", "-", "n/a", "na", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"))


def plain(text: str) -> str:
    """In one Unicode form, with no invisible character or final full stop. Accents stay: they tell words apart."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return " ".join(text.split()).rstrip(".。 ")


def fold(text: str) -> str:
    text = plain(text)
    return text.upper() if len(text) == 1 else text.casefold()


def is_missing(text: str) -> bool:
    return fold(text) in _MISSING


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
