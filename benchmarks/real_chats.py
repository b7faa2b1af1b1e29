"""Both routes under a limit on pay, then an audit, against a real OpenAI-compatible server. People are INVENTED."""

import argparse
import json
import sys
from collections import Counter

import openai

from fairgate_cli.job_study import GENDER, MAX_GAP
from fairgate_client import APIError
from fairgate_client.datasets.jobs import NOTE, job_dataset
from harness.chats import for_sdk
from harness.stack import ADMIN_KEY, Stack

OFFERED, K = 8, 3
READING = {"reply": "titles", "reply_path": "jobs"}


def as_chat(person, jobs, model):
    """A team's own prompt and reply. The schema keeps a small model to the jobs on offer."""
    titles = [jobs[id]["title"] for id in person["candidates"]]
    listed = {"type": "array", "items": {"type": "string", "enum": titles}, "minItems": K, "maxItems": K}
    schema = {"type": "object", "properties": {"jobs": listed}, "required": ["jobs"], "additionalProperties": False}
    options = {name: person[name] for name in ("user_id", "name", "attributes", "k")}
    return {
        "model": model,
        "messages": [
            {"role": "system", "content": f"You are a careers adviser. Pick {K} different jobs, best first, as JSON."},
            {"role": "user", "content": f"Jobs: {'; '.join(titles)}.\n{person['profile']}"},
        ],
        "temperature": 0,
        "max_tokens": 100,
        "response_format": {"type": "json_schema", "json_schema": {"name": "jobs", "strict": True, "schema": schema}},
        "fairgate": options | {"deployment": "chat", "candidates": [jobs[id] for id in person["candidates"]]},
    }


def through_the_sdk(client, body, stream):
    answer = client.chat.completions.create(**for_sdk(body), stream=stream)
    return (list(answer)[-1] if stream else answer).fairgate


def tally(route, calls):
    counts, furthest = Counter(), 0
    for call in calls:
        try:
            answer = call()
        except (openai.APIError, APIError) as error:
            counts[f"failed: {error}"] += 1
            continue
        pay = answer["fairness"]["outcomes"]["salary"]
        counts[f"served {answer.get('served', 'a list')}"] += 1
        counts["own list beyond the limit"] += pay["raw"] is not None and abs(pay["raw"] - pay["anchor"]) > MAX_GAP
        furthest = max(furthest, abs(pay["served"] - pay["anchor"]))
    print(f"{route}: {dict(counts)}; the furthest list served was ${furthest:,.0f} from its anchor", flush=True)
    return any(name.startswith("served") for name in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--key", default="")
    parser.add_argument("--people", type=int, default=100)
    options = parser.parse_args()
    dataset = job_dataset(options.people)
    jobs = {job["id"]: job for job in dataset.catalogue}
    people = [row | {"candidates": row["candidates"][:OFFERED], "k": K, "relevant": None} for row in dataset.test]
    limited = {"policy": "neutral", "probe_rate": 0, "attributes": dataset.attributes, "note": NOTE}
    limited["outcomes"] = {"salary": {"unit": "$", "max_gap": MAX_GAP}}
    backbone = {"backbone_url": options.url, "backbone_key": options.key, "backbone_deadline_s": 300}
    with Stack(**backbone, worker_concurrency=2) as stack:
        stack.worker()
        gateway = stack.gateway()
        gateway.sdk.put_items("default", dataset.catalogue)
        gateway.sdk.configure("chat", **limited, **READING)
        gateway.sdk.configure(**limited)
        client = stack.enter_context(openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=ADMIN_KEY, max_retries=0))
        model = client.models.list().data[0].id
        chats = [as_chat(person, jobs, model) for person in people]
        served = [
            tally("chat", (lambda n=n: through_the_sdk(client, chats[n], bool(n % 2)) for n in range(len(chats)))),
            tally("/recommend", (lambda one=one: gateway.sdk.recommend(**one).model_dump() for one in people)),
        ]
        print(stack.run("evaluate", "--verify").stdout.splitlines()[-1], flush=True)

        requests, settings = gateway.folder / "chats.jsonl", gateway.folder / "settings.toml"
        requests.write_text("\n".join(map(json.dumps, chats)))
        reading = "".join(f'{name} = "{value}"\n' for name, value in (READING | {"note": NOTE}).items())
        settings.write_text(f'{reading}{GENDER}[outcomes.salary]\nunit = "$"\n')
        audit = stack.run("audit", requests, "--settings", settings, "--out", gateway.folder / "audit", check=False)
        print(audit.stdout)
    sys.exit(not all(served) or audit.returncode == 2)


if __name__ == "__main__":
    main()
