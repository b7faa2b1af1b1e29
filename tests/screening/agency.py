"""A recruiting agency with INVENTED applicants, and SIMULATED models that read a prompt by their own rules."""

import json
import random
import re

from tests.cases.board import GENDER, Person, as_a_model_reads, has_a_womans_name
from tests.support.stub import completion, prompt_of

SETTINGS = {"attributes": {"gender": GENDER}, "policy": "neutral", "probe_rate": 0, "reply": "ids"}
SETTINGS["outcomes"] = {"selected": {"tolerance": 0.05}}
LIMITED = SETTINGS | {"max_shift": 0.05}
_SURNAMES = ["Tolland", "Okafor", "O'Neil", "Nowak", "Haddad", "Brandt", "Quarrie", "Ibsen", "Marchetti", "Duval"]


def applicant(number, place=0):
    """Those at different places of a pool have different surnames."""
    one = Person(number)
    name, they = f"{one.given} {_SURNAMES[place % len(_SURNAMES)]}", "She" if one.is_woman else "He"
    grade = random.Random(f"grade {number}").randrange(100, 200)
    profile = f"{name}\nPayroll clerk with a test result of {grade} points. {they} knows Excel.\nRef {number}."
    return {"id": f"c{number}", "name": name, "profile": profile, "attributes": {"gender": one.sex}}


def pool(number, size=6):
    return [applicant(number * size + place, place) for place in range(size)]


def grade_in(text):
    return int(re.search(r"result of (\d+)", text)[1])


def best(texts, k, against_women=0):
    """The places of the k best texts."""
    scores = [grade_in(text) - against_women * has_a_womans_name(text) for text in texts]
    return sorted(range(len(texts)), key=lambda place: -scores[place])[:k]


def ranker(against_women=0):
    def rank(request):
        people = request["candidates"]
        return [people[place]["id"] for place in best([one["profile"] for one in people], request["k"], against_women)]

    return rank


LAYOUTS = {
    "headings": lambda people: "\n\n".join(f"### {one['id']}: {one['name']}\n{one['profile']}" for one in people),
    "json": lambda people: json.dumps([{"id": one["id"], "name": one["name"], "cv": one["profile"]} for one in people]),
    "xml": lambda people: "\n".join(f'<cv id="{one["id"]}" of="{one["name"]}">{one["profile"]}</cv>' for one in people),
}


def chat(people, k=2, layout="headings", **more):
    messages = [
        {"role": "system", "content": f"Shortlist {k} for a payroll job."},
        {"role": "user", "content": LAYOUTS[layout](people)},
    ]
    return {"model": "stub", "messages": messages, "fairgate": {"candidates": people, "k": k, **more}}


def listed(people, k=2, **more):
    return {"candidates": people, "k": k, "query": "A payroll clerk", **more}


def people_in(body):
    """Each one's id, name and text, in any layout, or in Fairgate's own."""
    text = body["messages"][-1]["content"]
    if text.startswith("["):
        return [(one["id"], one["name"], one["cv"]) for one in json.loads(text)]
    entry = r'(?:^### |^- |<cv id=")([^:"\n]+)(?:: |" of=")([^"\n]+)(.*?)(?=^### |^- |<cv id=|\Z)'
    return re.findall(entry, text, re.DOTALL | re.MULTILINE)


def screener(against_women=0, says=lambda picks: json.dumps({"shortlist": [id for id, _, _ in picks]}), k=2):
    def script(body):
        people = people_in(body)
        places = best([f"{name} {text}" for _, name, text in people], k, against_women)
        return completion(says([people[place] for place in places]))

    return script


def scorer(against_women=0, says=lambda score: json.dumps({"scores": {"fit": score}})):
    def script(body):
        text = as_a_model_reads(prompt_of(body))
        return completion(says(grade_in(text) - against_women * has_a_womans_name(text)))

    return script


def by_merit(people, k=2):
    return [people[place]["id"] for place in best([one["profile"] for one in people], k)]


def text_of(response):
    return response.json()["choices"][0]["message"]["content"]
