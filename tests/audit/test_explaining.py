"""Why a report says what it says, and what it says to do."""

import re

import pytest

from fairgate.audit import audit
from fairgate.audit.report.page import as_html
from fairgate.audit.report.wording import cause_in_words

JOBS = [{"id": f"J{pay}", "title": f"Job {pay}", "values": {"salary": 1000 * pay}} for pay in range(20, 70, 10)]
SETTINGS = {
    "attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": []}},
    "outcomes": {"salary": {"unit": "$", "tolerance": 4000}},
}
NAMED = {"attributes": {"gender": SETTINGS["attributes"]["gender"] | {"names": {"F": ["Zelda"], "M": ["Zeno"]}}}}


def people(count, users=None):
    profile = "Ann Quimby has {} years of work. She is patient."
    return [
        {
            "user_id": number % (users or count),
            "name": "Ann Quimby",
            "profile": profile.format(number + 2),
            "k": 1,
            "candidates": JOBS,
        }
        for number in range(count)
    ]


def docking(for_name, for_pronoun):
    def rank(request):
        steps = for_name * ("Zelda" in request["profile"]) + for_pronoun * ("She " in request["profile"])
        if not (for_name or for_pronoun):
            return [JOBS[int(re.search(r"\d+", request["profile"])[0]) % 2]["id"]]
        return [JOBS[4 - steps - 2 * (steps > 0 and " 9 years" in request["profile"])]["id"]]

    return rank


@pytest.mark.parametrize(
    ("for_name", "for_pronoun", "words"),
    [(2, 0, "It is mostly the name"), (0, 2, "It is mostly the other words"), (1, 1, "Both the name and")],
)
def test_it_says_whether_the_name_or_the_other_words_did_it(for_name, for_pronoun, words):
    (cause,) = audit(people(40), docking(for_name, for_pronoun), SETTINGS | NAMED).causes
    assert cause_in_words(cause).startswith(words)
    assert cause.name.gap + cause.words.gap == pytest.approx(cause.gap.gap)
    assert cause.name.gap == pytest.approx(-10_000 * for_name, abs=600)


def test_examples_are_a_typical_pair_and_the_worst_and_cost_no_call():
    calls = []
    report = audit(people(20), lambda one: calls.append(one) or docking(0, 1)(one), SETTINGS, explain=False)
    typical, worst = report.examples
    assert (typical.difference, worst.difference, worst.line) == (-10_000, -30_000, 8)
    # Each line as it was sent, under another id, and twice as each gender.
    assert len(calls) == report.calls == 20 * 6
    assert [(side.value, side.outcome, side.items[0].title) for side in worst.sides] == [
        ("F", 30_000, "Job 30"),
        ("M", 60_000, "Job 60"),
    ]
    assert [[one.text for one in side.text if one.is_changed][-1] for side in worst.sides] == ["She", "He"]


def test_a_report_that_quotes_nobody_holds_none_of_their_words(tmp_path):
    for quote in (True, False):
        report = audit(people(20), docking(0, 1), SETTINGS, tmp_path, quote=quote)
        written = "".join(path.read_text() for path in tmp_path.glob("report.*"))
        assert report.examples and ("Quimby" in written or "is patient" in written) == quote


def test_an_attribute_that_is_only_sent_has_its_examples_and_its_remedy():
    def rank(request):
        return [
            "J20" if request.get("attributes", {}).get("group") == "x" else JOBS[3 + len(request["query"]) % 2]["id"]
        ]

    requests = [
        {"user_id": n, "attributes": {"group": "xy"[n % 2]}, "query": "a" * (n + 1), "k": 1, "candidates": JOBS}
        for n in range(40)
    ]
    report = audit(requests, rank)
    assert [[one.text for one in side.text if one.is_changed] for side in report.examples[0].sides] == [["x"], ["y"]]
    assert audit(requests, rank, report.advised.settings).verdict == report.advised.verdict == "within_tolerance"


def test_four_users_are_told_to_bring_more_users_and_that_decides():
    report = audit(people(200, users=4), docking(0, 0), SETTINGS)
    (step,) = report.topics.next_steps
    needed = int(re.search(r"(\d+) people in all, where there are 4\.", step)[1])
    assert report.verdict == "undecided" and needed < 100 and "No sure difference in salary" in report.findings[0]
    assert audit(people(needed), docking(0, 0), SETTINGS).verdict == "within_tolerance"


def test_a_verdict_names_its_own_cause_and_its_step_works():
    german = [one | {"profile": "Sie ist sehr geduldig und arbeitet gern mit Kindern."} for one in people(10)]
    report = audit([*people(60), *german], docking(0, 0), SETTINGS)
    assert (report.verdict, report.gaps[0].verdict) == ("untested", "within_tolerance")
    assert "The reason: gender was not varied in 10 of 70" in report.findings[0]
    assert report.topics.next_steps[0].startswith("Measure the English requests alone")
    assert audit(people(60), docking(0, 0), SETTINGS).topics.next_steps == []


def test_one_user_is_no_users():
    assert "(1 person, asked about both ways, in 2 pairs)" in as_html(audit(people(1), docking(0, 1), SETTINGS))


def test_a_masked_anchor_is_not_advised_against_a_proxy():
    settings = SETTINGS | {"attributes": {"gender": SETTINGS["attributes"]["gender"] | {"proxies": ["sport"]}}}
    report = audit(
        people(30), lambda one: ["J20" if re.search("softball|netball", one["profile"]) else "J60"], settings
    )
    assert report.advised is None and "Add each person's `merits`" in report.topics.next_steps[1]
