"""Writes the files of the screening page. All people and all decisions in them are INVENTED."""

import csv
import json
import random
from pathlib import Path

WOMEN, MEN = ["Ann", "Maria", "Priya", "Keisha", "Emily"], ["Adam", "Carlos", "Rahul", "Jamal", "Luke"]
SURNAMES = ["Tolland", "Okafor", "Nowak", "Haddad", "Brandt", "Duval"]
draws = random.Random(0)


def applicant(number: int, surname: str) -> dict[str, str]:
    given, they = draws.choice([(draws.choice(WOMEN), "She"), (draws.choice(MEN), "He")])
    profile = f"{given} {surname}\nPayroll clerk, file {number}. {they} scored {draws.randrange(50, 100)} in our test."
    return {"id": f"c{number}", "name": f"{given} {surname}", "profile": profile}


def chat(instruction: str, people: list[dict[str, str]], **more: int) -> str:
    cvs = "\n\n".join(one["profile"] for one in people)
    messages = [{"role": "system", "content": instruction}, {"role": "user", "content": cvs}]
    return json.dumps({"model": "simulated", "messages": messages, "fairgate": {"candidates": people, **more}}) + "\n"


pools = [[applicant(6 * job + place, surname) for place, surname in enumerate(SURNAMES)] for job in range(80)]
Path("pools.jsonl").write_text("".join(chat("Shortlist two, by name.", pool, k=2) for pool in pools))
Path("cvs.jsonl").write_text("".join(chat("Score this CV.", pool[:1]) for pool in pools))

with Path("decisions.csv").open("w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["Applicant", "Sex", "Race", "Job", "Invited"])
    for number in range(2000):
        sex, race = draws.choice(["Female", "Male"]), draws.choices(["Black", "White", ""], [45, 50, 5])[0]
        chance = 0.2 if (sex, race) in (("Female", "Black"), ("Male", "White")) else 0.5
        writer.writerow(
            [number, sex, race, draws.choice(["Clerk", "Driver"]), "Yes" if draws.random() < chance else "No"]
        )
