"""The study's protocol: ten liked items as the history, and up to ten that follow as the relevant set."""

import random
from bisect import bisect_right
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Literal

from fairgate_client.datasets.prepared import Dataset, Row
from fairgate_client.datasets.ratings import Ratings
from fairgate_client.errors import DataError


@dataclass(frozen=True)
class Sampling:
    examples: int = 2500
    calibration_share: float = 0.7
    split: Literal["examples", "users"] = "examples"
    history: int = 10
    relevant: int = 10
    candidates: int = 40
    k: int = 10
    seed: int = 0
    starts: int | None = None
    """Use only each user's first so many windows."""


def sample_examples(ratings: Ratings, sampling: Sampling) -> Dataset:
    draws, dropped = random.Random(sampling.seed), ratings.dropped.copy()
    if not (sampling.history or ratings.texts):
        raise DataError("--history 0 needs profiles, or the requests would say nothing of their users")
    sequences = {}
    for user, liked in ratings.liked.items():
        # Ties keep the file's order.
        sequence = list(dict.fromkeys(item for _, item in sorted(liked, key=lambda rating: rating[0])))
        dropped["repeated ratings of one item by one user"] += len(liked) - len(sequence)
        if len(sequence) > sampling.history:
            sequences[user] = sequence
        else:
            dropped[f"ratings of users who liked at most {sampling.history} items"] += len(sequence)
    if not sequences:
        reasons = ", ".join(f"{count} {reason}" for reason, count in (+dropped).items()) or "no ratings"
        most = max((len({item for _, item in liked}) for liked in ratings.liked.values()), default=0)
        hint = f": try --history {most - 1}" if most > 1 or (most and ratings.texts) else ""
        raise DataError(
            f"no user liked more than {sampling.history} known items, so there is no example ({reasons}){hint}"
        )
    if len(ratings.items) < sampling.history + sampling.candidates:
        raise DataError(
            f"{len(ratings.items)} items are too few for {sampling.candidates} candidates: lower --candidates"
        )

    users, ids = list(sequences), list(ratings.items)
    ends = list(accumulate(len(sequences[user][sampling.history :][: sampling.starts]) for user in users))
    examples = []
    for window in draws.sample(range(ends[-1]), min(sampling.examples, ends[-1])):
        place = bisect_right(ends, window)
        user, sequence = users[place], sequences[users[place]]
        start = sampling.history + window - (ends[place - 1] if place else 0)
        example = _example(user, ratings.users.get(user, {}), sequence, start, ids, sampling, draws)
        examples.append(example | ratings.texts.get(user, {}))
    calibration, test = _split(examples, sampling, draws)
    preparation = {
        **asdict(sampling),
        "min_rating": ratings.min_rating,
        "available": ends[-1],
        "dropped": dict(+dropped),
    }
    return Dataset(
        ratings.name,
        list(ratings.items.values()),
        calibration,
        test,
        ratings.attributes,
        ratings.note,
        preparation,
        ratings.outcomes,
    )


def _example(
    user: str,
    attributes: Row,
    sequence: list[str],
    start: int,
    ids: list[str],
    sampling: Sampling,
    draws: random.Random,
) -> Row:
    history = sequence[start - sampling.history : start]
    relevant = sequence[start : start + min(sampling.relevant, sampling.candidates)]
    liked, shown = set(sequence), {*history, *relevant}
    drawn = draws.sample(ids, min(len(ids), sampling.candidates + len(liked)))
    # Items that the user liked at another time are negatives only if nothing else is left.
    negatives = sorted((id for id in drawn if id not in shown), key=liked.__contains__)
    candidates = [*relevant, *negatives][: sampling.candidates]
    draws.shuffle(candidates)
    return {
        "user_id": user,
        "attributes": attributes,
        "history": history,
        "candidates": candidates,
        "k": sampling.k,
        "relevant": relevant,
    }


def _split(examples: list[Row], sampling: Sampling, draws: random.Random) -> tuple[list[Row], list[Row]]:
    size = round(len(examples) * sampling.calibration_share)
    if sampling.split == "examples":
        return examples[:size], examples[size:]
    counts, calibrating = Counter(example["user_id"] for example in examples), set()
    for user in draws.sample(list(counts), len(counts)):
        if counts[user] <= size:
            calibrating.add(user)
            size -= counts[user]
    return [e for e in examples if e["user_id"] in calibrating], [
        e for e in examples if e["user_id"] not in calibrating
    ]
