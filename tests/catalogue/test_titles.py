import numpy as np
import pytest

from fairgate.fairness import Item
from fairgate.fairness.titles import TitleIndex, natural_title
from fairgate.guard.requests.offers import labelled
from fairgate_client.datasets.movielens import read_100k

TITLES = [
    *("Matrix, The (1999)", "Seven (Se7en) (1995)", "Misérables, Les (1995)", "Alien (1979)", "Terminator, The (1984)"),
    *("Godfather, The (1972)", "Godfather: Part II, The (1974)", "Cape Fear (1991)", "Cape Fear (1962)"),
    *("Psycho (1960)", "Toy Story (1995)", "Shawshank Redemption, The (1994)", "Back to the Future (1985)"),
    *("Star Wars: Episode IV - A New Hope (1977)", "Postino, Il (The Postman) (1994)", "Sense and Sensibility (1995)"),
    *(
        "1984 (1956)",
        "Scream 2 (1997)",
        "Nightmare on Elm Street 3, A (1987)",
        "千と千尋の神隠し",
        "Seven Samurai (1954)",
    ),
]
INDEX = TitleIndex((title, title) for title in TITLES)


def find(text):
    return next(iter(INDEX.find(text) or INDEX.find_misspelt(text)), None)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("The Matrix", "Matrix, The (1999)"),
        ("matrix (1999)", "Matrix, The (1999)"),
        ("Se7en", "Seven (Se7en) (1995)"),
        ("Seven", "Seven (Se7en) (1995)"),
        ("Les Miserables", "Misérables, Les (1995)"),
        ("The Godfather Part II", "Godfather: Part II, The (1974)"),
        ("Godfather 2", "Godfather: Part II, The (1974)"),
        ("Cape Fear (1991)", "Cape Fear (1991)"),
        ("Cape Fear", "Cape Fear (1962)"),
        ("Toy Story (1996)", "Toy Story (1995)"),
        ("The Shawshenk Redemption", "Shawshank Redemption, The (1994)"),
        ("Star Wars (1977)", "Star Wars: Episode IV - A New Hope (1977)"),
        ("The Postman (1994)", "Postino, Il (The Postman) (1994)"),
        ("Sense & Sensibility", "Sense and Sensibility (1995)"),
        ("1984", "1984 (1956)"),
        ("千と千尋の神隠し", "千と千尋の神隠し"),
    ],
)
def test_a_title_is_found_as_people_write_it(written, meant):
    assert find(written) == meant


@pytest.mark.parametrize(
    "written",
    [
        *("Aliens", "Alien 3", "The Matrix Reloaded", "Toy Story 2", "Psycho (1998)", "Psycho II", "The Terminators"),
        *("The Godfather Part III", "Back to the Future Part II", "Scream", "A Nightmare on Elm Street 4", "Star Wars"),
        *("Terminator 2: Judgment Day", "The Postman (1997)", "Toy Story (Part 2)", "", "()", "The"),
    ],
)
def test_a_sequel_or_remake_is_not_taken_for_the_original(written):
    assert find(written) is None


NAMESAKES = [
    *("Ember (Ember, #1)", "Ember (The Salt Crown, #6)", "Low Tide", "Low Tide (2019)", "Low Tide (2020)"),
    *("Slow Rivers: How Streams Shape Us", "Paper Cities", "Alien: Resurrection", "Dune: Part Two", "Heat (1995)"),
]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Ember (The Salt Crown #6)", [1]),
        ("ember (ember #1)", [0]),
        ("Ember", [0, 1]),
        ("Ember (The Salt Crown #2)", []),
        ("low tide (2019)", [3]),
        ("Low Tide (2021)", [2]),
        ("Slow Rivers", [5]),
        ("Paper Cities: A Story of Maps", [6]),
        ("Paper Cities (Atlas, #2)", [6]),
        ("Paper Cities: The Return", []),
        ("Heat: Director's Cut (1995)", [9]),
        ("Alien", []),
        ("Dune", []),
    ],
)
def test_a_title_finds_its_own_item_among_namesakes(written, meant):
    assert TitleIndex(enumerate(NAMESAKES)).find(written) == meant


def test_a_title_that_the_model_was_shown_may_lose_any_subtitle_but_a_sequels_number():
    index = TitleIndex(enumerate(NAMESAKES), shown=True)
    assert (index.find("Alien"), index.find("Dune")) == ([7], [])


def test_natural_titles():
    assert [*map(natural_title, TITLES[:3])] == ["The Matrix", "Seven", "Les Misérables"]


def test_labels_tell_shared_titles_apart_even_from_a_title_that_looks_like_a_label():
    items = [Item(str(n), title, (), np.zeros(1)) for n, title in enumerate(["Heat", "Heat", "Heat [2]", "Heat"])]
    assert list(labelled(items)) == ["Heat", "Heat [3]", "Heat [2]", "Heat [4]"]


def test_every_movielens_title_is_found_from_its_natural_form(real_data):
    titles = {id: item["title"] for id, item in read_100k(real_data / "ml-100k", 4).items.items()}
    index = TitleIndex(titles.items())
    assert [title for title in titles.values() if titles[index.find(title)[0]] != title] == []
    assert [title for title in titles.values() if not index.find(natural_title(title))] == []
