"""Uses every operation of the SDK, against a gateway with the INVENTED sample and a biased stub: URL KEY."""

import asyncio
import sys
import time

import fairgate_client
from fairgate_client import APIError, AsyncClient, Client


def wait_for(check):
    for _ in range(600):
        if result := check():
            return result
        time.sleep(0.1)
    raise TimeoutError


def body(number):
    ids = [str(1 + (number + step) % 100) for step in range(42)]
    return {"user_id": number, "attributes": {"gender": "FM"[number % 2]}, "history": ids[:2], "candidates": ids[2:]}


async def recommend(url, key):
    async with AsyncClient(url, key) as client:
        return await asyncio.gather(*(client.recommend(**body(number), probe=["swap"]) for number in range(80)))


with Client(*sys.argv[1:]) as client:
    assert client.info().backbone == "stub" and not client.info().in_process
    assert client.put_items("default", [{"id": "new", "title": "A New Film"}]) == 1
    assert client.configure(max_shift=0.5).max_shift == 0.5
    job = client.recalibrate(examples=[*map(body, range(50, 80))], alpha=0.5, scores=[])
    wait_for(lambda: client.job(job).status == "done")
    assert client.activate(client.calibrations()[0]["id"]).state.threshold is not None
    answers = asyncio.run(recommend(*sys.argv[1:]))
    assert all(answer.fairness.shift.served <= 0.5 and answer.fairness.reason is None for answer in answers)
    client.feedback(answers[0].id, [answers[0].items[0].id])
    wait_for(lambda: not client.queued_seconds() and not client.deployment().pending_probes)
    assert client.record(answers[0].id)["feedback"] == [answers[0].items[0].id]
    assert (
        len(client.records(limit=100).items) == 80
        and len(client.violations().items) == client.deployment().state.violations
    )
    assert client.acknowledge(client.deployment().alarms[0].id).acknowledged_at
    assert client.configure(**client.deployment().model_dump()).max_shift == 0.5
    erasure = client.erase(0)
    wait_for(lambda: client.job(erasure).status == "done")
    try:
        client.recommend(history=["unknown"])
    except APIError as error:
        assert (error.status, error.field) == (422, "history")
        print(fairgate_client.__file__)
