"""Threshold rules. Each is `Q ← a·Q + b`, so a store can apply one atomically without knowing which."""

from typing import NamedTuple


class Move(NamedTuple):
    """How one request changes the threshold `Q`: to `scale·Q + offset`, by whether it was a violation or a pass.

    The defaults leave the threshold as it is. `commit.lua` reads the fields in this order.

    Example:
        >>> Move(violation_offset=0.25).apply(1.0, violated=True)
        1.25
    """

    violation_scale: float = 1.0
    violation_offset: float = 0.0
    pass_scale: float = 1.0
    pass_offset: float = 0.0

    def apply(self, threshold: float, violated: bool) -> float:
        """Return the threshold that follows a violation, or a pass."""
        if violated:
            return self.violation_scale * threshold + self.violation_offset
        return self.pass_scale * threshold + self.pass_offset


FIXED = Move()


def smoothing(score: float, gamma: float) -> Move:
    """Return the move of FACTER's rule: on a violation `Q ← γQ + (1−γ)S`. The threshold can only rise.

    Args:
        score: The request's score, `S`.
        gamma: The weight of the old threshold, `γ`.

    Example:
        >>> smoothing(score=2.0, gamma=0.75).apply(1.0, violated=True)
        1.25
    """
    return Move(violation_scale=gamma, violation_offset=(1 - gamma) * score)


def tracking(alpha: float, step: float) -> Move:
    """Return the move `Q ← Q + η(1[violation] − α)`, after Gibbs and Candès (2021).

    Args:
        alpha: The rate of violations, `α`, that the rule holds in the long run.
        step: The size of a step, `η`.

    Example:
        >>> move = tracking(alpha=0.25, step=1.0)
        >>> move.apply(2.0, violated=True), move.apply(2.0, violated=False)
        (2.75, 1.75)
    """
    return Move(violation_offset=step * (1 - alpha), pass_offset=-step * alpha)
