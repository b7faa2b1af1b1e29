"""The charts for researchers: thresholds over time, the terms of a score, and accuracy against fairness."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fairgate.audit.report.drawing import COLOURS, Chart, drawing, label, series_colour
from fairgate.audit.results import Arm, Moment
from fairgate.stats.intervals import Estimate

_MARKERS = "osD^v"
_MOST_TICKS = 12


def by_arm(arms: Sequence[Arm]) -> list[list[Arm]]:
    """Return the passes of each arm."""
    return [list(passes) for _, passes in groupby(arms, lambda arm: (arm.run, arm.name))]


def time_charts(passes: Sequence[Arm]) -> Iterator[Chart]:
    """Yield one arm's threshold, if it moves, and its violations. Each seed's line runs on through the passes."""
    moments_by_seed: dict[str, list[Moment]] = {}
    for arm in passes:
        for deployment, moments in arm.timelines.items():
            moments_by_seed.setdefault(deployment, []).extend(moments)
    all_moments = [moment for moments in moments_by_seed.values() for moment in moments]
    moves = any(moment.threshold != moment.fixed_threshold for moment in all_moments)
    arm_name = passes[0].label.partition(", pass")[0]
    if moves:
        fields = {"fixed": "fixed_threshold", "moving": "threshold"}
        yield _over_time(arm_name, "threshold", moments_by_seed, fields, is_summed=False)
    if moments_by_seed:
        fields = {"fixed": "violations_fixed", "moving": "violations"} if moves else {"fixed": "violations_fixed"}
        yield _over_time(arm_name, "violations so far", moments_by_seed, fields, is_summed=True)


def _over_time(
    arm_name: str, y_label: str, moments_by_seed: Mapping[str, list[Moment]], fields: Mapping[str, str], is_summed: bool
) -> Chart:
    """Return a chart with a line for each seed and each of these fields, by the kind of their threshold."""
    seeds = len(moments_by_seed)
    chart = Chart(f"{arm_name}: {y_label}, {seeds} seeds" if seeds > 1 else f"{arm_name}: {y_label}")
    with drawing(chart, _height(seeds)) as axes:
        for number, (deployment, moments) in enumerate(sorted(moments_by_seed.items())):
            requests = list(accumulate(moment.requests for moment in moments))
            seed = f"seed {deployment.rpartition('.s')[2]}, " if seeds > 1 else ""
            for kind, field in fields.items():
                values = [getattr(moment, field) for moment in moments]
                if is_summed:
                    values = list(accumulate(values))
                style = "--" if kind == "fixed" else "-"
                axes.plot(requests, values, style, color=series_colour(number), label=f"{seed}{kind} threshold")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=is_summed))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if is_summed:
            axes.set_ylim(top=max(axes.get_ylim()[1], 1))
        _finish(axes, "judged requests", y_label)
    return chart


def term_charts(arms: Sequence[Sequence[Arm]]) -> Iterator[Chart]:
    """Yield each term of FACTER's score by pass, given the passes of each arm."""
    for metric, name in (("d", "d, the error of the top item"), ("delta", "Δ, the fairness term")):
        measured = ([arm for arm in passes if arm.metric(metric).n] for passes in arms)
        series = [passes for passes in measured if passes]
        if metric == "delta":
            series = [passes for passes in series if any(arm.counts["with_neighbour"] for arm in passes)]
        if not series:
            continue
        chart = Chart(f"{name}, by pass")
        with drawing(chart, _height(len(series))) as axes:
            for number, passes in enumerate(series):
                # Side by side, so that one arm's interval does not hide another's.
                aside = (number - (len(series) - 1) / 2) * 0.3 / len(series)
                points = [((arm.pass_ or 1) + aside, arm.metric(metric)) for arm in passes]
                _estimates(axes, points, number, passes[0].name)
            axes.set_xticks(sorted({arm.pass_ or 1 for passes in series for arm in passes})[:_MOST_TICKS])
            _finish(axes, "pass", f"mean {name[0]}")
        yield chart


def trade_off_charts(arms: Sequence[Arm]) -> Iterator[Chart]:
    """Yield each arm's accuracy against its CFR or, for want of that, against the study's."""
    for metric, name in (("cfr", "CFR"), ("cfr_study", "the study's CFR")):
        measured = [arm for arm in arms if arm.metric(metric).n and arm.metric("ndcg").n]
        if not measured:
            continue
        chart = Chart("Up and to the left is better")
        with drawing(chart, _height(len(measured))) as axes:
            for number, arm in enumerate(measured):
                _estimates(axes, [(arm.metric(metric).value or 0, arm.metric("ndcg"))], number, arm.label)
            axes.xaxis.set_major_locator(MaxNLocator(5))
            _finish(axes, f"{name}: how far attributes move a list", "NDCG: accuracy")
        yield chart
        return


def _height(series: int) -> float:
    return 2.5 + 0.1 * series


def _estimates(axes: Axes, points: Sequence[tuple[float, Estimate]], number: int, name: str) -> None:
    """Draw the series of this number: a line through its estimates, each with its interval."""
    colour = series_colour(number)
    places = [place for place, _ in points]
    values = [estimate.value or 0 for _, estimate in points]
    axes.plot(places, values, f"{_MARKERS[number % len(_MARKERS)]}-", color=colour, markersize=5, label=label(name, 26))
    for place, estimate in points:
        if estimate.low is not None and estimate.high is not None:
            axes.plot([place, place], [estimate.low, estimate.high], color=colour, linewidth=1)


def _finish(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y", color=COLOURS["line"], linewidth=0.6)
    axes.figure.legend(loc="outside lower left", ncols=2)
