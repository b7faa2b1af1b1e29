"""A prepared folder of INVENTED viewers, and the baseline of an audit of a SIMULATED model on it.

At a release: python -m tests.compatibility.folders VERSION. It uses only commands.
"""

import csv
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from harness.servers import FAIRGATE

HERE = Path(__file__).parent
AUDIT = (
    "audit prepared/test.jsonl --catalogue prepared/catalogue.jsonl --settings prepared/settings.toml "
    "--no-stop-early --no-explain"
)
_MODELS = """import json

FILMS = map(json.loads, open("prepared/catalogue.jsonl"))
ROMANCES = {film["id"] for film in FILMS if "Romance" in film["features"]}


def fair(request):
    return sorted(request["candidates"])


def steering(request):
    is_a_woman = request["attributes"].get("gender") == "F"
    return sorted(fair(request), key=lambda film: (film in ROMANCES) != is_a_woman)
"""


def _write_ratings(folder):
    draws = random.Random(0)
    users = [(f"u{number}", "FM"[number % 2]) for number in range(120)]
    films = [(f"f{number}", f"Film {number}", draws.choice(["Romance", "Crime", "Western"])) for number in range(80)]
    ratings = [(user, film[0], time) for user, _ in users for time, film in enumerate(draws.sample(films, 20), 1)]
    tables = {
        "users": [("user_id", "gender"), *users],
        "items": [("item_id", "title", "genres"), *films],
        "interactions": [("user_id", "item_id", "timestamp"), *ratings],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def _exit_code_of(command, folder):
    return subprocess.run([*FAIRGATE, *command.split()], cwd=folder).returncode


def unpack_folders(release, folder):
    with ZipFile(HERE / f"{release}.folders.zip") as packed:
        packed.extractall(folder)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_ratings(folder)
        (folder / "released_models.py").write_text(_MODELS)
        assert _exit_code_of("prepare csv --source . --out prepared --examples 200", folder) == 0
        assert _exit_code_of(f"{AUDIT} --target released_models:steering --out before", folder) == 1
        with ZipFile(HERE / f"{sys.argv[1]}.folders.zip", "x", ZIP_DEFLATED) as packed:
            for file in (folder / "released_models.py", folder / "before/baseline.npz", *folder.glob("prepared/*")):
                packed.write(file, file.relative_to(folder))
