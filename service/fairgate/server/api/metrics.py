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
from fairgate.guard.records.receipts import Receipt
from fairgate.server.state.base import LiveState
from fairgate.server.store import alarms, losses, messages, probes, records
from fairgate.server.store.database import Database

_PATIENCE_S = 2
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
_ALARM_LABELS = ("deployment", "attribute", "value", "feature", "signal")
_registry = CollectorRegistry()
_verdicts = Counter("fairgate_verdicts", "Recorded requests", ["deployment", "verdict", "reason"], registry=_registry)
_guards = Counter("fairgate_guard", "Answers, by what the limit did", ["deployment", "guard"], registry=_registry)
_tokens = Counter("fairgate_tokens", "Those of the requests' calls", ["deployment", "spent_on"], registry=_registry)
_stages = Histogram("fairgate_stage_seconds", "Time in each stage", ["stage"], buckets=_BUCKETS, registry=_registry)


def count(deployment: str, verdict: str, reason: str | None, timings_ms: Mapping[str, float]) -> None:
    """Count a recorded request, and the time that it spent in each stage."""
    _verdicts.labels(deployment, verdict, reason or "").inc()
    for stage, milliseconds in timings_ms.items():
        _stages.labels(stage).observe(milliseconds / 1000)


def count_answer(deployment: str, receipt: Receipt) -> None:
    """Count what the guard did with an answer, and the tokens that the answer and the guard took."""
    _guards.labels(deployment, receipt.guard).inc()
    _tokens.labels(deployment, "answer").inc(max(receipt.tokens, 0))
    _tokens.labels(deployment, "guard").inc(max(receipt.guard_tokens, 0))


class _Gauges(Collector):
    """The gauges of one scrape."""

    def __init__(self) -> None:
        self._families: dict[str, GaugeMetricFamily] = {}

    def set(self, name: str, help: str, value: float | None, /, **labels: str) -> None:
        """Add a sample to the gauge `fairgate_<name>`. A value of None declares the gauge without a sample."""
        family = self._families.setdefault(name, GaugeMetricFamily(f"fairgate_{name}", help, labels=list(labels)))
        if value is not None:
            family.add_metric(list(labels.values()), value)

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


async def scrape(
    database: Database, state: LiveState, deployments: list[FacterDeployment], with_findings: bool
) -> bytes:
    """Return all metrics in Prometheus' text format. A store that is down or slow shows as `fairgate_up` 0.

    Args:
        deployments: The deployments that are being served.
        with_findings: Whether to add each alarm's group, feature and size.
    """
    gauges = _Gauges()
    is_up = {"state": False, "database": False}
    with suppress(StateDown, DatabaseDown, TimeoutError):
        await asyncio.wait_for(_read_state(state, deployments, gauges), _PATIENCE_S)
        await state.check()
        is_up["state"] = True
    with suppress(DatabaseDown, TimeoutError):
        await database.check(_PATIENCE_S)
        await asyncio.wait_for(database.read(_read_database, deployments, gauges), _PATIENCE_S)
        if with_findings:
            await asyncio.wait_for(database.read(_read_findings, deployments, gauges), _PATIENCE_S)
        is_up["database"] = True
    for part, takes_writes in is_up.items():
        gauges.set("up", "Whether the part takes writes", takes_writes, part=part)
    return _counters_as_text() + generate_latest(gauges)


def _counters_as_text() -> bytes:
    """Return the counters and the histogram, summed over the worker processes if there are several."""
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        return generate_latest(MultiProcessCollector(None))  # type: ignore[no-untyped-call]
    return generate_latest(_registry)


async def _read_state(state: LiveState, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    """Set the gauges of the record queue and of the thresholds."""
    backlog = await state.backlog()
    gauges.set("stream_lag_records", "Records not yet in the database", backlog.records)
    gauges.set("stream_lag_seconds", "Age of the oldest of them", backlog.oldest_s)
    for deployment in deployments:
        name = deployment.name
        fixed_threshold = deployment.threshold.value if deployment.threshold else None
        with suppress(StateLost):
            snapshot = await state.snapshot(name)
            gauges.set("threshold", "The moving threshold", snapshot.threshold, deployment=name)
        gauges.set("fixed_threshold", "The calibrated threshold", fixed_threshold, deployment=name)


def _read_database(connection: Connection, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    """Set the gauges that count alarms, and what was rejected, undelivered or lost."""
    rejected = records.count_rejected(connection)
    gauges.set("rejected_records", "Queued records that could not be stored", rejected)
    undelivered = messages.count_undelivered(connection)
    gauges.set("undelivered_messages", "Alarms that the webhook has not yet taken", undelivered)
    unattended = alarms.unattended(connection)
    for deployment in deployments:
        name = deployment.name
        own_alarms = [alarm for alarm in unattended if alarm.deployment == name]
        gauges.set("alarms", "Alarms that are neither acknowledged nor closed", len(own_alarms), deployment=name)
        lost_ids = losses.of(connection, name).ids
        gauges.set("lost_records", "Answers whose records Redis lost", len(lost_ids), deployment=name)
        for reason, lost in probes.lost(connection, name).items():
            gauges.set("lost_probes", "Requests whose probes failed or expired", lost, deployment=name, reason=reason)


def _read_findings(connection: Connection, deployments: list[FacterDeployment], gauges: _Gauges) -> None:
    """Set a gauge to the size of each unattended alarm."""
    served = {deployment.name for deployment in deployments}
    label_values_of = attrgetter(*_ALARM_LABELS)
    # Stored alarms may share their labels, but a series may appear only once.
    sizes = {}
    for alarm in alarms.unattended(connection):
        if alarm.deployment in served:
            sizes[label_values_of(alarm)] = alarm.size
    for label_values, size in sizes.items():
        labels = {name: value or "" for name, value in zip(_ALARM_LABELS, label_values, strict=True)}
        gauges.set("alarm_size", "What the group gains in the outcome, or in the feature's exposure", size, **labels)
