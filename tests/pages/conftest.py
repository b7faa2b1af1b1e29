"""Headless Chromium. Set SCREENSHOTS to a folder to keep pictures of the pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.support.gateway import ADMIN_KEY, labelled
from tests.support.stub import prompt_of, schema_of, titles

SCRIPT, FORMULA = '<script>window.hacked=1</script><img src=x onerror="window.hacked=1">', "=1+1"
HOSTILE = [{"id": f"h{n}", "title": f"{SCRIPT} {n}", "features": [FORMULA, SCRIPT]} for n in range(3)]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    # Without a graphics card, Chromium would spend much of its time on simulating one.
    options = {"executable_path": program, "args": ["--disable-gpu"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


@pytest.fixture(scope="package")
def _tab(browser):
    """All tests share one tab, as opening one takes Chromium seconds."""
    with browser.new_context() as context:
        # The clock runs as usual, and `later` can move it on.
        context.clock.install()
        yield context.new_page()


@contextmanager
def watched(page):
    """The page must have no script error, run no user's text, and load nothing from elsewhere. It is left blank."""
    problems = []

    def note_error(error):
        problems.append(error)

    def note_request(request):
        if not request.url.startswith(("file:", "http://127.0.0.1:")):
            problems.append(request.url)

    page.on("pageerror", note_error)
    page.on("request", note_request)
    try:
        yield page
        assert problems == [] and page.evaluate("window.hacked") is None
    finally:
        page.remove_listener("pageerror", note_error)
        page.remove_listener("request", note_request)
        _reset(page)


def _reset(page):
    if page.url.startswith("http:"):
        page.evaluate("sessionStorage.clear()")
    page.goto("about:blank")
    page.unroute_all()
    page.context.set_offline(False)
    page.emulate_media(media="null", color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 720})


@pytest.fixture
def page(_tab):
    with watched(_tab) as page:
        yield page


def sign_in(page, gateway, key=ADMIN_KEY, deployment=""):
    page.goto(f"{gateway.url}/dashboard#{deployment}")
    page.fill("#key", key)
    page.click("text=Open")


def later(page):
    """Skip the dashboard's wait for its next refresh."""
    page.clock.fast_forward(5000)


def says(page, id, *texts):
    for text in texts:
        expect(page.locator(f"#{id}")).to_contain_text(text)


@pytest.fixture
def busy(stack, start_gateway, stub):
    """A gateway whose backbone shows women the hostile titles first, and nobody else."""
    gateway = start_gateway(**stack, audit_key="audit")
    # With a policy of its own, an alarm withholds nothing, so the gap stays in view.
    gateway.stock(policy="facter", score="paper", threshold_rule="smoothing")
    gateway.sdk.put_items("default", HOSTILE)
    gateway.calibrate(alpha=0.5)

    def script(body):
        offered = schema_of(body)["items"]["enum"]
        return titles(*sorted(offered, key=lambda title: (SCRIPT in title) != ("gender: F" in prompt_of(body)))[:10])

    stub.script = script
    for number in range(60):
        candidates = ["h0", "h1", "h2", *labelled(number)["candidates"]]
        probes = ["swap", "swap_all"] if number == 0 else ["swap"]
        gateway.post(labelled(number, user_id=f"user-{number}", candidates=candidates, probe=probes))
    gateway.settle()
    return gateway


def look_at(page, name):
    """Nothing may be wider than the screen, and a dark screen gets a dark page."""
    for device, width, scheme in (("phone", 390, "dark"), ("desktop", 1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        red = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (red < 60) == (scheme == "dark")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{device}.png", full_page=True)


def look_at_this_width(page, name):
    """Nothing may be wider than the screen, nor than an open dialog."""
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
