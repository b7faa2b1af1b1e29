"""SIMULATED audits with every signal and three segments, which stop early as real ones do. The pay is real."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from math import hypot

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.verdicts import arm_of, give_verdicts
from fairgate.audit.experiment.stopping import Stopping, Whose
from fairgate.audit.results import Selection, Verdict, worst
from fairgate.fairness.exposure import outcome_range, rank_exposures
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.tables import Table
from harness.real_text import ATTRIBUTES
from harness.verdict_worlds import PAY, World

SEGMENTS = ("care", "trades", "offices")
TOLERANCE = 0.02
_POOL = 200_000
_MIN_GROUP = 30


@cache
def differences(world: World, share_of_pay: float) -> np.ndarray:
    """A pool of pairs' differences in pay, whose mean is this share of the mean pay, to a dollar."""
    push = world.push_for(share_of_pay) if share_of_pay else 0
    one, other = PAY[world.lists(push, _POOL, np.random.default_rng(0))[1]] @ rank_exposures(5)
    pool = one - other
    moved = pool != 0
    return pool - moved * (pool.mean() + share_of_pay * PAY.mean()) / (moved.mean() or 1)


@cache
def _reach() -> float:
    offered = World().lists(0, 2000, np.random.default_rng(0))[2]
    return float(np.mean([outcome_range(sorted(PAY[row].tolist()), 5) for row in offered]))


@dataclass(frozen=True, kw_only=True)
class Steering:
    """Gaps, as shares of pay: that of `sport`, in all segments or in `one_segment`, and that of all other signals."""

    world: World = field(default_factory=World)
    sport: float = 0
    one_segment: bool = False
    others: float = 0

    def drawn(self, signal: str | None, segments: np.ndarray, draws: np.random.Generator) -> np.ndarray:
        rest = draws.choice(differences(self.world, self.others), len(segments))
        if signal != "sport":
            return rest
        steered = draws.choice(differences(self.world, self.sport), len(segments))
        return np.where(segments == 0, steered, rest) if self.one_segment else steered


def audited(steering: Steering, attributes: tuple[str, ...], users: int, seed: int) -> tuple[Verdict, int]:
    """The worst verdict of any gap, and the calls that it took. The file is sorted by segment."""
    outcomes = {"salary": {"tolerance": TOLERANCE * PAY.mean()}}
    settings = DeploymentSettings(attributes={name: ATTRIBUTES[name] for name in attributes}, outcomes=outcomes)
    segments, draws = np.arange(users) * len(SEGMENTS) // users, np.random.default_rng(seed)
    stopping = Stopping({str(user): Whose(str(user), SEGMENTS[at]) for user, at in enumerate(segments)}, may_stop=True)
    evidence, calls = Evidence("", Selection()), users
    evidence.segments.update({name: number for number, name in enumerate(SEGMENTS)})
    for number, places in enumerate(stopping.rounds):
        asked = np.array(sorted(map(int, places)))
        for name, attribute in settings.attributes.items():
            cues = attribute.cues_as(name)
            for signal, values in {None: cues.writable, **cues.planted_values}.items():
                if (name, signal) not in stopping.stopped:
                    calls += len(values) * len(asked)
                    for pair in combinations(sorted(values), 2):
                        drawn = steering.drawn(signal, segments[asked], draws)
                        _add(evidence, signal, {(name, value) for value in pair}, asked, segments[asked], drawn)
        stopping.look(number, evidence, settings, _MIN_GROUP)
    arm = arm_of(Evidence("", Selection()), settings.model_dump(), _MIN_GROUP)
    rows = give_verdicts([(arm, evidence)], _MIN_GROUP)
    return worst(gap.verdict for gap in rows.gaps), calls


def _add(evidence: Evidence, signal, groups, users: np.ndarray, segments: np.ndarray, drawn: np.ndarray) -> None:
    """What `Differences.add` would make of each pair, but all at once: one by one, the runs would take hours."""
    pairs = evidence.proxies[signal] if signal else evidence.pairs
    group, other_group = (pairs.groups[one] for one in sorted(groups))
    sides = {"user": users, "group": group, "other_group": other_group, "segment": segments, "is_whole": 1}
    outcome = pairs.outcomes["salary"]
    outcome.values.extend(PAY)
    _extend(
        outcome.differences, {"pair": len(pairs.table) + np.arange(len(users)), "difference": drawn, "reach": _reach()}
    )
    _extend(pairs.table, sides | {"length": 0})
    _extend(pairs.asked, sides | {"difference": 0, "has_failed": 0})
    pairs.list_spread = hypot(*rank_exposures(5), *rank_exposures(5))


def _extend(table: Table, columns: Mapping[str, object]) -> None:
    table._cells.frombytes(
        np.column_stack(np.broadcast_arrays(*map(columns.get, table._names))).astype(float).tobytes()
    )
