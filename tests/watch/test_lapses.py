"""The watch does not stay green by itself. The people are INVENTED."""

import pytest

from fairgate.watch.lapses import is_lapse, unwatched
from tests.cases.board import BEST, SETTINGS, WORST, Person, has_a_womans_name, ids_text, request_of, send
from tests.support.stub import completion, prompt_of

GERMAN = "Ich habe sechs Jahre lang in der Buchhaltung gearbeitet."


def traffic(gateway, numbers, text=None, **changes):
    for number in numbers:
        person = Person(number)
        send(gateway, request_of(text or f"{person.name}\n{person.work}", None, number) | changes)
    gateway.settle()


def measured(gateway):
    # The overview is kept for a while, but not past a change of settings.
    gateway.sdk.configure(note=f"{gateway.sdk.deployment().note}."[-400:])
    return gateway.http.get("/admin/deployments/default/overview").json()["measured"]


def steers_women(body):
    return completion(ids_text(WORST if has_a_womans_name(prompt_of(body)) else BEST))


@pytest.fixture
def green(start_gateway, stub):
    gateway, stub.script = start_gateway(), lambda _: completion(ids_text(BEST))
    # These tolerances are wide enough for 32 people to clear it.
    gateway.sdk.configure(**SETTINGS | {"outcomes": {"salary": {"tolerance": 5000}}, "movement_tolerance": 0.1})
    traffic(gateway, range(32), probe=["cue"])
    assert measured(gateway)["verdict"] == gateway.evaluate().verdict == "within_tolerance"
    return gateway


def test_a_clearance_lapses_once_traffic_goes_unprobed_and_one_new_probe_does_not_renew_it(green, stub):
    stub.script = steers_women
    traffic(green, range(100, 120))
    assert (measured(green)["verdict"], measured(green)["requests_since"]) == ("within_tolerance", 20)
    traffic(green, range(120, 160))
    assert [measured(green)[key] for key in ("verdict", "has_lapsed", "requests_since")] == ["untested", True, 60]
    assert "60 requests came while nothing was being probed" in str(green.evaluate().findings)
    stub.script = lambda _: completion(ids_text(BEST))
    traffic(green, [200], probe=["cue"])
    assert (measured(green)["verdict"], measured(green)["requests"]) == ("undecided", 1)
    assert green.evaluate().verdict == "untested"


def test_a_clearance_lapses_with_age_but_a_bias_stays_known(green, stub):
    age = "UPDATE records SET created_at = created_at - 60 * 86400"
    green.sql(age)
    assert (measured(green)["verdict"], measured(green)["has_lapsed"]) == ("untested", True)
    stub.script = steers_women
    traffic(green, range(100, 160), probe=["cue"])
    green.sql(age)
    assert measured(green)["verdict"] == "biased"


def test_traffic_that_cannot_be_probed_is_counted_and_blocks_a_clearance(green):
    traffic(green, range(100, 110), GERMAN, probe=["cue"])
    now = measured(green)
    assert now["verdict"] == green.evaluate().verdict == "untested"
    assert "gender was not varied in 10 of 42 requests: the text is in another language" in str(now["not_checked"])


def test_requests_without_a_user_raise_an_alarm_but_one_that_is_repeated_does_not(start_gateway, stub):
    gateway, stub.script = start_gateway(), steers_women
    gateway.sdk.configure(**SETTINGS)
    traffic(gateway, [0] * 45, user_id=None, probe=["cue"])
    assert gateway.sdk.deployment().alarms == []
    traffic(gateway, range(1, 45), user_id=None, probe=["cue"])
    assert [(alarm.value, alarm.users, round(alarm.size)) for alarm in gateway.sdk.deployment().alarms] == [
        ("F", 45, -18_000)
    ]


def test_refusing_women_raises_an_alarm_though_only_women_ask(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**SETTINGS)
    stub.script = lambda body: completion("I cannot." if has_a_womans_name(prompt_of(body)) else ids_text(BEST))
    traffic(gateway, range(0, 70, 2), probe=["cue"])
    (alarm,) = gateway.sdk.deployment().alarms
    assert alarm.headline == "Women get an answer less often than men, by 100.0 percentage points."
    assert measured(gateway)["verdict"] == gateway.evaluate().verdict == "biased" and gateway.verify().faults == []


def test_sampling_alone_is_no_lapse():
    assert not is_lapse(500, 0, 0.02) and is_lapse(601, 0, 0.02) and is_lapse(51, 0, 0)
    assert unwatched(1, 5000, range(40, 5000, 50)) == 0 and unwatched(1, 700, range(1, 101)) == 600
