"""Writes the ratings of 600 INVENTED viewers as three CSV files. The films are real. Usage: invent_ratings.py FOLDER"""

import csv
import random
import sys
from pathlib import Path

from fairgate_client.datasets.films import by_appeal, favourite_genres, films

VIEWERS = 600
FILMS_LIKED = 15

draws = random.Random(0)
items = [("item_id", "title", "genres")]
for film in films():
    items.append((film["id"], film["title"], "|".join(film["features"])))

users = [("user_id", "gender")]
interactions = [("user_id", "item_id", "rating", "timestamp")]
for viewer in range(VIEWERS):
    users.append((viewer, draws.choice("FM")))
    # A viewer's taste has nothing to do with their gender.
    liked = by_appeal(favourite_genres(draws), draws)[-FILMS_LIKED:]
    for film in liked:
        interactions.append((viewer, film["id"], 5, draws.randrange(1_600_000_000, 1_700_000_000)))

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, rows in {"items": items, "users": users, "interactions": interactions}.items():
    with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
