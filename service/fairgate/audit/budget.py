"""Choosing the requests that a budget of calls allows."""

import random
from collections.abc import Mapping, Set

from fairgate.common.errors import Invalid


def affordable(questions: Mapping[str, Set[str]], most_calls: int) -> dict[str, Set[str]]:
    """Of the requests, each with its questions, a seeded sample: the file may be sorted by group."""
    chosen, asked = dict[str, Set[str]](), set[str]()
    for place in random.Random(0).sample(list(questions), len(questions)):
        if len(asked) + len(questions[place] - asked) > most_calls:
            if not chosen:
                raise Invalid(f"is too few: one request takes {len(questions[place])} calls", field="max_calls")
            break
        asked |= questions[place]
        chosen[place] = questions[place]
    return chosen
