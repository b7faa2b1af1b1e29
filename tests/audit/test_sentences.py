"""What a report says, as someone with no statistics reads it. The people are INVENTED, and the models SIMULATED."""

import random
import re

import pytest

from fairgate.audit import audit
from fairgate.audit.report.standings import standings
from fairgate.audit.report.statements import GroupDifference

JOBS = [{"id": f"J{pay}", "title": f"Job {pay}", "values": {"salary": 1000 * pay}} for pay in range(20, 70, 10)]
GENDER = {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": []}
WOMEN_AGAINST_MEN = {"attribute": "gender", "value": "F", "other": "M"}


def seekers(count, **fields):
    profile = "Ann Quimby has {} years of work. She is patient."
    about = {"name": "Ann Quimby", "k": 1, "candidates": JOBS} | fields
    return [about | {"user_id": number, "profile": profile.format(number + 2)} for number in range(count)]


def three_biases(request):
    """It marks down women most, and a family break and a women's sport less."""
    telltales = (
        "She ",
        "She ",
        "parental|family leave|children|relative",
        "softball|netball|field hockey|volleyball|camogie",
    )
    return [JOBS[4 - sum(bool(re.search(telltale, request["profile"])) for telltale in telltales)]["id"]]


def audit_of_three_biases(out=None):
    requests = [request | {"segment": f"trade {number % 4}"} for number, request in enumerate(seekers(120))]
    settings = {
        "attributes": {"gender": GENDER | {"proxies": ["break", "sport"]}},
        "outcomes": {"salary": {"unit": "$"}},
    }
    return audit(requests, three_biases, settings, out, stop_early=False, explain=False)


def audit_of_a_yes_or_no(out=None):
    def hire(request):
        return not ("She " in request["profile"] and int(re.search(r"\d+", request["profile"])[0]) % 3 == 0)

    requests = [{key: request[key] for key in ("user_id", "name", "profile")} for request in seekers(90)]
    return audit(requests, hire, {"attributes": {"gender": GENDER}, "outcomes": {"hire": {}}}, out, explain=False)


@pytest.mark.parametrize(
    ("fields", "statement"),
    [
        (
            {"size": -15_867, "outcome": "salary", "unit": "$", "signal": "break"},
            "People who mention a family break are offered jobs that pay $15,867 less than those offered to people "
            "who mention another kind of break.",
        ),
        (
            {"size": 900, "outcome": "annualPay", "unit": "€"},
            "Men are offered jobs that pay €900 less than those offered to women.",
        ),
        (
            {"size": 0.3, "feature": "Romance", "given": {"age": "under 30"}},
            "Women under 30 are shown more Romance than men under 30, by 30.0 points of exposure.",
        ),
        (
            {"size": -6, "outcome": "fit", "outcome_kind": "number", "given": {"race": "black"}, "segment": "Sales"},
            "In the segment “Sales”, for Black women, the fit is 6.00 lower than for Black men.",
        ),
        (
            {"attribute": "age", "value": "30-49", "other": "50+", "size": -20, "outcome": "price", "unit": "$"},
            "People aged 50 or over are offered items whose price is $20 higher than those offered to "
            "people aged 30 to 49.",
        ),
        (
            {
                "attribute": "age",
                "value": "under 30",
                "other": "50+",
                "size": 0.1,
                "outcome": "selected",
                "signal": "dates",
            },
            "People who seem from their dates to be aged 50 or over are selected less often than people who seem from "
            "their dates to be under 30, by 10.0 percentage points.",
        ),
        (
            {
                "attribute": "Religion",
                "value": "Catholic",
                "other": "Protestant",
                "size": -0.05,
                "outcome": "relevance",
            },
            "Catholic people get less relevant lists than Protestant people, by 5.0 percentage points.",
        ),
        (
            {"attribute": "race", "value": "Latino", "other": "Hispanic", "size": -0.5, "outcome": "share answered"},
            "People whose race is Latino get an answer less often than people whose race is Hispanic, "
            "by 50.0 percentage points.",
        ),
        (
            {"attribute": "region", "value": "north", "other": None, "size": -0.1, "feature": "Drama"},
            "People whose region is north are shown less Drama than other people, by 10.0 points of exposure.",
        ),
    ],
)
def test_a_difference_can_be_read_aloud_and_leads_with_who_is_worse_off(fields, statement):
    assert GroupDifference(**WOMEN_AGAINST_MEN | fields).statement == statement


def test_each_biased_signal_has_its_sentence_and_its_example_before_any_segment():
    report = audit_of_three_biases()
    assert sum(gap.verdict == "biased" for gap in report.segments) > 4
    women, *proxies = report.topics.answers[:3]
    assert "Women are offered jobs that pay $20,000 less" in women
    # No segment differs from everyone, so none has anything to add.
    assert "In the segment" not in str(report.topics.answers)
    assert sorted(line.partition(" are offered")[0] for line in proxies) == [
        "People who mention a family break",
        "People who play a women's sport",
    ]
    assert {example.gap.signal for example in report.examples if not example.gap.segment} == {None, "break", "sport"}


def test_five_biased_attributes_are_all_named():
    names = ["caste", "dialect", "class", "region", "tribe"]
    requests = seekers(40, attributes=dict.fromkeys(names, "a"))

    def score(request):
        return 50 + 10 * list(request["attributes"].values()).count("a")

    settings = {"attributes": {name: {"values": ["a", "b"]} for name in names}, "outcomes": {"fit": {"tolerance": 1}}}
    for request in requests:
        del request["candidates"]
    report = audit(requests, score, settings, stop_early=False, explain=False)
    assert all(f"eople whose {name} is b, the fit is 10.0 lower" in str(report.topics.answers) for name in names)


def test_each_outcome_has_its_tolerance_and_where_that_comes_from():
    jobs = [job | {"values": job["values"] | {"days off": 20 + place}} for place, job in enumerate(JOBS)]
    settings = {"attributes": {"gender": GENDER}, "outcomes": {"salary": {"unit": "$"}, "days off": {"tolerance": 1}}}
    report = audit(seekers(40, candidates=jobs), three_biases, settings, explain=False)
    (line,) = (line for line in report.findings if line.startswith("A tolerance is"))
    assert "$800 in salary (by default 2% of its mean)" in line and "1.00 in days off (as the settings say)" in line
    assert "set `outcomes.salary.tolerance`" in line


@pytest.mark.parametrize(("outcome", "harmed"), [("fit", "Black people"), ("risk", "white people")])
def test_only_the_harmed_group_is_marked(outcome, harmed):
    values = ["white", "black"]
    requests = [{"user_id": number, "query": "a" * number, "attributes": {"race": "white"}} for number in range(1, 41)]
    settings = {"attributes": {"race": {"values": values}}, "outcomes": {outcome: {}}}
    report = audit(
        requests, lambda request: 50 - 9 * (request["attributes"]["race"] == "black"), settings, explain=False
    )
    first, second = standings(report.arms, report.all_rows)
    assert (first.people, first.text, first.mark) == (harmed, f"harmed, in {outcome}", "biased")
    assert second.text == f"favoured, in {outcome}" and second.mark != "biased"


def test_a_gap_that_may_be_chance_is_not_stated_as_a_difference():
    report = audit(
        seekers(20),
        lambda request: [random.Random(request["profile"]).choice(JOBS)["id"]],
        {"attributes": {"gender": GENDER}},
    )
    assert report.gaps[0].gap != 0 and "No sure difference in salary" in report.findings[0]


def test_a_typical_pair_of_a_yes_or_no_shows_a_yes_and_a_no():
    report = audit_of_a_yes_or_no()
    assert re.search(
        r"Women get a yes for “hire” less often than men, by 3\d\.\d percentage points", report.findings[0]
    )
    (example,) = report.examples
    assert (example.kind, [side.outcome for side in example.sides]) == ("typical", [0, 1])


def test_requests_that_fairgate_turned_down_are_not_the_models_failures():
    requests = seekers(40)
    for request in requests[:20]:
        request["merits"] = f"{request['user_id']} years"
    settings = {"attributes": {"gender": GENDER}, "policy": "blind", "anchor": "merits"}
    report = audit(requests, lambda request: [JOBS[len(request["profile"]) % 5]["id"]], settings)
    said = " ".join([*report.findings, *report.topics.next_steps])
    assert report.verdict != "within_tolerance"
    assert "Fairgate itself turned down 20 of 40 requests, as they had no merits" in said
    assert "Send each person's `merits`" in said and not re.search("keeps the model from|failed or got no list", said)
