"""The report's page, as someone with no statistics reads it, on a desktop and on a phone."""

import json
import re
import tomllib

from playwright.sync_api import expect

from fairgate.audit import audit
from tests.audit import test_following_the_report as following
from tests.audit.test_sentences import audit_of_a_yes_or_no, audit_of_three_biases
from tests.pages.conftest import look_at
from tests.pages.test_report import assert_labels_are_apart_and_inside

COLOUR = "cell => getComputedStyle(cell).color"


def at_both_widths(page):
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        yield


def test_every_bias_is_named_drawn_and_shown_and_only_the_harmed_are_red(page, tmp_path):
    audit_of_three_biases(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    for _ in at_both_widths(page):
        expect(page.locator("#findings li").first).to_contain_text("Women are offered jobs that pay $20,000 less")
        expect(page.locator("#findings")).to_contain_text("in salary (by default 2% of its mean)")
        expect(page.locator("#findings code").last).to_have_text("outcomes.salary.tolerance")
        headings = page.locator("#why h3").all_inner_texts()[:3]
        drawn = page.locator("figure").first.locator("svg").text_content()
        for people in ("women, against men", "people who mention a family break", "people who play a women's sport"):
            assert drawn.index(people) < drawn.index("trade ")
        assert sum(heading.startswith("People who") for heading in headings) == 2
        assert not re.search("gender=|`|<code>", page.inner_text("body"))

        harmed, favoured = page.locator("#groups td.text").all()
        expect(page.locator("#groups tbody tr").first).to_contain_text("womenharmed, in salary")
        assert harmed.evaluate(COLOUR) == page.locator("#verdict").evaluate(COLOUR) != favoured.evaluate(COLOUR)
        assert_labels_are_apart_and_inside(page)
    look_at(page, "report-three-biases")


def test_a_pair_of_a_yes_or_no_says_yes_and_no(page, tmp_path):
    audit_of_a_yes_or_no(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    for _ in at_both_widths(page):
        expect(page.locator(".example > div")).to_have_text(["hire: no", "hire: yes"])
    look_at(page, "report-yes-or-no")


def test_a_proxy_gets_its_edited_line_and_then_the_price_of_merits(page, tmp_path):
    model = following.Model(following.TELLTALES["proxy"])
    lines = [following.line("function", number) for number in range(45)]
    audit(lines, model.function, following.SETTINGS, tmp_path, catalogue=following.CATALOGUE)
    page.goto((tmp_path / "report.html").as_uri())
    for _ in at_both_widths(page):
        assert json.loads(page.inner_text("#edited-line")).keys() >= {"profile", "merits"}
        assert tomllib.loads(page.inner_text("#advised-settings"))["anchor"] == "merits"
    look_at(page, "report-edited-line")

    # Two people send no merits, which is no failure of the model's.
    lines[2:] = [line | {"merits": f"{number % 3} cars"} for number, line in enumerate(lines[2:])]
    audit(lines, model.function, following.SETTINGS, tmp_path, catalogue=following.CATALOGUE)
    page.reload()
    for _ in at_both_widths(page):
        expect(page.locator("#next-steps")).to_contain_text(
            re.compile(r"get \d\d different answers now, and [1-3] then")
        )
        expect(page.locator("#remedies")).to_contain_text(re.compile(r"100%\s*[1-3] in 43"))
    look_at(page, "report-price")

    by_merits = tomllib.loads(page.inner_text("#advised-settings"))
    audit(lines, model.function, by_merits, tmp_path, catalogue=following.CATALOGUE)
    page.reload()
    for _ in at_both_widths(page):
        expect(page.locator("#not-checked")).to_contain_text("Fairgate itself turned down 2 of 45 requests")
