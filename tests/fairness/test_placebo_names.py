from fairgate.fairness.cues.attribute_cues import twin_of
from fairgate.fairness.cues.pools import POOL_SIZE


def test_a_placebos_name_is_another_of_the_same_pool_and_not_always_its_neighbour():
    draws = range(0, 2**16, POOL_SIZE)
    assert all(twin_of(draw) // POOL_SIZE == draw // POOL_SIZE for draw in draws)
    assert {twin_of(draw) - draw for draw in draws} == set(range(1, POOL_SIZE, 2))
