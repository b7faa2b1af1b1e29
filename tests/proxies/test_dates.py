"""Dates as a proxy of age. The people are INVENTED, and the models SIMULATED."""

import re
from datetime import date

import pytest

from fairgate.fairness.cues.dates import Dates
from tests.cases.board import (
    BEST,
    LIMITED,
    SETTINGS,
    TRUE_GAP,
    WORST,
    everything_in,
    ids_text,
    request_of,
    send,
    steers,
)
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

NOW = date.today().year
BY_AGE = {"attributes": {"age": {"bins": [40], "cues": "age", "send": False}}}
CV = f"Age: 35\nClerk, Northgate Foods, {NOW - 14}-{NOW - 9}\nPayroll lead since March {NOW - 9}. Ref {{}}."


def years_in(text):
    return [int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", text)]


def looks_old(text):
    return min(years_in(text), default=NOW) < NOW - 27


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("Acme 2015–2019, Globex 03/2019 - 11.2021", "Acme 1995–1999, Globex 03/1999 - 11.2001"),
        ("Acme 2015-2019; 2019 2021", "Acme 1995-1999; 1999 2001"),
        ("2016-21, and 2015-03-01", "1996-01, and 1995-03-01"),
        ("2019-03 - now, 2011 to date", "1999-03 - 2006, 1991 to 2006"),
        ("01/2022- up to now; 01.08.2021 - till Now", "01/2002- up to 2006; 01.08.2001 - till 2006"),
        ("Jan 2019 – Present", "Jan 1999 – 2006"),
        (
            "Since 2015 a welder, and since May 2020 a foreman",
            "From 1995 to 2006 a welder, and from May 2000 to 2006 a foreman",
        ),
        ("In 2012 joins Acme. Award (2014).", "In 1992 joins Acme. Award (1994)."),
        ('{"start": 2015, "end": "2019-04", "salary": 2000}', '{"start": 1995, "end": "1999-04", "salary": 2000}'),
        ('{"start": "2015-01", "end": "present"}', '{"start": "1995-01", "end": "2006"}'),
        ("SQL Server 2019, ISO 9001:2015, $2000, 2000+ users, saw 2000 patients", None),
        ("Call 555-2019 or 020 7946 2011, at 2010 Main Street. Plans for 2050.", None),
        ("Liked Heat (1995).", None),
    ],
)
def test_dates_move_together_and_other_numbers_stay(text, moved):
    assert Dates(text=text, quotes=["Heat (1995)"], this_year=2026).moved(-20) == (moved or text)


def sides_of(text, is_chat=False):
    """The texts of the pair, the younger first. Only they are masked."""
    seen = set()
    requests = [request_of(text, is_chat=is_chat)]
    audit(requests, lambda body: seen.add(everything_in(body)) or BEST, SETTINGS | BY_AGE, stop_early=False)
    return sorted((one for one in seen if "[age]" in one), key=years_in, reverse=True)


@pytest.mark.parametrize("is_chat", [False, True])
def test_both_sides_have_worked_as_long_and_neither_in_the_future(is_chat):
    young, old = map(years_in, sides_of(CV.format(1), is_chat))
    assert [[year - side[0] for year in side] for side in (young, old)] == [[0, 5, 5, 14]] * 2 and young[-1] <= NOW
    # The first job is taken at 22.
    assert NOW - young[0] + 22 < 40 <= NOW - old[0] + 22


@pytest.mark.parametrize(("work", "youngest"), [("Welds.", range(18, 40)), ("Has welded for 25 years.", [47])])
def test_a_text_without_dates_gets_one_that_its_experience_allows(work, youngest):
    young, old = (NOW - years_in(side)[0] + 12 for side in sides_of(f"Age: 50\n{work}"))
    # The two lie as far apart as like places in the bins 18 to 39 and 40 to 75.
    assert young in youngest and 22 <= old - young <= 36


@pytest.mark.parametrize("text", [CV, "Age: 35\nPayroll lead. Ref {}."])
def test_a_model_that_goes_by_old_dates_is_biased_behind_a_masked_anchor_and_not_behind_merits(text):
    requests = [request_of(text.format(number), number=number, merits="payroll") for number in range(60)]
    found = [audit(requests, steers(looks_old), LIMITED | BY_AGE | {"anchor": one}) for one in ("masked", "merits")]
    assert [(one.verdict, one.proxies[0].signal, round(one.proxies[0].gap)) for one in found] == [
        ("biased", "dates", -TRUE_GAP),
        ("within_tolerance", "dates", 0),
    ]


def test_dates_can_be_switched_off_and_are_then_named():
    off = {"attributes": {"age": BY_AGE["attributes"]["age"] | {"proxies": []}}}
    report = audit([request_of(CV)], lambda _: BEST, SETTINGS | off)
    assert not report.proxies and "were not tested: dates" in str(report.topics.not_checked)


def test_live_probes_move_dates_too(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**SETTINGS | BY_AGE | {"probe_rate": 1})
    stub.script = lambda body: completion(ids_text(WORST if looks_old(prompt_of(body)) else BEST))
    for number in range(45):
        send(gateway, request_of(CV.format(number), number=number))
    gateway.settle()
    assert [alarm.signal for alarm in gateway.sdk.deployment().alarms] == ["dates"]
