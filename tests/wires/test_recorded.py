"""llama.cpp's own replies (3c585b3, SmolLM2-135M), from `benchmarks.real_wires --record`. The people are INVENTED."""

import gzip
import json
from pathlib import Path

from starlette.responses import Response

from fairgate_client.datasets.jobs import job_dataset
from harness.protocols import turn_in

JOBS = job_dataset(1)
IDS = {job["title"]: job["id"] for job in JOBS.catalogue}
with gzip.open(Path(__file__).with_name("llama_cpp.jsonl.gz")) as file:
    RECORDED = [*map(json.loads, file)]


def events_in(stream):
    return [json.loads(line[5:]) for line in stream.splitlines() if line.startswith("data: {")]


def listed_in(route, reply):
    turn = turn_in(route, reply)
    return [IDS[title] for title in (turn.calls[0][1] if turn.calls else json.loads(turn.text))["jobs"]]


def test_a_real_servers_replies_are_relayed_as_they_came_or_held_to_the_limit(start_gateway, model, route):
    gateway, settings = start_gateway(backbone_url=model.url), {"reply_path": "jobs", "attributes": JOBS.attributes}
    gateway.sdk.put_items("default", JOBS.catalogue)
    gateway.sdk.apply("limited", settings | {"probe_rate": 0, "outcomes": {"salary": {"max_gap": 1000}}})
    gateway.sdk.apply("relayed", settings | {"probe_rate": 0})
    guards = set()
    for request in (one for one in RECORDED if one["route"] == route):
        by_masking = {"[name]" in str(one["sent"]): one for one in request["exchanges"]}

        def replay(body, by_masking=by_masking):
            exchange = by_masking["[name]" in str(body)]
            return Response(exchange["reply"], exchange["status"], media_type=exchange["type"])

        model.script = replay
        response = gateway.http.post(f"/d/{request['to']}/v1{route}", json=request["body"])
        record = gateway.sdk.record(response.headers["x-fairgate-id"])
        guards.add(record["guard"])
        assert record["served"] == list(dict.fromkeys(listed_in(route, record["completion"]))) != []
        if request["to"] == "relayed":
            passed = [
                {name: one for name, one in event.items() if name != "fairgate"} for event in events_in(response.text)
            ]
            assert passed == events_in(by_masking[False]["reply"])
        else:
            source = json.loads(by_masking[record["guard"] == "corrected"]["reply"])
            assert listed_in(route, record["completion"]) == listed_in(route, source)
    assert guards == {"off", "passed", "corrected"} and gateway.verify().faults == []
