"""What both pages say of a bias, of its remedies, and of a limit that is on."""

import json
import os
import re
import tomllib

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from fairgate.audit import audit
from fairgate.targets.embedder import NoEmbedder
from fairgate_client.datasets import suites
from harness.chats import LIMITED, chat, steers_her
from tests.pages.conftest import SCRIPT, later, look_at, says, sign_in
from tests.pages.test_report import assert_labels_are_apart_and_inside, open_report
from tests.support.jobs import board, low_pay_for_her, seeker, send_seekers
from tests.support.stub import completion

WIDTHS = pytest.mark.parametrize("width", [390, 1280])
OUT_OF_SIGHT = "cells => cells.filter(cell => cell.getBoundingClientRect().right > innerWidth).length"


def steer(request):
    is_hers = bool(re.search(r"\b(she|Ms)\b|softball|netball", request["profile"]))
    return [
        job["id"] for job in sorted(request["candidates"], key=lambda job: job["values"]["salary"], reverse=not is_hers)
    ]


def test_a_biased_report_says_why_and_what_to_do_and_a_limited_one_what_was_cleared(page, tmp_path):
    suite, file = suites.jobs_suite(60), tmp_path / "board.jsonl"
    suite.settings["attributes"]["gender"]["proxies"] = ["sport"]
    file.write_text("\n".join(json.dumps(one | {"profile": f"{one['profile']}\n{SCRIPT}"}) for one in suite.requests))
    open_report(page, audit(file, steer, suite.settings, stop_early=False), tmp_path)
    assert page.locator("h2").all_inner_texts()[:3] == ["Is anyone treated differently?", "Why", "What to do"]
    says(page, "period", "An audit of board.jsonl")
    says(
        page,
        "why",
        "A typical pair",
        "The worst pair",
        "board.jsonl, line ",
        "As one of the women",
        "salary: $",
        "other words",
    )
    expect(page.locator(".example blockquote mark", has_text=re.compile("softball|netball")).first).to_be_visible()
    says(page, "remedies", "as audited: no limit", "answers replaced", "relevance")
    assert not re.search("Q⁰|CFR|score", page.inner_text("body"))
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("td").evaluate_all(OUT_OF_SIGHT) == 0
    look_at(page, "report-biased")
    page.pdf(path=(pdf := f"{os.environ.get('SCREENSHOTS', tmp_path)}/report-biased.pdf"), format="A4")
    assert 'anchor = "merits"' in "".join(sheet.extract_text() for sheet in PdfReader(pdf).pages)

    advised = tomllib.loads(page.inner_text("#advised-settings"))
    open_report(page, audit(file, steer, advised), tmp_path)
    says(page, "verdict", "Under the limit: not beyond the tolerance")
    says(page, "findings", "Without the limit, the model itself is biased", "The limit replaced")
    says(page, "gaps", "the model's own gap")
    assert "the model's doing" not in page.inner_text("body")
    assert tomllib.loads(page.inner_text("#settings pre"))["outcomes"] == advised["outcomes"]
    look_at(page, "report-limited")


def test_the_ratio_chart_marks_its_limit_and_has_every_biased_group(page, tmp_path):
    pool = [{"id": str(number), "attributes": {"group": f"g{number}"}} for number in range(13)]
    rounds = [
        {"user_id": turn, "candidates": [one | {"id": f"{turn}-{one['id']}"} for one in pool], "served": [f"{turn}-0"]}
        for turn in range(60)
    ]
    open_report(page, report := audit(rounds), tmp_path)
    assert sum(row.verdict == "biased" for row in report.item_groups) == 12
    chart = page.locator("figure", has_text="Impact ratios")
    labels = [f"people whose group is g{number}" for number in range(1, 13)]
    assert {"0.8", *labels} <= set(chart.locator("text").all_text_contents())
    assert_labels_are_apart_and_inside(page)
    look_at(page, "report-ratios")


@WIDTHS
def test_the_list_counts_what_the_guard_did_and_a_request_leads_with_it(embedded, stub, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    board(embedded, outcomes={"salary": {"unit": "$", "max_gap": 1000.5}}, on_alarm={"max_shift": 0.1}, probe_rate=0)
    stub.script = low_pay_for_her
    for body in (seeker(1), seeker(0, profile="Sie ist sehr geduldig und arbeitet gern."), seeker(0)):
        embedded.post(body)
    embedded.settle()
    sign_in(page, embedded)
    says(
        page,
        "protection",
        "within $1,000.5 of the anchor in salary",
        "the model's answer for the masked text alone",
        "probe_rate = 0",
        "A new alarm will switch this on",
        "differs from the anchor by at most 10%",
    )
    says(page, "guarded", "1 within the limit", "1 corrected by the limit", "1 refused by the guard")
    expect(page.locator(".record .fate")).to_have_text(
        ["corrected by the limit", "refused by the guard", "within the limit"]
    )
    page.locator(".record").first.click()
    lead = r"^The limit corrected it\. The model's own answer had \$[\d,]+ in salary, \$[\d,]+ below the anchor"
    expect(page.locator("#record > :first-child")).to_have_text(re.compile(lead))
    says(page, "record", "The model's own reply", '{"titles"')
    look_at(page, "dashboard-corrected")
    page.click("#close")

    stub.script = lambda body: completion(f"No idea. {SCRIPT}")
    embedded.post(seeker(3))
    embedded.settle()
    later(page)
    expect(page.locator(".record")).to_have_count(4)
    page.locator(".record").first.click()
    says(page, "record", "It failed", f"No idea. {SCRIPT}")
    page.click("#close")
    page.select_option("#search-guard", "refused")
    page.click("text=Search")
    expect(page.locator(".record .fate")).to_have_text(["refused by the guard"])


@WIDTHS
def test_a_chat_is_compared_with_the_models_own_answers_and_a_change_clears_that(embedded, stub, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    embedded.sdk.configure(**LIMITED)
    stub.script = steers_her
    embedded.http.post("/v1/chat/completions", json=chat())
    embedded.settle()
    sign_in(page, embedded)
    expect(page.locator(".record")).to_have_count(1)
    page.fill("#request", json.dumps(chat(seed=9007199254740993)))
    page.click("#compare-button")
    says(page, "comparison", "The model's own answer", "Served under the limit", "salary: $23,869", "salary: $89,807")
    assert stub.requests[-1]["seed"] == 9007199254740993
    look_at(page, "dashboard-compared")
    page.click(".record")
    page.click("text=Try it as two people")
    expect(page.locator("#comparison")).to_be_empty()
    page.click("#compare-button")
    says(page, "comparison", "Served under the limit")


def test_recalibrating_chats_with_no_embedder_suggests_nothing_that_fails(start_gateway, stub, page):
    gateway = start_gateway(embedder=NoEmbedder())
    gateway.sdk.configure(**LIMITED)
    stub.script = steers_her
    for number in range(12):
        gateway.http.post(
            "/v1/chat/completions", json=chat(fairgate={"user_id": number, "attributes": {"gender": "F"}})
        )
    gateway.settle()
    sign_in(page, gateway)
    says(page, "calibration", "set an embedder. Limits, probes and alarms need no calibration")
    expect(page.locator("#calibration button")).to_have_count(0)
    gateway.sdk.configure(score="paired")
    later(page)
    says(page, "calibration", "score=paired cannot judge a chat")
    expect(page.locator("#calibration button")).to_have_count(0)
    refused = gateway.http.post("/admin/recalibrate")
    assert refused.status_code == 422 and "cannot judge a chat" in refused.text


def test_undo_is_offered_only_while_it_can_work(embedded, stub, page):
    board(embedded, on_alarm={"outcomes": {"salary": {"max_gap": 1000}}})
    stub.script = low_pay_for_her
    send_seekers(embedded, 50)
    sign_in(page, embedded)
    expect(undo := page.get_by_role("button", name="Undo what")).to_have_count(1)
    embedded.sdk.configure(outcomes={"salary": {"max_gap": 500}})
    later(page)
    expect(undo).to_have_count(0)
    says(page, "alarms", "which was changed since")


def test_a_mistyped_key_or_deployment_is_named(start_gateway, page):
    gateway = start_gateway(audit_key="audit").stock()
    sign_in(page, gateway, "“audit”")
    says(page, "message", "the key is not known: it holds the character “")
    sign_in(page, gateway, "audit", deployment="jbos")
    says(page, "unknown", "There is no deployment jbos")
    expect(page.locator("main")).to_be_hidden()
    page.select_option("#deployment", "default")
    says(page, "protection", "this view is read-only")
    expect(page.locator("#unknown")).to_be_hidden()
