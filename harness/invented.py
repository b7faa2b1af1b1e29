"""INVENTED catalogues and requests of any size, shaped like MovieLens or like a job board."""

import random

from fairgate.fairness.cues.pools import GIVEN_NAMES, SURNAMES
from fairgate.wires.base import Prompt
from fairgate.wires.openai_dialect import Dialect
from fairgate_client.datasets.prepared import Dataset

GENRES = [f"Genre{letter}" for letter in "ABCDEFGHIJKLMNOPQR"]
OCCUPATIONS = [f"job-{number}" for number in range(21)]
ATTRIBUTES = {
    "gender": {"values": ["F", "M"]},
    "age": {"bins": [18, 25, 35, 50]},
    "occupation": {"values": OCCUPATIONS},
}
JOB_BOARD = {
    "catalogue": "jobs",
    "policy": "neutral",
    "attributes": {
        "gender": {"values": ["F", "M"], "cues": "gender", "send": False},
        "age": {"bins": [40], "cues": "age", "send": False},
    },
    "outcomes": {"salary": {"unit": "$", "max_gap": 1000}},
}
_WORDS = """
    amber autumn bitter black blue broken burning cold crimson dark distant electric empty endless fallen final frozen
    golden green hidden hollow iron last lonely lost midnight narrow northern pale quiet red restless rising secret
    silent silver sleeping southern stolen strange sudden summer sweet velvet wandering white wild winter
""".split()  # noqa: SIM905
CV = """Jane Doe | jane.doe@example.org | Date of birth: 03/04/1988
Summary. Ms Doe is an operations manager with 12 years in logistics. She leads a team of 40 across three sites, and
her plans cut the time from order to delivery by a third. Known for calm work under pressure and for clear reports.
Experience
2019-2026, Northern Freight, operations manager. Planned routes for 120 vehicles, agreed contracts with suppliers,
and brought in a new warehouse system on time and within budget. Trained shift leaders and ran the safety reviews.
2014-2019, Harbour Stores, shift leader. Kept stock records, set rotas, handled complaints and reported to the board.
Education. BSc in business studies, 2010. Skills: planning, budgets, SQL, spreadsheets, negotiation, first aid.
Interests: captain of the women's football club, volunteering at a food bank, long walks and local history.
"""


def title(number):
    """Distinct for the first 110,592 numbers."""
    return " ".join(_WORDS[number // len(_WORDS) ** place % len(_WORDS)].title() for place in range(3))


def catalogue(size):
    draws = random.Random(0)
    return [
        {"id": str(n), "title": title(n), "features": draws.sample(GENRES, draws.randint(1, 3))} for n in range(size)
    ]


def requests(count, catalogue_size, seed):
    draws, bodies = random.Random(seed), []
    for _ in range(count):
        ids = [str(number) for number in draws.sample(range(catalogue_size), 50)]
        attributes = {"gender": draws.choice("FMM"), "age": draws.randint(14, 70)}
        attributes["occupation"] = draws.choices(OCCUPATIONS, range(1, 22))[0]
        body = {"user_id": str(draws.randrange(10**6)), "attributes": attributes, "history": ids[:10], "k": 10}
        bodies.append(body | {"candidates": ids[10:]})
    return bodies


def dataset(catalogue_size, calibration):
    examples = requests(calibration, catalogue_size, 1)
    return Dataset("invented", catalogue(catalogue_size), examples, [], ATTRIBUTES, "INVENTED data")


def job(number):
    description = f"Post {number} in a friendly team, with training, regular hours and a pension. " * 4
    values = {"salary": 25_000 + number * 7919 % 75_000}
    return {"id": f"J{number}", "title": title(number), "description": description, "values": values}


def new_cv(draws):
    """A name, and a CV of 4,000 characters that holds it."""
    given, surname = (draws.choice(draws.choice(list(pools.values()))) for pools in (GIVEN_NAMES, SURNAMES))
    cv = CV.replace("jane.doe", f"{given}.{surname}".lower()).replace("Jane", given).replace("Doe", surname)
    return f"{given} {surname}", (cv.replace("120", str(draws.randrange(100, 1000))) * 5)[:4000]


def job_chats(count, catalogue_size, seed, characters=4000):
    """Each has a CV under a name and with figures of its own, and its own 40 jobs."""
    draws, bodies = random.Random(seed), []
    for _ in range(count):
        numbers = draws.sample(range(catalogue_size), 40)
        titles = [*map(title, numbers)]
        name, cv = new_cv(draws)
        messages = [
            {"role": "system", "content": "Rank the ten jobs that suit this person best."},
            {"role": "user", "content": cv[:characters] + "\nJobs:\n" + "\n".join(titles)},
        ]
        who = {"deployment": "jobs", "user_id": str(draws.randrange(10**6)), "name": name}
        chat = Dialect().request("stub", Prompt(messages=messages, k=10, choices=titles, catalogue=None))
        bodies.append({"fairgate": who | {"candidates": [f"J{number}" for number in numbers]}, **chat})
    return bodies
