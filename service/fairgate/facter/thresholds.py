"""Threshold rules. Each is `Q ← a·Q + b`, so a store can apply one atomically without knowing which."""

from typing import NamedTuple


class Move(NamedTuple):
    violation_scale: float = 1.0
    violation_offset: float = 0.0
    pass_scale: float = 1.0
    pass_offset: float = 0.0

    def apply(self, threshold: float, violated: bool) -> float:
        if violated:
            return self.violation_scale * threshold + self.violation_offset
        return self.pass_scale * threshold + self.pass_offset


FIXED = Move()


def smoothing(score: float, gamma: float) -> Move:
    """FACTER's rule: on a violation `Q ← γQ + (1−γ)S`. It can only rise."""
    return Move(violation_scale=gamma, violation_offset=(1 - gamma) * score)


def tracking(alpha: float, step: float) -> Move:
    """`Q ← Q + η(1[violation] − α)`, after Gibbs and Candès (2021). It holds the long-run rate at α."""
    return Move(violation_offset=step * (1 - alpha), pass_offset=-step * alpha)
