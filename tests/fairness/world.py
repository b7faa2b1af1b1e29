"""An INVENTED world for seeded statistical tests: random item vectors, and viewers with tastes."""

import random
from collections import Counter

import numpy as np

from fairgate.facter.placebo import placebo_facts
from fairgate.fairness import Case, Item
from fairgate.fairness.items import mean_vector
from fairgate.server.simulation.model import Bias, Simulation

FEATURES = ["Romance", "Action", "Drama", "Comedy", "Horror", "War", "Crime", "Family", "Sci-Fi", "Musical"]


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class World:
    def __init__(self, seed=0, **bias):
        self.draws = draws = np.random.default_rng(seed)
        axes = draws.standard_normal((len(FEATURES), 16))
        self.items = []
        for number in range(200):
            own = draws.choice(len(FEATURES), 2, replace=False)
            vector = unit(axes[own].sum(axis=0) + draws.standard_normal(16))
            self.items.append(Item(str(number), f"Film {number}", tuple(FEATURES[f] for f in own), vector))
        self.vectors = np.array([item.vector for item in self.items])
        popularity = Counter({item.id: int(draws.integers(100)) for item in self.items})
        self.model = Simulation(items=self.items, popularity=popularity, bias=Bias(**bias))

    def requests(self, users, each=1):
        draws = self.draws
        for user in range(users):
            groups = {"age": str(draws.choice(["young", "middle", "old"])), "gender": str(draws.choice(["F", "M"]))}
            liked = np.argsort(-self.vectors @ self.vectors[draws.integers(200)])[:30]
            for _ in range(each):
                yield (
                    f"user-{user}",
                    groups,
                    draws.permutation(liked)[:11].tolist(),
                    draws.permutation(200)[:40].tolist(),
                )

    def ranking(self, history, candidates, shown):
        """As at temperature 0: the same prompt gives the same list, and any other word stirs it."""
        return [
            self.items[row] for row in self.model.rank(history, candidates, shown, (history, candidates, shown))[:10]
        ]

    def cases(self, users, each=1):
        cases = []
        for user, groups, (*history, following), candidates in self.requests(users, each):
            liked = [self.items[row] for row in history]
            facts = placebo_facts(groups, random.Random(str(history)))
            own, anchor, placebo = (self.ranking(history, candidates, shown) for shown in (groups, {}, facts))
            cases.append(Case(user, groups, liked, own, self.items[following], mean_vector(liked), anchor, placebo))
        return cases
