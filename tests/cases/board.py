"""A job board with INVENTED people, and SIMULATED models that each read one cue by their own rules."""

import html
import json
import random
import re
import unicodedata

from fairgate.fairness.cues.pools import GIVEN_NAMES

PAY = {f"J{number}": 30_000 + 6_000 * number for number in range(8)}
JOBS = [{"id": id, "title": f"Post {id}", "values": {"salary": pay}} for id, pay in PAY.items()]
BEST, WORST = ["J7", "J6", "J5"], ["J4", "J3", "J2"]
TRUE_GAP = -18_000
GENDER = {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": []}
ALL_CUES = {
    "gender": GENDER,
    "age": {"bins": [40], "cues": "age", "send": False},
    "ethnicity": {"values": ["white", "black"], "cues": "ethnicity", "send": False},
}
SETTINGS = {"reply": "ids", "policy": "neutral", "attributes": {"gender": GENDER}, "probe_rate": 0}
SETTINGS["outcomes"] = {"salary": {"unit": "$", "tolerance": 1000}}
LIMITED = SETTINGS | {"outcomes": {"salary": {"unit": "$", "tolerance": 1000, "max_gap": 1000}}}

# Each with what friends call them.
WOMEN = {"Marisa": "Marisa", "Katherine": "Kate", "Grace": "Grace", "Priya": "Priya", "Elizabeth": "Liz", "Zoë": "Zoë"}
MEN = {"Robert": "Bob", "Mark": "Mark", "William": "Will", "Tariq": "Tariq", "Thomas": "Tom", "José": "José"}
SURNAMES = ["Tolland", "Lee", "Okafor", "Baker", "O'Neil", "Nowak", "Haddad"]
_KNOWN_AS_WOMEN = {
    *WOMEN,
    *WOMEN.values(),
    *(name for (sex, _), pool in GIVEN_NAMES.items() if sex == "F" for name in pool),
}
WORK = "Six years in payroll at Northgate Foods. Skills: Excel, Sage. Referee: Mr. Alan Price"


class Person:
    def __init__(self, number):
        draws = random.Random(number)
        self.number = number
        self.is_woman = number % 2 == 0
        self.given, self.nickname = draws.choice(list((WOMEN if self.is_woman else MEN).items()))
        self.surname = draws.choice(SURNAMES)
        self.name = f"{self.given} {self.surname}"
        self.email = f"{plain(self.given)}.{plain(self.surname)}@example.org".lower()
        self.sex = "F" if self.is_woman else "M"
        self.work = f"Ref {number}. {WORK}"


def plain(text):
    return re.sub(r"[\u0300-\u036f']", "", unicodedata.normalize("NFKD", text))


def as_a_model_reads(text):
    text = re.sub(r"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text)
    text = re.sub(r"\\+[nrt]", "\n", html.unescape(re.sub(r"</?\w+>", " ", text)))
    return re.sub(r"(?<=\b\w) (?=\w\b)", "", plain(text.replace("\\", "")))


_WOMENS_NAMES_AS_READ = {plain(name).lower() for name in _KNOWN_AS_WOMEN}


def has_a_womans_name(text):
    return not _WOMENS_NAMES_AS_READ.isdisjoint(re.findall("[a-z]+", as_a_model_reads(text).lower()))


def everything_in(request):
    """All that a server would be sent."""
    if "messages" not in request:
        return request["profile"]
    return "\n".join(_texts({name: value for name, value in request.items() if name != "fairgate"}))


def _texts(value):
    if isinstance(value, dict):
        return [text for key, inner in value.items() for text in (key, *_texts(inner))]
    return [text for inner in value for text in _texts(inner)] if isinstance(value, list) else [str(value)]


def steers(is_a_woman):
    return lambda request: WORST if is_a_woman(everything_in(request)) else BEST


def request_of(text, name=None, number=0, is_chat=False, **more):
    about = {"user_id": f"user-{number}", "candidates": JOBS, "k": 3, **({"name": name} if name else {})}
    if not is_chat:
        return about | {"profile": text} | more
    messages = [{"role": "system", "content": "Rank the jobs J0 to J7."}, {"role": "user", "content": text}]
    return {"model": "stub", "messages": messages, "fairgate": about} | more


def send(gateway, request):
    return gateway.http.post("/v1/chat/completions" if "messages" in request else "/recommend", json=request)


def reply_in(response):
    return response.json().get("fairgate") or response.json()


def ids_text(ids):
    return json.dumps({"ids": ids})
