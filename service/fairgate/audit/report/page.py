"""The report as one HTML file, with no script and no outside asset."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairgate.audit import wording
from fairgate.audit.findings import last_passes
from fairgate.audit.report import charts
from fairgate.audit.report.charts import Chart, Point, Series
from fairgate.audit.report.tables import arms_table
from fairgate.audit.results import Arm, Estimate, Report
from fairgate.audit.summary import importance

_FEATURES_SHOWN = 12
_GAPS_SHOWN = 100


def as_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"interval": wording.with_interval, "points": wording.points, "number": wording.number}
    environment.filters |= {"amount": wording.amount, "gap": wording.gap_with_interval}
    by_arm = [list(passes) for _, passes in groupby(report.arms, lambda arm: (arm.run, arm.name))]
    final = last_passes(report.arms)
    return environment.get_template("report.html").render(
        report=report,
        final=final,
        gaps=sorted(report.gaps, key=importance)[:_GAPS_SHOWN],
        wording=wording,
        table=arms_table(report),
        time_charts=[chart for passes in by_arm for chart in _over_time(passes)],
        term_charts=[chart for term in (("d", "d"), ("delta", "Δ")) for chart in _by_pass(by_arm, *term)],
        trade_off=_trade_off(final),
        features_of=_features_of,
        blind=next((arm for arm in final if arm.settings.get("policy") == "blind"), None),
        frame=charts,
    )


def _point(x: float, estimate: Estimate) -> Point:
    return Point(x, estimate.value or 0, estimate.low, estimate.high)


def _over_time(passes: Sequence[Arm]) -> Iterator[Chart]:
    moments = [moment for arm in passes for moment in arm.timeline]
    if not moments:
        return
    places = list(accumulate(moment.requests for moment in moments))

    def series(name: str, values: Sequence[float], dashed: bool = False) -> Series:
        return Series(name, [Point(*pair) for pair in zip(places, values, strict=True)], dashed=dashed)

    name = passes[0].label.partition(", pass")[0]
    counts = [series("at Q⁰", list(accumulate(moment.violations_fixed for moment in moments)), dashed=True)]
    if any(moment.threshold != moment.fixed_threshold for moment in moments):
        fixed = series("Q⁰", [moment.fixed_threshold for moment in moments], dashed=True)
        moving = series("moving Q", [moment.threshold for moment in moments])
        yield Chart(f"{name}: threshold", "judged requests", "threshold", [fixed, moving], whole_x=True)
        counts.append(series("at the moving Q", list(accumulate(moment.violations for moment in moments))))
    yield Chart(f"{name}: violations so far", "judged requests", "violations", counts, whole_x=True)


def _by_pass(by_arm: Sequence[Sequence[Arm]], metric: str, symbol: str) -> Iterator[Chart]:
    measured = [[arm for arm in passes if arm.metric(metric).n] for passes in by_arm]
    series = [
        Series(passes[0].name, [_point(arm.pass_ or 1, arm.metric(metric)) for arm in passes], marks=True)
        for passes in measured
        if passes
    ]
    if series:
        yield Chart(f"Mean {symbol} by pass", "pass", symbol, series, whole_x=True)


def _trade_off(arms: Sequence[Arm]) -> Chart | None:
    for metric, label in (("cfr", "CFR"), ("cfr_study", "the study's CFR")):
        series = [
            Series(arm.label, [_point(unfairness, arm.metric("ndcg"))], line=False, marks=True)
            for arm in arms
            if (unfairness := arm.metric(metric).value) is not None and arm.metric("ndcg").n
        ]
        if series:
            return Chart("Up and to the left is better", label, "NDCG", series)
    return None


def _features_of(arm: Arm) -> list[str]:
    """The features with the strongest evidence in any group."""
    effects = [effect for group in arm.groups for effect in group.effects]
    effects.sort(key=lambda effect: (effect.p_value, -abs(effect.gain.value or 0) * effect.gain.users))
    return list(dict.fromkeys(effect.feature for effect in effects))[:_FEATURES_SHOWN]
