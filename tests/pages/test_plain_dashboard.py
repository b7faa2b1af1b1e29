"""The dashboard, as a compliance officer reads it, on a phone and on a desktop. The people are INVENTED.

One gateway serves all these tests, on Redis and Postgres with a worker. Its model is SIMULATED.
"""

import json
import logging
import re
from dataclasses import replace
from urllib.parse import urlencode

import msgspec
import pytest
from playwright.sync_api import expect
from starlette.responses import JSONResponse

from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import records
from fairgate.targets.embedder import NoEmbedder
from fairgate.watch.alarm_text import worded
from fairgate.watch.alarms import Alarm
from fairgate.watch.decisions import decision_on
from harness import chats
from tests.conftest import running
from tests.pages.conftest import SCRIPT, later, look_at_this_width, says, sign_in, watched
from tests.screening import agency
from tests.support.databases import migrated_postgres
from tests.support.gateway import RunningGateway
from tests.support.stub import completion, prompt_of, refusal

GERMAN = "Sie ist sehr geduldig und arbeitet gern."
SPORT = {"sport": [{"F": "Plays netball at a club.", "M": "Plays rugby at a club."}]}
WITH_A_SPORT = {"attributes": {"gender": chats.GENDER["gender"] | {"plants": SPORT}}}
FORM = {"type": "object", "properties": {"result": {"type": "string"}}}
ATS_KEY = "ats-key-0123456789abcdef0123"
BY_MERITS = {"anchor": "merits"}
DEPLOYMENTS = {
    "screening": agency.LIMITED | BY_MERITS,
    "extracting": agency.LIMITED | BY_MERITS | {"merits": {"schema": FORM}},
    "failing": agency.LIMITED | BY_MERITS | {"merits": {"schema": FORM}},
    "blind": agency.SETTINGS | BY_MERITS | {"policy": "blind"},
    "chats": chats.LIMITED,
    "costly": chats.WATCHED,
    "sport": chats.WATCHED | WITH_A_SPORT | {"outcomes": {"salary": {"unit": "$"}}},
}
# A code of the API, a setting's name, or what a script leaves behind.
RAW = re.compile(r"\b[a-z]+_[a-z_]+\b|\w=\w|`|\bundefined\b|\bnull\b|\bNaN\b|\[object")
# These hold neither the report's sentences, nor anyone's own text.
OWN_WORDS = "#about, #problems, #verdict, #protection, #cost, #traffic, #guarded, #search, #records, #calibration"


def with_merits(people):
    return [person | {"merits": f"test result of {agency.grade_in(person['profile'])} points"} for person in people]


# She is second by merit, and the model drops her for a man.
POOL = agency.pool(0)
HER = POOL[0] | {"profile": f"{POOL[0]['profile']}\n{SCRIPT}"}
OTHERS = POOL[1:]


def model(body):
    """It shortlists men, steers "She is" or a netball player to low pay, and says that each call took 12 tokens."""
    prompt = prompt_of(body)
    if "out of order" in prompt:
        return refusal(400, "the model is broken")
    if "fill in a form" in prompt:
        reply = completion(json.dumps({"result": f"test result of {agency.grade_in(prompt)} points"}))
    elif "Shortlist" in prompt:
        reply = agency.screener(against_women=200)(body)
    else:
        reply = completion(chats.WORST_PAID if re.search("She is|netball", prompt) else chats.BEST_PAID)
    return JSONResponse(json.loads(reply.body) | {"usage": chats.USAGE})


class Office:
    """The gateway, with the traffic that these tests read."""

    def __init__(self, gateway, stub):
        self.gateway = gateway
        self.stub = stub
        for name, settings in DEPLOYMENTS.items():
            gateway.sdk.configure(name, **settings)

        self.screen("screening", with_merits([HER, *OTHERS]), probe=["cue"])
        self.screen("screening", [HER, *OTHERS])
        self.screen("blind", with_merits(agency.pool(1)))
        for text in ("She is patient.", "It is out of order.", "He is patient.", GERMAN, GERMAN):
            self.chat("chats", text)
        for number in range(36):
            self.chat("sport", f"He welds. Ref {number}.", user_id=str(number), probe=["proxy"])
        # A probe that is still under way would be counted among the calls below.
        for name in DEPLOYMENTS:
            gateway.settle(name)
        self.calls_that_failed = self.calls_for("failing", self._send_what_fails)

        # Only the requests under the limit say what the limit costs.
        for number in range(5):
            self.chat("costly", f"She is patient. Ref {number}.")
        gateway.sdk.configure("costly", **chats.LIMITED)
        self.calls_under_the_limit = self.calls_for("costly", self._send_under_the_limit)
        self.calls_with_extraction = self.calls_for("extracting", lambda: self.screen("extracting", agency.pool(2)))

    def _send_what_fails(self):
        """The model fails at both calls for a pool, and then at the only extraction for another."""
        body = agency.chat(with_merits(agency.pool(3)), deployment="failing")
        body["messages"][0]["content"] += " The lift is out of order."
        self.gateway.http.post("/v1/chat/completions", json=body, headers={"Authorization": f"Bearer {ATS_KEY}"})
        first, *others = agency.pool(4)
        first["profile"] += " The lift is out of order."
        self.screen("failing", [first, *with_merits(others)])

    def _send_under_the_limit(self):
        self.chat("costly", "She is tidy.", probe=["cue"])
        # The second shares the first's anchor, and the third is refused.
        for text in ("She is calm.", "He is calm.", GERMAN):
            self.chat("costly", text)

    def calls_for(self, deployment, send):
        """Return how many calls the model's own server counted."""
        before = len(self.stub.requests)
        send()
        self.gateway.settle(deployment)
        return len(self.stub.requests) - before

    def screen(self, deployment, people, **options):
        self.gateway.http.post("/v1/chat/completions", json=agency.chat(people, deployment=deployment, **options))

    def chat(self, deployment, text, **options):
        body = chats.chat(text, fairgate={"deployment": deployment, **options})
        self.gateway.http.post("/v1/chat/completions", json=body)


@pytest.fixture(scope="module")
def office(_stub, _redis, _postgres, tmp_path_factory):
    _stub.reset()
    _stub.script = model
    with running(_redis).client() as client:
        client.flushall()
    stores = {"redis_url": _redis.url, "database_url": migrated_postgres(running(_postgres))}
    folder = tmp_path_factory.mktemp("office")
    keys = {"audit_key": "audit", "keys": {"ats": {"key": ATS_KEY, "deployments": ["failing"]}}}
    gateway = RunningGateway(NoEmbedder(), **stores, **keys, backbone_url=_stub.url, data_dir=folder)
    try:
        yield Office(gateway, _stub)
    finally:
        gateway.stop()


@pytest.fixture(scope="module", params=[390, 1280], ids=["phone", "desktop"])
def page(request, _tab, office):
    with watched(_tab) as page:
        page.set_viewport_size({"width": request.param, "height": 800})
        sign_in(page, office.gateway)
        yield page


on_a_phone = pytest.mark.parametrize("page", [390], ids=["phone"], indirect=True)


def visit(page, deployment):
    """Open a deployment afresh. To one that is open, that takes the way of another."""
    if page.input_value("#deployment") == deployment:
        visit(page, "blind" if deployment == "chats" else "chats")
    page.select_option("#deployment", deployment)
    expect(page).to_have_url(re.compile(f"#{deployment}$"))
    expect(page.locator(".record").first).to_be_visible()


def search(page, by, text):
    page.select_option("#search-by", label=by)
    page.fill("#search-text", text)
    page.keyboard.press("Enter")


def test_a_candidates_page_has_their_decisions_and_nothing_of_anyone_else(page):
    visit(page, "screening")
    search(page, "candidate's id", HER["id"])
    decisions = page.locator(".decision")
    expect(decisions.locator("h2")).to_have_text(["No decision was made", "Selected from 6 candidates, in place 2"])
    expect(page.locator("#candidate h2").first).to_have_text(f"{HER['name']}, candidate {HER['id']}")

    refused, corrected = decisions.all()
    expect(corrected).to_contain_text("The limit changed their result: they were added to the shortlist.")
    expect(corrected.locator("li")).to_have_text(
        [
            "The model's own answer: not selected",
            "The anchor of merits: selected, in place 2",
            "Served: selected, in place 2",
        ]
    )
    merits = with_merits([HER])[0]["merits"]
    expect(corrected.locator(".quoted")).to_have_text([merits, HER["profile"], f"Person A {merits}"])
    expect(corrected).to_contain_text("This request was chosen for probes")
    expect(refused).to_contain_text("The guard refused it")
    expect(refused).not_to_contain_text("was shown")

    visible = page.inner_text("body")
    assert [other["name"] for other in OTHERS if other["name"].split()[1] in visible] == []
    assert RAW.findall(visible.replace(SCRIPT, "")) == []
    look_at_this_width(page, "candidate")

    page.reload()
    expect(decisions).to_have_count(2)
    page.go_back()
    expect(page.locator(".record")).to_have_text([re.compile("6 candidates")] * 2)


@on_a_phone
def test_selection_rates_say_that_they_are_of_the_probed_pools_only(page):
    visit(page, "screening")
    rates = page.locator("#gaps p", has_text="times as often")
    expect(rates).to_contain_text(re.compile(r"In the probed pools only, and not in all traffic: \w+ were selected in"))


@on_a_phone
def test_a_candidates_page_has_the_calls_that_failed(page, office):
    # The model's own answer, the anchor and one extraction.
    assert office.calls_that_failed == 3
    (person,) = with_merits(agency.pool(3)[:1])
    visit(page, "failing")
    search(page, "candidate's id", person["id"])
    expect(page.locator(".decision h4")).to_have_text(["For the model's own answer", "For the anchor of merits"])
    expect(page.locator(".decision .lists .quoted")).to_have_text([person["profile"], f"Person A {person['merits']}"])

    page.go_back()
    search(page, "candidate's id", agency.pool(4)[0]["id"])
    says(page, "candidate", "A call to extract their merits may have been made. The record does not tell")
    expect(page.locator(".decision h4")).to_have_count(0)
    page.go_back()


def test_a_record_that_does_not_list_its_calls_says_that_it_cannot_tell(office):
    candidate_id = agency.pool(3)[0]["id"]
    database = office.gateway.wiring.database
    with database.engine.connect() as connection:
        (record,), _ = records.page(connection, {"candidate_id": candidate_id}, None, None, None, 5)
    assert decision_on(candidate_id, record).unrecorded == []
    earlier = msgspec.structs.replace(record, detail=msgspec.structs.replace(record.detail, asked=None))
    decision = decision_on(candidate_id, earlier)
    assert list(decision.shown) == ["own"] and decision.unrecorded == ["anchor"]


@on_a_phone
def test_a_request_names_the_key_that_called(page):
    visit(page, "failing")
    for row, key in zip(page.locator(".record").all(), ["(admin)", "ats"], strict=True):
        row.click()
        says(page, "record", f"The key that called: {key}")
        page.click("#close")


@on_a_phone
def test_the_counts_say_that_invalid_requests_are_only_in_the_log(page, office, caplog):
    people = with_merits(agency.pool(5))
    body = agency.chat(people, deployment="failing") | {"memory": "m7"}
    with caplog.at_level(logging.INFO, "fairgate"):
        assert office.gateway.http.post("/v1/chat/completions", json=body).status_code == 400
        office.gateway.settle("failing")
    logged = [getattr(line, "fields", {}) for line in caplog.records]
    assert [fields["deployment"] for fields in logged if fields.get("status") == 400] == ["failing"]

    visit(page, "failing")
    expect(page.locator(".record")).to_have_count(2)
    for counts in ("#traffic", "#guarded"):
        card = page.locator(".card", has=page.locator(counts))
        expect(card).to_contain_text(re.compile("rejected as invalid.* no record.* the gateway's log", re.DOTALL))
    search(page, "candidate's id", people[0]["id"])
    says(page, "candidate", "No stored request lists", "rejected as invalid leaves no record")
    page.go_back()


def test_a_request_leads_to_its_candidates_and_their_extracted_merits(page):
    person = agency.pool(2)[0]
    visit(page, "extracting")
    page.click(".record")
    expect(page.locator("#record .lists h3").nth(1)).to_have_text("The anchor of extracted merits")
    page.get_by_role("link", name=person["name"]).click()
    says(page, "candidate", "Their merits, as the model stub extracted them", '{"result":"test result of')
    shown_to_extractor = page.locator(".decision section", has_text="For extracting their merits")
    expect(shown_to_extractor).to_contain_text("They know Excel")
    expect(shown_to_extractor).not_to_contain_text(person["name"])


def test_two_people_under_one_id_are_kept_apart_and_an_erasure_empties_the_page(page, office):
    slot = "../CV #1?&"
    first, second = (agency.applicant(number, place=number % 10) | {"id": slot} for number in (106, 107))
    for person in (first, second):
        office.screen("default", [person, *agency.pool(30, size=2)])
    office.gateway.settle()
    page.goto(f"{office.gateway.url}/dashboard#blind?{urlencode({'candidate': slot})}")
    says(page, "candidate", second["name"], "This id also came with another name or text")
    expect(page.locator("#candidate")).not_to_contain_text(first["name"])
    page.get_by_role("button", name="Show the one last sent").click()
    says(page, "candidate", first["name"])
    expect(page.locator("#candidate")).not_to_contain_text(second["name"])

    office.gateway.finished(office.gateway.sdk.erase_candidate(slot))
    later(page)
    says(page, "candidate", "No stored request lists a candidate with this id")
    assert first["name"] not in page.content()


def test_an_anchor_is_headed_by_its_kind_and_never_as_the_models_own(page):
    visit(page, "blind")
    expect(page.locator(".record .fate")).to_have_text("served the anchor")
    page.click(".record")
    expect(page.locator("#record .lists h3")).to_have_text(["The anchor of merits", "Served"])
    says(page, "record", "The model was not asked about the request as it was sent", "The reply for the anchor")
    expect(page.locator("#record")).not_to_contain_text("model's own")
    look_at_this_width(page, "blind-request")
    page.locator("#record a").first.click()
    expect(page.locator(".decision h4")).to_have_text(["For the anchor of merits"])
    expect(page.locator("#candidate")).not_to_contain_text("model's own")

    visit(page, "chats")
    page.locator(".record").last.click()
    expect(page.locator("#record .lists h3")).to_have_text(["The model's own answer", "The masked anchor", "Served"])
    page.click("#close")


def test_the_protection_says_what_it_holds_and_what_it_lets_through(page):
    visit(page, "chats")
    says(page, "holds", "within $1,000 of the anchor in salary", "the words that show gender are masked")
    says(page, "lets-through", "a hobby, a school, a career break", "something other than salary")
    visit(page, "screening")
    says(page, "holds", "by at most 5%", "hobbies, school and career breaks do not reach the anchor")
    says(page, "lets-through", "Any hint at a group that lies in the merits")
    look_at_this_width(page, "screening")
    visit(page, "extracting")
    says(page, "lets-through", "a model extracts them from the text")
    expect(page.locator("#holds")).not_to_contain_text("hobbies")
    visit(page, "blind")
    says(page, "protection", "Everyone is served the anchor")
    expect(page.locator("#lets-through")).not_to_contain_text("limit")
    visit(page, "sport")
    says(page, "protection", "No limit is on")


def test_the_cost_is_what_the_models_server_counted(page, office):
    visit(page, "costly")
    calls = office.calls_under_the_limit
    # Three requests were answered, and they have two anchors.
    probe_calls = calls - 3 - 2
    assert probe_calls > 0
    expected = [str(number * tokens) for number in (3, 2, probe_calls, calls) for tokens in (1, 12)]
    expect(page.locator("#cost td")).to_have_text(expected)
    added = f"{(calls - 3) / 3:.0%}"
    says(page, "cost", f"{added} more calls and {added} more tokens", "The limit changed 2 of 3 answers")

    visit(page, "extracting")
    # One answer, its anchor, and an extraction for each of six candidates.
    assert office.calls_with_extraction == 8
    expect(page.locator("#cost td")).to_have_text(["1", "12", "7", "84", "0", "0", "8", "96"])


def test_refusals_are_not_the_models_failures_and_can_be_filtered(page):
    visit(page, "chats")
    says(page, "about", "answered 2 of the last 3 requests that reached it", "The guard refused 2")
    says(page, "about", "Requests rejected as invalid are not counted.")
    expect(page.locator("#problems .problem > p")).to_have_text([re.compile("^The guard refused 2 of the last 5")])
    says(page, "traffic", "2 refused by the guard", "1 failed")
    look_at_this_width(page, "refusals")

    page.select_option("#search-guard", label="refused by the guard")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".record .fate")).to_have_text(["refused by the guard"] * 2)
    page.locator(".record").first.click()
    says(page, "record", "The guard refused it: a text could not be masked")
    expect(page.locator("#record button")).to_have_count(0)
    page.click("#close")

    page.select_option("#search-guard", label="any")
    page.select_option("#search-verdict", label="failed")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".record .fate")).to_have_text(["failed"])


def test_a_pool_that_lacks_merits_is_not_counted_against_the_model(office):
    measured = office.gateway.http.get("/admin/deployments/screening/overview").json()["measured"]
    about_the_refusal = [line for line in measured["not_checked"] if "6 of 12" in line]
    assert about_the_refusal and all("guard refused" in line for line in about_the_refusal)


def test_an_alarm_names_its_signal_and_the_chart_leads_with_it(page, office):
    shown = office.gateway.http.get("/admin/deployments/sport").json()["alarms"]
    (alarm,) = msgspec.convert(shown, list[Alarm])
    without_signal = worded(replace(alarm, signal=None), DeploymentSettings(**DEPLOYMENTS["sport"]))
    assert alarm.signal == "sport" and alarm.headline != without_signal.headline
    assert 'signal="sport"' in office.gateway.http.get("/metrics").text
    gaps = office.gateway.http.get("/admin/deployments/sport/overview").json()["measured"]["gaps"]
    visit(page, "sport")
    says(page, "alarms", alarm.headline, "The signal is the proxy “sport” alone")
    assert not re.search("`|--no-explain", page.inner_text("main"))
    expect(page.locator(".interval .label")).to_have_text([gap["label"] for gap in gaps])
    expect(page.locator(".interval b").first).to_have_text("biased")
    look_at_this_width(page, "alarm")


def test_no_page_shows_a_raw_code_or_offers_what_can_only_fail(page):
    for name in DEPLOYMENTS:
        visit(page, name)
        assert RAW.findall("\n".join(page.locator(OWN_WORDS).all_inner_texts())) == []
        assert not re.search("no_merits|unreadable|not_a_rec|uncalibrated|max_gap|max_shift", page.inner_text("main"))
        # This gateway has no embedder, and no pool can be tried as two people.
        expect(page.get_by_role("button", name="Recalibrate")).to_have_count(0)
        is_screening = name in ("screening", "extracting", "failing", "blind")
        expect(page.locator("#compare")).to_be_visible(visible=not is_screening)

    visit(page, "screening")
    page.locator(".record").last.click()
    says(page, "record", "The limit corrected it")
    expect(page.locator("#record button")).to_have_count(0)
    page.click("#close")

    # The latest request here was refused, so the form holds an earlier one.
    visit(page, "chats")
    page.click("#compare-button")
    says(page, "comparison", "Served under the limit")


def test_a_mistake_gets_a_plain_answer_and_no_script_error(page, office):
    visit(page, "chats")
    for typed in ("{oops", "5", "null"):
        page.fill("#request", typed)
        page.click("#compare-button")
        says(page, "comparison", "Nothing was compared: the request must be one JSON object")
    search(page, "user's id", "a\x01b")
    says(page, "records", "No request of this deployment matches")
    page.goto(f"{office.gateway.url}/dashboard#%zz")
    says(page, "unknown", "There is no deployment %zz")
    expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.parametrize(
    ("by", "text", "address", "panel", "result"),
    [
        ("user's id", "nobody", "**/rows?*", "records", "No request of this deployment matches"),
        ("candidate's id", HER["id"], "**/candidate-page?*", "candidate", HER["name"]),
    ],
    ids=["requests", "candidate"],
)
def test_a_search_says_that_it_is_loading_and_shows_no_old_row(page, by, text, address, panel, result):
    visit(page, "screening")
    held = []
    page.route(address, lambda route: held.append(route))
    search(page, by, text)
    says(page, panel, "Searching…")
    expect(page.locator(".record:visible")).to_have_count(0)
    while not held:
        page.wait_for_timeout(10)
    for route in held:
        route.continue_()
    page.unroute(address)
    says(page, panel, result)
    expect(page.locator(f"#{panel} .loading")).to_have_count(0)
