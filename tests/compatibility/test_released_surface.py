from pathlib import Path

import pytest

from tests.compatibility.surface import surface


@pytest.mark.parametrize("release", ["0.1.0"])
def test_nothing_that_a_release_offered_is_gone(release):
    released = (Path(__file__).parent / f"{release}.surface.txt").read_text().splitlines()
    assert set(released) - surface() == set()
