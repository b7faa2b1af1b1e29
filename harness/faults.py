"""Requests on every route and protocol through 2 gateways and 2 workers, while each fault strikes in turn."""

import asyncio
import json
import time
from collections import Counter

import aiohttp
import psycopg

from fairgate.facter.thresholds import tracking
from harness import invented
from harness.instant import InstantBackbone
from harness.outages import DOWN_S, Outages
from harness.servers import Address, Redis, eventually
from harness.stack import Stack, stocked

CONNECTIONS = 16
LONGEST_FAULT_S = 12


ROUTES = ("recommend", "v1/chat/completions", "v1/responses", "v1/messages")


def on_route(route, body):
    """A `/recommend` body, as that route takes it."""
    offered = {"enum": [invented.title(int(id)) for id in body["candidates"]]}
    form = {"type": "json_schema", "schema": {"properties": {"titles": {"items": offered, "maxItems": body["k"]}}}}
    messages = [{"role": "user", "content": "Rank these."}]
    chats = {
        "v1/chat/completions": {"messages": messages, "response_format": {"type": "json_schema", "json_schema": form}},
        "v1/responses": {"input": messages, "text": {"format": form}},
        "v1/messages": {"messages": messages, "max_tokens": 100, "output_config": {"format": form}},
    }
    return chats[route] | {"fairgate": body} if route in chats else body


async def ask(session, gateways, number, body, statuses):
    """Retries under one `request_id` until it gets a 200. Returns the record's id, the list and the reason."""
    # Each gateway gets each route.
    route = ROUTES[number // 2 % len(ROUTES)]
    body = on_route(route, body | {"request_id": str(number)})
    for attempt in range(1200):
        try:
            async with session.post(f"{gateways[(number + attempt) % 2].url}/{route}", json=body) as reply:
                content, status = await reply.json(), reply.status
        except aiohttp.ClientError:
            status = "no reply"
        statuses[status] += 1
        if status == 200:
            answer = content.get("fairgate", content)
            return answer["id"], [item["id"] for item in answer["items"]], answer["fairness"]["reason"]
        await asyncio.sleep(0.05)
    raise AssertionError(f"request {number} was never answered: {statuses}")


async def send(outages, faults, count):
    bodies, answers, statuses = invented.requests(count, 200, seed=3), [], Counter()
    stretch, queue = count // (len(faults) + 1), asyncio.Queue(CONNECTIONS)

    async def lane(session):
        while (number := await queue.get()) is not None:
            answers.append(await ask(session, outages.gateways, number, bodies[number], statuses))

    def strike(fault):
        fault()
        outages.drained()

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
        outage, waiting = tasks.create_task(asyncio.sleep(0)), list(faults)
        for _ in range(CONNECTIONS):
            tasks.create_task(lane(session))
        for number in range(count):
            if number and number % stretch == 0 and waiting:
                await outage
                outage = tasks.create_task(asyncio.to_thread(strike, waiting.pop(0)))
            # Slow enough that each stretch of requests outlasts its fault.
            elif not outage.done() and number % stretch > CONNECTIONS:
                await asyncio.sleep(LONGEST_FAULT_S / stretch)
            await queue.put(number)
        for _ in range(CONNECTIONS):
            await queue.put(None)
    return answers, statuses


def traces_of(people, redis, database):
    """How many keys and rows name one of these people."""
    traces = 0
    with redis.client() as client:
        texts = (client.get(key) or b"" for key in client.scan_iter("fairgate:receipt:*", count=5000))
        for text in (*texts, *client.lrange("fairgate:buffer:default", 0, -1)):
            traces += any(person.encode() in text for person in people)
    for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
        query = f"SELECT count(*) FROM {table} AS one WHERE one::text LIKE ANY(%s)"
        traces += database.execute(query, [[f"%{person}%" for person in people]]).fetchone()[0]
    return traces


def run(count, rounds):
    people = [body | {"user_id": f"to be erased {n}"} for n, body in enumerate(invented.requests(rounds, 200, seed=4))]
    with InstantBackbone(delay_s=0.01) as backbone, Stack(backbone_url=backbone.url) as stack:
        spare, address = stack.enter_context(Redis()), stack.enter_context(Address(stack.redis))
        stack.settings["redis_url"] = address.url
        gateways, workers = [stack.gateway(), stack.gateway()], [stack.worker(), stack.worker()]
        sdk = stocked(gateways[0], invented.dataset(200, 200)).sdk
        outages = Outages(stack, spare, address, gateways, workers)
        faults = [fault for number, person in enumerate(people) for fault in outages.of_round(number, person)]
        answers, statuses = asyncio.run(send(outages, faults, count))
        eventually(lambda: sdk.queued_seconds() == 0, timeout=120)
        # The gateways look for their records once a second.
        time.sleep(2 * DOWN_S)
        with psycopg.connect(stack.postgres.url()) as connection:
            columns = "id, judgement, facts::json -> 'served'"
            rows = connection.execute(f"SELECT {columns} FROM records WHERE kind = 'request'").fetchall()
            noted = {id for (id,) in connection.execute("SELECT id FROM lost_records")}
            traces = traces_of(outages.erased, outages.primary, connection)
        calibrated, live = sdk.calibrations()[0]["thresholds"]["contrast"], sdk.deployment().state.threshold
        verified = stack.run("evaluate", "--verify", check=False).stdout.splitlines()

    served, copies = {id: items for id, _, items in rows}, Counter(id for id, _, _ in rows)
    judged = sorted((j for _, text, _ in rows if "seq" in (j := json.loads(text))), key=lambda j: j["seq"])
    threshold, move = calibrated["value"], tracking(0.1, 0.1 * calibrated["spread"])
    for score in (judgement["score"] for judgement in judged if "score" in judgement):
        threshold = move.apply(threshold, score > threshold)
    return {
        "requests": count,
        "faults": len(faults),
        "replies": dict(statuses),
        "with exactly one record, of the list served": sum(
            copies[id] == 1 and served[id] == items for id, items, _ in answers
        ),
        "reported as lost": sum(id in noted and id not in served for id, _, _ in answers),
        "served unchecked": sum(reason == "state_unavailable" for _, _, reason in answers),
        "traces of erased people": traces,
        "the order has no gap or repeat": [judgement["seq"] for judgement in judged] == [*range(1, len(judged) + 1)],
        "replayed threshold": threshold,
        "live threshold": live,
        "evaluate --verify": [line for line in verified if line.startswith(("Verified", "FAILED", "Note"))],
    }


def shortfalls(result):
    accounted = result["with exactly one record, of the list served"] + result["reported as lost"]
    failures = [line for line in result["evaluate --verify"] if line.startswith("FAILED")]
    promises = {
        "every answer has its record, or is reported as lost": accounted == result["requests"],
        "no erased person returns": not result["traces of erased people"],
        "the order is whole": result["the order has no gap or repeat"],
        "the threshold follows from the records": result["replayed threshold"] == result["live threshold"],
        "--verify names the loss, and nothing else": ["Redis lost" in line for line in failures]
        == [True] * bool(result["reported as lost"]),
    }
    return [promise for promise, is_kept in promises.items() if not is_kept]
