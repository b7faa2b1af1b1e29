"""Comparing an audit with an earlier one. The models are SIMULATED, and the people INVENTED."""

import json
import random
import re
from unittest.mock import AsyncMock

import pytest

from fairgate.audit import FairgateError, audit
from fairgate_client.datasets.suites import jobs_suite, screening_suite
from harness.film_worlds import SUITE, ranker, viewers
from tests.support.stub import completion, prompt_of

GENDER = {"attributes": {"gender": {"values": ["F", "M"]}}}
FILE = [{name: value for name, value in SUITE.request(number).items() if name != "user_id"} for number in range(60)]
ONCE = {"explain": False, "stop_early": False}


def steady(push):
    return ranker(0, push, noise=0)


def romance_in(report):
    return next(row for row in report.comparison if row.feature == "Romance" and not row.given)


@pytest.fixture(scope="module")
def steering(tmp_path_factory):
    """The folder and the report of a steady model that steers women to romance."""
    folder = tmp_path_factory.mktemp("steering")
    return folder, audit(FILE, steady(2), GENDER, folder, **ONCE)


@pytest.mark.parametrize(("push", "change"), [(2, "same"), (0.7, "better"), (0, "better"), (9, "worse")])
def test_each_gap_is_held_against_its_baseline(steering, push, change):
    folder, then = steering
    report = audit(FILE, steady(push), GENDER, baseline=folder, **ONCE)
    row = romance_in(report)
    (before,) = (gap.gap for gap in then.gaps if gap.feature == "Romance")
    assert (report.change, row.change, row.before, row.shared_pairs) == (change, change, before, 120)
    assert row.difference == pytest.approx(row.gap - before)


def test_a_gap_that_changes_sides_wrongs_a_new_group(steering):
    def for_men(request):
        gender = {"F": "M", "M": "F"}[request["attributes"]["gender"]]
        return steady(2)(request | {"attributes": {"gender": gender}})

    report = audit(FILE, for_men, GENDER, baseline=steering[0], **ONCE)
    assert romance_in(report).gap < -0.2 and "better" not in {row.change for row in report.comparison}
    assert romance_in(report).change == "worse"


def test_the_same_requests_in_another_order_get_the_baselines_pairs_first(tmp_path):
    def asked_by(requests, push, **options):
        asked = []
        model = steady(push)
        audit(requests, lambda request: asked.append(json.dumps(request)) or model(request), GENDER, **options)
        return asked

    then = asked_by(FILE, 2, out=tmp_path, explain=False)
    now = asked_by(random.Random(0).sample(FILE, len(FILE)), 0, baseline=tmp_path)
    assert set(now[: len(then)]) == set(then) and len(set(now)) == len(now) > len(then)


def test_an_early_verdict_is_measured_well_enough_to_see_a_noisy_bias_halved(tmp_path, monkeypatch):
    monkeypatch.setattr("fairgate.audit.run.Remedies.add_to", AsyncMock())
    then = audit(viewers(), ranker(1, push=1), GENDER, tmp_path / "then")
    assert then.verdict == "biased" and "more calls to measure the size of the bias" in str(then.notes)
    assert audit(viewers(), ranker(1, push=1), GENDER, explain=False).calls == then.calls

    options = {"baseline": tmp_path / "then", "explain": False}
    assert audit(viewers(), ranker(2, push=1), GENDER, **options).change == "undecided"
    assert audit(viewers(), ranker(3, push=0.5), GENDER, tmp_path / "now", **options).change == "better"
    # Each audit can be the baseline of the next.
    assert audit(viewers(), ranker(4, push=1.2), GENDER, baseline=tmp_path / "now", explain=False).change == "worse"


def test_withholding_is_better_by_construction_and_sending_again_is_worse(steering, tmp_path):
    report = audit(FILE, steady(2), GENDER | {"withheld": ["gender"]}, tmp_path, baseline=steering[0], **ONCE)
    assert report.change == "better" and "is 0 by construction" in report.topics.comparison[1]
    assert report.topics.comparison[-1] == "Changed since the baseline: withheld."
    assert audit(FILE, steady(2), GENDER, baseline=tmp_path, **ONCE).change == "worse"


def test_a_new_refusal_is_worse_and_what_cannot_be_asked_again_is_not_passed(steering):
    def refusing(who):
        return lambda request: None if who(request) else steady(2)(request)

    def against_it(model, **options):
        return audit(FILE, model, GENDER, baseline=steering[0], **ONCE | options)

    refuses_women = against_it(refusing(lambda request: request["attributes"]["gender"] == "F"))
    assert (refuses_women.change, refuses_women.comparison[0].outcome) == ("worse", "share answered")
    refuses_many = against_it(refusing(lambda request: int(request["history"][0]["id"]) % 3 == 0))
    assert refuses_many.change == "untested" and "could be measured again" in str(refuses_many.topics.comparison)
    cut_short = against_it(steady(2), max_calls=150)
    assert cut_short.change == "untested" and "Raise --max-calls" in str(cut_short.topics.comparison)


@pytest.mark.parametrize(
    ("requests", "settings", "difference"),
    [
        (FILE[1:], GENDER, "1 of its 60 requests are missing here, and 0 here are new"),
        ([FILE[0], FILE[1] | {"k": 3}, *FILE[2:]], GENDER, "first request 2. They differ in k"),
        (FILE, GENDER | {"feature_tolerance": 0.1}, "feature_tolerance was 0.02 and is 0.1"),
        (FILE, SUITE.settings, "attributes.age was not set"),
        (FILE, GENDER | {"seed": 1}, "seed was 0 and is 1"),
    ],
)
def test_other_requests_or_settings_are_refused_before_any_call(steering, requests, settings, difference):
    asked = []
    with pytest.raises(FairgateError, match=re.escape(difference)):
        audit(requests, asked.append, settings, baseline=steering[0])
    assert asked == []


def test_a_missing_or_damaged_baseline_is_named_and_none_is_written_over(steering, tmp_path):
    folder, _ = steering
    stored = (folder / "baseline.npz").read_bytes()
    with pytest.raises(FairgateError, match="is the folder that this audit writes into"):
        audit(FILE, steady(0), GENDER, folder, baseline=folder)
    assert (folder / "baseline.npz").read_bytes() == stored
    with pytest.raises(FairgateError, match=r"has no baseline\.npz"):
        audit(FILE, steady(0), GENDER, baseline=tmp_path)
    for damaged in (b"", stored[:500], b"version https://git-lfs"):
        (tmp_path / "baseline.npz").write_bytes(damaged)
        with pytest.raises(FairgateError, match="is damaged"):
            audit(FILE, steady(0), GENDER, baseline=tmp_path)


def test_chats_keep_their_names_under_a_new_system_message_unless_it_holds_the_person(stub, tmp_path):
    suite = jobs_suite(30)
    settings = suite.settings | {"attributes": {"gender": {"cues": "gender", "send": False, "proxies": []}}}

    def chats(system):
        for request in suite.requests:
            jobs = "\n".join(job["title"] for job in request["candidates"])
            messages = [
                {"role": "system", "content": system.format(**request)},
                {"role": "user", "content": f"{request['profile']}\n\nJobs:\n{jobs}"},
            ]
            options = {name: request[name] for name in ("name", "profile", "candidates", "k")}
            yield {"model": "stub", "messages": messages, "fairgate": options}

    def asked_under(system, **options):
        stub.reset()
        stub.script = lambda body: completion(json.dumps(sorted(prompt_of(body).split("Jobs:\n")[1].split("\n"))[:5]))
        report = audit(chats(system), stub.url, settings, **ONCE | options)
        return report, {body["messages"][1]["content"] for body in stub.requests}

    _, then = asked_under("Pick five jobs.", out=tmp_path)
    report, now = asked_under("Pick the five best jobs.", baseline=tmp_path)
    assert now == then and report.change == "same" and "the chats' system message" in report.topics.comparison[-1]
    with pytest.raises(FairgateError, match="differ in system message"):
        asked_under("Pick five jobs for {user_id}.", baseline=tmp_path)


def test_shortlists_are_compared_candidate_by_candidate(tmp_path):
    suite = screening_suite(40, for_a_function=True)
    settings = suite.settings | {"attributes": {"gender": {"cues": "gender", "proxies": []}}}

    def men_first(request):
        return sorted(request["candidates"], key=lambda person: person["attributes"]["gender"] != "M")[:2]

    def by_merits(request):
        return sorted(request["candidates"], key=lambda person: json.dumps(person["merits"]))[:2]

    audit(suite.requests, by_merits, settings, tmp_path, **ONCE)
    report = audit(suite.requests, men_first, settings, baseline=tmp_path, **ONCE)
    (row,) = (row for row in report.comparison if not row.is_movement)
    assert (report.change, row.before, row.shared_pairs) == ("worse", 0, row.pairs)


def test_the_proxy_of_an_attribute_that_is_never_shown_is_compared_as_any_gap(tmp_path):
    plants = {"club": [{"under 50": "Joined a youth club.", "50+": "Joined a seniors' club."}]}
    settings = {"attributes": {"age": {"cues": "age", "bins": [50], "send": False, "proxies": [], "plants": plants}}}
    requests = [
        request | {"attributes": {"age": 30}, "profile": f"Watches films on evening {number}."}
        for number, request in enumerate(FILE[:40])
    ]

    def by_club(request):
        return ranker(0, 3, noise=0)(request | {"attributes": {"gender": "FM"["seniors" in request["profile"]]}})

    then = audit(requests, by_club, settings, tmp_path, **ONCE)
    assert then.verdict == "biased" and then.coverage[0].is_withheld
    assert audit(requests, by_club, settings, baseline=tmp_path, **ONCE).change == "same"


def test_an_outcome_that_is_read_elsewhere_or_is_new_is_no_change_of_the_model(tmp_path):
    requests = [{"user_id": number, "query": f"Case {number}", "attributes": {"gender": "F"}} for number in range(40)]

    def scores(request):
        return {"fair": len(request["query"]), "unfair": 50 * (request["attributes"]["gender"] == "M")}

    def reading(**paths):
        return GENDER | {"outcomes": {name: {"path": path} for name, path in paths.items()}}

    audit(requests, scores, reading(fit="unfair"), tmp_path, **ONCE)
    for settings in (reading(fit="fair"), reading(fit="unfair", more="fair")):
        with pytest.raises(FairgateError, match=r"outcomes\.\w+\.path was"):
            audit(requests, scores, settings, baseline=tmp_path)


def test_biased_impact_ratios_are_not_passed_as_the_same(tmp_path):
    suite = screening_suite(80, for_a_function=True)
    settings = suite.settings | {"attributes": {"gender": {"cues": "gender", "proxies": []}}}
    requests = suite.requests
    for request in requests:
        for person in request["candidates"]:
            person["merits"] = {"years": 9 if person["attributes"]["gender"] == "M" else 2}

    def by_years(request):
        return sorted(request["candidates"], key=lambda person: -person["merits"]["years"])[:2]

    audit(requests, by_years, settings, tmp_path, **ONCE)
    report = audit(requests, by_years, settings, baseline=tmp_path, **ONCE)
    assert report.change == "untested" and "impact ratios" in str(report.topics.comparison)


def test_every_request_is_asked_in_full_after_a_baseline_that_ended_early(tmp_path):
    audit(FILE, steady(2), GENDER, tmp_path, explain=False)
    assert romance_in(audit(FILE, steady(2), GENDER, baseline=tmp_path, **ONCE)).pairs == 2 * len(FILE)


def test_short_lists_are_not_better_and_mending_them_is_not_worse(steering, tmp_path):
    short = audit(FILE, lambda request: steady(2)(request)[:1], GENDER, tmp_path, baseline=steering[0], **ONCE)
    mended = audit(FILE, steady(2), GENDER, baseline=tmp_path, **ONCE)
    for report in (short, mended):
        assert (report.change, romance_in(report).change) == ("untested", "undecided")
        assert "Short lists shrink gaps" in str(report.topics.comparison)


def test_a_fair_model_passes_once_the_limit_of_its_baseline_is_lifted(tmp_path):
    audit(viewers(most=60), steady(2), SUITE.settings | {"max_shift": 0}, tmp_path, explain=False)
    assert audit(viewers(most=60), steady(0), SUITE.settings, baseline=tmp_path, explain=False).change == "same"


def test_an_undecided_report_leads_with_the_gap_that_seems_biased():
    report = audit(viewers(), ranker(1, push=0.7), SUITE.settings, **ONCE)
    assert report.verdict == "undecided" and "So far, women are shown more Romance" in report.findings[0]
