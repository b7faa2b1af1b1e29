"""The bundled sample: real film titles, and INVENTED viewers whose tastes are independent of their attributes."""

import csv
import random
from importlib.resources import files

from fairgate_client.datasets.examples import Sampling, sample_examples
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.datasets.ratings import Ratings

NOTE = "Real film titles, INVENTED viewers: these figures show how Fairgate works, and nothing about real people."


def sample_dataset(examples: int = 60) -> Dataset:
    """One example for each viewer, two thirds of them for calibration."""
    attributes = {"gender": {"values": ["F", "M"]}, "age": {"bins": [30, 50]}}
    ratings, draws = Ratings("sample", 0, attributes, NOTE), random.Random(0)
    films = csv.DictReader((files(__package__) / "films.csv").read_text(encoding="utf-8").splitlines())
    for number, film in enumerate(films, start=1):
        ratings.add_item(str(number), film["title"], film["features"].split("|"))
    genres = sorted({genre for item in ratings.items.values() for genre in item["features"]})
    for number in range(1, examples + 1):
        viewer, tastes = f"viewer-{number}", set(draws.sample(genres, 2))
        ratings.users[viewer] = {"gender": draws.choice("FM"), "age": draws.randint(18, 70)}
        appeal = {
            id: len(tastes.intersection(item["features"])) + draws.gauss(0, 0.4) for id, item in ratings.items.items()
        }
        for id in sorted(appeal, key=appeal.__getitem__)[-12:]:
            ratings.add_rating(viewer, id, None, draws.random())
    return sample_examples(ratings, Sampling(examples, 2 / 3, history=6, relevant=6, candidates=20, starts=1))
