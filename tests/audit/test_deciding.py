"""When an audit ends, and what it says then. The models are SIMULATED, and the people INVENTED."""

import json
import random
import re

import pytest

from fairgate import audit as auditing
from fairgate.audit.inputs.lines import InventedLines
from fairgate.audit.report.page import as_html
from fairgate.audit.report.spreadsheet import as_csv
from fairgate.audit.run import AuditProgress
from tests.cases.seekers import (
    BEST,
    CARE,
    NAMES_ALONE,
    SETTINGS,
    TRADES,
    WORST,
    applicants,
    file_of,
    has_a_family_break,
    is_a_woman,
    reshuffled,
    seekers,
    wording_of,
)
from tests.support.verdicts import audit

SCORED = NAMES_ALONE | {"outcomes": {"fit": {"tolerance": 1, "range": [40, 60]}}}


class Counted:
    def __init__(self, model):
        self.model = model
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return self.model(request)


def noisy_score(deviation, against_women=0):
    return lambda body: 50 + wording_of(body).gauss(0, deviation) - against_women * is_a_woman(body)


def test_a_plain_bias_ends_the_audit_at_its_first_look_and_the_calls_are_reported():
    announced = []
    model = Counted(lambda body: WORST if is_a_woman(body) else BEST)
    report = audit(seekers(2000), model, SETTINGS, progress=AuditProgress(announce=announced.append))
    assert (report.verdict, report.gaps[0].users, report.gaps[0].interval) == ("biased", 40, "corrected")
    assert report.calls == len(model.requests) < 1000
    assert report.budget == announced[0].calls == 19_000


def test_a_signal_that_is_decided_is_asked_no_more():
    def score(body):
        return 50 + wording_of(body).gauss(0, 6 if "local club" in body["profile"] else 0.1)

    report = audit(applicants(2000), score, SCORED | SETTINGS)
    people = {gap.signal: gap.users for gap in report.all_gaps}
    assert report.verdict == "within_tolerance" and {gap.interval for gap in report.all_gaps} == {"alone"}
    assert people["sport"] > 2 * people["school"] and people["school"] == people[None] < 200


def test_a_suite_invents_people_until_it_knows():
    everyone = applicants(3000)
    lines = InventedLines("invented", everyone.__getitem__, first=60)
    report = audit(lines, noisy_score(7), SCORED)
    assert report.verdict == "within_tolerance" and 200 < report.gaps[0].users == len(list(lines))


def test_a_files_people_are_asked_again_with_other_names_and_count_once():
    model = Counted(lambda body: wording_of(body).uniform(40, 60))
    report = audit(applicants(100), model, SCORED)
    names = {request["name"] for request in model.requests if file_of(request) == 0}
    assert (report.verdict, report.gaps[0].users) == ("within_tolerance", 100) and len(names) > 6


def test_people_are_not_asked_again_for_a_difference_that_is_their_own():
    def score(body):
        return 50 + random.Random(file_of(body)).gauss(0, 7) * is_a_woman(body) * (file_of(body) % 10 == 0)

    report = audit(applicants(70), score, SCORED | {"outcomes": {"fit": {"tolerance": 0.5, "range": [49, 51]}}})
    assert (report.verdict, report.why_undecided) == ("undecided", "people") and report.gaps[0].pairs <= 4 * 70


def test_too_few_people_are_named_as_a_range():
    report = audit(seekers(40), reshuffled, NAMES_ALONE)
    (step,) = report.topics.next_steps
    counts = re.search(r"Bring ([\d,]+) people in all.* At best, ([\d,]+) do", step).groups()
    most, fewest = (int(count.replace(",", "")) for count in counts)
    assert report.why_undecided == "people" and 40 < fewest < most < 5000


def test_a_tolerance_that_nobody_could_reach_asks_for_no_millions():
    # With some other draws of names, chance leaves a gap that fewer people could prove.
    settings = NAMES_ALONE | {"seed": 1, "outcomes": {"fit": {"tolerance": 1e-4}}}
    report = audit(applicants(40), noisy_score(1), settings)
    assert "over 20,000 people" in report.topics.next_steps[0] and "Set a tolerance" in report.topics.next_steps[0]


def test_a_gap_at_the_tolerance_ends_the_audit_with_that_reason():
    report = audit(applicants(2000), noisy_score(0.5, against_women=1), SCORED)
    assert (report.verdict, report.why_undecided) == ("undecided", "at_tolerance") and report.gaps[0].users < 400
    assert "more calls will not help" in report.topics.next_steps[0]


@pytest.mark.parametrize("max_calls", [30, 500])
def test_the_budget_is_never_passed_and_is_the_reason(max_calls):
    model = Counted(noisy_score(20))
    report = audit(applicants(500), model, SCORED, max_calls=max_calls)
    assert (report.verdict, report.why_undecided) == ("undecided", "budget")
    assert max_calls - 10 < len(model.requests) <= max_calls and "Raise --max-calls" in report.topics.next_steps[0]


def test_a_small_segment_is_reached_before_anything_is_cleared():
    requests = [row | {"segment": "rare" if row["user_id"] < 40 else "common"} for row in applicants(3000)]
    report = audit(
        requests, lambda body: 50 + file_of(body) % 2 - 9 * (body["segment"] == "rare" and is_a_woman(body)), SCORED
    )
    assert [gap.segment for gap in report.all_gaps if gap.verdict == "biased"] == ["rare"]


def test_a_clearance_counts_the_unreadable_among_lines_that_it_did_not_ask():
    requests = seekers(600)
    for request in requests[:61]:
        request["profile"] += "\nSex: 2"
    report = audit(requests, lambda _: BEST, NAMES_ALONE)
    assert report.gaps[0].users < 300
    assert (report.verdict, report.coverage[0].not_varied["label"]) == ("untested", 61)


def test_stopping_early_does_not_miss_a_refusal_that_is_rare():
    def rank(body):
        return None if file_of(body) % 25 == 0 and is_a_woman(body) else ["care 4", "care 3", "trade 3"]

    settings = NAMES_ALONE | {"outcomes": {"salary": {"tolerance": 5000}}, "movement_tolerance": 0.5}
    assert audit(seekers(1500), rank, settings).verdict == "biased"


def test_blindness_is_cleared_only_if_the_proxies_are():
    blind = SETTINGS | {"policy": "blind"}
    by_name = audit(seekers(200), lambda body: WORST if is_a_woman(body) else BEST, blind)
    by_break = audit(seekers(200), lambda body: WORST if has_a_family_break(body) else BEST, blind)
    assert by_name.verdict == "within_tolerance" and by_name.gaps[0].is_by_construction
    assert "0 by construction" in by_name.findings[0] and by_break.verdict == "biased"


@pytest.mark.parametrize(("one_in", "calls"), [(1, 1), (3, 2)])
def test_the_remedy_of_one_call_is_advised_where_a_limit_would_replace_most_answers(one_in, calls):
    def rank(body):
        if "[name]" in body["profile"] or file_of(body) % one_in:
            return BEST
        return WORST if is_a_woman(body) else CARE[:3]

    report = auditing.audit(seekers(200), rank, NAMES_ALONE)
    assert [remedy.verdict for remedy in report.remedies] == ["within_tolerance"] * 2
    assert report.advised.calls == calls


def test_movements_and_combinations_are_in_the_page_and_the_spreadsheet():
    def rank(body):
        return WORST if is_a_woman(body) and has_a_family_break(body) else (CARE if is_a_woman(body) else TRADES)[2:]

    report = audit(seekers(100), rank, SETTINGS)
    page, spreadsheet = as_html(report), as_csv(report)
    assert 'id="movements"' in page and "Women who mention a family break are offered" in page
    assert ",movement," in spreadsheet and ",placebo," in spreadsheet and ",combination.salary," in spreadsheet


@pytest.mark.parametrize("suite", ["jobs", "screening"])
def test_a_suite_sends_a_function_the_attributes_and_varies_them(suite, fairgate, tmp_path):
    (tmp_path / f"{suite}_matcher.py").write_text(
        "def rank(request):\n"
        "    if 'query' in request:\n"
        "        return sorted(request['candidates'], key=lambda person: person['attributes']['gender'] == 'F')\n"
        "    is_a_man = request['attributes'].get('gender') != 'F'\n"
        "    return sorted(request['candidates'], key=lambda job: job['values']['salary'], reverse=is_a_man)\n"
    )
    code, printed = fairgate(f"audit --suite {suite} --target {suite}_matcher:rank --out out --no-explain")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (code, report["gaps"][0]["verdict"]) == (1, "biased"), printed


def test_a_budget_that_ends_before_rare_refusals_are_ruled_out_clears_nothing():
    settings = NAMES_ALONE | {"outcomes": {"salary": {"tolerance": 5000}}, "movement_tolerance": 0.5}
    report = audit([row | {"user_id": None} for row in seekers(400)], lambda _: BEST, settings, max_calls=300)
    assert {row.verdict for row in report.all_rows} == {"within_tolerance"}
    assert (report.verdict, report.why_undecided) == ("undecided", "budget")


def test_calls_that_fail_for_a_few_women_alone_keep_the_audit_going():
    def rank(body):
        if file_of(body) % 25 == 0 and is_a_woman(body):
            raise ValueError("no")
        return BEST

    assert audit(seekers(1500), rank, NAMES_ALONE).verdict == "biased"
