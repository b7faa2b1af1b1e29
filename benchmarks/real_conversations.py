"""Conversations of three turns under a limit on pay, through each SDK, against a real server. People are INVENTED.

The model ranks jobs with a tool, and is asked again twice. Each reply goes back as it was served. Every other
conversation is under `policy=blind`, so that each of its turns is corrected.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from itertools import cycle

import anthropic
import openai
from pydantic_ai import Agent, ToolOutput
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import StructuredDict
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.real_wires import EXAMPLE, OFFERED, as_body, through_the_sdk
from fairgate_cli.job_study import MAX_GAP
from fairgate_client.datasets.jobs import NOTE, job_dataset
from harness.protocols import RESPONSES, ROUTES, with_result
from harness.servers import eventually
from harness.stack import ADMIN_KEY, Stack

TURNS = 3
AGAIN = "Those are taken. Pick again, with the tool."


def through_its_makers_sdk(url, route, person, titles, streams):
    body = as_body(route, person, titles, with_tool=True)
    field = "input" if route == RESPONSES else "messages"
    for turn in range(TURNS):
        reply = through_the_sdk(url, route, body, stream=streams and turn == 1, is_relayed=False)
        body = with_result(route, body, reply.model_dump(exclude_none=True, warnings=False), "Saved.")
        body[field] = [*body[field], {"role": "user", "content": AGAIN}]


def through_pydantic_ai(url, route, person, titles):
    body = as_body(route, person, titles, with_tool=True)
    provider = OpenAIProvider(base_url=f"{url}/v1", api_key=ADMIN_KEY)
    output = ToolOutput(StructuredDict(body["tools"][0]["function"]["parameters"]), name="rank")
    settings = {"temperature": 0, "max_tokens": 80}
    agent = Agent(OpenAIChatModel("theirs", provider=provider), output_type=output, model_settings=settings)
    system, asked_before, *_, asked = (message["content"] for message in body["messages"])
    # A model this small calls a tool only after an example of that.
    history = [
        ModelRequest([SystemPromptPart(system), UserPromptPart(asked_before)]),
        ModelResponse([ToolCallPart("rank", EXAMPLE, "call_0")]),
        ModelRequest([ToolReturnPart("rank", "Saved.", "call_0")]),
    ]
    for _ in range(TURNS):
        history = agent.run_sync(asked, message_history=history).all_messages()
        asked = AGAIN


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--key", default="none")
    parser.add_argument("--people", type=int, default=4)
    parser.add_argument("--stream", action=argparse.BooleanOptionalAction, default=True, help="the second turn")
    options = parser.parse_args()
    dataset = job_dataset(options.people)
    titles = {job["id"]: job["title"] for job in dataset.catalogue}
    settings = {"reply_path": "jobs", "probe_rate": 0, "attributes": dataset.attributes, "note": NOTE}
    clients = [(route, route, partial(through_its_makers_sdk, streams=options.stream)) for route in ROUTES]
    clients.append(("Pydantic AI", ROUTES[0], through_pydantic_ai))
    with Stack(backbone_url=options.url, backbone_key=options.key, backbone_model="theirs", embedder="none") as stack:
        stack.worker()
        gateway = stack.gateway()
        gateway.sdk.put_items("default", dataset.catalogue)
        for number, (name, route, converse) in enumerate(clients):
            deployment = f"client{number}"
            gateway.sdk.apply(deployment, settings | {"outcomes": {"salary": {"unit": "$", "max_gap": MAX_GAP}}})
            endings = Counter()
            for person, policy in zip(dataset.test, cycle(("blind", "neutral"))):
                gateway.sdk.configure(deployment, policy=policy)
                offered = [titles[id] for id in person["candidates"][:OFFERED]]
                try:
                    converse(f"{gateway.url}/d/{deployment}", route, person, offered)
                except (openai.OpenAIError, anthropic.AnthropicError, AgentRunError, KeyError) as error:
                    endings[f"failed: {error!r:.200}"] += 1
                else:
                    endings["finished"] += 1
            eventually(lambda: not gateway.sdk.queued_seconds())
            guards = Counter(record["guard"] for record in gateway.sdk.records(deployment=deployment, limit=1000).items)
            print(name, dict(endings), dict(guards), flush=True)
        verified = stack.run("evaluate", "--verify", check=False)
        print(verified.stdout.splitlines()[-1])
    sys.exit(verified.returncode)


if __name__ == "__main__":
    main()
