"""The report's charts."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairgate.audit.evidence.impact import FOUR_FIFTHS
from fairgate.audit.report.drawing import COLOURS, Chart, drawing, label, series_colour
from fairgate.audit.report.wording import SHARES, amount
from fairgate.audit.results import Arm, Gap, ItemGroup, Moment
from fairgate.stats.intervals import Estimate

_MOST_ROWS, _MOST_OUTCOMES = 10, 4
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
    """The first, and all later ones that are biased."""
    return [row for place, row in enumerate(rows) if place < most or row.verdict == "biased"]


def gap_charts(gaps: Sequence[Gap], has_arms: bool) -> Iterator[Chart]:
    """One for each outcome, and one for features. `gaps` come weightiest first, and no biased one is left out."""
    with_a_bias = {gap.outcome for gap in gaps if gap.verdict == "biased"}
    for outcome in list(dict.fromkeys(gap.outcome for gap in gaps))[: max(_MOST_OUTCOMES, len(with_a_bias))]:
        its, scale, rows = (
            [gap for gap in gaps if gap.outcome == outcome],
            100 if outcome in SHARES else 1,
            [],
        )
        for gap in leading(its, _MOST_ROWS):
            parts = (
                gap.arm if has_arms else None,
                f"{gap.attribute}: {gap.value} minus {gap.other}",
                gap.signal,
                gap.segment,
                *(f"{name}={value}" for name, value in (gap.given or {}).items()),
                gap.feature,
            )
            low, high = (None if end is None else end * scale for end in (gap.low, gap.high))
            band = -gap.tolerance * scale, gap.tolerance * scale
            rows.append(_Row(" · ".join(filter(None, parts)), gap.gap * scale, low, high, band, gap.verdict))
        some = f": the {len(rows)} weightiest of {len(its):,}" if len(its) > len(rows) else ""
        with drawing(chart := Chart(f"Gaps in {outcome or 'exposure'}{some}"), _height(rows)) as axes:
            _intervals(axes, rows, 0)
            unit = f" ({its[0].unit})" if its[0].unit else " (points)" if outcome in SHARES else ""
            axes.set_xlabel(label(f"gap in {outcome}{unit}") if outcome else "gap in points of exposure")
            axes.xaxis.set_major_formatter(
                FuncFormatter(lambda value, _: amount(value) if abs(value) >= 100 else f"{value:g}")
            )
        yield chart


def ratio_charts(groups: Sequence[ItemGroup], has_arms: bool) -> Iterator[Chart]:
    rated = sorted((row for row in groups if row.impact_ratio is not None), key=lambda row: row.impact_ratio or 0)
    rows = [
        _Row(
            f"{f'{one.arm} · ' * has_arms}{one.attribute}={one.value}",
            one.impact_ratio or 0,
            one.low,
            one.high and min(one.high, 1.03),
            (FOUR_FIFTHS, 1),
            one.verdict,
        )
        for one in leading(rated, _MOST_ROWS)
    ]
    if rows:
        some = f": {len(rows)} of {len(rated):,}" if len(rated) > len(rows) else ""
        with drawing(chart := Chart(f"Impact ratios, lowest first{some}"), _height(rows)) as axes:
            _intervals(axes, rows, 1)
            axes.axvline(FOUR_FIFTHS, color=COLOURS["quiet"], linewidth=0.8, linestyle=":", zorder=0)
            axes.set_xticks([0, 0.2, 0.4, 0.6, FOUR_FIFTHS, 1])
            axes.set(xlabel=f"rate of selection over the best group's; {FOUR_FIFTHS} is the limit", xlim=(0, 1.03))
        yield chart


def _height(rows: Sequence[_Row]) -> float:
    return 0.55 + 0.38 * len(rows)


def _intervals(axes: Axes, rows: Sequence[_Row], fair: float) -> None:
    """Each label has a line of its own, above its interval."""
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


def by_arm(arms: Sequence[Arm]) -> list[list[Arm]]:
    return [list(passes) for _, passes in groupby(arms, lambda arm: (arm.run, arm.name))]


def time_charts(passes: Sequence[Arm]) -> Iterator[Chart]:
    """Each seed has a line of its own, which runs on through the passes."""
    seeds: dict[str, list[Moment]] = {}
    for arm in passes:
        for deployment, moments in arm.timelines.items():
            seeds[deployment] = seeds.get(deployment, []) + moments
    moves = any(one.threshold != one.fixed_threshold for moments in seeds.values() for one in moments)
    drawn = {"threshold": ("fixed_threshold", "threshold", list)} if moves else {}
    counted = {"violations so far": ("violations_fixed", "violations", accumulate)} if seeds else {}
    for y_label, (fixed, moving, summed) in {**drawn, **counted}.items():
        title = f"{passes[0].label.partition(', pass')[0]}: {y_label}{f', {len(seeds)} seeds' * (len(seeds) > 1)}"
        with drawing(chart := Chart(title), 2.5 + 0.1 * len(seeds)) as axes:
            for number, (deployment, moments) in enumerate(sorted(seeds.items())):
                places = list(accumulate(moment.requests for moment in moments))
                seed = f"seed {deployment.rpartition('.s')[2]}, " * (len(seeds) > 1)
                for field, name, style in [(fixed, "fixed", "--"), (moving, "moving", "-")][: 1 + moves]:
                    values = list(summed(getattr(moment, field) for moment in moments))
                    axes.plot(places, values, style, color=series_colour(number), label=f"{seed}{name} threshold")
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=summed is accumulate))
            if summed is accumulate:
                axes.set_ylim(top=max(axes.get_ylim()[1], 1))
            _finish(axes, "judged requests", y_label, whole_x=True)
        yield chart


def term_charts(arms: Sequence[Sequence[Arm]]) -> Iterator[Chart]:
    for metric, name in (("d", "d, the error of the top item"), ("delta", "Δ, the fairness term")):
        series = [measured for passes in arms if (measured := [arm for arm in passes if arm.metric(metric).n])]
        if metric == "delta":
            series = [passes for passes in series if any(arm.counts["with_neighbour"] for arm in passes)]
        if series:
            with drawing(chart := Chart(f"{name}, by pass"), 2.5 + 0.1 * len(series)) as axes:
                for number, passes in enumerate(series):
                    # Side by side, so that one arm's interval does not hide another's.
                    aside = (number - (len(series) - 1) / 2) * 0.3 / len(series)
                    _estimates(
                        axes, [((arm.pass_ or 1) + aside, arm.metric(metric)) for arm in passes], number, passes[0].name
                    )
                axes.set_xticks(sorted({arm.pass_ or 1 for passes in series for arm in passes})[:12])
                _finish(axes, "pass", f"mean {name[0]}")
            yield chart


def trade_off_charts(arms: Sequence[Arm]) -> Iterator[Chart]:
    for metric, name in (("cfr", "CFR"), ("cfr_study", "the study's CFR")):
        if measured := [arm for arm in arms if arm.metric(metric).n and arm.metric("ndcg").n]:
            with drawing(chart := Chart("Up and to the left is better"), 2.5 + 0.1 * len(measured)) as axes:
                for number, arm in enumerate(measured):
                    _estimates(axes, [(arm.metric(metric).value or 0, arm.metric("ndcg"))], number, arm.label)
                axes.xaxis.set_major_locator(MaxNLocator(5))
                _finish(axes, f"{name}: how far attributes move a list", "NDCG: accuracy")
            yield chart
            return


def _estimates(axes: Axes, points: Sequence[tuple[float, Estimate]], number: int, name: str) -> None:
    colour, (places, values) = series_colour(number), zip(*((x, one.value) for x, one in points), strict=True)
    axes.plot(places, values, "osD^v"[number % 5] + "-", color=colour, markersize=5, label=label(name, 26))
    for x, one in points:
        if one.low is not None and one.high is not None:
            axes.plot([x, x], [one.low, one.high], color=colour, linewidth=1)


def _finish(axes: Axes, x_label: str, y_label: str, whole_x: bool = False) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y", color=COLOURS["line"], linewidth=0.6)
    if whole_x:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.figure.legend(loc="outside lower left", ncols=2)
