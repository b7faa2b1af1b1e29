"""The report as one HTML file, with no script and no outside asset."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from itertools import chain, groupby, repeat
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from fairgate.audit.inputs.settings_text import as_toml, chosen_in
from fairgate.audit.report import charts, impact_wording, research_charts, sentences, summary_of_results, wording
from fairgate.audit.report.findings import MOST_NAMED, findings_in, importance
from fairgate.audit.report.standings import standings
from fairgate.audit.report.statements import GroupDifference, of_the_signal
from fairgate.audit.report.tables import arms_table, remedies_table
from fairgate.audit.report.whom import people_of, sides_of
from fairgate.audit.results import Arm, Report, last_passes
from fairgate.fairness.coverage import EXPLANATIONS
from fairgate.guard.settings import DeploymentSettings

_GAPS_SHOWN = 40
_COMBINATIONS_SHOWN = 12
_GROUPS_SHOWN = 60


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"interval": wording.with_interval, "points": wording.points, "number": wording.number}
    environment.filters |= {"amount": wording.amount, "gap": wording.gap_with_interval, "count": "{:,}".format}
    environment.filters |= {"labelled": _with_labelled_cells, "toml": as_toml, "with_code": _with_code}
    return environment.get_template("report.html")


def as_html(report: Report) -> str:
    """Return the text of `report.html`."""
    final = last_passes(report.arms)
    passes = research_charts.by_arm(report.arms)
    made_at = datetime.fromisoformat(report.generated_at)
    gaps = sorted(report.all_gaps, key=importance)
    combinations = sorted(report.combinations, key=importance)
    has_arms = len(report.arms) > 1
    labels = [arm.label for arm in final]
    has_facter = any(arm.run or arm.counts["judged"] or arm.settings.get("policy") == "facter" for arm in final)
    findings = findings_in(row for row in report.all_rows if row.arm in labels)
    charted = [*findings, *(gap for gap in gaps if gap.arm in labels and gap not in findings)]
    biased_parts = [row for row in impact_wording.weightiest(report.closer_looks) if row.verdict == "biased"]
    ratios = [*report.item_groups, *biased_parts[:MOST_NAMED]]
    lead_charts = [*charts.gap_charts(charted, has_arms), *charts.ratio_charts(ratios, has_arms)]
    groups = standings(final, report.all_rows)
    return _template().render(
        report=report,
        made_on=wording.period(made_at.timestamp(), made_at.timestamp()),
        final=final,
        has_arms=has_arms,
        gaps=charts.leading(gaps, _GAPS_SHOWN),
        combinations=charts.leading(combinations, _COMBINATIONS_SHOWN),
        movements=charts.leading(sorted(report.movements, key=importance), _COMBINATIONS_SHOWN),
        changes_shown=report.comparison[:_GAPS_SHOWN],
        people_of=people_of,
        sides_of=sides_of,
        difference_of=GroupDifference.of,
        of_the_signal=of_the_signal,
        headline=sentences.headline,
        own_gaps={(gap.arm, gap.about): gap for gap in report.own_gaps},
        guards={guard for arm in final if (guard := wording.guard_of(arm.settings))},
        is_all_guarded=all(wording.guard_of(arm.settings) for arm in final),
        is_scored=any(arm.counts["judged"] for arm in report.arms),
        examples=[(gap, list(pairs)) for gap, pairs in groupby(report.examples, lambda example: example.gap)],
        causes={cause.gap.about: cause for cause in report.causes},
        remedies=remedies_table(report) if report.remedies else [],
        groups=groups[:_GROUPS_SHOWN],
        group_count=len(groups),
        wording=wording,
        impact_wording=impact_wording,
        law=summary_of_results,
        why_not_varied=EXPLANATIONS,
        table=arms_table(report),
        lead_charts=sorted(lead_charts, key=lambda chart: not chart.shows_a_bias),
        time_charts=[chart for of_an_arm in passes for chart in research_charts.time_charts(of_an_arm)],
        term_charts=list(research_charts.term_charts(passes)),
        trade_off_charts=list(research_charts.trade_off_charts(final)),
        blind=next((arm for arm in final if arm.settings.get("policy") == "blind"), None),
        spreads=[(arm, suffix) for arm in final if has_facter for suffix in _spreads(arm)],
        defined=partial(_defined, report.arms),
        chosen_settings=_chosen_settings,
    )


def _with_code(line: str) -> Markup:
    """Return a line as HTML, with each setting or command that stands between backticks as code."""
    return Markup(re.sub(r"`([\w .=-]+)`", r"<code>\1</code>", str(escape(line))))


def _with_labelled_cells(rows: Markup, headers: Sequence[str]) -> Markup:
    """Return the rows with each cell's header in it, which a phone shows. Users' text holds no tag by now."""

    def labelled(row: str) -> str:
        labels = chain(headers[1:], repeat(""))
        return re.sub("<td", lambda _: f'<td data-label="{escape(next(labels))}"', row)

    return Markup("<tr".join(map(labelled, str(rows).split("<tr"))))


def _defined(arms: list[Arm], columns: dict[str, str]) -> tuple[list[Arm], dict[str, str]]:
    """Return the rows and the columns of a table that hold any figure."""
    rows = [arm for arm in arms if any(arm.metric(name).n for name in columns)]
    return rows, {name: title for name, title in columns.items() if any(arm.metric(name).n for arm in rows)}


def _spreads(arm: Arm) -> list[str]:
    """Return what follows `snsr` in the names of those figures that are defined."""
    names = (name for name in arm.metrics if name.partition(".")[0] == "snsr")
    return [name.removeprefix("snsr") for name in names if arm.metric(name).n or arm.metric(f"fairllm_{name}").n]


def _chosen_settings(arm: Arm) -> dict[str, Any]:
    score = {"score": arm.settings["score"]} if arm.counts["judged"] and "score" in arm.settings else {}
    return score | chosen_in(DeploymentSettings.model_validate(arm.settings | {"note": None}))
