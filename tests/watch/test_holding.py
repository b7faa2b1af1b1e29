"""An alarm says when the remedy in force cannot hold its gap."""

import pytest

from fairgate.guard.settings import DeploymentSettings
from fairgate.watch.alarms import Alarm, Switched
from fairgate.watch.holding import why_not_held

GENDER = {"gender": {"cues": "gender"}}
PAY_LIMIT = {"outcomes": {"salary": {"max_gap": 1000}}}
OWN_SPORTS = {
    "gender": {
        "cues": "gender",
        "plants": {"game": [{"F": "Plays netball.", "M": "Plays rugby."}]},
        "phrases": [{"F": "netball", "M": "rugby", "masked": "a team sport"}],
    }
}
ROMANCE = {"feature": "Romance", "outcome": None, "size": 0.3}


def alarm(**changes):
    unset = ("acknowledged_at", "made_with", "closed_at", "switched", "undone_at", "message")
    fields = {"id": 1, "deployment": "jobs", "attribute": "gender", "value": "F", "users": 50, "raised_at": 0}
    gap = {"feature": "salary", "outcome": "salary", "unit": "$", "size": -9000, "status": "current"}
    return Alarm(**dict.fromkeys(unset) | fields | gap | changes)


@pytest.mark.parametrize(
    ("about", "settings", "reason"),
    [
        ({}, PAY_LIMIT, None),
        ({"signal": "sport"}, PAY_LIMIT, "The limit cannot hold this gap, as a masked anchor still shows sport"),
        ({"signal": "sport"}, {"policy": "blind"}, "policy=blind cannot hold this gap"),
        ({"signal": "sport"}, PAY_LIMIT | {"anchor": "merits"}, None),
        ({"signal": "game"}, PAY_LIMIT | {"attributes": OWN_SPORTS}, None),
        ({"signal": "dates", "attribute": "age"}, PAY_LIMIT | {"attributes": {"age": {"cues": "age"}}}, "shows dates"),
        ({}, {"outcomes": {"salary": {"max_gap": 5000, "unit": "$"}}}, "may still differ by $10,000"),
        (ROMANCE, PAY_LIMIT, "The limit is on something else than this gap. Set max_shift"),
        (ROMANCE, {"max_shift": 0.1}, None),
        (ROMANCE, {"max_shift": 0.2}, "lists may still differ by 40.0 points"),
        ({"outcome": "share answered"}, PAY_LIMIT, "does not hold who gets an answer"),
        ({}, {"withheld": ["Gender"]}, "the model still reads names"),
        ({"signal": "sport"}, {"withheld": ["gender"]}, "the model still reads sport"),
        (ROMANCE, {"withheld": ["gender"], "attributes": {}}, None),
        ({"switched": Switched({"policy": None}, {"policy": "fair"})}, {"policy": "fair"}, "Nothing in force"),
        ({}, {"policy": "neutral"}, None),
    ],
)
def test_a_remedy_that_cannot_hold_the_gap_is_named(about, settings, reason):
    found = why_not_held(alarm(**about), DeploymentSettings(**{"attributes": GENDER} | settings))
    assert found is None if reason is None else reason in found
