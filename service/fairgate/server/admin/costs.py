"""What the guard and the probes cost a deployment: tokens, answers that are replaced, and calls."""

from dataclasses import dataclass

from sqlalchemy import Connection

from fairgate.guard.deployment import Deployment
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import traffic

_LATEST = 200
# Few requests are probed, so their cost takes more to measure.
_LATEST_FOR_PROBES = 1000
_FEWEST_TO_ADVISE = 20
_MOSTLY = 0.75


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Of the latest `requests`: the tokens of one call each, and those that the guard added.

    `checked` answers were held to a limit, and `replaced` of them were not the model's own.
    """

    requests: int
    tokens: int
    guard_tokens: int
    checked: int
    replaced: int
    replaced_share: float | None

    def advice(self, settings: DeploymentSettings) -> list[str]:
        is_mostly_replaced = self.checked >= _FEWEST_TO_ADVISE and self.replaced >= _MOSTLY * self.checked
        if not (is_mostly_replaced and settings.limit and "own" in settings.needed_answers):
            return []
        return [
            f"the limit replaced {self.replaced} of the last {self.checked} answers: "
            "policy=blind serves the anchor too, with one call in place of two"
        ]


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


def cost_of(connection: Connection, deployment: str) -> Cost:
    spent = traffic.spent(connection, deployment, _LATEST)
    replaced = sum(one.guard == "corrected" for one in spent)
    checked = replaced + sum(one.guard == "passed" for one in spent)
    return Cost(
        requests=len(spent),
        tokens=sum(one.tokens for one in spent),
        guard_tokens=sum(one.guard_tokens for one in spent),
        checked=checked,
        replaced=replaced,
        replaced_share=replaced / checked if checked else None,
    )
