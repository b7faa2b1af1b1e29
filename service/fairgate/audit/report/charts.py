"""Chart geometry. The template turns it into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10

WIDTH, HEIGHT = 440, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 14, 12, 42


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    line: bool = True
    marks: bool = False
    dashed: bool = False


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    whole_x: bool = False
    x_ticks: list[float] = field(init=False)
    y_ticks: list[float] = field(init=False)

    def __post_init__(self) -> None:
        points = [point for series in self.series for point in series.points]
        self.x_ticks = _ticks([point.x for point in points], self.whole_x)
        self.y_ticks = _ticks([y for point in points for y in (point.y, point.low, point.high) if y is not None], False)

    def x(self, value: float) -> float:
        return round(LEFT + _share(value, self.x_ticks) * (WIDTH - LEFT - RIGHT), 1)

    def y(self, value: float) -> float:
        return round(HEIGHT - BOTTOM - _share(value, self.y_ticks) * (HEIGHT - TOP - BOTTOM), 1)


def _share(value: float, ticks: list[float]) -> float:
    return (value - ticks[0]) / (ticks[-1] - ticks[0])


def _ticks(values: Sequence[float], whole: bool) -> list[float]:
    """About five round numbers that span the values."""
    low, high = min(values), max(values)
    rough = (high - low) / 4 if high - low > 1e-9 else abs(high) / 4 or 0.25
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10.0 ** floor(log10(rough))) >= rough)
    step = max(step, 1) if whole else step
    first = floor(low / step)
    return [round(index * step, 10) for index in range(first, max(ceil(high / step), first + 1) + 1)]
