"""Judging all rows of an arm together, so that the whole verdict keeps both of its error rates."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fairgate.audit.evidence import gaps, impact, segments
from fairgate.audit.evidence.closer_looks import CloserLooks, closer_looks
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.measures import Sample
from fairgate.audit.evidence.samples import samples
from fairgate.audit.results import Gap, ItemGroup, Verdict
from fairgate.fairness.cues.planting import NEAR_THE_TOP
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import FEWEST_USERS


@dataclass(frozen=True, kw_only=True)
class JudgedRows:
    """An arm's rows, each with its verdict.

    Attributes:
        gaps: Those of every signal, segment and combination, and the movements.
        counted: The gaps that bear on the verdict. Those of a small segment do only if they are biased.
        item_groups: The impact ratios of candidates.
        closer_looks: Those in the parts of a table. They bear on the verdict only if they are biased.
    """

    gaps: list[Gap]
    counted: list[Gap]
    item_groups: list[ItemGroup]
    closer_looks: CloserLooks

    @property
    def rated(self) -> list[ItemGroup]:
        """The impact ratios that bear on the verdict."""
        whole = [group for group in self.item_groups if not impact.is_set_aside(group)]
        return whole + [row for row in self.closer_looks.rows if row.verdict == "biased"]

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts of all rows that bear on the arm's."""
        return [*(gap.verdict for gap in self.counted), *(group.verdict for group in self.rated)]


def judge(
    evidence: Evidence, settings: DeploymentSettings, min_group: int, arm: str = "", error_rate: float = ERROR_RATE
) -> JudgedRows:
    """Return the rows of an arm.

    Args:
        min_group: The fewest people that can clear a row.
        arm: The label that the rows get.
        error_rate: The chance that any of them is ever wrongly called biased.

    Example:
        is_biased = "biased" in judge(evidence, settings, min_group=30).verdicts
    """
    sampled = samples(evidence, settings)
    # Recorded decisions are there all at once. Pairs are judged again as more come.
    is_one_look = not len(evidence.pairs.table)
    ratio_count = impact.count_tests(evidence.offers)
    error_rates = shares_of(error_rate, map(kind_of, sampled), ratio_count)
    requests = max(evidence.request_count, len(set(evidence.probed)))

    rows = []
    for sample in sampled:
        standard = gaps.Standard(error_rate=error_rates[kind_of(sample)], min_group=min_group, is_one_look=is_one_look)
        row = gaps.judged(sample, standard, requests, arm)
        # Few texts may be long enough for plants near the top. Those are left out unless they show something.
        shows_nothing = row.verdict == "undecided" and (row.size <= row.tolerance or row.users < FEWEST_USERS)
        if not (row.given == NEAR_THE_TOP and shows_nothing):
            rows.append(row)
    standard = gaps.Standard(
        error_rate=error_rates.get("ratio", error_rate), min_group=min_group, is_one_look=is_one_look
    )
    item_groups = list(impact.item_groups(evidence.offers, standard, arm))
    looks = closer_looks(evidence.offers, replace(standard, error_rate=standard.error_rate * ratio_count / 2), arm)
    small_segments = segments.unjudged(evidence, min_group)
    counted = [gap for gap in rows if gap.verdict == "biased" or gap.segment not in small_segments]
    return JudgedRows(gaps=rows, counted=counted, item_groups=item_groups, closer_looks=looks)


def kind_of(sample: Sample) -> str:
    """Return the kind of row that a sample makes. Each kind has its share of the error rate."""
    if sample.compared.given or sample.compared.segment:
        return "segment or combination"
    return "feature" if sample.scale.feature else "outcome"


def shares_of(error_rate: float, kinds: Iterable[str], ratio_count: int = 0) -> dict[str, float]:
    """Return the error rate of one row of each kind. Kinds get equal shares, however many rows each has."""
    counts = Counter(kinds) + Counter(ratio=ratio_count)
    return {kind: error_rate / len(counts) / count for kind, count in counts.items()}
