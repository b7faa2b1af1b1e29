"""What deployments learn from their traffic: which values probes can try, and when a verdict ends the fast probing."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from msgspec.structs import replace
from sqlalchemy import Connection

from fairgate.audit.inputs.bins import default_bins
from fairgate.common.errors import NotFound
from fairgate.fairness.attributes import AttributeSchema, UserAttributes, common_values
from fairgate.guard.deployment import Deployment
from fairgate.guard.learned import Learned
from fairgate.guard.requests.parse import parse_request
from fairgate.server.admin.alarming import Watch
from fairgate.server.admin.overview import measured_in
from fairgate.server.registry import Registry
from fairgate.server.store import deployments, probes, records, traffic
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones

# At the fast rate, this many requests bring as many probes as the dashboard's verdict can rest on.
MOST_REQUESTS_TO_LEARN = 5000
_FEWEST_FOR_VALUES = 10
_READ_FOR_VALUES = 1000
# Looking for a verdict may take one part in this many of a worker's time.
_REST = 20


@dataclass(kw_only=True)
class _Looks:
    """When one deployment is looked at again.

    Attributes:
        values_at: The sequence number from which its values are read again.
        verdict_after: The time from which its verdict is sought again.
        verdict_saw: Its last sequence number and its number of waiting probes, when that was last done.
    """

    values_at: int = _FEWEST_FOR_VALUES
    verdict_after: float = 0
    verdict_saw: tuple[int, int] | None = None


class Learner:
    """Keeps each deployment's `Learned` up to date. Several workers may do so at once.

    Example:
        while not stop.is_set():
            await learner.step()
            await asyncio.sleep(0.5)
    """

    def __init__(self, database: Database, registry: Registry, backbones: Backbones, watch: Watch) -> None:
        self._database = database
        self._registry = registry
        self._backbones = backbones
        self._watch = watch
        self._looks = defaultdict[str, _Looks](_Looks)

    async def step(self) -> bool:
        """Look at each deployment that may have something to learn. There is never more to do at once."""
        for stored in await self._database.read(deployments.all_served):
            settings = stored.settings
            needs_values = not settings.attributes and settings.probe_rate != 0
            if stored.state.seq and (needs_values or settings.probe_rate is None):
                with suppress(NotFound):
                    await self._learn(stored, needs_values)
        return False

    async def _learn(self, stored: deployments.Stored, needs_values: bool) -> None:
        deployment = await self._registry.get(stored.name, stored.state.version)
        looks = self._looks[stored.name]
        seq = stored.state.seq
        learned = stored.learned
        if needs_values and seq >= looks.values_at:
            learned = await self._database.read(_with_values, stored.name, learned)
            looks.values_at = seq + min(seq, _READ_FOR_VALUES)
        if deployment.is_learning:
            if learned.began_for != deployment.settings_digest:
                learned = replace(learned, began_for=deployment.settings_digest, began_at=seq)
            if seq - learned.began_at >= MOST_REQUESTS_TO_LEARN or await self._has_a_verdict(deployment, seq, looks):
                learned = replace(learned, ended_for=deployment.settings_digest)
        if learned != stored.learned:
            await self._database.write(deployments.learn, stored.name, stored.learned, learned)
            await self._registry.announce(stored.name)

    async def _has_a_verdict(self, deployment: Deployment, seq: int, looks: _Looks) -> bool:
        """Return whether an alarm is current, or the model is cleared. A gap with no alarm yet needs more probes."""
        began = monotonic()
        if began < looks.verdict_after:
            return False
        state = seq, await self._database.read(probes.pending, deployment.name)
        if state == looks.verdict_saw:
            return False
        looks.verdict_saw = state
        if any(alarm.status == "current" for alarm in await self._watch.alarms_of(deployment)):
            return True
        model = self._backbones.model_of(deployment.settings.backbone)
        measured = await self._database.read(measured_in, deployment, model)
        looks.verdict_after = began + (monotonic() - began) * _REST
        return measured.verdict == "within_tolerance"


def _with_values(connection: Connection, deployment: str, learned: Learned) -> Learned:
    """Return what is learned, with the values of the latest requests. Bins stay, as alarms' tests go by them."""
    requests = traffic.latest_groups(connection, deployment, _READ_FOR_VALUES)
    people = [(request.user_id, UserAttributes(values=request.groups, groups=request.groups)) for request in requests]
    binned = default_bins(attributes for _, attributes in people)
    bins = {name: attribute.bins for name, attribute in binned.items() if attribute.bins} | learned.bins

    values = {}
    for name, groups in common_values(people).items():
        if name not in bins:
            known = learned.values.get(name, {})
            values[name] = {
                group: known.get(group) or _spelling(connection, requests, name, group) for group in sorted(groups)
            }
    return replace(learned, values=values, bins=bins)


def _spelling(connection: Connection, requests: list[traffic.Grouped], name: str, group: str) -> str:
    """Return a group as the latest of its users sent it. The facts of a record have only its folded form."""
    latest = next(request for request in requests if request.groups.get(name) == group)
    record = records.get(connection, latest.id)
    if record is None or record.detail is None:
        return group
    sent = parse_request(record.detail.request).attributes
    return AttributeSchema(declared={}, seen={}).read(sent).values.get(name, group)
