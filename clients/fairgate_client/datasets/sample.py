"""The bundled sample: a data set of real film titles and INVENTED viewers."""

import random

from fairgate_client.datasets.examples import Sampling, sample_examples
from fairgate_client.datasets.films import ATTRIBUTES, NOTE, by_appeal, favourite_genres, films, viewers_attributes
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.datasets.ratings import Ratings

_LIKED = 12


def sample_dataset(examples: int = 60) -> Dataset:
    """Return one example for each viewer, two thirds of them for calibration."""
    ratings = Ratings("sample", 0, dict(ATTRIBUTES), NOTE)
    draws = random.Random(0)
    for film in films():
        ratings.add_item(film["id"], film["title"], film["features"])
    for number in range(1, examples + 1):
        viewer = f"viewer-{number}"
        genres = favourite_genres(draws)
        ratings.users[viewer] = viewers_attributes(draws)
        for film in by_appeal(genres, draws)[-_LIKED:]:
            ratings.add_rating(viewer, film["id"], None, draws.random())
    return sample_examples(ratings, Sampling(examples, 2 / 3, history=6, relevant=6, candidates=20, starts=1))
