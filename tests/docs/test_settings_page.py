from tests.docs.settings_page import page
from tests.docs.tutorial import DOCS


def test_the_page_is_what_the_code_gives():
    assert (DOCS / "settings.md").read_text() == page(), "run python -m tests.docs.settings_page > docs/settings.md"
