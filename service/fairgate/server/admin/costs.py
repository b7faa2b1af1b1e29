"""What the guard and the probes cost a deployment: calls, tokens, and answers that are replaced."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from fairgate.guard.deployment import Deployment
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import traffic
from fairgate.server.store.traffic import Spent

_LATEST = 200
# Few requests are probed, so their cost takes more to measure.
_LATEST_FOR_PROBES = 1000
_FEWEST_TO_ADVISE = 20
_MOSTLY = 0.75


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Of some `requests`: the one call that each takes, and those that the guard added.

    `checked` answers were held to a limit, and `replaced` of them were not the model's own.
    """

    requests: int
    calls: int
    guard_calls: int
    tokens: int
    guard_tokens: int
    checked: int
    replaced: int
    replaced_share: float | None

    def advice(self, settings: DeploymentSettings) -> list[str]:
        is_mostly_replaced = self.checked >= _FEWEST_TO_ADVISE and self.replaced >= _MOSTLY * self.checked
        if not (is_mostly_replaced and settings.limit and not settings.asks_only_the_anchor):
            return []
        return [
            f"the limit replaced {self.replaced} of the last {self.checked} answers: "
            "policy=blind serves the anchor too, with one call in place of two"
        ]


@dataclass(frozen=True, kw_only=True)
class WholeCost:
    """The cost of some requests, with that of their probes.

    Attributes:
        uncounted_calls: The calls among all those whose replies did not say how many tokens they took.
    """

    serving: Cost
    probe_calls: int
    probe_tokens: int
    uncounted_calls: int


@dataclass(frozen=True, kw_only=True)
class Probing:
    """How much a deployment probes.

    Attributes:
        rate: The share of requests that are probed now.
        is_learning: Whether that is more than usual, until there is a verdict.
        requests: The number of its latest requests, for which it has asked `probes`.
        probes: Each is a call to the model. Under a limit, one with a plant takes a second.
    """

    rate: float
    is_learning: bool
    requests: int
    probes: int


def probing_of(connection: Connection, deployment: Deployment) -> Probing:
    requests, probes = traffic.count_probes(connection, deployment.name, _LATEST_FOR_PROBES)
    return Probing(rate=deployment.probe_rate, is_learning=deployment.is_learning, requests=requests, probes=probes)


def cost_of(connection: Connection, deployment: Deployment) -> Cost:
    """Return what it cost to serve the deployment's latest requests, whatever settings they had."""
    return _summed(traffic.spent(connection, deployment.name, _LATEST))


def whole_cost_of(connection: Connection, deployment: Deployment) -> WholeCost:
    """Return what it cost to serve the deployment's latest requests, and to probe them, with today's settings."""
    latest = traffic.spent(connection, deployment.name, _LATEST_FOR_PROBES)
    # Requests from before a limit came on would make that look cheaper than it is.
    requests = [spent for spent in latest if spent.settings_digest == deployment.settings_digest]
    probes = traffic.spent_on_probes(connection, [request.id for request in requests])
    return WholeCost(
        serving=_summed(requests),
        probe_calls=sum(probe.calls + probe.guard_calls for probe in probes),
        probe_tokens=sum(probe.tokens + probe.guard_tokens for probe in probes),
        uncounted_calls=sum(spent.uncounted_calls for spent in (*requests, *probes)),
    )


def _summed(requests: Sequence[Spent]) -> Cost:
    replaced = sum(request.guard == "corrected" for request in requests)
    checked = replaced + sum(request.guard == "passed" for request in requests)
    return Cost(
        requests=len(requests),
        calls=sum(request.calls for request in requests),
        guard_calls=sum(request.guard_calls for request in requests),
        tokens=sum(request.tokens for request in requests),
        guard_tokens=sum(request.guard_tokens for request in requests),
        checked=checked,
        replaced=replaced,
        replaced_share=replaced / checked if checked else None,
    )
