"""Preparing data."""

import re
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fairgate.common.errors import Invalid
from fairgate_cli.progress import progress_display


class Kind(StrEnum):
    ML_100K = "ml-100k"
    ML_1M = "ml-1m"
    AMAZON = "amazon"
    CSV = "csv"


class Split(StrEnum):
    EXAMPLES = "examples"
    USERS = "users"


class Task(StrEnum):
    RERANK = "rerank"
    OPEN = "open"


def prepare(
    kind: Annotated[Kind, Argument()],
    out: Annotated[Path, Option(help="The folder to write.")],
    source: Annotated[Path | None, Option(help="A folder or zip with the files, in place of a download.")] = None,
    examples: Annotated[
        int | None, Option(min=2, help="How many examples to make. Default: 2500, or 3750 for Amazon.")
    ] = None,
    calibration_share: Annotated[float, Option(min=0, max=1)] = 0.7,
    split: Annotated[
        Split, Option(help="With `users`, nobody is in both the calibration and the test examples.")
    ] = Split.EXAMPLES,
    task: Annotated[Task, Option(help="`open` leaves the candidates out.")] = Task.RERANK,
    history: Annotated[
        int, Option(min=0, max=1000, help="The items in each history. It may be 0 if users have profiles.")
    ] = 10,
    candidates: Annotated[int, Option(min=1, max=500)] = 40,
    k: Annotated[int, Option(min=1, max=100)] = 10,
    min_rating: float = 4,
    seed: int = 0,
    column: Annotated[
        list[str] | None,
        Option(help="CSV: ROLE=HEADER, for user, item, rating, time, title, features, description, profile, name."),
    ] = None,
    attribute: Annotated[list[str] | None, Option(help="CSV: a column of users.csv; NAME=18,25,35 for bins.")] = None,
    value: Annotated[list[str] | None, Option(help="CSV: a column of numbers in items.csv, such as salary.")] = None,
    date_format: Annotated[str | None, Option(help="CSV: as for strptime, such as %d/%m/%Y.")] = None,
    encoding: Annotated[str, Option(help="CSV: such as cp1252 or utf-16.")] = "utf-8-sig",
    quotes: Annotated[
        Literal["double", "backslash", "none"] | None,
        Option(help='CSV: a quote inside a cell is "" or \\", or quotes are plain text.'),
    ] = None,
    not_missing: Annotated[list[str] | None, Option(help="CSV: a value such as `none` that is a real group.")] = None,
) -> None:
    """Write a catalogue, calibration and test examples, and the settings that audit them."""
    from fairgate_client.datasets import amazon, audit_settings, download, files, groups, movielens, own_csv
    from fairgate_client.datasets.examples import Sampling, sample_examples

    if k > candidates and task == Task.RERANK:
        raise Invalid(f"--k {k} is more than --candidates {candidates}")
    if source is None:
        if kind == Kind.CSV:
            raise Invalid("give --source: the folder with interactions.csv, items.csv and users.csv")
        with progress_display() as progress:
            source = download.download(download.SOURCES[kind], out / "download", progress)
    with files.as_folder(source) as folder:
        if kind == Kind.CSV:
            reading = date_format, encoding, value or [], quotes, not_missing or []
            ratings = own_csv.read_csv(folder, min_rating, own_csv.Layout.of(column or [], attribute or [], *reading))
        elif kind == Kind.AMAZON:
            ratings = amazon.read_amazon(folder, min_rating, seed)
        else:
            ratings = (movielens.read_100k if kind == Kind.ML_100K else movielens.read_1m)(folder, min_rating)

    wanted = examples or (3750 if kind == Kind.AMAZON else 2500)
    dataset = sample_examples(
        ratings, Sampling(wanted, calibration_share, split.value, history, 10, candidates, k, seed)
    )
    keeps_settings = audit_settings.is_the_users_own(out)
    (dataset.without_candidates() if task == Task.OPEN else dataset).save(out)
    if not keeps_settings:
        audit_settings.write(dataset, out)
    sizes = f"{len(dataset.calibration):,} calibration and {len(dataset.test):,} test examples"
    print(f"{len(dataset.catalogue):,} items, {sizes} in {out}")
    if dataset.preparation["available"] < wanted:
        print(f"The data yields only {dataset.preparation['available']:,} of the {wanted:,} examples asked for.")
    for reason, count in dataset.preparation["dropped"].items():
        print(f"Dropped {count:,} {reason}.")
    for remark in filter(None, [*groups.describe_groups(ratings), *ratings.remarks, dataset.note]):
        # Values are users' text, which must not steer the terminal.
        print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", remark))
    if keeps_settings:
        print(f"Kept {out / audit_settings.FILE}, as it is your own. Delete it and prepare again for a new one.")
    command = shlex.join(["fairgate", *audit_settings.audit_arguments(out)])
    print(f"\nTo audit a model on these examples:\n\n  {command} --out audit --backbone-url http://YOUR-SERVER/v1")
