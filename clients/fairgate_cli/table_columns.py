"""Columns of an applicant table that are not what they seem: ages as numbers, and ids that name nobody."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from fairgate.audit.evidence.label_words import family_in_header
from fairgate.audit.inputs.bins import MOST_CODES_OF_AGES
from fairgate.common.spelling import is_missing
from fairgate.fairness.attributes import Attribute
from fairgate_client.errors import DataError

# US law protects those of 40 and over, so that is one of the edges.
_AGE_BANDS = Attribute(bins=[30, 40, 50])
_OLDEST = 110
_FEWEST_ROWS_OF_A_PLACEHOLDER = 20
_TIMES_THE_USUAL_ROWS = 10
_LARGEST_SHARE_OF_ONE_PERSON = 0.02


def read_ages(header: str, labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a column's labels, and remarks on them. Ages in years get bands, and an impossible one is unknown.

    Example:
        >>> read_ages("Age", ["25", "61", "0"])[0]
        ['25', '61', '']
    """
    years = {label: _as_number(label) for label in labels if family_in_header(header) == "age"}
    possible = {label: age for label, age in years.items() if age is not None and 0 < age <= _OLDEST}
    if not possible:
        return list(labels), []
    remarks = []
    # Small numbers are codes for bands, of which 0 may be one.
    are_years = max(possible.values()) > 2 * MOST_CODES_OF_AGES
    replaced = {label: "" for label, age in years.items() if are_years and age is not None and label not in possible}
    if replaced:
        remarks.append(f"Under {header}, {', '.join(sorted(replaced))} can be nobody's age, and counts as unknown.")
    if are_years and len(possible) > MOST_CODES_OF_AGES:
        replaced |= {label: _AGE_BANDS.read(header, str(age))[1] for label, age in possible.items()}
        remarks.append(f"{header} is in years, and was put into these bands: {', '.join(_AGE_BANDS.groups)}.")
    return [replaced.get(label, label) for label in labels], remarks


def read_people(header: str, ids: Sequence[str]) -> tuple[list[str | None], list[str]]:
    """Return each row's person, and remarks on them. A row that has no id, or a word in its place, has none.

    Raises:
        DataError: One id stands in so many rows that it may be a placeholder, though it looks like the others.
    """
    rows_by_id = Counter(person for person in ids if not is_missing(person))
    most_rows = max(_FEWEST_ROWS_OF_A_PLACEHOLDER, _TIMES_THE_USUAL_ROWS * median(rows_by_id.values() or [0]))
    most_ids_have_digits = 2 * sum(map(_has_a_digit, rows_by_id)) > len(rows_by_id)
    remarks = []
    for person, rows in list(rows_by_id.items()):
        if rows < most_rows:
            continue
        if most_ids_have_digits and not _has_a_digit(person):
            remarks.append(f"Under {header}, {person!r} is no id, so each of its {rows:,} rows counts as one person.")
            del rows_by_id[person]
        elif rows > _LARGEST_SHARE_OF_ONE_PERSON * len(ids):
            raise DataError(
                f"under {header!r}, {person!r} stands in {rows:,} of {len(ids):,} rows, which would all count as one "
                "person. If it is a placeholder, empty those cells. If it is one person, keep only a few of the rows"
            )
    return [person if person in rows_by_id else None for person in ids], remarks


def _has_a_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _as_number(label: str) -> float | None:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return None
