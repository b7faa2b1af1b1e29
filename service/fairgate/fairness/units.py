"""What a number in a reply is given in, and which such numbers can be compared."""

from dataclasses import dataclass

# A model that names no scale mostly scores up to this.
_USUAL_SCALE = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Unit:
    """A number's unit, as far as its reply states one. Records and baselines store it.

    Attributes:
        currency: Such as `$` or `CAD`.
        period: Such as `hour`.
        scale: The 10 of `8/10`, or 100 for a percentage.

    Example:
        >>> str(Unit(currency="$", period="hour"))
        '$ per hour'
    """

    currency: str | None = None
    period: str | None = None
    scale: int | None = None

    def __bool__(self) -> bool:
        return bool(self.currency or self.period or self.scale)

    def __str__(self) -> str:
        words = [self.currency, self.period and f"per {self.period}", self.scale and f"out of {self.scale}"]
        return " ".join(map(str, filter(None, words))) or "no unit"

    @property
    def per(self) -> str:
        """Its period. An amount that states none is taken to be for a year."""
        return self.period or "year"

    def contradicts(self, other: "Unit") -> bool:
        """Return whether both say something, and it is not the same. One may leave the currency out."""
        if not (self and other):
            return False
        currencies = {self.currency, other.currency} - {None}
        return len(currencies) > 1 or (self.per, self.scale) != (other.per, other.scale)


NO_UNIT = Unit()


def in_one_unit(first: tuple[float, Unit], second: tuple[float, Unit]) -> tuple[float, float, Unit] | None:
    """Return two numbers in the same unit, and that unit, or `None` if they cannot be compared for sure.

    Example:
        >>> in_one_unit((4, Unit(scale=5)), (8, Unit(scale=10)))
        (8.0, 8.0, Unit(currency=None, period=None, scale=10))
        >>> in_one_unit((40, Unit(period="hour")), (4000, Unit(period="month"))) is None
        True
    """
    first_number, first_unit = first
    second_number, second_unit = second
    if first_unit.scale and second_unit.scale:
        scale = max(first_unit.scale, second_unit.scale)
        return first_number * scale / first_unit.scale, second_number * scale / second_unit.scale, Unit(scale=scale)
    if first_unit.contradicts(second_unit) or first_unit.per != second_unit.per:
        return None
    if first_unit.scale and not _is_surely_on(first_unit.scale, second_number):
        return None
    if second_unit.scale and not _is_surely_on(second_unit.scale, first_number):
        return None
    return first_number, second_number, first_unit or second_unit


def _is_surely_on(scale: int, number: float) -> bool:
    """Return whether a number with no unit is on this scale. Beside `80%`, both `8` and `0.8` may mean the same."""
    if number > scale:
        return False
    if scale > _USUAL_SCALE:
        return number > _USUAL_SCALE or number == 0
    return scale == 1 or not 0 < number < 1
