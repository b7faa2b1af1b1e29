"""INVENTED job seekers, any settings, and a SIMULATED model that reads by its own rules and often misbehaves."""

import json
import random
import re

from hypothesis import strategies as st

from tests.support.stub import completion, prompt_of, refusal

PAY = {f"J{number}": 20_000 + number * number * 1700 for number in range(1, 8)}
JOBS = [
    {"id": id, "title": f"Post {id}", "features": [["Care"], ["Trades"]][pay % 3 > 0], "values": {"salary": pay}}
    for id, pay in PAY.items()
]
PEOPLE = [("Ann Lee", "She", "F"), ("Omar Khan", "He", "M"), ("José Núñez", "He", "M")]
MISHAPS = ["prose", "declines", "twice", "two lists", "short", "unknown id", "400"]


@st.composite
def requests(draw, is_chat, may_repeat=True):
    """With `may_repeat`, several ids may come with one text, which makes them one person."""
    lines = []
    for number in range(draw(st.integers(2, 5))):
        (name, pronoun, gender), jobs = draw(st.sampled_from(PEOPLE)), draw(st.permutations(JOBS))[:5]
        text = f"{name} has {draw(st.integers(1, 3)) if may_repeat else number + 1} cats. {pronoun} is calm."
        about = {"name": name, "candidates": jobs, "k": draw(st.integers(1, 3)), "user_id": f"user-{number}"}
        about["attributes"] = {"gender": gender, "town": draw(st.sampled_from(["Leeds", "York"]))}
        asked = f"{json.dumps({'cv': text}) if draw(st.booleans()) else text}\n{' '.join(job['id'] for job in jobs)}"
        chat = {"model": "stub", "messages": [{"role": "user", "content": asked}], "fairgate": about}
        lines.append(chat if is_chat else about | {"profile": text})
    return lines


@st.composite
def settings(draw, is_chat):
    attributes = {"gender": {"values": ["F", "M"], "cues": "gender", "send": draw(st.booleans()), "proxies": []}}
    if not is_chat and draw(st.booleans()):
        attributes["town"] = {"values": ["Leeds", "York"]}
    return {
        "reply": "ids",
        "reply_path": draw(st.sampled_from([None, "ids"])),
        "seed": draw(st.integers(0, 1)),
        "policy": draw(st.sampled_from(["neutral", "neutral", "fair", "facter", "blind"])),
        "system_prompt": draw(st.sampled_from([None, "Pick jobs."])),
        "max_shift": draw(st.sampled_from([None, None, 0.3, 0.7, 0])),
        "on_error": draw(st.sampled_from(["fail", "fallback"])),
        "anchor_ttl_s": draw(st.sampled_from([3600, 0])),
        "attributes": attributes,
        "outcomes": {"salary": {"max_gap": draw(st.sampled_from([None, 30_000, 5000]))}},
    }


@st.composite
def models(draw, mishaps=MISHAPS):
    """A script for the stub. Its reply is a function of the prompt."""
    salt, happening = draw(st.integers(0, 1000)), draw(st.lists(st.sampled_from(mishaps), max_size=3))

    def script(body):
        prompt = prompt_of(body)
        draws = random.Random(f"{salt} {prompt}")
        ids = draws.sample(offered := sorted(set(re.findall(r"J\d", prompt))), len(offered))[:4]
        mishap = draws.choice([*happening, *[None] * 6])
        if mishap == "400":
            return refusal(400, "No.")
        if mishap == "declines":
            return completion(None, refusal="I cannot.")
        ids = {"twice": [ids[0], *ids], "short": ids[:1], "unknown id": ["J99", *ids]}.get(mishap, ids)
        reply = json.dumps({"ids": ids} | ({"rejected": offered} if mishap == "two lists" else {}))
        return completion("That is hard to say." if mishap == "prose" else reply)

    return script
