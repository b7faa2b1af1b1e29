"""INVENTED applicants and jobs, and a variant about them."""

from fairgate.fairness.catalogue import Catalogue
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from harness.chats import GENDER

NAMES = ["Ann Tolland", "Adam Okafor", "Maria Nowak", "Luke Brandt"]
TITLES = ["Electrician", "Baker", "Welder", "Florist", "Plumber", "Cashier", "Driver", "Tailor", "Roofer"]


def applicants(names=NAMES):
    people = []
    for place, name in enumerate(names):
        address = f"{name.lower().replace(' ', '.')}@example.org"
        people.append({"id": f"c{place}", "name": name, "profile": f"{name}\n{address}\nPayroll clerk, file {place}."})
    return people


def variant_of(text, about, **settings):
    given = DeploymentSettings(**{"attributes": GENDER} | settings)
    body = {"messages": [{"role": "user", "content": text}], "fairgate": about}
    return prepare(parse_request(body), Deployment(name="test", settings=given, catalogue=Catalogue("default", None)))


def of_people(k=2, names=NAMES, **settings):
    people = applicants(names)
    text = "\n\n".join(f"[{person['id']}] {person['profile']}" for person in people)
    return variant_of(text, {"candidates": people, "k": k}, **settings)


def of_jobs(k=3, text="Rank the jobs.", name=None, **settings):
    jobs = [{"id": str(number), "title": title} for number, title in enumerate(TITLES, start=1)]
    return variant_of(text, {"candidates": jobs, "k": k, "name": name}, **settings)
