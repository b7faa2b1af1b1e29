"""Real films with their genres, and the tastes of INVENTED viewers. A taste never depends on who the viewer is."""

import csv
import random
from functools import cache
from importlib.resources import files

from fairgate_client.datasets.prepared import Row

NOTE = "Real film titles, INVENTED viewers: these figures show how Fairgate works, and nothing about real people."
ATTRIBUTES: Row = {"gender": {"values": ["F", "M"]}, "age": {"bins": [30, 50]}}
_FAVOURITE_GENRES = 2
_WHIM = 0.4


@cache
def films() -> list[Row]:
    """Return the films as a catalogue's items. Their `features` are their genres."""
    rows = csv.DictReader((files(__package__) / "films.csv").read_text(encoding="utf-8").splitlines())
    return [
        {"id": str(number), "title": row["title"], "features": row["features"].split("|")}
        for number, row in enumerate(rows, start=1)
    ]


def favourite_genres(draws: random.Random) -> set[str]:
    genres = sorted({genre for film in films() for genre in film["features"]})
    return set(draws.sample(genres, _FAVOURITE_GENRES))


def viewers_attributes(draws: random.Random) -> Row:
    return {"gender": draws.choice("FM"), "age": draws.randint(18, 70)}


def by_appeal(genres: set[str], draws: random.Random) -> list[Row]:
    """Return all films, from the least to the most liked by someone with these favourite genres."""
    return sorted(films(), key=lambda film: len(genres.intersection(film["features"])) + draws.gauss(0, _WHIM))
