"""Headless Chromium. Set SCREENSHOTS to a folder to keep pictures of the pages."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.support.gateway import labelled
from tests.support.stub import prompt_of, schema_of, titles

SCRIPT, FORMULA = '<script>window.hacked=1</script><img src=x onerror="window.hacked=1">', "=1+1"
HOSTILE = [{"id": f"h{n}", "title": f"{SCRIPT} {n}", "features": [FORMULA, SCRIPT]} for n in range(3)]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda one: one.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(one.url))
        yield page
        assert problems == [] and page.evaluate("window.hacked") is None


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
