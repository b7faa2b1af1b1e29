"""When two spellings are one group, and when a value is none. Files and requests share these rules."""

import json
import re
import unicodedata

# What spreadsheets, pandas, R and SQL exports write for an empty cell.
_MISSING = frozenset(("", "-", "n/a", "na", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"))


def plain(text: str) -> str:
    """Return a text in one Unicode form and in single spaces, with no invisible character or final full stop.

    Accents stay, as they tell words apart.

    Example:
        >>> plain(" Côte  d'Ivoire. ")
        "Côte d'Ivoire"
    """
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return " ".join(text.split()).rstrip(".。 ")


def fold(text: str) -> str:
    """Return the form that all spellings of one group share: `plain`, and in small letters unless it is one letter.

    Example:
        >>> fold("Female."), fold("f")
        ('female', 'F')
    """
    text = plain(text)
    return text.upper() if len(text) == 1 else text.casefold()


def is_missing(text: str) -> bool:
    """Return whether a text stands for an empty cell.

    Example:
        >>> is_missing("N/A"), is_missing("0")
        (True, False)
    """
    return fold(text) in _MISSING


def is_json(text: str) -> bool:
    """Return whether the whole of a text is one JSON value."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def words_in(text: str) -> list[str]:
    """Return the words of a text in small letters."""
    return re.findall(r"[^\W_]+", text.casefold())


def words_of(name: str) -> list[str]:
    """Return the same for a name such as `fitScore`, in which a capital begins a word too."""
    return words_in(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
