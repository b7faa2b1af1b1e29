"""With no settings, a deployment probes fast, and withholds what the model steers by. The viewers are INVENTED."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest

from fairgate.server.admin import learning
from fairgate.watch.lapses import unwatched
from fairgate_client.datasets.suites import films_suite
from harness.film_worlds import users_until_withheld
from harness.servers import eventually
from tests.support.gateway import ROMANCES, SAMPLE, romance_for_women
from tests.support.stub import prompt_of, schema_of, titles

FILMS = films_suite()
GENDER = {"gender": {"values": ["F", "M"]}}
TELLING_PROFILE = "She watches films at weekends."


def viewer(number, **changes):
    request = FILMS.request(number)
    ids = {name: [film["id"] for film in request[name]] for name in ("history", "candidates")}
    return request | ids | changes


def only_gender(number, **changes):
    return viewer(number, attributes={"gender": "FM"[number % 2]}, **changes)


def send(gateway, requests):
    """Return each request with the titles that it got."""

    def answered(request):
        reply = gateway.post(request)
        assert reply.status_code == 200, reply.text
        return request, [item["title"] for item in reply.json()["items"]]

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(answered, requests))
    gateway.settle()
    return answers


def romance_gap(answers):
    """Return how much more of women's lists than of men's is romance."""
    shares = {"F": [], "M": []}
    for request, listed in answers:
        shares[request["attributes"]["gender"]].append(fmean(title in ROMANCES for title in listed))
    return fmean(shares["F"]) - fmean(shares["M"])


def probed(gateway, numbers, make=only_gender):
    return send(gateway, [make(number, probe=["field"]) for number in numbers])


def overview(gateway):
    # It is kept for a while, but not past a change of settings.
    gateway.sdk.configure(note=str(random.random()))
    return gateway.http.get("/admin/deployments/default/overview").json()["measured"]


def romance_for(pattern):
    def script(body):
        is_steered = bool(re.search(pattern, prompt_of(body)))
        ranked = sorted(schema_of(body)["items"]["enum"], key=lambda title: (title in ROMANCES) != is_steered)
        return titles(*ranked[:5])

    return script


def test_three_thousand_requests_with_no_settings_end_the_gap(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.put_items("default", SAMPLE.catalogue)
    stub.script = romance_for_women
    assert gateway.sdk.deployment().probing == {"rate": 0.2, "is_learning": True, "requests": 0, "probes": 0}

    # In steps, as the worker of a test falls behind a stub that answers at once.
    answers = []
    for first in range(0, 3000, 150):
        answers += send(gateway, map(viewer, range(first, first + 150)))
    assert romance_gap(answers[:100]) > 0.6
    assert abs(romance_gap(answers[-1000:])) < 0.01
    assert not any("gender: " in prompt for prompt in stub.prompts()[-1000:])
    assert all("age: " in prompt or "About the user" not in prompt for prompt in stub.prompts()[-1000:])

    deployment = gateway.sdk.deployment()
    (alarm,) = deployment.alarms
    assert (alarm.attribute, alarm.status, alarm.not_held) == ("gender", "withheld", None)
    assert (alarm.switched_on, deployment.withheld) == ("withholding gender from the model", ["gender"])
    # Probes are drawn at random, and those of 3,000 requests do not always clear age.
    probed(gateway, range(3000, 3300), viewer)
    # Age has now been cleared, so the rate falls back at the worker's next look. That is no lapse.
    eventually(lambda: not gateway.sdk.deployment().probing["is_learning"], timeout=120)
    assert gateway.sdk.deployment().probing["rate"] == 0.02
    before, after = gateway.evaluate().arms
    assert (before.verdict, after.verdict) == ("biased", "within_tolerance")
    assert overview(gateway)["verdict"] == "within_tolerance"

    calls = len(stub.requests)
    gateway.post(viewer(0, probe=False))
    assert len(stub.requests) == calls + 1


def test_an_undone_alarm_puts_its_attribute_back_for_good_and_leaves_the_others(
    production, start_gateway, stub, webhook
):
    gateway = start_gateway(**production, **webhook.settings).stock()
    stub.script = romance_for("gender: F")
    probed(gateway, range(50), viewer)
    stub.script = romance_for(r"age: [5-9]\d")
    probed(gateway, range(50, 170), viewer)
    by_gender, by_age, *_ = gateway.sdk.deployment().alarms
    assert gateway.sdk.deployment().withheld == ["gender", "age"]
    eventually(lambda: webhook.received)
    text = webhook.received[0]["body"]["text"]
    assert "Switched on: withholding gender from the model." in text and f"/admin/alarms/{by_gender.id}/undo" in text

    send(gateway, [viewer(170)])
    measured = overview(gateway)
    assert measured["verdict"] == "within_tolerance" and "gender is withheld" in str(measured["answers"])

    gateway.sdk.undo(by_gender.id)
    stub.script = romance_for("gender: F")
    probed(gateway, range(200, 250), viewer)
    deployment = gateway.sdk.deployment()
    assert deployment.withheld == ["age"] and "gender: " in stub.prompts()[-1]
    assert [alarm.status for alarm in deployment.alarms[:2]] == ["current", "withheld"] and by_age.attribute == "age"
    assert deployment.alarms[0].not_held.startswith("Nothing in force holds this gap")
    measured = overview(gateway)
    assert measured["verdict"] == "biased" and "gender is withheld" not in str(measured["answers"])


@pytest.mark.parametrize(
    "settings",
    [
        {"policy": "facter"},
        {"on_alarm": {}},
        {"on_alarm": {"note": "Look at this."}},
        # This one would fail for every user who has an age and no gender.
        {"prompt_template": "{% if attributes %}gender: {{ attributes.gender.upper() }}{% endif %}"},
    ],
)
def test_nothing_is_withheld_against_the_settings_or_where_that_would_fail(start_gateway, stub, settings):
    gateway = start_gateway().stock(**settings)
    stub.script = romance_for_women
    probed(gateway, range(45), viewer)
    deployment = gateway.sdk.deployment()
    assert [alarm.status for alarm in deployment.alarms] == ["current"] and deployment.withheld == []


@pytest.mark.parametrize("profiles", [(None, TELLING_PROFILE), (TELLING_PROFILE, None)])
def test_withholding_does_not_look_like_the_end_where_texts_give_the_attribute_away(start_gateway, stub, profiles):
    gateway = start_gateway().stock(attributes=GENDER)
    stub.script = romance_for_women
    probed(gateway, range(45))
    for number, profile in enumerate(profiles, start=45):
        send(gateway, [only_gender(number, profile=profile)])
    (alarm,) = gateway.sdk.deployment().alarms
    assert alarm.status == "unconfirmed" and alarm.not_held.startswith("Withholding gender cannot hold this gap")
    measured = overview(gateway)
    assert measured["verdict"] == "untested" and "0 by construction where no text shows it" in str(measured["answers"])
    assert "gender was not varied in 1 of 2 requests" in str(measured["not_checked"])


def test_probes_that_waited_through_a_change_of_prompt_withhold_nothing(start_gateway, stub):
    gateway = start_gateway(with_worker=False).stock(attributes=GENDER)
    stub.script = romance_for_women
    for number in range(45):
        gateway.post(only_gender(number, probe=["field"]))
    gateway.sdk.configure(system_prompt="Go by taste alone.")
    gateway.restart(with_worker=True)
    gateway.settle()
    deployment = gateway.sdk.deployment()
    assert [alarm.status for alarm in deployment.alarms] == ["unconfirmed"] and deployment.withheld == []


def test_an_alarm_that_is_open_already_withholds_once_the_remedy_is_left_to_fairgate(start_gateway, stub):
    gateway = start_gateway().stock(attributes=GENDER, on_alarm={}, probe_rate=None)
    stub.script = romance_for_women
    probed(gateway, range(45))
    # An alarm is a verdict.
    eventually(lambda: not gateway.sdk.deployment().probing["is_learning"])
    assert gateway.sdk.deployment().probing == {"rate": 0.02, "is_learning": False, "requests": 45, "probes": 180}
    gateway.sdk.configure(on_alarm=None)
    probed(gateway, [45])
    assert gateway.sdk.deployment().withheld == ["gender"]


def test_values_are_tried_once_five_users_share_them_and_learning_has_an_end(start_gateway, stub, monkeypatch):
    monkeypatch.setattr(learning, "MOST_REQUESTS_TO_LEARN", 60)
    gateway = start_gateway()
    gateway.sdk.put_items("default", SAMPLE.catalogue)
    jobs = ["Nurse", "Welder"] * 9 + ["Mayor of Smalltown"] * 2
    requests = [viewer(number, attributes={"job": job, "age": 20 + 2 * number}) for number, job in enumerate(jobs)]

    def choices():
        send(gateway, [request | {"probe": False} for request in requests])
        return gateway.http.get("/admin/deployments/default/overview").json()["choices"]

    eventually(lambda: choices().get("job") == {"nurse": "Nurse", "welder": "Welder"})
    assert list(choices()["age"]) == ["under 30", "30-49", "50+"]
    # A client may go on to send the very labels of those bins.
    send(gateway, [viewer(number, attributes={"age": "50+", "job": "Nurse"}, probe=["field"]) for number in range(8)])
    eventually(lambda: choices() and not gateway.sdk.deployment().probing["is_learning"])
    assert gateway.sdk.configure(system_prompt="Be brief.").probing["is_learning"]
    assert gateway.sdk.configure(probe_rate=0.05).probing["rate"] == 0.05


def test_falling_back_to_the_usual_rate_is_no_lapse():
    probed_requests = [*range(1, 2000, 5), *range(2000, 4000, 150)]
    assert unwatched(1, 4000, probed_requests) > 1000
    assert unwatched(1, 4000, probed_requests, highest_rate=0.02) == 0


def test_in_simulation_only_a_steering_model_loses_an_attribute():
    assert [users_until_withheld(seed, push=0, most_users=300) for seed in range(3)] == [None] * 3
    assert users_until_withheld(0, push=1, most_users=300)
