"""What the guard costs a deployment: tokens, and answers that are replaced."""

from dataclasses import dataclass

from sqlalchemy import Connection

from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import traffic

_LATEST = 200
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
