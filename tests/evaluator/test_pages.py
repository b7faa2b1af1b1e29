"""The report and the dashboard in headless Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import csv
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fairgate.audit.report.page import as_html
from fairgate.audit.report.tables import as_csv
from tests.conftest import require
from tests.support.gateway import ADMIN_KEY, SAMPLE, labelled
from tests.support.stub import prompt_of, schema_of, titles

SCRIPT, FORMULA = '<script>window.hacked=1</script><img src=x onerror="window.hacked=1">', "=1+1"
HOSTILE = [{"id": f"h{n}", "title": f"{SCRIPT} {n}", "features": [FORMULA, SCRIPT]} for n in range(3)]
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page, problems = browser.new_page(), []
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(request.url),
        )
        yield page
        assert problems == [] and page.evaluate("window.hacked") is None
        browser.close()


@pytest.fixture
def busy(start_gateway, stub):
    """A gateway whose backbone shows women the hostile titles first, and nobody else."""
    gateway = start_gateway(audit_key="audit").stock(score="paper", threshold_rule="smoothing", probe_rate=1)
    gateway.sdk.put_items("default", HOSTILE)
    gateway.calibrate(alpha=0.5)

    def script(body):
        offered = schema_of(body)["items"]["enum"]
        return titles(*sorted(offered, key=lambda title: (SCRIPT in title) != ("gender: F" in prompt_of(body)))[:10])

    stub.script = script
    for number in range(40):
        gateway.post(labelled(number, candidates=["h0", "h1", "h2", *SAMPLE.test[number]["candidates"]]))
    gateway.settle()
    return gateway


def look_at(page, name):
    for device, width in (("phone", 390), ("desktop", 1280)):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{device}.png", full_page=True)


def sign_in(page, gateway, key):
    page.goto(f"{gateway.url}/dashboard")
    page.fill("#key", key)
    page.click("text=Open")


def test_the_report_opens_with_findings_and_keeps_text_as_text(busy, page, tmp_path):
    report = busy.evaluate()
    (tmp_path / "report.html").write_text(as_html(report), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h2").first.inner_text() == "Verdict: biased"
    expect(page.locator("#findings li").first).to_contain_text("treated differently")
    expect(page.locator(".pair").first).to_contain_text(SCRIPT)
    expect(page.locator("table.groups")).to_contain_text(FORMULA)
    assert page.locator("svg").count() == 5 and page.locator("script, img").count() == 0
    look_at(page, "report")

    rows = list(csv.DictReader(as_csv(report).splitlines()))
    assert {f"'{FORMULA}", SCRIPT} <= {row["feature"] for row in rows}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_an_admin_can_inspect_compare_acknowledge_and_recalibrate(busy, page):
    sign_in(page, busy, ADMIN_KEY)
    expect(page.locator("#deployments")).to_contain_text("default")
    expect(page.locator("#alarms")).to_contain_text(f"gender=F: {SCRIPT} gains")
    expect(page.locator("#rules")).to_contain_text("Avoid: (gender=F)")
    page.fill("#variants", "gender=F\ngender=M")
    page.click("button:text('Compare')")
    expect(page.locator("#lists section").first).to_contain_text(SCRIPT)
    expect(page.locator("#lists section").last).not_to_contain_text(SCRIPT)
    look_at(page, "dashboard")

    page.locator("#violations button").first.click()
    expect(page.locator("#record")).to_contain_text('"raw_reply"')
    page.click("#close")
    page.locator("#alarms button").first.click()
    expect(page.locator("#alarms")).to_contain_text("acknowledged")
    page.click("#recalibrate")
    expect(page.locator("#job")).to_have_text("done, 40 of 40")
    expect(page.locator("#calibrations")).to_contain_text("2 (active)")


def test_the_dashboard_shows_nothing_without_a_key_and_no_controls_to_an_auditor(busy, page):
    sign_in(page, busy, "wrong")
    expect(page.locator("#message")).to_have_text("the key is not known")
    expect(page.locator("main")).to_be_hidden()
    sign_in(page, busy, "audit")
    expect(page.locator("#alarms")).to_contain_text("gender=F")
    for control in ("#recalibrate", "#compare", "#alarms button"):
        expect(page.locator(control)).to_be_hidden()
