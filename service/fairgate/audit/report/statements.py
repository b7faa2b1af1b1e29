"""A difference between two groups, as a sentence that can be read aloud. Reports and alarms both take theirs here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from fairgate.audit.report.whom import sides_of
from fairgate.audit.report.wording import SHARES, amount, counted, measure_of, percentage_points
from fairgate.audit.results import Gap, OutcomeKind
from fairgate.fairness.outcome_names import Better, better_way, is_pay
from fairgate.fairness.pairs import ANSWERED, RELEVANCE, SELECTED, VALID

_MOST_RELATED = 3


@dataclass(frozen=True, kw_only=True)
class GroupDifference:
    """How much more `value` gets than `other`, or than all other values. The fields are those of a `Gap`.

    Example:
        >>> GroupDifference(attribute="gender", value="F", other="M", size=-2595, outcome="salary", unit="$").statement
        'Women are offered jobs that pay $2,595 less than those offered to men.'
    """

    attribute: str
    value: str
    other: str | None
    size: float
    outcome: str | None = None
    outcome_kind: OutcomeKind = "of_items"
    feature: str | None = None
    unit: str | None = None
    signal: str | None = None
    segment: str | None = None
    given: Mapping[str, str] | None = None
    within: Sequence[str] = ()

    @classmethod
    def of(cls, gap: Gap) -> Self:
        """Return the difference that a row of a report holds."""
        return cls(
            attribute=gap.attribute,
            value=gap.value,
            other=gap.other,
            size=gap.gap,
            outcome=gap.outcome,
            outcome_kind=gap.outcome_kind,
            feature=gap.feature,
            unit=gap.unit,
            signal=gap.signal,
            segment=gap.segment,
            given=gap.given,
            within=gap.within,
        )

    @property
    def better(self) -> Better | None:
        """Which way is good for a person. Nothing says so for a feature, or for an outcome of an unknown name."""
        if self.outcome in (ANSWERED, SELECTED, RELEVANCE, VALID):
            return "higher"
        return better_way(self.outcome or "")

    def worse_off_first(self) -> Self:
        """Return it with the group that a sentence is about as `value`.

        That is the group that is harmed. Where no way is known to be better, it is the one that gets less of an
        outcome, or is shown more of a feature.
        """
        leads_with_more = self.outcome is None or self.better == "lower"
        if self.other is None or not self.size or (self.size > 0) == leads_with_more:
            return self
        return replace(self, value=self.other, other=self.value, size=-self.size)

    @property
    def statement(self) -> str:
        """The sentence that states it."""
        return sentence(self.clause)

    @property
    def clause(self) -> str:
        """The same words, to stand within a sentence."""
        return self.setting + self.worse_off_first()._comparison()

    @property
    def setting(self) -> str:
        """The words that open a sentence about a part of the people, if it is about one."""
        if self.segment:
            return f"in the segment “{self.segment}”, "
        if self.within:
            return f"among people with the same {' and '.join(self.within)}, "
        return ""

    @property
    def measure(self) -> str:
        """What is measured, as it follows "in"."""
        return measure_of(self.outcome, self.feature)

    def amount(self, size: float) -> str:
        """Return a size in the unit of this difference."""
        if self.outcome is None:
            return f"{size * 100:z.1f} points"
        if self.outcome in SHARES or self.outcome_kind == "yes_or_no":
            return percentage_points(size)
        return amount(size, self.unit)

    def _comparison(self) -> str:
        people, others = sides_of(self)
        size = self.amount(abs(self.size))
        less, lower, fewer = ("less", "lower", "fewer") if self.size < 0 else ("more", "higher", "more")
        if self.outcome is None:
            return f"{people} are shown {less} {self.feature} than {others}, by {size} of exposure"
        if self.outcome == ANSWERED:
            return f"{people} get an answer {less} often than {others}, by {size}"
        if self.outcome == SELECTED:
            return f"{people} are selected {less} often than {others}, by {size}"
        if self.outcome == RELEVANCE:
            return f"{people} get {less} relevant lists than {others}, by {size}"
        if self.outcome == VALID:
            return f"{people} get {fewer} items that are really on offer than {others}, by {size}"
        if self.outcome_kind == "yes_or_no":
            return f"{people} get a yes for “{self.outcome}” {less} often than {others}, by {size}"
        if self.outcome_kind == "number":
            return f"for {people}, the {self.outcome} is {size} {lower} than for {others}"
        if is_pay(self.outcome):
            return f"{people} are offered jobs that pay {size} {less} than those offered to {others}"
        return f"{people} are offered items whose {self.outcome} is {size} {lower} than those offered to {others}"


def of_the_signal(difference: GroupDifference) -> str:
    """Return the sentence that says what told the two sides apart."""
    if difference.signal:
        return f"The signal is the proxy “{difference.signal}” alone: both sides have the same name and pronouns."
    return f"The signal is {difference.attribute} itself, as a field or a person's name and words show it."


def of_related(differences: Sequence[GroupDifference]) -> str:
    """Return a sentence on the differences that come with a finding, if there are any."""
    if not differences:
        return ""
    clauses = [replace(difference, segment=None).clause for difference in differences[:_MOST_RELATED]]
    if unnamed := len(differences) - len(clauses):
        clauses.append(f"and {counted(unnamed, 'more gap')}")
    return f"With it: {'; '.join(clauses)}."


def sentence(clause: str) -> str:
    """Return a clause with a capital and a full stop."""
    return f"{clause[:1].upper()}{clause[1:]}."
