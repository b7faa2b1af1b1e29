from tests.docs.tutorial import check


def test_the_commands_print_what_the_page_shows():
    check("screening.md")
