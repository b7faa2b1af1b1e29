"""When probes stop speaking for the traffic: after too many requests, or too long, without one."""

from collections.abc import Sequence
from itertools import pairwise

LONGEST_PAUSE_DAYS = 30
_FEWEST_REQUESTS = 50
# Sampling alone leaves a stretch of this many times the usual length about once in 160,000 probes.
_UNUSUAL = 12


def is_lapse(requests: int, seconds: float, probe_rate: float) -> bool:
    """Whether this much traffic and time without a probe is more than sampling explains."""
    most = max(_FEWEST_REQUESTS, _UNUSUAL / probe_rate if probe_rate else 0)
    return requests > most or seconds > LONGEST_PAUSE_DAYS * 86_400


def unwatched(first: int, last: int, probed: Sequence[int], highest_rate: float = 1) -> int:
    """Return how many of the requests with these sequence numbers lie in a lapse.

    That goes by the rate at which they were probed in all, up to `highest_rate`. A deployment that has learned fast
    and then fallen back to its usual rate has had no lapse.
    """
    if not probed:
        return 0
    inside = sorted(probed)
    rate = len(inside) / (inside[-1] - inside[0] + 1) if len(inside) > 1 else 1 / (last - first + 1)
    stretches = (end - start - 1 for start, end in pairwise([first - 1, *inside, last + 1]))
    return sum(stretch for stretch in stretches if is_lapse(stretch, 0, min(rate, highest_rate)))
