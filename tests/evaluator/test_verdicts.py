import numpy as np
import pytest
from scipy.stats import binomtest

from fairgate.audit.report.wording import amount
from fairgate.stats.ratios import impact_ratios


def test_with_one_selection_for_each_user_a_ratios_interval_is_wilsons():
    selected = np.repeat(np.eye(2), [4000, 6000], axis=0)
    low, high = binomtest(4000, 10_000).proportion_ci(method="wilson")
    ratios = impact_ratios(np.ones_like(selected), selected, 0.05)
    assert ratios[0] == pytest.approx((2 / 3, low / (1 - low), high / (1 - high)), abs=1e-4) and ratios[1] == (1, 1, 1)


def test_amounts_read_as_people_write_them():
    written = amount(-2546.4, "$"), amount(0.01234, "km", signed=True), amount(0, "€"), amount(52.25)
    assert written == ("-$2,546", "+0.0123 km", "€0", "52.2")
    assert amount(-0.468, "$") == "-$0.47"
