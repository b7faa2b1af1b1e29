"""Both pages, where the answers are shortlists, numbers or a table. The people are INVENTED."""

import re

import pytest
from playwright.sync_api import expect

from fairgate.audit import audit
from fairgate.audit.applicants import Applicant, audit_applicants
from fairgate.audit.report.files import Outputs
from fairgate.audit.results import Selection
from fairgate.guard.settings import DeploymentSettings
from tests.cases.board import send
from tests.pages.conftest import SCRIPT, look_at
from tests.screening.agency import LIMITED, chat, pool, scorer, screener
from tests.screening.test_numbers import LIMITED as LIMITED_SCORE
from tests.screening.test_numbers import as_candidate
from tests.screening.test_ratios import rounds
from tests.support.gateway import ADMIN_KEY


def test_the_report_has_the_summary_of_results_and_says_what_it_is_not(page, tmp_path):
    cells = ("F", "Black", 10), ("M", "Black", 50), ("F", SCRIPT[:99], 50), ("M", SCRIPT[:99], 10), ("", "Black", 9)
    audit(rounds(*(({"sex": sex, "race": race}, 100, selected) for sex, race, selected in cells)), out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    summary = page.locator("#summary-of-results")
    expect(summary).to_contain_text("not a bias audit")
    expect(summary.locator("tr", has_text="Black & F").locator("td")).to_have_text(["100", "10", "10.0%", "0.200"])
    expect(page.locator("#item-groups tr", has_text="sex unknown").first).to_contain_text("9.0%")
    look_at(page, "ratios")


@pytest.mark.parametrize("width", [1280, 390])
def test_the_laws_tables_keep_their_headings_and_each_job_is_shown(page, tmp_path, width):
    rates = {("F", "Nurse"): 6, ("M", "Nurse"): 1, ("F", SCRIPT): 1, ("M", SCRIPT): 6}
    applicants = [
        Applicant(
            person=f"{sex} {race} {job} {number % 90}",
            groups={"Sex": sex, "Race": race},
            stratum=(job,),
            result=number % 10 < rate,
        )
        for (sex, job), rate in rates.items()
        for race in ("White", "Native Hawaiian or Other Pacific Islander")
        for number in range(100)
    ]
    Outputs.within(tmp_path).write(audit_applicants(applicants, None, ["Job"], DeploymentSettings(), Selection()))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    tables = page.locator("#summary-of-results table").all()
    for table, attribute in zip(tables, ("Race", "Sex", "Race & Sex"), strict=True):
        headings = [attribute, "applicants", "applications selected", "selection rate", "impact ratio"]
        expect(table.locator("thead th:visible")).to_have_text(headings)
        cells = table.locator("tbody tr").first.locator("th, td").all()
        for heading, cell in zip(table.locator("thead th").all(), cells, strict=True):
            box = heading.bounding_box()
            assert box["x"] == cell.bounding_box()["x"] and box["x"] + box["width"] <= width
    expect(tables[1].locator("tbody tr").first.locator("td")).to_have_text(["360", "140 of 400", "35.0%", "1.000"])
    expect(page.locator("#closer-looks tr", has_text="men, where Job is Nurse").first).to_contain_text("biased")
    look_at(page, "strata")


def test_the_dashboard_finds_a_candidate_and_shows_their_shortlist_and_their_score(page, start_gateway, stub):
    gateway, stub.script = start_gateway(), screener(200)
    gateway.sdk.configure(**LIMITED)
    for number in range(3):
        send(gateway, chat(pool(number), probe=True))
    gateway.settle()
    stub.script = scorer(30)
    gateway.sdk.configure(**LIMITED_SCORE | {"max_shift": None})
    for number in range(4):
        send(gateway, as_candidate(number, probe=True))
    gateway.settle()
    page.goto(f"{gateway.url}/dashboard")
    page.fill("#key", ADMIN_KEY)
    page.keyboard.press("Enter")
    page.select_option("#search-by", "candidate")
    page.fill("#search-text", "c0")
    page.keyboard.press("Enter")
    expect(page.locator(".decision h2")).to_have_text([re.compile(r"Rated: fit \d+"), re.compile("from 6 candidates")])
    expect(page.locator(".decision").first).to_contain_text(re.compile(r"changed their result from fit \d+ to fit \d+"))

    page.click("text=Back to default")
    page.locator(".record").first.click()
    expect(page.locator("dialog section").last).to_contain_text("fit: ")
    look_at(page, "a-number")
