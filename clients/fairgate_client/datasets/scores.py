"""A column of scores, which must all be on one scale."""

from collections.abc import Sequence
from typing import NamedTuple

from fairgate_client.datasets.amounts import amount
from fairgate_client.errors import DataError

_PERCENT_SIGNS = "%\uff05"
# The scales that are found beside a larger one: shares, stars, and marks out of ten.
_TOPS_OF_SCALES = (1, 5, 10)
_FEWEST_ON_A_SCALE = 5
_SMALLEST_SHARE_ON_A_SCALE = 0.02
# One or two low values are a verdict of their own, such as 1 for "does not qualify".
_FEWEST_DISTINCT = 3
_CODES_FOR_NONE = (-1, -9, -99, -999, 99, 999, 9999)


class _Score(NamedTuple):
    place: str
    cell: str
    value: float
    sign: str


def read_scores(
    cells: Sequence[tuple[str, str]], has_decimal_points: bool, is_on_one_scale: bool
) -> tuple[list[float | None], list[str]]:
    """Return the score in each cell, which comes with its place, and remarks on them. An empty cell has none.

    Args:
        is_on_one_scale: Whether the user says so. The numbers are then taken as they stand.

    Raises:
        DataError: A cell is no number, or the column seems to mix two scales.

    Example:
        >>> read_scores([("line 2", "85%"), ("line 3", "0.5"), ("line 4", "")], True, False)[0]
        [85, 50.0, None]
    """
    scores = {row: _score(place, cell, has_decimal_points) for row, (place, cell) in enumerate(cells) if cell}
    remarks = []
    if not is_on_one_scale:
        _refuse_two_signs(list(scores.values()))
        _refuse_a_code_for_none(list(scores.values()))
        if shares := _shares_beside_percentages(scores):
            example = scores[shares[0]]
            remarks.append(
                f"{len(shares):,} scores stand as shares beside percentages, "
                f"so {example.cell} was read as {100 * example.value:g}%."
            )
            for row in shares:
                scores[row] = scores[row]._replace(value=round(100 * scores[row].value, 9))
        _refuse_two_scales(list(scores.values()))
    return [scores[row].value if row in scores else None for row in range(len(cells))], remarks


def _score(place: str, cell: str, has_decimal_points: bool) -> _Score:
    digits = cell.strip(_PERCENT_SIGNS)
    value, currency = amount(digits, place, has_decimal_points)
    return _Score(place, cell, value, currency if digits == cell else "%")


def _refuse_two_signs(scores: Sequence[_Score]) -> None:
    examples = list({score.sign: score for score in reversed(scores) if score.sign}.values())
    if len(examples) > 1:
        raise _mixed(examples[0], examples[1])


def _refuse_a_code_for_none(scores: Sequence[_Score]) -> None:
    """Raise if a number that exports write for "not assessed" lies far outside all the others."""
    others = [score.value for score in scores if score.value not in _CODES_FOR_NONE]
    if not others:
        return
    lowest = min(others)
    highest = max(others)
    for score in scores:
        if score.value < 0 <= lowest or (score.value in _CODES_FOR_NONE and 0 < 3 * highest < score.value):
            raise DataError(
                f"{score.place}: {score.cell!r} may stand for no score, as the others lie from {lowest:g} to "
                f"{highest:g}. If so, give --leave-out={score.cell}. If it is a score, give --one-scale"
            )


def _shares_beside_percentages(scores: dict[int, _Score]) -> list[int]:
    """Return the rows with a share such as 0.85, which is how a workbook holds a cell that it shows as 85%."""
    percentages = [score for score in scores.values() if score.sign == "%"]
    bare = {row: score for row, score in scores.items() if not score.sign}
    if not (percentages and bare):
        return []
    largest = max(bare.values(), key=lambda score: score.value)
    if largest.value <= 1:
        return list(bare)
    # Beside a bare 60, a bare 0.5 may be half of one percent, or a half.
    if share := next((score for score in bare.values() if 0 < score.value < 1), None):
        raise _mixed(share, percentages[0])
    # Such numbers may be stars, or marks out of ten.
    if largest.value <= max(_TOPS_OF_SCALES):
        raise _mixed(largest, percentages[0])
    return []


def _refuse_two_scales(scores: Sequence[_Score]) -> None:
    """Raise if many scores lie on a small scale, many far above it, and next to none between."""
    fewest = max(_FEWEST_ON_A_SCALE, _SMALLEST_SHARE_ON_A_SCALE * len(scores))
    for top in _TOPS_OF_SCALES:
        low = [score for score in scores if 0 < score.value <= top]
        between = [score for score in scores if top < score.value <= 2 * top]
        high = [score for score in scores if score.value > 2 * top]
        if min(len(low), len(high)) < fewest or len({score.value for score in low}) < _FEWEST_DISTINCT:
            continue
        just_below = [score for score in low if score.value > top / 2]
        lie_apart = 3 * len(between) < len(just_below) and 2 * len(between) < len(high)
        only_the_low_have_decimals = top == 1 and all(score.value % 1 == 0 for score in (*between, *high))
        if lie_apart or only_the_low_have_decimals:
            raise _mixed(low[0], high[0])


def _mixed(first: _Score, second: _Score) -> DataError:
    return DataError(
        f"{first.place}: the scores seem to mix two scales: {first.cell!r} here, and {second.cell!r} in "
        f"{second.place.rpartition(', ')[2]}. Put all on one scale, or give --one-scale if they are on one already"
    )
