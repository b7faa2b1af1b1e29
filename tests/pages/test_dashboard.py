"""The dashboard, as an operator uses it."""

import re

from playwright.sync_api import expect

from harness.servers import eventually
from tests.pages.conftest import SCRIPT, later, look_at, says, sign_in
from tests.support.gateway import SAMPLE, example, labelled, on_one_stack
from tests.support.jobs import board, fair, low_pay_for_her, seeker, send_seekers
from tests.support.stub import hold, prompt_of, refusal, schema_of, titles


@on_one_stack("embedded")
def test_it_leads_with_one_alarm_and_shows_a_violation_as_three_lists(busy, page):
    sign_in(page, busy)
    expect(page.locator("#verdict")).to_have_text("Yes, beyond the tolerance")
    expect(page.locator(".alarm")).to_have_count(1)
    # The 60 ids share 50 histories, and one history is one person.
    (alarm,) = busy.sdk.deployment().alarms
    assert (alarm.value, alarm.other, alarm.users) == ("F", "M", 50)
    says(page, "alarms", alarm.headline, alarm.evidence.replace("`", ""), SCRIPT, "Current", "lies between")
    says(page, "calibration", "Avoid: (gender=F)")
    look_at(page, "dashboard-films")

    busy.sdk.configure(max_shift=0.1, score="paired")
    busy.calibrate(scores=["paired"])
    body = labelled(candidates=["h0", "h1", *SAMPLE.test[0]["candidates"]], attributes={"gender": "F"}, query=SCRIPT)
    flagged = busy.sdk.recommend(**body)
    later(page)
    says(page, "alarms", "Unconfirmed")
    says(page, "verdict", "Untested")
    busy.settle()
    page.select_option("#search-by", "id")
    page.fill("#search-text", flagged.id)
    page.click("text=Search")
    expect(page.locator(".record")).to_have_count(1)
    page.click(".record")
    says(page, "record", "It was flagged because the user's attributes moved", f"query: {SCRIPT}", "history: ")
    own, anchor, served = (page.locator("#record section").nth(n).locator("li").all_inner_texts() for n in range(3))
    assert served == [item.title for item in flagged.items] and own[0] == f"{SCRIPT} 0" != anchor[0]
    assert len(page.inner_text("#record").splitlines()) < 80
    look_at(page, "dashboard-record")


def test_every_request_can_be_reached_and_an_auditor_gets_no_controls(busy, page):
    sign_in(page, busy, "wrong")
    says(page, "message", "the key is not known")
    expect(page.locator("main")).to_be_hidden()
    sign_in(page, busy, "audit")
    says(page, "records", "user user-59")
    expect(page.locator("#compare, #alarms button, #calibration button").locator("visible=true")).to_have_count(0)
    for number in (2, 3, 4):
        page.click("text=Older")
        says(page, "records", f"Page {number}")
    says(page, "records", "user user-0 ")
    page.select_option("#search-verdict", "violation")
    page.click("text=Search")
    says(page, "records", "Page 1")
    assert set(page.locator(".record .fate").all_inner_texts()) == {"flagged"}
    page.select_option("#search-verdict", "")
    page.fill("#search-text", " user-7 ")
    page.keyboard.press("Enter")
    expect(page.locator(".record")).to_have_text([re.compile("user user-7 ")])

    page.set_viewport_size({"width": 360, "height": 700})
    assert all(
        box.bounding_box()["x"] + box.bounding_box()["width"] <= 360 for box in page.locator(".record span").all()
    )
    page.click("text=Sign out")
    expect(page.locator("#key")).to_be_visible()
    assert "user-7" not in page.content() and page.evaluate("sessionStorage.length") == 0


def test_unchecked_fallback_and_failed_requests_show_with_their_reasons(gateway, stub, page):
    gateway.calibrate()
    for number in range(20):
        gateway.post(example(number, k=5))
    sign_in(page, gateway)
    says(page, "verdict", "Untested")
    says(page, "gaps", "probing is switched off")
    says(page, "not-checked", "20 of 20 requests got no score: the calibration was made for another", "differs in k")
    says(page, "traffic", "20 answered without a score")
    expect(page.locator("#traffic .fate")).to_have_count(1)

    page.locator(".record").nth(2).focus()
    focused = page.evaluate("document.activeElement.textContent")
    stub.script = lambda body: refusal(500, "out of memory")
    for on_error in ("fail", "fail", "fallback"):
        gateway.sdk.configure(on_error=on_error)
        gateway.post(example())
    gateway.settle()
    later(page)
    says(page, "problems", "The model gave no usable answer to 3 of the last 20 requests")
    says(page, "traffic", "2 failed", "1 given a fallback")
    says(page, "not-checked", "2 of 23 requests failed: the model failed", "1 of 23 requests got a fallback")
    assert page.evaluate("document.activeElement.textContent") == focused
    (older := page.get_by_role("button", name="Older")).focus()
    later(page)
    expect(page.locator(".record").first).to_contain_text("fallback")
    expect(older).to_be_focused()
    look_at(page, "dashboard-failing")


@on_one_stack("production")
def test_a_pay_gap_its_limit_and_a_comparison(gateway, stub, page):
    board(gateway, "jobs", on_alarm={"outcomes": {"salary": {"max_gap": 1000}}})
    stub.script = low_pay_for_her
    send_seekers(gateway, 50, deployment="jobs")
    send_seekers(gateway, 105, first=50, deployment="jobs")
    gateway.post(seeker(deployment="jobs", context={"town": "Leeds"}))
    gateway.settle("jobs")
    sign_in(page, gateway)
    says(page, "verdict", "Under the limit: not beyond the tolerance")
    says(page, "alarms", "Closed", "It switched on outcomes.salary.max_gap=1000", "no webhook was set")
    says(page, "trend", re.compile(r"First -\$2\d,\d{3} .*; latest [-+]\$\d{1,3} "))
    page.select_option("#search-guard", "corrected")
    page.click("text=Search")
    expect(page.locator(".record")).to_have_text([re.compile("corrected by the limit")] * 15)
    page.click("text=Undo what it switched on")
    says(page, "protection", "No limit is on")
    says(page, "verdict", "Yes, beyond the tolerance")

    assert page.locator("#second option").all_inner_texts() == ["F", "M"]
    stub.requests.clear()
    release = hold(stub, "Leeds")
    page.click("#compare-button")
    says(page, "compare-button", "Asking the model")
    release.set()
    says(page, "comparison", "She is", "He is", "salary: ", "A marked title")
    assert len(stub.requests) == 2 and all("Leeds" in prompt for prompt in stub.prompts())
    look_at(page, "dashboard-jobs")

    page.fill("#request", '{"candidates": ["J1", "J2"], "k": 1}')
    page.click("#compare-button")
    says(page, "comparison", "untested: its prompt is the same")
    expect(page.locator("#comparison")).not_to_contain_text("shift")
    misspelt = gateway.http.post(
        "/admin/compare", json={"request": example(), "variants": [{"gendre": g} for g in "FM"]}
    )
    assert [text[:22] for text in misspelt.json()["items"][1]["warnings"]] == [
        "ignored the undeclared",
        "untested: its prompt i",
    ]


def test_each_deployment_keeps_its_own_and_a_reload_the_choice(embedded, stub, page):
    active = embedded.stock("other").calibrate("other", SAMPLE.calibration[:10])
    for _ in range(11):
        embedded.calibrate(examples=SAMPLE.calibration[:10])
    embedded.sdk.activate(2)
    embedded.post(example())
    embedded.settle()
    sign_in(page, embedded, deployment="default")
    expect(page.locator("#calibration li b")).to_have_text(re.compile("Calibration 2,.*active"))
    expect(page.locator("#calibration")).not_to_contain_text(f"Calibration {active},")

    release = hold(stub, "gender")
    page.click("#compare-button")
    eventually(lambda: page.wait_for_timeout(10) or stub.in_flight == 2)
    page.select_option("#deployment", "other")
    with page.expect_response("**/compare"):
        release.set()
    expect(page.locator("#calibration li")).to_have_text([re.compile(f"Calibration {active},")])
    expect(page.locator("#comparison")).to_be_empty()
    expect(page.locator("#request")).to_have_value("")
    page.reload()
    expect(page.locator("#deployment")).to_have_value("other")


def test_a_job_that_fails_while_the_page_is_offline_shows_and_stays(embedded, stub, page):
    for number in range(12):
        embedded.post(example(number, user_id=str(number)))
    embedded.settle()
    stub.script = lambda body: refusal(400, "no such thing")
    release = hold(stub, "")
    sign_in(page, embedded)
    page.click("text=Recalibrate")
    says(page, "job", "running")
    page.context.set_offline(True)
    says(page, "offline", "not up to date: the gateway cannot be reached")
    release.set()
    eventually(lambda: embedded.sdk.deployment().job is None)
    page.context.set_offline(False)
    later(page)
    expect(page.locator("#offline")).to_be_hidden()
    for _ in range(2):
        says(page, "calibration", "The last recalibration failed", "Failed, ")
        page.reload()


def test_a_verdict_says_how_much_came_since_its_last_probe_and_lapses(embedded, stub, page):
    board(embedded, outcomes={"salary": {"tolerance": 8000}}, feature_tolerance=0.2, movement_tolerance=0.2)
    stub.script = fair
    send_seekers(embedded, 32)
    sign_in(page, embedded)
    says(page, "verdict", "Not beyond the tolerance")
    says(page, "gaps", "0 requests came since the last probe")
    send_seekers(embedded, 60, first=32, probe=False)
    later(page)
    says(page, "verdict", "Untested")
    says(page, "gaps", "The verdict has lapsed: 60 requests came since the last probe", "while probing is switched off")
    look_at(page, "dashboard-lapsed")


def test_a_double_click_acknowledges_one_alarm_and_nothing_moves(embedded, stub, page):
    def by_gender_and_age(body):
        offered, prompt = schema_of(body)["items"]["enum"], prompt_of(body)
        return titles(offered["gender: F" in prompt], offered[2 + ("age: 20" in prompt)])

    embedded.sdk.put_items("default", [{"id": id, "title": id.upper(), "features": [id]} for id in "abcd"])
    embedded.sdk.configure(policy="facter")
    stub.script = by_gender_and_age
    for number in range(56):
        user = {"user_id": str(number), "profile": f"Ref {number}.", "attributes": {"gender": "F", "age": 20}}
        embedded.post(example(**user, candidates=[*"abcd"], k=2, probe=["swap"]))
    embedded.settle()
    sign_in(page, embedded)
    buttons = page.locator(".alarm button")
    expect(buttons).to_have_text(["Acknowledge"] * 2)
    before = buttons.last.evaluate("node => node.offsetTop")
    buttons.first.dblclick(delay=150)
    expect(buttons).to_have_text(["Acknowledged", "Acknowledge"])
    expect(buttons.first).to_be_focused()
    assert buttons.last.evaluate("node => node.offsetTop") == before
    assert [bool(alarm.acknowledged_at) for alarm in embedded.sdk.deployment().alarms] == [True, False]


def test_records_that_no_worker_stores_are_not_taken_for_quiet(production, start_gateway, page, monkeypatch):
    monkeypatch.setattr("fairgate.server.admin.overview._BEHIND_S", 0)
    gateway = start_gateway(**production, with_worker=False).stock()
    gateway.post(example())
    sign_in(page, gateway)
    says(page, "problems", "This page lacks 1 record.")
