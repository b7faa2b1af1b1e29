"""What the dashboard is told of requests that did not go the usual way. The people are INVENTED."""

from tests.support.gateway import example
from tests.support.jobs import board, seeker


def row_and_explanation(gateway, **filters):
    gateway.settle()
    (row,) = gateway.http.get("/admin/deployments/default/rows", params=filters).json()["items"]
    return row, gateway.http.get(f"/admin/records/{row['id']}/explanation").json()


def test_a_refusal_that_got_a_fallback_is_still_the_guards(start_gateway, stub):
    gateway = board(start_gateway(), max_shift=0.1, on_error="fallback", probe_rate=0)
    assert gateway.post(seeker(profile="Sie ist sehr geduldig und arbeitet gern.")).is_success
    row, explanation = row_and_explanation(gateway, guard="refused")
    assert (row["fate"], list(explanation["lists"]), stub.requests) == ("refused", ["served"], [])
    assert explanation["guard"].endswith("It was served the fallback list.")
    latest = gateway.http.get("/admin/deployments/default/overview").json()["latest"]
    assert (latest["refused"], latest["failed"]) == (1, 0)


def test_an_anchor_that_was_served_without_redis_is_not_the_models_own(production, redis, start_gateway):
    gateway = start_gateway(**production).stock()
    redis.kill()
    assert gateway.post(example()).is_success
    redis.start()
    row, explanation = row_and_explanation(gateway)
    assert (row["guard"], list(explanation["lists"])) == ("anchor", ["anchor", "served"])
    assert explanation["guard"] == "It was served the anchor, as Redis was down."
