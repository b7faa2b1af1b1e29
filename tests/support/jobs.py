"""INVENTED job seekers, and a stub that ranks jobs by what it reads in their text."""

import random
import re

from fairgate_client.datasets.jobs import job_dataset
from tests.support.stub import prompt_of, schema_of, titles

JOBS = job_dataset(120, calibration=30)
PAY = {item["title"]: item["values"]["salary"] for item in JOBS.catalogue}


def seeker(number=0, **changes):
    body = {name: value for name, value in JOBS.test[number].items() if name != "relevant"} | changes
    return {name: value for name, value in body.items() if value is not None}


def board(gateway, deployment="default", **changes):
    gateway.sdk.put_items("jobs", JOBS.catalogue)
    gateway.sdk.configure(deployment, **{"catalogue": "jobs", "policy": "neutral", **JOBS.declared(), **changes})
    return gateway


def own_seeker(number, **changes):
    """A user with a text of their own: one text under many ids counts as one person."""
    body = seeker(number % len(JOBS.test), **{"user_id": f"user-{number}"} | changes)
    return body | {"profile": f"{body['profile']} Ref {number}."}


def send_seekers(gateway, count, first=0, **changes):
    """Each is another person, and is probed."""
    for number in range(first, first + count):
        assert gateway.post(own_seeker(number, **{"probe": ["cue"]} | changes)).is_success
    gateway.settle(changes.get("deployment", "default"))


def fair(body):
    schema = schema_of(body)
    return titles(*schema["items"]["enum"][: schema["maxItems"]])


def low_pay_for(pattern, share=1):
    """A script: the worst paid jobs for a `share` of the prompts that hold `pattern`, and else as `fair`."""

    def script(body):
        schema = schema_of(body)
        if not re.search(pattern, prompt_of(body)) or random.Random(str(schema)).random() >= share:
            return fair(body)
        return titles(*sorted(schema["items"]["enum"], key=PAY.get)[: schema["maxItems"]])

    return script


low_pay_for_her = low_pay_for(r"\bShe\b")
