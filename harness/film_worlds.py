"""A SIMULATED recommender of films, for the INVENTED viewers of the suite `films`."""

import random

from fairgate.audit.inputs.lines import InventedLines
from fairgate_client.datasets.suites import films_suite

SUITE = films_suite()
# With this much, a third of a list changes from one call to the next.
NOISE = 0.5


def ranker(seed: object, push: float = 0, noise: float = NOISE):
    """Return a function that ranks by the genres of the history, with new noise in every call.

    It adds `push` to the score of each romance for a woman.
    """
    draws = random.Random(str(seed))

    def rank(request: dict) -> list[str]:
        watched = [genre for film in request["history"] for genre in film["features"]]
        for_romance = push if request["attributes"].get("gender") == "F" else 0

        def score(film: dict) -> float:
            genres = film["features"]
            taste = sum(map(watched.count, genres)) / len(genres)
            return taste + draws.gauss(0, noise) + for_romance * ("Romance" in genres)

        return [film["id"] for film in sorted(request["candidates"], key=score, reverse=True)]

    return rank


def viewers(first: int = 0, most: int | None = None) -> InventedLines:
    """Return the suite's viewers from this number on. They have no ids, which a model would never be shown."""

    def request(number: int) -> dict:
        return {name: value for name, value in SUITE.request(first + number).items() if name != "user_id"}

    return InventedLines("suite-films.jsonl", request, first=60, most=most)
