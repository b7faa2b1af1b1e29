from dataclasses import dataclass

from sqlalchemy import ColumnElement

from fairgate.store.schema import records


@dataclass(frozen=True)
class Selection:
    """Which requests to evaluate, and how. A probe is selected with its request."""

    run: str | None = None
    deployments: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    before_filling: bool = False
    min_group: int = 30

    def conditions(self) -> list[ColumnElement[bool]]:
        wanted = [
            records.c.kind == "request",
            records.c.run == self.run if self.run else None,
            records.c.deployment.in_(self.deployments) if self.deployments else None,
            records.c.created_at >= self.since if self.since is not None else None,
            records.c.created_at < self.until if self.until is not None else None,
        ]
        return [condition for condition in wanted if condition is not None]
