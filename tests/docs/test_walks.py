import pytest

from tests.docs.tutorial import check


@pytest.mark.parametrize("page", ["recommending.md", "screening.md"])
def test_the_commands_print_what_the_page_shows(page):
    check(page)
