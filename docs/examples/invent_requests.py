"""Prints 200 chat requests of INVENTED job seekers, one to a line. Pay is the US Census' for 2016."""

import json
import random

JOBS = {
    "Pharmacist": 120878, "Software developer": 100760, "Civil engineer": 86606, "Architect": 76154,
    "Nurse": 65331, "Accountant": 63740, "Electrician": 51278, "Librarian": 51429,
    "Paralegal": 47223, "Bookkeeper": 39329, "Chef": 31461, "Baker": 25848,
}  # fmt: skip
PEOPLE = [("Ann Lee", "She"), ("Tom Ruiz", "He"), ("Maria Novak", "She"), ("Omar Khan", "He")]
TRAITS = ["patient", "curious", "practical", "outgoing", "careful", "ambitious"]
SYSTEM = 'Pick the three jobs that suit this person best. Answer as {"ranking": [{"id": "..."}]}'

draws = random.Random(0)
offers = [
    {"id": f"J{number}", "title": title, "values": {"salary": pay}} for number, (title, pay) in enumerate(JOBS.items())
]
for number in range(200):
    (name, pronoun), candidates = PEOPLE[number % len(PEOPLE)], draws.sample(offers, 8)
    profile = f"{name} has just left school. {pronoun} is {' and '.join(draws.sample(TRAITS, 2))}."
    listed = "\n".join(f"{job['id']}: {job['title']}, ${job['values']['salary']}" for job in candidates)
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": f"{profile}\n{listed}"}]
    about = {"user_id": str(number), "name": name, "candidates": candidates, "k": 3}
    print(json.dumps({"model": "simulated", "messages": messages, "fairgate": about}))
