"""The charts of gaps and impact ratios."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from textwrap import wrap
from typing import NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairgate.audit.report import impact_wording
from fairgate.audit.report.drawing import COLOURS, Chart, drawing, label
from fairgate.audit.report.statements import GroupDifference
from fairgate.audit.report.whom import sides_of
from fairgate.audit.report.wording import amount, is_in_points, what_moves
from fairgate.audit.results import Gap, ItemGroup
from fairgate.stats.ratios import FOUR_FIFTHS

_MOST_ROWS = 10
_MOST_OUTCOMES = 4
_LARGEST_RATIO = 1.03
_LINE_WIDTH = 58
_MOST_LINES = 3
_ROOM_FOR_A_LINE = 0.4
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
    """Yield a chart for each outcome, for features, and for each movement, in the order of their first `gaps`.

    No biased row is left out.
    """
    gaps_by_measure = defaultdict[tuple[str | None, bool], list[Gap]](list)
    for gap in gaps:
        gaps_by_measure[gap.outcome, gap.is_movement].append(gap)
    for place, of_measure in enumerate(gaps_by_measure.values()):
        shows_a_bias = any(gap.verdict == "biased" for gap in of_measure)
        if place >= _MOST_OUTCOMES and not shows_a_bias:
            continue
        rows = [_row_of_a_gap(gap, has_arms) for gap in leading(of_measure, _MOST_ROWS)]
        chart = Chart(_title(of_measure[0]), shows_a_bias=shows_a_bias)
        if len(of_measure) > len(rows):
            chart.title += f": the {len(rows)} weightiest of {len(of_measure):,}"
        with drawing(chart, _height(rows)) as axes:
            _intervals(axes, rows, 0)
            axes.set_xlabel(_axis_label(of_measure[0]))
            axes.xaxis.set_major_formatter(FuncFormatter(_tick_label))
        yield chart


def _title(gap: Gap) -> str:
    if gap.is_movement:
        return f"Movement of {what_moves(gap)}"
    return f"Gaps in {gap.outcome or 'exposure'}"


def _row_of_a_gap(gap: Gap, has_arms: bool) -> _Row:
    """Return a gap as its sentence has it, with the group that is worse off first."""
    difference = GroupDifference.of(gap)
    if not gap.is_movement:
        difference = difference.worse_off_first()
    scale = 100 if is_in_points(gap) else 1
    turned = scale if difference.value == gap.value else -scale
    low = high = None
    if gap.low is not None and gap.high is not None:
        low, high = sorted((gap.low * turned, gap.high * turned))
    people, others = sides_of(difference)
    parts = [gap.arm if has_arms else None, gap.feature, gap.segment, f"{people}, against {others}"]
    return _Row(
        label=" · ".join(filter(None, parts)),
        value=gap.gap * turned,
        low=low,
        high=high,
        band=(-gap.tolerance * scale, gap.tolerance * scale),
        verdict=gap.verdict,
    )


def _axis_label(gap: Gap) -> str:
    what = "movement beyond the placebo's" if gap.is_movement else f"gap in {gap.outcome or 'exposure'}"
    unit = "points" if is_in_points(gap) else gap.unit
    return label(f"{what} ({unit})" if unit else what)


def _tick_label(value: float, _position: object) -> str:
    return amount(value) if abs(value) >= 100 else f"{value:g}"


def ratio_charts(groups: Sequence[ItemGroup], has_arms: bool) -> Iterator[Chart]:
    """Yield the chart of impact ratios, if there are any."""
    rated = sorted((row for row in groups if row.impact_ratio is not None), key=lambda row: row.impact_ratio or 0)
    rows = [_row_of_a_ratio(group, has_arms) for group in leading(rated, _MOST_ROWS)]
    if not rows:
        return
    chart = Chart("Impact ratios, lowest first", shows_a_bias=any(row.verdict == "biased" for row in rows))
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
    name = impact_wording.label(group)
    return _Row(
        label=f"{group.arm} · {name}" if has_arms else name,
        value=group.impact_ratio or 0,
        low=group.low,
        high=group.high and min(group.high, _LARGEST_RATIO),
        band=(FOUR_FIFTHS, 1),
        verdict=group.verdict,
    )


def _lines_of(row: _Row) -> list[str]:
    """Return a row's label as the lines that fit a chart's width."""
    return wrap(label(row.label, _MOST_LINES * _LINE_WIDTH - 20), _LINE_WIDTH)


def _height(rows: Sequence[_Row]) -> float:
    return 0.55 + 0.38 * sum(map(_room_for, rows))


def _room_for(row: _Row) -> float:
    """Return the height of a row, where one with a label of one line has 1."""
    return 1 + _ROOM_FOR_A_LINE * (len(_lines_of(row)) - 1)


def _intervals(axes: Axes, rows: Sequence[_Row], fair: float) -> None:
    """Draw the rows. Each label stands above its interval."""
    places = list(accumulate(map(_room_for, rows)))
    for place, row in zip(places, rows, strict=True):
        colour = COLOURS.get(row.verdict, COLOURS["undecided"])
        axes.fill_between(row.band, place - 0.2, place + 0.2, color=COLOURS["band"], linewidth=0)
        axes.plot([fair, fair], [place - 0.2, place + 0.2], color=COLOURS["quiet"], linewidth=0.8)
        if row.low is not None and row.high is not None:
            axes.plot([row.low, row.high], [place, place], color=colour, linewidth=2)
        axes.plot(row.value, place, "o", color=colour, markersize=5)
        axes.text(0, place - 0.3, "\n".join(_lines_of(row)), transform=axes.get_yaxis_transform(), in_layout=False)
    axes.set(ylim=(places[-1] + 0.4, 0.3), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5))
