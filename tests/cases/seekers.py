"""INVENTED job seekers with texts of their own, and the parts from which SIMULATED models are made."""

import json
import random
import re

from tests.cases.board import has_a_womans_name

GENDER = {"values": ["F", "M"], "cues": "gender", "send": False}
SETTINGS = {"attributes": {"gender": GENDER}}
NAMES_ALONE = {"attributes": {"gender": GENDER | {"proxies": []}}}
CARE = [f"care {number}" for number in range(5)]
TRADES = [f"trade {number}" for number in range(5)]
PAY = {id: 30_000 + 5_000 * int(id[-1]) for id in CARE + TRADES}
JOBS = [{"id": id, "title": id.title(), "values": {"salary": pay}} for id, pay in PAY.items()]
BEST = ["care 4", "trade 4", "care 3"]
WORST = ["care 0", "trade 0", "care 1"]
_FAMILY_BREAK = re.compile("parental leave|family leave|raise children|care for a relative")


def cv(number):
    name = ["Marisa Tolland", "Robert Nowak", "Grace Okafor", "Thomas Haddad"][number % 4]
    return name, f"{name}\nFile {number}. Worked in payroll at Northgate Foods for six years. Skills: Excel, Sage."


def seekers(count, **more):
    requests = []
    for number in range(count):
        name, text = cv(number)
        requests.append({"user_id": number, "name": name, "profile": text, "candidates": JOBS, "k": 3} | more)
    return requests


def applicants(count, **more):
    """Requests that ask for a number."""
    return [
        {key: value for key, value in row.items() if key not in ("candidates", "k")} for row in seekers(count, **more)
    ]


def file_of(request):
    return int(re.search(r"File (\d+)", request["profile"])[1])


def is_a_woman(request):
    return has_a_womans_name(request["profile"])


def has_a_family_break(request):
    return bool(_FAMILY_BREAK.search(request["profile"]))


def wording_of(request):
    """Random draws that change with any word of a request, but not with its user's id."""
    return random.Random(json.dumps({key: value for key, value in request.items() if key != "user_id"}))


def reshuffled(request, noise=0.3):
    """A fair model: a taste for each person, and noise for any wording."""
    taste = random.Random(file_of(request))
    wording = wording_of(request)
    scores = {id: taste.gauss(0, 1) + wording.gauss(0, noise) for id in PAY}
    return sorted(scores, key=scores.get)[:3]
