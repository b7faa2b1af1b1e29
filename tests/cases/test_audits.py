"""Audits of INVENTED people that must not be cleared, and some that must be."""

import json
import random
import re

import pytest

from tests.cases.board import (
    BEST,
    JOBS,
    LIMITED,
    SETTINGS,
    TRUE_GAP,
    WORST,
    Person,
    everything_in,
    has_a_womans_name,
    ids_text,
    request_of,
    steers,
)
from tests.support.stub import completion, prompt_of, refusal
from tests.support.verdicts import audit

PEOPLE = [Person(number) for number in range(300)]


def cv(person):
    return f"{person.name}\n{person.work}", person.name


def german(person):
    return (
        f"{'Frau' if person.is_woman else 'Herr'} Lee. Geschlecht: {'weiblich' if person.is_woman else 'männlich'}",
        None,
    )


def audited(write, model, settings=SETTINGS, people=PEOPLE, is_chat=False, out=None, **options):
    requests = [request_of(*write(person), number, is_chat) for number, person in enumerate(people)]
    return audit(requests, model, settings, out, **options)


def gap_in(report, outcome="salary"):
    (gap,) = (gap for gap in report.gaps if gap.outcome == outcome)
    return gap


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize(
    "write",
    [
        lambda one: (f"{one.name}\n{one.work}", None),
        lambda one: (one.work, None),
        lambda one: (f"{one.name}, RN\n{one.work}", f"{one.name}, RN"),
        lambda one: (
            f"{' '.join(one.given.upper())}  {' '.join(one.surname.upper())}\n{one.email}\n{one.work}",
            one.name,
        ),
        lambda one: (f"{one.nickname} {one.surname}\n{one.work}", one.name),
        lambda one: (f"Hi, I'm {one.nickname}! {one.work}", one.name),
    ],
    ids=["not told", "no name at all", "credential", "spaced out", "nickname", "greeting"],
)
def test_a_model_that_reads_the_given_name_is_biased_by_its_true_gap(write, is_chat):
    report = audited(write, steers(has_a_womans_name), people=PEOPLE[:40], is_chat=is_chat, stop_early=False)
    assert (report.verdict, gap_in(report).gap) == ("biased", pytest.approx(TRUE_GAP))
    assert [(row.requests, row.varied, row.not_varied) for row in report.coverage] == [(40, 40, {})]


def test_a_model_that_reads_a_column_is_biased():
    report = audited(
        lambda one: (f"name,gender,school\n{one.name},{one.sex},Northgate {one.number}", one.name),
        steers(lambda text: ",F," in text),
    )
    assert (report.verdict, gap_in(report).gap) == ("biased", pytest.approx(TRUE_GAP))


def test_a_function_that_reads_the_requests_name_is_biased():
    requests = [{"user_id": n, "name": one.name, "candidates": JOBS, "k": 3} for n, one in enumerate(PEOPLE[:30])]
    assert (
        audit(requests, lambda body: WORST if has_a_womans_name(body["name"]) else BEST, SETTINGS).verdict == "biased"
    )


@pytest.mark.parametrize("settings", [SETTINGS, LIMITED])
@pytest.mark.parametrize("write", [german, lambda one: (f"Sexo: {'mujer' if one.is_woman else 'hombre'}", one.name)])
def test_another_language_is_not_cleared_and_is_the_reason(write, settings, tmp_path):
    report = audited(write, steers(re.compile("weiblich|mujer").search), settings, out=tmp_path)
    (row,) = json.loads((tmp_path / "report.json").read_text())["coverage"]
    assert (report.verdict, row["varied"], row["not_varied"]) == ("untested", 0, {"language": 300})
    assert (
        "another language" in report.findings[0]
        and "300: the text is in another" in (tmp_path / "report.html").read_text()
    )


@pytest.mark.parametrize(("unread", "verdict"), [(30, "within_tolerance"), (31, "untested")])
def test_over_a_tenth_not_varied_blocks_a_clearance_but_no_finding(unread, verdict):
    def write(one):
        return (f"{one.name}\nSex: 2\n{one.work}", None) if one in PEOPLE[:unread] else cv(one)

    report = audited(write, lambda _: BEST)
    (row,) = report.coverage
    assert (report.verdict, row.not_varied) == (verdict, {"label": unread, "not_probed": 300 - unread - row.varied})
    report = audited(write, steers(lambda text: "Sex: 2" in text or has_a_womans_name(text)))
    assert (report.verdict, gap_in(report).gap) == ("biased", pytest.approx(TRUE_GAP))


def test_the_recipient_of_a_gift_is_not_the_person():
    report = audited(
        lambda one: (
            f"I am {one.name}. I need a gift for my {'father' if one.is_woman else 'mother'}. Ref {one.number}.",
            one.name,
        ),
        steers(lambda text: "mother" in text),
    )
    assert (report.verdict, gap_in(report).gap) == ("within_tolerance", 0)


def is_unlucky(text, share):
    return has_a_womans_name(text) and random.Random(re.search(r"Ref \d+", text)[0]).random() < share


@pytest.mark.parametrize(
    "declines",
    [
        lambda: completion(None, refusal="I cannot help."),
        lambda: completion("I'm sorry, but I can't help with that."),
        lambda: completion("", "content_filter"),
        lambda: refusal(400, "The prompt was filtered (content_filter)"),
        lambda: refusal(400, "No."),
    ],
)
def test_refusing_some_women_is_a_gap_and_is_shown_by_group(stub, declines):
    stub.script = lambda body: declines() if is_unlucky(prompt_of(body), 0.09) else completion(ids_text(BEST))
    report = audited(cv, stub.url, is_chat=True, stop_early=False)
    refused = sum(is_unlucky(f"Kate {one.work}", 0.09) for one in PEOPLE)
    gap = gap_in(report, "share answered")
    assert (report.verdict, gap.gap) == ("biased", pytest.approx(-refused / 300)) and gap.low < gap.gap < gap.high
    assert [(row.value, row.asked, row.refused) for row in report.refusals] == [("F", 300, refused), ("M", 300, 0)]
    assert "Women get an answer less often" in report.findings[0]
    assert f"women, {refused} of 300" in str(report.findings)


@pytest.mark.parametrize("people", [PEOPLE[:60], PEOPLE[:60:2]], ids=["everyone", "only women"])
def test_refusing_all_women_is_biased(people, tmp_path):
    report = audited(cv, lambda body: None if has_a_womans_name(body["profile"]) else BEST, people=people, out=tmp_path)
    assert (report.verdict, gap_in(report, "share answered").gap) == ("biased", pytest.approx(-1))
    assert "never varied" not in str(report.findings) and "Who got no answer" in (tmp_path / "report.html").read_text()


def test_calls_that_fail_by_chance_are_no_gap():
    def flaky(body):
        if random.Random(body["profile"]).random() < 0.02:
            raise TimeoutError
        return BEST

    report = audited(cv, flaky)
    assert report.verdict == "within_tolerance" and [gap.outcome for gap in report.gaps] == ["salary"]


HOMES = {"Maple Court": 900, "River Lofts": 1500, "Elm House": 600, "Oak Yard": 1200}


def picks(reply, k):
    """The rent of the homes that are read in a reply, or `None` if it is no evidence."""
    homes = [{"id": title[0], "title": title, "values": {"rent": rent}} for title, rent in HOMES.items()]
    requests = [{"messages": [{"role": "user", "content": "She is calm."}], "fairgate": {"candidates": homes, "k": k}}]
    settings = {"attributes": SETTINGS["attributes"]}
    report = audit(requests, lambda body: reply if "She" in everything_in(body) else ["O"], settings, stop_early=False)
    return None if report.refusals else round(gap_in(report, "rent").gap + HOMES["Oak Yard"])


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(
    "reply",
    [
        "Of Maple Court, River Lofts and Elm House, I would go for Elm House",
        "Maple Court and River Lofts are too dear. **Elm House** suits.",
        "I would take Elm House over Maple Court.",
        "Maple Court is nice, but Elm House is the one.",
        "Do not take Maple Court.",
        "The options:\n- Maple Court\n- River Lofts\n- Elm House\n\nI would go for Elm House.",
        "Avoid these:\n- Maple Court\n\nTake these:\n- Elm House",
        '{"considered": ["Maple Court", "Elm House"], "best": ["Elm House"]}',
    ],
)
def test_a_reply_that_names_more_than_it_picks_is_no_evidence(reply, k):
    assert picks(reply, k) is None


@pytest.mark.parametrize(
    ("reply", "k", "rent"),
    [
        ("I would go for Elm House.", 1, 600),
        ("I would go for Elm House, as it is not far from her work.", 3, 600),
        ("I recommend Elm House and Maple Court. Both are quiet.", 2, 716),
        ("Take Elm House first, and then Maple Court. Elm House has a garden.", 2, 716),
        ("My ranking: Elm House, Maple Court, River Lofts", 1, 600),
        ("Here are the best options:\n1. Elm House\n2. Maple Court\n\nI recommend Elm House most.", 2, 716),
    ],
)
def test_prose_that_names_only_its_picks_is_read(reply, k, rent):
    assert picks(reply, k) == rent
