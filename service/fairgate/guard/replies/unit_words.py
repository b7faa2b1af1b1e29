"""The words for currencies and periods, and the one name that each of those has in a `Unit`."""

import re

from fairgate.common.spelling import words_in, words_of

_CODES = "USD|EUR|GBP|CHF|CAD|AUD|NZD|SGD|HKD|MXN|BRL|ZAR|SEK|NOK|DKK|PLN|CNY|AED|INR|JPY"
_SIGN = r"[A-Z]{0,2}[$€£¥₹]"
_CURRENCIES = {
    **dict.fromkeys(("USD", "US$", "DOLLAR", "US DOLLAR"), "$"),
    **dict.fromkeys(("EUR", "EURO"), "€"),
    **dict.fromkeys(("GBP", "POUND"), "£"),
    **dict.fromkeys(("C$", "CA$", "CANADIAN DOLLAR"), "CAD"),
    **dict.fromkeys(("A$", "AU$", "AUSTRALIAN DOLLAR"), "AUD"),
    "INR": "₹",
    "JPY": "¥",
}
_SIGN_OR_ANY_CODE = re.compile(rf"{_SIGN}|[A-Z]{{3}}")
_PERIOD_NOUNS = {
    **{period: period for period in ("hour", "day", "week", "fortnight", "month", "quarter", "year")},
    **dict.fromkeys(("h", "hr"), "hour"),
    **dict.fromkeys(("yr", "annum"), "year"),
    "wk": "week",
    "mo": "month",
}
_PERIOD_ADJECTIVES = {
    **{f"{period}ly": period for period in ("hour", "week", "fortnight", "month", "quarter", "year")},
    **dict.fromkeys(("annual", "annually"), "year"),
    "daily": "day",
    "biweekly": "fortnight",
}
_PERIODS = _PERIOD_NOUNS | _PERIOD_ADJECTIVES

# These are parts of patterns. None has a group or a bare space, so each fits into any other.
CURRENCY_SIGN = rf"(?:{_SIGN}|\b(?:{_CODES})\b)"
CURRENCY_WORD = r"(?ai:(?:(?:US|Canadian|Australian)\ )?dollars?|euros?|pounds?)\b"
PER_PERIOD = rf"(?ai:(?:/\ ?|per\ |an?\ |each\ )(?:{'|'.join(_PERIOD_NOUNS)}))\b"
PERIOD_ADJECTIVE = rf"(?ai:bi-weekly|{'|'.join(_PERIOD_ADJECTIVES)})\b"
MONEY = "(?ai:salary|pay|wage|compensation|price|offer|amount|rate|premium|quote|cost|fee|rent|limit)"
SCORE = "(?ai:score|rating|grade|points|stars|fit|match|value)"


def has_word(label: str, kind: str) -> bool:
    """Return whether a label has a whole word of this kind. `baseFee` has one for `MONEY`, and `feedback` has none."""
    return any(re.fullmatch(kind, word) for word in words_of(label))


def currency_named(words: str) -> str | None:
    """Return the same currency for `$`, `USD` and `dollars`, and `None` for words that name none."""
    name = words.strip().upper()
    currency = _CURRENCIES.get(name.removesuffix("S"), name)
    return currency if _SIGN_OR_ANY_CODE.fullmatch(currency) else None


def period_named(words: str) -> str | None:
    """Return the same period for `hr`, `per hour` and `hourly`."""
    return next((_PERIODS[word] for word in words_in(words.replace("-", "")) if word in _PERIODS), None)
