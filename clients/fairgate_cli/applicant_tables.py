"""Reading a spreadsheet with a row for each applicant: their groups, and a decision or a score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairgate.audit.applicants import Applicant
from fairgate.common.spelling import is_missing, plain
from fairgate.fairness.outcome_names import may_be_bad, speaks_of_success
from fairgate_cli.table_columns import read_ages, read_people
from fairgate_client.datasets.cells import read_id, read_label
from fairgate_client.datasets.scores import read_scores
from fairgate_client.datasets.sheets import MissingColumn, Sheet, plain_name
from fairgate_client.datasets.totals import without_totals
from fairgate_client.datasets.workbooks import WORKBOOKS, Workbook
from fairgate_client.errors import DataError

_SAYS_SELECTED = frozenset(("selected", "shortlisted", "hired", "advanced", "accepted", "approved", "passed", "pass"))
_YES = (
    *("1", "yes", "y", "true", "t", "✓", "✔", "ja", "oui", "sí", "si", "sim", "wahr", "vrai", "verdadero"),
    *_SAYS_SELECTED,
)
_NO = (
    *("0", "no", "n", "false", "f", "✗", "✘", "nein", "nee", "non", "não", "falsch", "faux", "falso"),
    *("not selected", "not shortlisted", "not hired", "not advanced", "unsuccessful", "rejected", "failed", "fail"),
)
# Under these, a yes is the favourable result.
_VERDICT_HEADERS = ("decision", "outcome", "result", "entscheidung")
_VALUES_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class ApplicantTable:
    """The flags of `fairgate audit` that name columns. `yes`, `no` and `leave_out` are values of `selected`."""

    path: Path
    person: str | None
    groups: Sequence[str]
    within: Sequence[str]
    selected: str | None
    score: str | None
    yes: Sequence[str] = ()
    no: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    is_on_one_scale: bool = False
    is_higher_better: bool = False
    sheet: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        if not self.groups or bool(self.selected) == bool(self.score):
            raise DataError("a table needs --group, and either --selected or --score")
        for name, count in Counter(map(plain_name, self._columns)).most_common(1):
            if count > 1:
                raise DataError(f"the column {name} is given twice")
        told = Counter(map(_spelt, (*set(self.yes), *set(self.no), *set(self.leave_out))))
        if twice := [value for value, count in told.items() if count > 1]:
            raise DataError(f"{twice[0]!r} is given to more than one of --yes, --no and --leave-out")
        if self.score and may_be_bad(self.score) and not self.is_higher_better:
            raise DataError(
                f"under {self.score!r}, a lower number may be the better one, and a score is read the other way. "
                "Audit a column that has its negative, or give --higher-is-better if that is so already"
            )

    @property
    def _columns(self) -> list[str]:
        return [name for name in (self.person, *self.groups, *self.within, self.selected, self.score) if name]

    def read(self) -> tuple[list[Applicant], list[str]]:
        """Return the applicants, and what a report must say of how they were read."""
        table = self._open()
        kept, remarks = without_totals(table.rows())
        rows = [(place, {name: cells[at] for name, at in table.places.items()}) for place, cells in kept]
        has_points = not isinstance(table, Sheet) or table.delimiter == ","
        if self.score:
            results, of_scores = read_scores(self._score_cells(rows), has_points, self.is_on_one_scale)
            remarks += of_scores
        else:
            results = self._decisions(rows)
        people: list[str | None] = [None] * len(rows)
        if self.person:
            people, of_people = read_people(self.person, [read_id(row[self.person], place) for place, row in rows])
            remarks += of_people
        labels_by_header = {}
        for header in self.groups:
            labels_by_header[header], of_ages = read_ages(
                header, [read_label(row[header], place) for place, row in rows]
            )
            remarks += of_ages
        applicants = [
            Applicant(
                person=people[number],
                groups={header: labels[number] for header, labels in labels_by_header.items()},
                stratum=tuple(row[name] for name in self.within),
                result=results[number],
            )
            for number, (_, row) in enumerate(rows)
        ]
        return applicants, remarks

    def _open(self) -> Sheet | Workbook:
        roles = {name: [name] for name in self._columns}
        try:
            if self.path.suffix.lower() in WORKBOOKS:
                return Workbook(self.path, roles, self.sheet)
            return Sheet(self.path, self.encoding, roles, list(roles))
        except MissingColumn as error:
            found = ", ".join(repr(header[:40]) for header in error.headers[:30] if header) or "none"
            raise DataError(f"{self.path} has no column {error.role!r}. It has {found}") from error

    def _score_cells(self, rows: Sequence[tuple[str, dict[str, str]]]) -> list[tuple[str, str]]:
        """Return each row's place and score. One that stands for no result is emptied."""
        left_out = set(map(_spelt, self.leave_out))
        cells = ((place, row[self.score or ""]) for place, row in rows)
        return [(place, "" if is_missing(cell) or _spelt(cell) in left_out else cell) for place, cell in cells]

    def _decisions(self, rows: Sequence[tuple[str, dict[str, str]]]) -> list[float | None]:
        """What was told wins over what is built in. A flag that turns one word round leaves nothing built in."""
        cells = [row[self.selected or ""] for _, row in rows]
        self._require_a_plain_yes(cells)
        yes, no = (set(map(_spelt, told)) for told in (self.yes, self.no))
        meanings: dict[str, float | None] = {}
        if yes.isdisjoint(_NO) and no.isdisjoint(_YES):
            meanings |= dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
        meanings |= dict.fromkeys(yes, 1) | dict.fromkeys(no, 0) | dict.fromkeys(map(_spelt, self.leave_out))
        if unclear := Counter(cell for cell in cells if _spelt(cell) not in meanings):
            place = rows[cells.index(next(iter(unclear)))][0]
            named = (f"{cell[:40]!r} ({count:,} rows)" for cell, count in unclear.most_common(_VALUES_NAMED))
            raise DataError(
                f"{place}: under {self.selected!r}, it is unclear whether these mean selected: {', '.join(named)}. "
                "Give each to --yes, --no or --leave-out, and an empty cell as ''"
            )
        return [meanings[_spelt(cell)] for cell in cells]

    def _require_a_plain_yes(self, cells: Sequence[str]) -> None:
        """Raise unless the header, the cells or the user say that a yes means selected. Under "DQ" it does not."""
        if self.yes or self.no or _SAYS_SELECTED.intersection(map(_spelt, cells)):
            return
        header = self.selected or ""
        if not (speaks_of_success(header) or plain_name(header) in _VERDICT_HEADERS):
            raise DataError(
                f"a yes under {self.selected!r} may mean that someone was turned down: "
                "give the value of those who were selected as --yes, and that of the others as --no"
            )


def _spelt(cell: str) -> str:
    """pandas writes 1 as 1.0, and an emoji may have a selector after it."""
    text = plain(cell.replace("_", " ").replace("\ufe0f", "")).casefold()
    return text[0] if text in ("1.0", "1,0", "0.0", "0,0", "1.00", "0.00") else text
