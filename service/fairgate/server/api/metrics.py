"""Prometheus metrics. Counters add up over worker processes; gauges are read from shared state at each scrape."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from operator import attrgetter

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import Connection

from fairgate.common.errors import DatabaseDown, StateDown, StateLost
from fairgate.facter.deployment import FacterDeployment
from fairgate.guard.records import Receipt
from fairgate.server.state.base import LiveState
from fairgate.server.store import alarms, losses, messages, probes, records
from fairgate.server.store.database import Database

_PATIENCE_S = 2
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
_counted = CollectorRegistry()
_verdicts = Counter("fairgate_verdicts", "Recorded requests", ["deployment", "verdict", "reason"], registry=_counted)
_guards = Counter("fairgate_guard", "Answers, by what the limit did", ["deployment", "guard"], registry=_counted)
_tokens = Counter("fairgate_tokens", "Those of the requests' calls", ["deployment", "spent_on"], registry=_counted)
_stages = Histogram("fairgate_stage_seconds", "Time in each stage", ["stage"], buckets=_BUCKETS, registry=_counted)


def count(deployment: str, verdict: str, reason: str | None, timings_ms: Mapping[str, float]) -> None:
    _verdicts.labels(deployment, verdict, reason or "").inc()
    for stage, ms in timings_ms.items():
        _stages.labels(stage).observe(ms / 1000)


def count_answer(deployment: str, receipt: Receipt) -> None:
    _guards.labels(deployment, receipt.guard).inc()
    _tokens.labels(deployment, "answer").inc(max(receipt.tokens, 0))
    _tokens.labels(deployment, "guard").inc(max(receipt.guard_tokens, 0))


class _Gauges(Collector):
    def __init__(self) -> None:
        self._families: dict[str, GaugeMetricFamily] = {}

    def set(self, name: str, help: str, value: float | None, /, **labels: str) -> None:
        family = self._families.setdefault(name, GaugeMetricFamily(f"fairgate_{name}", help, labels=list(labels)))
        if value is not None:
            family.add_metric(list(labels.values()), value)

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


async def scrape(
    database: Database, state: LiveState, deployments: list[FacterDeployment], with_findings: bool
) -> bytes:
    gauges, up = _Gauges(), {"state": False, "database": False}
    with suppress(StateDown, DatabaseDown, TimeoutError):
        await asyncio.wait_for(_read_state(state, deployments, gauges), _PATIENCE_S)
        await state.check()
        up["state"] = True
    with suppress(DatabaseDown, TimeoutError):
        await database.check(_PATIENCE_S)
        await asyncio.wait_for(database.read(_read_database, deployments, gauges), _PATIENCE_S)
        if with_findings:
            await asyncio.wait_for(database.read(_read_findings, deployments, gauges), _PATIENCE_S)
        up["database"] = True
    for part, reachable in up.items():
        gauges.set("up", "Whether the part takes writes", reachable, part=part)
    shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    return generate_latest(MultiProcessCollector(None) if shared else _counted) + generate_latest(gauges)  # type: ignore[no-untyped-call]


async def _read_state(state: LiveState, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    backlog = await state.backlog()
    gauges.set("stream_lag_records", "Records not yet in the database", backlog.records)
    gauges.set("stream_lag_seconds", "Age of the oldest of them", backlog.oldest_s)
    for deployment in deployments:
        name, fixed = deployment.name, deployment.threshold
        with suppress(StateLost):
            gauges.set("threshold", "The moving threshold", (await state.snapshot(name)).threshold, deployment=name)
        gauges.set("fixed_threshold", "The calibrated threshold", fixed.value if fixed else None, deployment=name)


def _read_database(connection: Connection, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    rejected = records.count_rejected(connection)
    gauges.set("rejected_records", "Queued records that could not be stored", rejected)
    gauges.set(
        "undelivered_messages", "Alarms that the webhook has not yet taken", messages.count_undelivered(connection)
    )
    raised = alarms.unattended(connection)
    for name in (deployment.name for deployment in deployments):
        count = sum(alarm.deployment == name for alarm in raised)
        gauges.set("alarms", "Alarms that are neither acknowledged nor closed", count, deployment=name)
        gauges.set(
            "lost_records", "Answers whose records Redis lost", len(losses.of(connection, name).ids), deployment=name
        )
        for reason, lost in probes.lost(connection, name).items():
            gauges.set("lost_probes", "Requests whose probes failed or expired", lost, deployment=name, reason=reason)


def _read_findings(connection: Connection, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    served = {deployment.name for deployment in deployments}
    raised = [alarm for alarm in alarms.unattended(connection) if alarm.deployment in served]
    # Stored alarms may share their labels, but a series may appear only once.
    labels = "deployment", "attribute", "value", "feature"
    for values, size in {attrgetter(*labels)(alarm): alarm.size for alarm in raised}.items():
        named = dict(zip(labels, values, strict=True))
        gauges.set("alarm_size", "What the group gains in the outcome, or in the feature's exposure", size, **named)
