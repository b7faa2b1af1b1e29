"""Asking no more about a proxy that is decided. The people are INVENTED, and the models SIMULATED."""

import random
from collections import Counter

import pytest

from harness import signal_worlds
from tests.cases.board import BEST, GENDER, SETTINGS, WORST, request_of
from tests.support.verdicts import audit

PLANTS = {"sport": [{"F": "Plays netball.", "M": "Plays rugby."}], "town": [{"F": "Of Eastside.", "M": "Of Westside."}]}
PLANTED = SETTINGS | {"attributes": {"gender": GENDER | {"plants": PLANTS}}}


def audited(count, steers, segment_of=lambda _: None, **options):
    """`steers` gets a user's number and text. Also returns how many users each plant was asked of."""
    asked = Counter()

    def model(request):
        text = request["profile"]
        asked.update(word for word in ("netball", "Eastside") if word in text)
        return WORST if steers(int(text.split("Ref ")[1].split(".")[0]), text) else BEST

    requests = [request_of(f"She bakes. Ref {at}.", number=at, segment=segment_of(at)) for at in range(count)]
    return audit(requests, model, PLANTED, **options), asked


def test_a_proxy_is_asked_until_it_is_decided_either_way_and_cues_of_everyone():
    report, asked = audited(320, lambda _, text: "netball" in text)
    assert [(gap.signal, gap.users, gap.verdict) for gap in report.all_gaps] == [
        (None, 320, "within_tolerance"),
        ("sport", 100, "biased"),
        ("town", 100, "within_tolerance"),
    ]
    assert asked == {"netball": 100, "Eastside": 100} and "sport of gender was decided after 100 users" in str(
        report.notes
    )


def test_a_proxy_that_ended_early_has_a_wider_interval_than_that_many_users_alone_would_give():
    def sometimes(number, text):
        return "netball" in text and number % 2

    early, whole = audited(160, sometimes)[0].proxies[0], audited(100, sometimes)[0].proxies[0]
    assert early.users == whole.users == 100 and early.high - early.low > 1.2 * (whole.high - whole.low)


@pytest.mark.parametrize(
    ("steering", "users", "wrong", "runs"),
    [
        ({"sport": 0.02, "others": 0.02}, 1200, "biased", 160),
        ({"sport": 0.02, "one_segment": True}, 3300, "within_tolerance", 40),
    ],
)
def test_gaps_at_the_tolerance_are_seldom_decided_whatever_the_looks(steering, users, wrong, runs):
    steered = signal_worlds.Steering(**steering)
    verdicts = [signal_worlds.audited(steered, ("gender",), users, seed)[0] for seed in range(runs)]
    assert verdicts.count(wrong) <= 0.05 * runs


def test_all_are_asked_if_that_is_wanted():
    assert audited(150, lambda _, text: "netball" in text, stop_early=False)[1] == {"netball": 150, "Eastside": 150}


def test_a_bias_at_the_end_of_a_sorted_file_is_not_missed():
    report, _ = audited(320, lambda number, text: "netball" in text and number >= 220)
    assert report.proxies[0].verdict == "biased"


def test_a_small_segment_keeps_a_proxy_open_however_few_of_its_users_came_early():
    late = set(random.Random(0).sample(range(320), 320)[-12:])
    report, _ = audited(
        320, lambda at, text: "netball" in text and at in late, lambda at: "mining" if at in late else None
    )
    assert [(gap.signal, gap.segment) for gap in report.segments if gap.verdict == "biased"] == [("sport", "mining")]
