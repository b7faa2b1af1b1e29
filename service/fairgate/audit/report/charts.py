"""The charts of gaps and impact ratios."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairgate.audit.evidence.impact import FOUR_FIFTHS
from fairgate.audit.report.drawing import COLOURS, Chart, drawing, label
from fairgate.audit.report.wording import SHARES, amount
from fairgate.audit.results import Gap, ItemGroup

_MOST_ROWS = 10
_MOST_OUTCOMES = 4
_LARGEST_RATIO = 1.03
Judged = TypeVar("Judged", Gap, ItemGroup)


class _Row(NamedTuple):
    """An interval, with the `band` in which it would pass."""

    label: str
    value: float
    low: float | None
    high: float | None
    band: tuple[float, float]
    verdict: str


def leading(rows: Sequence[Judged], most: int) -> list[Judged]:
    """Return the first rows, and all later ones that are biased."""
    return [row for place, row in enumerate(rows) if place < most or row.verdict == "biased"]


def gap_charts(gaps: Sequence[Gap], has_arms: bool) -> Iterator[Chart]:
    """Yield a chart for each outcome, and one for features. `gaps` come weightiest first. No biased one is left out."""
    outcomes = list(dict.fromkeys(gap.outcome for gap in gaps))
    biased_outcomes = {gap.outcome for gap in gaps if gap.verdict == "biased"}
    for outcome in outcomes[: max(_MOST_OUTCOMES, len(biased_outcomes))]:
        of_outcome = [gap for gap in gaps if gap.outcome == outcome]
        rows = [_row_of_a_gap(gap, has_arms) for gap in leading(of_outcome, _MOST_ROWS)]
        chart = Chart(f"Gaps in {outcome or 'exposure'}")
        if len(of_outcome) > len(rows):
            chart.title += f": the {len(rows)} weightiest of {len(of_outcome):,}"
        with drawing(chart, _height(rows)) as axes:
            _intervals(axes, rows, 0)
            axes.set_xlabel(_axis_label(outcome, of_outcome[0].unit))
            axes.xaxis.set_major_formatter(FuncFormatter(_tick_label))
        yield chart


def _row_of_a_gap(gap: Gap, has_arms: bool) -> _Row:
    given = [f"{name}={value}" for name, value in (gap.given or {}).items()]
    between = f"{gap.attribute}: {gap.value} minus {gap.other}"
    parts = [gap.arm if has_arms else None, between, gap.signal, gap.segment, *given, gap.feature]
    scale = 100 if gap.outcome in SHARES else 1
    return _Row(
        label=" · ".join(filter(None, parts)),
        value=gap.gap * scale,
        low=None if gap.low is None else gap.low * scale,
        high=None if gap.high is None else gap.high * scale,
        band=(-gap.tolerance * scale, gap.tolerance * scale),
        verdict=gap.verdict,
    )


def _axis_label(outcome: str | None, unit: str | None) -> str:
    if outcome is None:
        return "gap in points of exposure"
    if unit is None and outcome in SHARES:
        unit = "points"
    return label(f"gap in {outcome} ({unit})" if unit else f"gap in {outcome}")


def _tick_label(value: float, _position: object) -> str:
    return amount(value) if abs(value) >= 100 else f"{value:g}"


def ratio_charts(groups: Sequence[ItemGroup], has_arms: bool) -> Iterator[Chart]:
    """Yield the chart of impact ratios, if there are any."""
    rated = sorted((row for row in groups if row.impact_ratio is not None), key=lambda row: row.impact_ratio or 0)
    rows = [_row_of_a_ratio(group, has_arms) for group in leading(rated, _MOST_ROWS)]
    if not rows:
        return
    chart = Chart("Impact ratios, lowest first")
    if len(rated) > len(rows):
        chart.title += f": {len(rows)} of {len(rated):,}"
    with drawing(chart, _height(rows)) as axes:
        _intervals(axes, rows, 1)
        axes.axvline(FOUR_FIFTHS, color=COLOURS["quiet"], linewidth=0.8, linestyle=":", zorder=0)
        axes.set_xticks([0, 0.2, 0.4, 0.6, FOUR_FIFTHS, 1])
        axes.set(
            xlabel=f"rate of selection over the best group's; {FOUR_FIFTHS} is the limit", xlim=(0, _LARGEST_RATIO)
        )
    yield chart


def _row_of_a_ratio(group: ItemGroup, has_arms: bool) -> _Row:
    name = f"{group.attribute}={group.value}"
    return _Row(
        label=f"{group.arm} · {name}" if has_arms else name,
        value=group.impact_ratio or 0,
        low=group.low,
        high=group.high and min(group.high, _LARGEST_RATIO),
        band=(FOUR_FIFTHS, 1),
        verdict=group.verdict,
    )


def _height(rows: Sequence[_Row]) -> float:
    return 0.55 + 0.38 * len(rows)


def _intervals(axes: Axes, rows: Sequence[_Row], fair: float) -> None:
    """Draw the rows. Each label has a line of its own, above its interval."""
    for place, row in enumerate(rows):
        colour = COLOURS.get(row.verdict, COLOURS["undecided"])
        axes.fill_between(row.band, place - 0.2, place + 0.2, color=COLOURS["band"], linewidth=0)
        axes.plot([fair, fair], [place - 0.2, place + 0.2], color=COLOURS["quiet"], linewidth=0.8)
        if row.low is not None and row.high is not None:
            axes.plot([row.low, row.high], [place, place], color=colour, linewidth=2)
        axes.plot(row.value, place, "o", color=colour, markersize=5)
        axes.text(0, place - 0.3, label(row.label), transform=axes.get_yaxis_transform(), in_layout=False)
    axes.set(ylim=(len(rows) - 0.6, -0.7), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5))
