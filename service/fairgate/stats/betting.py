"""A test of a bounded mean that holds for any shape of data, however often one looks.

To test that the mean of x is at most μ, bet a share θ of one's wealth on each `x − μ`. If that cannot fall below
`−1/θ`, the wealth `Π(1 + θ(x − μ))` is a supermartingale, and so is its mean over several θ (Waudby-Smith and Ramdas,
arXiv 2010.09686). By Ville's inequality, the chance that it ever reaches `1/α` is at most α.
"""

from dataclasses import dataclass
from math import ceil, exp, inf, log, log1p

# The bets, in units of one over the scale: each a step smaller than the last. They are fixed before any data is seen.
_LARGEST_BET = 64
_BET_STEP = 0.8
_BET_COUNT = 52
# The steps of the bisection that finds each end of an interval.
_HALVINGS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Bounded:
    """A summary of some bounded values, from which their true mean is tested.

    Attributes:
        count: The number of values.
        reach: None of the values could have lain beyond ±`reach`.
        scale: The values' order of size, which sets the size of the bets.

    Example:
        >>> values = Bounded(count=200, mean=0.3, variance=0.04, reach=1, scale=0.2)
        >>> values.log_wealth(supposed=0.1, side=1) > log(1 / 0.05)  # The mean is above 0.1, at the level 0.05.
        True
        >>> low, high = values.interval(log(2 / 0.05))
        >>> 0.2 < low < 0.3 < high < 0.4
        True
    """

    count: int
    mean: float
    variance: float
    reach: float
    scale: float

    def log_wealth(self, supposed: float, side: int) -> float:
        """Return the evidence against a supposed mean, as the logarithm of the wealth won by betting against it.

        Only sums are kept, so this is the least wealth that any values with these sums give. Those are of two sizes,
        one of them the worst possible. Of the bets, only those near the best are counted, as the others add little.

        Args:
            side: 1 for the evidence that the true mean lies above `supposed`, and -1 for below.
        """
        gain = side * (self.mean - supposed)
        worst_loss = self.reach + side * supposed
        if gain <= 0 or worst_loss <= 0:
            return -inf

        # In the worst case, this share of the values lose `worst_loss`, and all others win `usual_gain`.
        span = gain + worst_loss
        share_worst = self.variance / (self.variance + span**2)
        usual_gain = gain + self.variance / span

        best_bet = gain / (worst_loss * usual_gain)
        steps_to_best = ceil(log(best_bet * self.scale / _LARGEST_BET, _BET_STEP))
        nearest = min(max(steps_to_best, 0), _BET_COUNT - 1)
        log_wealths = []
        for steps in range(max(nearest - 2, 0), min(nearest + 3, _BET_COUNT)):
            bet = _LARGEST_BET * _BET_STEP**steps / self.scale
            # A bet that could have lost more than all counts as lost.
            if bet * worst_loss < 1:
                growth = share_worst * log1p(-bet * worst_loss) + (1 - share_worst) * log1p(bet * usual_gain)
                log_wealths.append(self.count * growth)
        if not log_wealths:
            return -inf

        # This is the mean wealth of all bets. The largest is factored out, so that `exp` cannot overflow.
        largest = max(log_wealths)
        relative_total = sum([exp(log_wealth - largest) for log_wealth in log_wealths])
        return largest + log(relative_total / _BET_COUNT)

    def interval(self, log_threshold: float) -> tuple[float, float]:
        """Return the confidence interval: the means against which there is less evidence than `log_threshold`."""
        low = self._bound(1, log_threshold)
        high = self._bound(-1, log_threshold)
        return low, high

    def _bound(self, side: int, log_threshold: float) -> float:
        """Return the interval's lower end for the `side` 1, and its upper end for -1. It errs to the outside."""
        inside = self.mean
        outside = -side * self.reach
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if self.log_wealth(middle, side) > log_threshold:
                outside = middle
            else:
                inside = middle
        return outside
