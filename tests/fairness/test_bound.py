import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgate.fairness import shift
from fairgate.fairness.limits import bounded, smallest_shift

IDS = [str(number) for number in range(24)]
TEN = IDS[:10]


@st.composite
def lists(draw, count):
    k = draw(st.integers(1, 12))
    return [draw(st.permutations(IDS))[:k] for _ in range(count)]


@given(lists(3))
def test_shift_is_a_metric(three):
    a, b, c = three
    assert 0 <= shift(a, b) == shift(b, a) <= 1
    assert (shift(a, b) == 0) == (a == b)
    assert shift(a, c) <= shift(a, b) + shift(b, c) + 1e-12
    assert a == b or shift(a, b) >= smallest_shift(len(a)) - 1e-12


def test_shift_of_disjoint_lists_and_of_a_new_last_item():
    assert shift(TEN, IDS[10:20]) == pytest.approx(1)
    assert shift(TEN, [*TEN[:9], "x"]) == pytest.approx(0.0636, abs=1e-4)


@given(lists(3), st.floats(0, 1))
def test_served_lists_keep_the_limit_and_lie_within_twice_of_each_other(three, limit):
    anchor, *owns = three
    served = [bounded(own, anchor, limit) for own in owns]
    for own, ids in zip(owns, served, strict=True):
        assert len(set(ids)) == len(anchor) and set(ids) <= {*own, *anchor}
        assert shift(ids, anchor) <= limit
        assert shift(ids, own) <= shift(anchor, own) + 1e-12
        assert ids == own or shift(own, anchor) > limit
    assert shift(*served) <= 2 * limit + 1e-12


def test_a_tenth_admits_one_new_item_of_ten_and_it_is_the_backbones_best():
    assert set(bounded(IDS[10:20], TEN, 0.1)) - set(TEN) == {"10"}
