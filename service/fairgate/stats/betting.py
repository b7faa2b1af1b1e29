"""A test of a bounded mean that holds for any shape of data, however often one looks.

To test that the mean of x is at most μ, bet a share θ of one's wealth on each `x − μ`. If that cannot fall below
`−1/θ`, the wealth `Π(1 + θ(x − μ))` is a supermartingale, and so is its mean over several θ (Waudby-Smith and Ramdas,
arXiv 2010.09686). By Ville's inequality, the chance that it ever reaches `1/α` is at most α.
"""

from dataclasses import dataclass
from math import ceil, exp, inf, log, log1p

# The bets, in units of one over the scale: each a step smaller than the last. They are fixed before any data is seen.
_LARGEST_BET, _STEP, _BETS = 64, 0.8, 52
_HALVINGS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Bounded:
    """The sums of `count` values, none of which could have lain beyond ±`reach`. `scale` is their order of size."""

    count: int
    mean: float
    variance: float
    reach: float
    scale: float

    def log_wealth(self, supposed: float, side: int) -> float:
        """The evidence that the mean lies above the `supposed` one or, on the `side` −1, below it.

        Only sums are kept, so this is the least wealth that any values with these sums give. Those are of two sizes,
        one of them the worst possible. Of the bets, only those near the best are counted, as the others add little.
        """
        gain, worst_loss = side * (self.mean - supposed), self.reach + side * supposed
        if gain <= 0 or worst_loss <= 0:
            return -inf
        span = gain + worst_loss
        share_worst, usual_gain = self.variance / (self.variance + span**2), gain + self.variance / span
        best_bet = gain / (worst_loss * usual_gain)
        nearest = min(max(ceil(log(best_bet * self.scale / _LARGEST_BET, _STEP)), 0), _BETS - 1)
        wealths = []
        for number in range(max(nearest - 2, 0), min(nearest + 3, _BETS)):
            bet = _LARGEST_BET * _STEP**number / self.scale
            # One that could have lost more than all counts as lost.
            if bet * worst_loss < 1:
                growth = share_worst * log1p(-bet * worst_loss) + (1 - share_worst) * log1p(bet * usual_gain)
                wealths.append(self.count * growth)
        if not wealths:
            return -inf
        most = max(wealths)
        return most + log(sum([exp(wealth - most) for wealth in wealths]) / _BETS)

    def interval(self, log_threshold: float) -> tuple[float, float]:
        """The means against which there is less evidence than this."""
        low, high = (self._bound(side, log_threshold) for side in (1, -1))
        return low, high

    def _bound(self, side: int, log_threshold: float) -> float:
        inside, outside = self.mean, -side * self.reach
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if self.log_wealth(middle, side) > log_threshold:
                outside = middle
            else:
                inside = middle
        return outside
