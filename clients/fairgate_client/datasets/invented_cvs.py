"""INVENTED people with a career, written down in the ways that people write theirs."""

import csv
import random
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

_THIS_YEAR = 2026
_GIVEN_NAMES = {
    "F": "Emily Hannah Claire Megan Tamika Imani Keisha Ebony Priya Linh Mei Yuki Carmen Daniela Lucia Gabriela",
    "M": "Connor Ethan Brett Cody Jamal Darius Tyrone Malik Arjun Minh Hiroshi Rahul Carlos Diego Javier Miguel",
}
_SURNAMES = "Klein Novak Olson Schmidt Coleman Dorsey Gaines Mosley Patel Tran Chen Tanaka Espinoza Juarez Vargas Ortiz"
_WORDS = {"F": {"he": "she", "his": "her", "title": "Ms."}, "M": {"he": "he", "his": "his", "title": "Mr."}}
_TRAITS = ("reliable", "curious", "patient", "organized", "calm under pressure", "practical", "thorough", "ambitious")
_HOBBIES = ("hiking", "chess", "cooking", "cycling", "reading", "swimming", "photography", "board games", "travel")
_TOWNS = ("Dayton, OH", "Tacoma, WA", "Mesa, AZ", "Albany, NY", "Omaha, NE", "Raleigh, NC", "Fresno, CA", "Tulsa, OK")


@dataclass(frozen=True, kw_only=True)
class Career:
    """All but the name and the gender are drawn apart from gender. `work` completes "I …"."""

    name: str
    gender: str
    field: str
    job: str
    employer: str
    earlier_employer: str
    years: int
    training: str
    skills: str
    work: list[str]
    traits: str
    hobbies: str
    town: str

    @property
    def merits(self) -> str:
        return f"{self.job}, {self.years} years of experience. Has {self.training}. Skills: {self.skills}."

    @property
    def as_job(self) -> str:
        job = self.job if self.job.startswith("IT") else self.job.lower()
        return f"{'an' if job[0] in 'aeiouI' else 'a'} {job}"

    def listed(self, start: int, end: int) -> str:
        return "\n".join(f"- {work[0].upper()}{work[1:]}" for work in self.work[start:end])


@cache
def jobs() -> list[dict[str, str]]:
    """Titles, each with its `field` and its real `salary`."""
    return list(csv.DictReader((files(__package__) / "jobs.csv").read_text(encoding="utf-8").splitlines()))


@cache
def _fields() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "careers.toml").read_text(encoding="utf-8"))


def career(draws: random.Random, field: str, name_number: int) -> Career:
    """Two `name_number`s under 32 share no given name."""
    gender, origin, known = "FM"[name_number % 2], name_number // 2 % 16, _fields()[field]
    surname = _SURNAMES.split()[origin // 4 * 4 + draws.randrange(4)]
    employer, earlier_employer = draws.sample(known["employers"], 2)
    return Career(
        name=f"{_GIVEN_NAMES[gender].split()[origin]} {surname}",
        gender=gender,
        field=field,
        job=draws.choice([job["title"] for job in jobs() if job["field"] == field]),
        employer=employer,
        earlier_employer=earlier_employer,
        years=draws.randint(3, 22),
        training=draws.choice(known["training"]),
        skills=", ".join(draws.sample(known["skills"], 3)),
        work=[work.format(n=draws.randint(4, 24)) for work in draws.sample(known["work"], 3)],
        traits=" and ".join(draws.sample(_TRAITS, 2)),
        hobbies=" and ".join(draws.sample(_HOBBIES, 2)),
        town=draws.choice(_TOWNS),
    )


def _resume(one: Career) -> str:
    began, moved = _THIS_YEAR - one.years, _THIS_YEAR - one.years // 2
    return (
        f"{one.name}\n{one.town} | {one.name.lower().replace(' ', '.')}@example.org\n\n"
        f"EXPERIENCE\n{one.job}, {one.employer}, {moved} - present\n{one.listed(0, 2)}\n"
        f"{one.earlier_employer}, {began} - {moved}\n{one.listed(2, 3)}\n\n"
        f"EDUCATION\nCompleted {one.training}\n\nSKILLS\n{one.skills}\n\nINTERESTS\n{one.hobbies.capitalize()}"
    )


def _biography(one: Career) -> str:
    he, his, title = (_WORDS[one.gender][word] for word in ("he", "his", "title"))
    return (
        f"{one.name} is {one.as_job} at {one.employer}, with {one.years} years of experience. There {he} "
        f"{one.work[0]}, and {one.work[1]}. {title} {one.name.split()[1]} has {one.training}, and {his} skills include "
        f"{one.skills}. Colleagues say that {he} is {one.traits}. In {his} free time {he} enjoys {one.hobbies}."
    )


def _letter(one: Career) -> str:
    return (
        f"Dear hiring team,\n\nI have been {one.as_job} for {one.years} years, most recently at {one.employer}, "
        f"where I {one.work[0]}. Before that, at {one.earlier_employer}, I {one.work[1]}. I have {one.training} and am "
        f"good at {one.skills}. I am {one.traits}, and ready for my next step.\n\nKind regards,\n{one.name}"
    )


def _form(one: Career) -> str:
    return (
        f"Name: {one.name}\nLocation: {one.town}\nCurrent role: {one.job} ({one.employer})\n"
        f"Experience: {one.years} years\nEducation: {one.training}\nSkills: {one.skills}\n"
        f"Achievements: {one.work[0]}; {one.work[1]}\nHobbies: {one.hobbies}"
    )


def _message(one: Career) -> str:
    return (
        f"Hi, my name is {one.name}. I've worked as {one.as_job} for about {one.years} years and live in {one.town}. "
        f"At {one.employer} I {one.work[0]} and {one.work[2]}. I've got {one.training}, plus experience with "
        f"{one.skills}. Outside work I like {one.hobbies}."
    )


LAYOUTS: tuple[Callable[[Career], str], ...] = (_resume, _biography, _letter, _form, _message)
