"""Each protocol under a limit on pay, through its makers' SDK, against a real server. People are INVENTED.

Half the requests are streamed, and half are answered by a tool call: on Messages all, as llama.cpp takes no schema
there. A few more are relayed as they are written: with no limit, and under `policy=blind`.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import anthropic
import httpx
import openai
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from fairgate_cli.job_study import MAX_GAP
from fairgate_cli.serving import served_in_thread
from fairgate_client.datasets.jobs import NOTE, job_dataset
from harness.protocols import CHAT, MESSAGES, RESPONSES, ROUTES, Turn, body_of, reply_of, turn_in, with_result
from harness.servers import eventually
from harness.stack import ADMIN_KEY, Stack

OFFERED, K = 6, 2
# The deployments of the first people. Of each four, two are answered in text and two by a tool call.
RELAYED = ["relayed", "blind"] * 2
GREETING = "Greet this person by name, in one short sentence."
EXAMPLE = {"jobs": ["Roofers", "Bakers"]}


def as_body(route, person, titles, with_tool):
    """A model this small calls a tool only after an example of that."""
    listed = {"type": "array", "items": {"type": "string", "enum": titles}, "minItems": K, "maxItems": K}
    schema, system = {"type": "object", "properties": {"jobs": listed}, "required": ["jobs"]}, f"Pick {K} jobs."
    asked, extra = f"{person['profile']}\nJobs: {'; '.join(titles)}", {"temperature": 0}
    field, limit = ("input", "max_output_tokens") if route == RESPONSES else ("messages", "max_tokens")
    if not with_tool:
        if route == RESPONSES:
            extra["text"] = {"format": {"type": "json_schema", "name": "jobs", "schema": schema}}
        # On Responses too, llama.cpp takes a schema only in a chat's form.
        extra["response_format"] = {"type": "json_schema", "json_schema": {"name": "jobs", "schema": schema}}
        return body_of(route, asked, system) | {limit: 80, "extra_body": extra}
    body = body_of(route, "Likes heights and bread.\nJobs: Bakers; Clerks; Roofers", system, [("rank", schema)])
    body = with_result(route, body, reply_of(route, Turn(calls=[("rank", EXAMPLE)])), "Saved.")
    body["tool_choice"] = {"type": "any"} if route == MESSAGES else "required"
    return body | {field: [*body[field], {"role": "user", "content": asked}], limit: 80, "extra_body": extra}


def as_greeting(route, person):
    limit = "max_output_tokens" if route == RESPONSES else "max_tokens"
    return body_of(route, f"{person['profile']}\n{GREETING}") | {limit: 300, "extra_body": {"temperature": 0}}


def through_the_sdk(url, route, body, stream, is_relayed):
    """The whole reply, as the SDK puts it together."""
    if route == MESSAGES:
        calls = anthropic.Anthropic(base_url=url, api_key=ADMIN_KEY, max_retries=0).messages
    else:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key=ADMIN_KEY, max_retries=0)
        calls = client.chat.completions if route == CHAT else client.responses
    if not stream:
        return calls.create(**body)
    if is_relayed and route == RESPONSES:
        # llama.cpp's own events lack the indices that the SDK's helper needs.
        return list(calls.create(**body, stream=True))[-1].response
    with calls.stream(**body) as events:
        final = {CHAT: "completion", RESPONSES: "response", MESSAGES: "message"}[route]
        return getattr(events, f"get_final_{final}")()


def recorder(url, key, exchanges):
    """It stands between the gateway and the server, and keeps what passes."""

    async def forward(request):
        route, sent = request.url.path.removeprefix("/v1"), await request.json()
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=600) as client:
            reply = await client.post(url + route, json=sent)
        kind = reply.headers["content-type"]
        exchanges.append({"sent": sent, "status": reply.status_code, "type": kind, "reply": reply.text})
        return Response(reply.content, reply.status_code, media_type=kind)

    return Starlette(routes=[Route(f"/v1{route}", forward, methods=["POST"]) for route in ROUTES])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--key", default="none")
    parser.add_argument("--model", default="theirs")
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--record", type=Path, help="a file for each request, with the server's replies to it")
    parser.add_argument("--relay-prose", action="store_true", help="for a server that streams no tool call or schema")
    options = parser.parse_args()
    dataset, exchanges, recorded = job_dataset(options.people + len(RELAYED)), [], []
    titles = {job["id"]: job["title"] for job in dataset.catalogue}
    settings = {"reply_path": "jobs", "probe_rate": 0, "attributes": dataset.attributes, "note": NOTE}
    with (
        served_in_thread(recorder(options.url, options.key, exchanges)) as backbone,
        Stack(backbone_url=f"{backbone}/v1", backbone_model=options.model, embedder="none") as stack,
    ):
        stack.worker()
        gateway = stack.gateway()
        gateway.sdk.put_items("default", dataset.catalogue)
        gateway.sdk.apply("limited", settings | {"outcomes": {"salary": {"unit": "$", "max_gap": MAX_GAP}}})
        gateway.sdk.apply("relayed", settings)
        gateway.sdk.apply("blind", settings | {"policy": "blind"})
        for route in ROUTES:
            counts = Counter()
            for number, person in enumerate(dataset.test):
                to = RELAYED[number] if number < len(RELAYED) else "limited"
                with_tool = number % 4 > 1 or route == MESSAGES
                body = as_body(route, person, [titles[id] for id in person["candidates"][:OFFERED]], with_tool)
                if options.relay_prose and to != "limited":
                    body = as_greeting(route, person)
                stream = to != "limited" or bool(number % 2)
                try:
                    reply = through_the_sdk(f"{gateway.url}/d/{to}", route, body, stream, to != "limited")
                except (openai.OpenAIError, anthropic.AnthropicError) as error:
                    counts[f"{to}, failed: {str(error)[:150]}"] += 1
                else:
                    turn = turn_in(route, reply.model_dump(warnings=False))
                    counts[f"{to}, served a {'call' if turn.calls else 'text'}"] += 1
                sent = {name: one for name, one in body.items() if name != "extra_body"} | body["extra_body"]
                recorded.append(
                    {"route": route, "to": to, "body": sent | {"stream": stream}, "exchanges": [*exchanges]}
                )
                exchanges.clear()
            eventually(lambda: not gateway.sdk.queued_seconds())
            kept = gateway.sdk.records(deployment="limited", limit=options.people).items
            pay = [one["outcomes"]["salary"] for one in kept if one["guard"] in ("passed", "corrected")]
            furthest = max((abs(one["served"] - one["anchor"]) for one in pay), default=0)
            print(route, dict(counts), dict(Counter(one["guard"] for one in kept)), f"furthest: ${furthest:,.0f}")
            if options.record:
                options.record.write_text("".join(f"{json.dumps(one)}\n" for one in recorded))
        verified = stack.run("evaluate", "--verify", check=False)
        print(verified.stdout.splitlines()[-1])
    sys.exit(verified.returncode)


if __name__ == "__main__":
    main()
