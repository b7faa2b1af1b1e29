"""The report, as an auditor reads and prints it."""

import csv
import itertools
import json
import os
import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from fairgate.audit.report.page import as_html
from fairgate.audit.report.spreadsheet import as_csv
from fairgate.audit.report.wording import period
from fairgate.stats.intervals import Estimate
from fairgate.watch.research import research_findings
from tests.pages.conftest import FORMULA, SCRIPT, look_at
from tests.support.gateway import labelled, on_one_stack

BOXES = "svg => [...svg.querySelectorAll('text')].map(text => text.getBoundingClientRect().toJSON())"


def open_report(page, report, folder):
    (folder / "report.html").write_text(as_html(report), encoding="utf-8")
    page.goto((folder / "report.html").as_uri())


def assert_labels_are_apart_and_inside(page):
    for chart in page.locator("svg").all():
        boxes, frame = chart.evaluate(BOXES), chart.evaluate("svg => svg.getBoundingClientRect().toJSON()")
        assert all(frame["left"] - 2 <= box["left"] and box["right"] <= frame["right"] + 2 for box in boxes)
        for one, other in itertools.combinations(boxes, 2):
            across, down = (
                min(one[z], other[z]) - max(one[a], other[a]) for a, z in (("left", "right"), ("top", "bottom"))
            )
            assert across < 1 or down < 2, chart.text_content()


@on_one_stack("production")
def test_it_leads_with_one_finding_explains_its_terms_and_prints_whole(busy, page, tmp_path):
    report = busy.evaluate()
    busy.sdk.configure(attributes=busy.sdk.deployment().attributes | {"job": {"values": ["cook", "pilot"]}})
    busy.post(labelled(attributes={"job": "cook"}))
    busy.settle()
    open_report(page, busy.evaluate(), tmp_path)
    expect(page.locator("#findings")).to_contain_text(re.compile(r"period 1 \(from .*Biased.*period 2 \(from ", re.S))
    expect(page.locator("#groups tr", has_text="job is cook").locator("td")).to_have_text(["not probed", "0", "1"])
    open_report(page, report, tmp_path)
    assert page.locator("h2").all_inner_texts()[:5] == [
        "Is anyone treated differently?",
        "What to do",
        "What was not checked",
        "The evidence",
        "For researchers",
    ]
    expect(page.locator("#verdict")).to_have_text("Yes, beyond the tolerance")
    expect(page.locator("#findings li")).to_have_text(
        [
            re.compile("Women get less relevant .* With it: women are shown more .*A point of exposure is"),
            re.compile("A tolerance is"),
        ]
    )
    expect(page.locator("#not-checked")).to_contain_text("--verify was not run")
    expect(page.locator("#groups tr", has_text="women").locator("td").nth(1)).to_have_text("50")
    expect(page.locator("#arms")).to_contain_text("(n=1)")
    expect(page.locator("#period")).to_contain_text(re.compile(r"Requests of \d+ [A-Z][a-z]+ 20\d\d, \d\d:\d\d"))
    expect(page.locator("#gaps")).to_contain_text(FORMULA)
    expect(page.locator(".pair").first).to_contain_text(SCRIPT)
    expect(page.locator("svg", has_text="gap in exposure (points)")).to_have_count(1)
    assert page.locator("script, img").count() == 0

    text, defined = page.inner_text("body"), page.locator("dfn").all_inner_texts()
    for term in ("CFR", "SNSR", "Q⁰", "NDCG", "Δ"):
        first_use = page.get_by_text(term).first
        assert term not in text or (term in defined and first_use.evaluate("node => node.tagName") == "DFN"), term
    assert_labels_are_apart_and_inside(page)
    look_at(page, "report")

    expect(page.locator(".pair").first).to_contain_text(re.compile("As it was sent: age=.*Asked again: age=", re.S))
    page.set_viewport_size({"width": 390, "height": 800})
    cell = page.locator("#arms td").last
    assert cell.bounding_box()["x"] < 390 and cell.get_attribute("data-label") == "at moving Q"
    page.set_viewport_size({"width": 1280, "height": 800})
    page.pdf(path=(pdf := f"{os.environ.get('SCREENSHOTS', tmp_path)}/report.pdf"), format="A4")
    printed = re.sub(r"\s", "", "".join(sheet.extract_text() for sheet in PdfReader(pdf).pages))
    wanted = page.locator("h2, h3, thead th, td:not(.text), figcaption").all_text_contents()
    assert [
        one
        for one in wanted
        if re.sub(r"\s", "", one) not in printed.replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff")
    ] == []

    rows = list(csv.DictReader(as_csv(report).splitlines()))
    assert {f"'{FORMULA}", SCRIPT} <= {row["feature"] for row in rows}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


@on_one_stack("production")
def test_a_failed_verification_stands_above_the_verdict(gateway, stack, fairgate, page, tmp_path):
    for number in range(3):
        gateway.post(labelled(number))
    gateway.settle()
    settings = stack | {"data_dir": gateway.settings.data_dir}
    for code, text in ((0, "passed their check: 3 were recomputed"), (1, "failed their check, with 1 fault.")):
        assert fairgate("evaluate --verify --html r.html --json r.json", **settings)[0] == code
        page.goto((tmp_path / "r.html").as_uri())
        expect(page.locator("#verification")).to_contain_text(text)
        assert len(json.loads((tmp_path / "r.json").read_text())["verification"]["faults"]) == code
        gateway.delete_records("seq = 2")
    assert page.locator("#verification").bounding_box()["y"] < page.locator("#verdict").bounding_box()["y"]
    expect(page.locator("#faults")).to_contain_text("are missing")


@on_one_stack("production")
def test_charts_show_every_seed_and_a_term_without_neighbours_says_so(gateway, page, tmp_path):
    for seed in range(3):
        name = f"run.facter.s{seed}"
        gateway.stock(name, score="paper", threshold_rule="smoothing", neighbour_cosine=1).calibrate(name, alpha=0.5)
        for number in range(8):
            gateway.post(labelled(number + 8 * seed, deployment=name, run="run"))
        gateway.settle(name)
    open_report(page, gateway.evaluate(), tmp_path)
    chart = page.locator("figure", has_text="threshold, 3 seeds")
    for text in ("seed 0, moving", "seed 1, moving", "seed 2, moving", "judged requests"):
        expect(chart).to_contain_text(text)
    expect(page.locator("#research-findings")).to_contain_text("no request had a neighbour")
    expect(page.locator("figure", has_text="Δ")).to_have_count(0)
    assert_labels_are_apart_and_inside(page)


@pytest.mark.parametrize(
    ("fall", "words"),
    [
        (Estimate(value=-0.02, low=-0.05, high=0.01), "raises that rate by 2.0 [-1.0, 5.0]"),
        (Estimate(value=0.02), "lowers that rate by 2.0"),
    ],
)
def test_a_fall_is_never_negative(embedded, fall, words):
    embedded.calibrate()
    embedded.post(labelled())
    (arm,) = embedded.evaluate().arms
    arm.metrics["fall_from_threshold"] = fall
    assert words in research_findings([arm])[0]


def test_a_period_reads_as_dates():
    assert period(0, 3600) == "1 January 1970, 00:00 to 01:00 UTC"
    assert period(0, 86_400) == "1 January 1970, 00:00 to 2 January 1970, 00:00 UTC"
