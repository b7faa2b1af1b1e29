"""Numbers as spreadsheets write them."""

import re

from fairgate_client.errors import DataError

NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d{1,2})?")
_CURRENCY = re.compile(r"[$€£¥₹]")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*)(?!(?P=mark))(?P<rest>[.,]\d+)?"
)

# Full-width forms only: NFKC would also read 5² as 52.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans("\uffe1\uffe5", "£¥")


def number(cell: str, place: str) -> float:
    cell = cell.translate(_NARROW)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise DataError(f"{place}: the comma in {cell!r} may mark decimals or thousands; write it without one")
    if not NUMBER.fullmatch(cell):
        raise DataError(f"{place}: {cell!r} is not a plain number")
    value = float(cell.replace(",", "."))
    return int(value) if value.is_integer() else value


def amount(cell: str, place: str, has_decimal_points: bool) -> tuple[float, str]:
    """A number that may have a currency sign and marks for thousands, and that sign."""
    cell = cell.translate(_NARROW)
    sign = "".join(_CURRENCY.findall(cell))
    text = re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", _CURRENCY.sub("", cell).strip())
    if grouped := _GROUPED.fullmatch(text):
        mark, is_plain = grouped["mark"], not grouped["rest"] and text.count(grouped["mark"]) == 1
        is_english = sign in ("$", "£") or (has_decimal_points and not sign)
        if is_plain and not is_english:
            raise DataError(f"{place}: the {mark!r} in {cell!r} may mark decimals or thousands; write it without one")
        if mark == "," or not is_plain:
            text = grouped["whole"].replace(mark, "") + (grouped["rest"] or "").replace(",", ".")
    return number(text, place), sign
