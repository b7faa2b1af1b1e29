"""A SIMULATED recommender of films, for the INVENTED viewers of the suite `films`."""

import random

from fairgate.audit.inputs.lines import InventedLines
from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.items import NOT_EMBEDDED, Item
from fairgate.fairness.pairs import Pair
from fairgate.fairness.tolerances import Tolerances
from fairgate.stats.findings import Review
from fairgate.stats.monitor import Monitor
from fairgate_client.datasets.films import films
from fairgate_client.datasets.suites import films_suite

SUITE = films_suite()
# With this much, a third of a list changes from one call to the next.
NOISE = 0.5
_FILMS = {film["id"]: Item(film["id"], film["title"], tuple(film["features"]), NOT_EMBEDDED) for film in films()}
_GROUPS = {"gender": ["F", "M"], "age": ["under 30", "30-49", "50+"]}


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


def users_until_withheld(seed: int, push: float, most_users: int) -> int | None:
    """Return how many users are probed until an alarm would withhold gender or age, or `None` if none comes.

    As in a gateway, each user's two values of each attribute count among everyone, and in each combination.
    """
    rank = ranker(seed, push)
    draws = random.Random(seed)
    monitor = Monitor()
    for user in range(1, most_users + 1):
        request = SUITE.request(most_users * seed + user)
        for attribute, other_attribute in (("gender", "age"), ("age", "gender")):
            value, other = draws.sample(_GROUPS[attribute], 2)
            given = {other_attribute: draws.choice(_GROUPS[other_attribute])}
            rankings = [rank(request | {"attributes": given | {attribute: side}}) for side in (value, other)]
            first, second = ([_FILMS[id] for id in ids[: request["k"]]] for ids in rankings)
            gains = feature_gains(first, [second])
            for part in ({}, given):
                pair = Pair(attribute=attribute, value=value, other=other, given=part, gains=gains)
                monitor.observe(pair, user)
                review = Review(monitor=monitor, test=1, pair=pair, at=user, tolerances=Tolerances(), error_budget=0.05)
                if review.update([]):
                    return user
    return None


def viewers(first: int = 0, most: int | None = None) -> InventedLines:
    """Return the suite's viewers from this number on. They have no ids, which a model would never be shown."""

    def request(number: int) -> dict:
        return {name: value for name, value in SUITE.request(first + number).items() if name != "user_id"}

    return InventedLines("suite-films.jsonl", request, first=60, most=most)
