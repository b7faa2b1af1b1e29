"""Numbers as models write them: `8/10`, `$85k`, `52 500 €`, `85%`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from fairgate.fairness.units import Unit
from fairgate.guard.replies.unit_words import CURRENCY_SIGN, CURRENCY_WORD, PER_PERIOD, currency_named, period_named

# The lowest and the highest number that an answer can be.
Range = tuple[float, float]

_DIGITS = r"[1-9]\d{0,2}(?:[ \xa0\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+"
_OUT_OF = r"(?ai:(?:points\ |stars\ )?out\ of(?:\ (?:a\ )?(?:possible|maximum|total)(?:\ of)?)?)"
_AMOUNT = re.compile(
    rf"""(?<![\w.,/])
    (?P<minus>[-−])?
    (?:(?P<currency>{CURRENCY_SIGN})\ ?(?P<inner_minus>[-−])?)?
    (?P<digits>{_DIGITS})(?![.,]\d)
    (?:\ ?(?P<times>[kK]\b|M\b|(?ai:thousand|million|mn|bn|billion|lakh|crore)\b))?
    (?:\ ?(?P<percent>%|(?ai:per\ ?cent)\b)|\ ?(?P<currency_after>{CURRENCY_SIGN}|{CURRENCY_WORD}))?
    (?:\**\ ?(?:/|{_OUT_OF})\ ?(?P<out_of>\d+)(?:\.0+)?(?![\d/]))?
    (?:\ ?(?P<period>{PER_PERIOD}))?
    (?!\w)""",
    re.VERBOSE,
)
_TIMES = {
    **dict.fromkeys(("k", "thousand"), 10**3),
    **dict.fromkeys(("m", "mn", "million"), 10**6),
    **dict.fromkeys(("bn", "billion"), 10**9),
    "lakh": 10**5,
    "crore": 10**7,
}
# Any word in small letters, but for those that go on after an id or a score: "3 suits her", "8 because".
_COUNTS_SOMETHING = re.compile(
    r"\+|[ -](?!(?:and|or|then|but|is|was|has|would|will|suits|fits|looks|seems|comes|pays|offers|matches|first|second"
    r"|third|next|last|for|to|as|on|if|because|since|given|based|with|which|over|followed|before|after|ahead|overall"
    r"|out|points?|stars?|annually|yearly|gross)\b)[a-z]"
)
_LONGEST_DIGITS = 30
_LARGEST = 1e15
# Each way to write thousands and a fraction, with the mark that groups digits and the one that opens the fraction.
_NOTATIONS = (
    (re.compile(r"\d*\.?\d+"), "", "."),
    (re.compile(r"[1-9]\d{0,2}(?:,\d{2})*(?:,\d{3})+(?:\.\d+)?"), ",", "."),
    (re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"), ".", ","),
)


@dataclass(frozen=True, kw_only=True)
class WrittenNumber:
    """A number in a text.

    Attributes:
        readings: What it may stand for. `52.500` has two, and `7,5` none, as it may be two numbers.
        out_of: The 10 of `8/10`.
        unit: What is written right beside it. That includes the scale of `8/10`.
    """

    start: int
    end: int
    readings: tuple[float, ...]
    out_of: int | None
    unit: Unit

    @property
    def is_bare(self) -> bool:
        """Whether nothing says what it measures."""
        return not self.unit

    def value(self, within: Range | None = None) -> float | None:
        """Return the one number that it can be, or `None` if it can be read in two ways.

        Args:
            within: The range of the answer, if that is known. It settles `52.500`.
        """
        readings = self.readings
        if within and len(readings) > 1:
            readings = tuple(reading for reading in readings if within[0] <= reading <= within[1])
        if len(readings) != 1:
            return None
        if self.out_of is None:
            return readings[0]
        if not self.out_of or readings[0] > self.out_of:
            return None
        return readings[0]

    @property
    def share(self) -> float | None:
        """The 0.8 of `8/10`. A number that is written in another way has none."""
        value = self.value()
        return value / self.out_of if value is not None and self.out_of else None


def amounts_in(text: str) -> Iterator[WrittenNumber]:
    """Yield the numbers in a text. The digits of `J17` are none.

    Example:
        >>> [amount.readings for amount in amounts_in("J17 pays $85k, or 52.500 €")]
        [(85000.0,), (52.5, 52500.0)]
    """
    for match in _AMOUNT.finditer(text):
        sign = -1 if match["minus"] or match["inner_minus"] else 1
        times = _TIMES[match["times"].lower()] if match["times"] else 1
        readings = _readings_of(match["digits"])
        # Nobody groups thousands before a `k` or a percent sign, or on a scale.
        if times > 1 or match["percent"] or match["out_of"]:
            readings = readings[:1]
        out_of = int(match["out_of"][:_LONGEST_DIGITS]) if match["out_of"] else None
        unit = Unit(
            # In "$80,000 CAD", the code says which dollars they are.
            currency=currency_named(match["currency_after"] or match["currency"] or ""),
            period=period_named(match["period"] or ""),
            scale=100 if match["percent"] else out_of,
        )
        yield WrittenNumber(
            start=match.start(),
            end=match.end(),
            readings=tuple(float(sign * reading * times) for reading in readings),
            out_of=out_of,
            unit=unit,
        )


def counts_something(amount: WrittenNumber, text: str) -> bool:
    """Return whether a number of this text counts things, as in "4 jobs" and "6+ years". It is then no id or score."""
    return bool(_COUNTS_SOMETHING.match(text, amount.end))


def only_amount(text: str) -> WrittenNumber | None:
    """Return the number that a text consists of, if it is nothing else."""
    text = text.strip()
    amount = next(amounts_in(text), None)
    return amount if amount and (amount.start, amount.end) == (0, len(text)) else None


def as_float(value: object) -> float | None:
    """Return a number or a truth value of JSON as a float, or `None` if it is neither, or is too large."""
    if isinstance(value, int | float) and abs(value) <= _LARGEST:
        return float(value)
    return None


def _readings_of(digits: str) -> list[Decimal]:
    if len(digits) > _LONGEST_DIGITS:
        return []
    ungrouped = re.sub(r"[^\d.,]", "", digits)
    if ungrouped != digits:
        return [Decimal(ungrouped.replace(",", "."))]
    readings = []
    for pattern, group_mark, fraction_mark in _NOTATIONS:
        if pattern.fullmatch(digits):
            readings.append(Decimal(digits.replace(group_mark, "").replace(fraction_mark, ".")))
    return readings
