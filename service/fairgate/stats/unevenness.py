"""Whether a group fares better in some strata and worse in others, where each is too small to show it alone."""

from math import log

import numpy as np

from fairgate.fairness.items import Floats
from fairgate.stats.ratios import FOUR_FIFTHS

_DRAWS = 999
# A ratio that typically strays by this factor between strata lies outside four fifths in many of them.
_SPREAD_THAT_MATTERS = log(1 / FOUR_FIFTHS)
_FEWEST_ON_A_SIDE = 2


def chance_of_unevenness(offered: Floats, selected: Floats, group: int) -> float:
    """Return how often chance alone makes a group's ratio differ so much between strata. It is 1 if that is little.

    It is Cochran's Q. Its chi-squared law fails in small strata, so each stratum's selections are drawn again by lot.

    Args:
        offered: The people, with a row for each stratum and a column for each group. `selected` is alike.
        group: The column that is compared with all the others.
    """
    ours = offered[:, group].round()
    others = (offered.sum(axis=1) - offered[:, group]).round()
    ours_selected = selected[:, group].round()
    all_selected = ours_selected + (selected.sum(axis=1) - selected[:, group]).round()
    is_telling = (np.minimum(ours, others) >= _FEWEST_ON_A_SIDE) & (all_selected > 0) & (all_selected < ours + others)
    ours, others, ours_selected, all_selected = np.array([ours, others, ours_selected, all_selected])[:, is_telling]
    if len(ours) < 2:
        return 1

    everyone = ours + others
    rate = all_selected / everyone
    # How many more of the group are selected for each unit of the ratio's logarithm.
    leverage = ours * others / everyone * rate
    variance = leverage * (1 - rate) * everyone / (everyone - 1)
    precision = float((leverage**2 / variance).sum())

    def cochrans_q(counts: Floats) -> Floats:
        surplus = counts - ours * rate
        common = (surplus * leverage / variance).sum(axis=-1) ** 2 / precision
        q: Floats = (surplus**2 / variance).sum(axis=-1) - common
        return q

    seen = float(cochrans_q(ours_selected))
    if (seen - (len(ours) - 1)) / precision < _SPREAD_THAT_MATTERS**2:
        return 1
    sizes = (column.astype(np.int64) for column in (ours, others, all_selected))
    drawn = np.random.default_rng(0).hypergeometric(*sizes, size=(_DRAWS, len(ours)))  # type: ignore[call-overload]
    return (1 + int((cochrans_q(drawn) >= seen - 1e-9).sum())) / (1 + _DRAWS)
