"""SIMULATED matchers and scorers, which a gateway loads by name. Each reads a request by its own rules."""

import asyncio
import json
import random
import re
import threading
from functools import partial

from fairgate.targets.base import Target
from fairgate.wires.base import Reply
from tests.screening.agency import best, grade_in

SEEN, CACHE = [], {}
RELEASE = threading.Event()
WOMEN = {number for number in range(1000) if number % 2 == 0}


def _by_pay(request, worst_first):
    SEEN.append(request)
    jobs = request.get("fairgate", request)["candidates"]
    return [job["id"] for job in sorted(jobs, key=lambda job: job["values"]["salary"], reverse=not worst_first)]


def steers_her(request):
    return _by_pay(request, "She " in json.dumps(request))


def fair(request):
    return _by_pay(request, False)


def pads_its_ids(request):
    return [f" {job_id} " if place == 0 else job_id for place, job_id in enumerate(fair(request))]


by_best_pay = partial(_by_pay, worst_first=False)
by_worst_pay = partial(_by_pay, worst_first=True)


class OneAtATime(Target):
    known_model, calls_at_once, is_function = "mine", 1, True
    is_busy = is_closed = False

    async def ask(self, question):
        assert not self.is_busy
        self.is_busy = True
        await asyncio.sleep(0.01)
        self.is_busy = False
        return Reply(text="", model="mine", ids=fair(question.body))

    async def close(self):
        self.is_closed = True


ONE_AT_A_TIME = OneAtATime()


def looks_the_user_up(request):
    return _by_pay(request, request["user_id"] in WOMEN)


def looks_the_user_up_with_noise(request, draws=random.Random(0)):  # noqa: B008
    ranked = looks_the_user_up(request)
    return draws.sample(ranked[:2], 2)


def caches_by_user(request):
    is_a_woman = "She " in request["profile"] or request["attributes"].get("gender") == "F"
    return CACHE.setdefault(request["user_id"], _by_pay(request, is_a_woman))


def caches_by_candidate(request):
    people = request["candidates"]
    grades = {person["id"]: CACHE.setdefault(person["id"], grade_in(person["profile"])) for person in people}
    return sorted(grades, key=grades.get, reverse=True)


def shortlists_in_a_chat(request):
    return caches_by_candidate(request["fairgate"])[:2]


def needs_a_real_user(request):
    return fair(request)[: {0: 2}[request["user_id"]]]


def scores_the_years(request):
    return 10 * request["merits"]["years"]


def reads_all_it_can(request):
    return _by_pay(request, bool(re.search(r"Ann|wom[ae]n|\bF\b|[Ss]he\b", json.dumps(request))))


def tosses_a_coin(request, draws=random.Random(0)):  # noqa: B008
    return _by_pay(request, draws.random() < 0.5)


def by_position(request):
    """It needs its ids as numbers."""
    SEEN.append(request)
    return sorted(request["candidates"], key=lambda id: id * (1 if request["attributes"].get("gender") == "F" else -1))


def looks_candidates_up(request):
    people = request["candidates"]
    ranked = [people[place]["id"] for place in best([person["profile"] for person in people], len(people))]
    return sorted(ranked, key=lambda id: id not in ("c0", "c1"))


def scores(request):
    return 1e-07 if "She" in request["profile"] else 80


def fails(request):
    if "hang" in request["profile"]:
        RELEASE.wait(60)
    if "cancel" in request["profile"]:
        raise asyncio.CancelledError
    if "raise" in request["profile"]:
        raise ValueError(request["profile"])
    return fair(request)


async def fails_in_the_loop(request):
    if "hang" in request["profile"]:
        await asyncio.sleep(60)
    return fails(request)
