"""The erasure job. Every step can be repeated, so an interrupted one is simply run again."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection

from fairgate.facter.calibrations import Examples
from fairgate.facter.fit import fit, without_user
from fairgate.guard.records.formats import owner_for, owner_for_record
from fairgate.guard.records.mentions import CandidateFinder
from fairgate.guard.records.redaction import PersonId
from fairgate.guard.records.rejected import RejectedRecord
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.admin.candidate_search import examples_without, gather_traces, search_records
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import calibrations, candidate_erasure, deployments, erased, jobs, rejected, user_erasure
from fairgate.server.store.database import Database

_RECORDS_AT_ONCE = 20


@dataclass
class ErasureResult:
    """What an erasure did. The job's `result` has `records`, and those of the others that are not empty.

    Attributes:
        records: The number of requests that the person was erased from.
        rejected_records: The number of those that were deleted.
        waiting_examples: The number of examples that were taken out of calibrations which have not run yet.
        calibrations: The successor of each calibration that held them, by its id.
        not_reached: What may still hold them, each with the reason.
    """

    records: int = 0
    rejected_records: int = 0
    waiting_examples: int = 0
    calibrations: dict[str, int | None] = field(default_factory=dict)
    not_reached: list[dict[str, object]] = field(default_factory=list)


class Eraser:
    """Runs the jobs of the kind `erase`."""

    def __init__(self, database: Database, state: LiveState, registry: Registry) -> None:
        self._database = database
        self._state = state
        self._registry = registry

    async def erase(self, job: jobs.Job) -> None:
        """Erase the user or the candidate whom the job names, from the live state, the records and the calibrations."""
        database = self._database
        person = PersonId(**job.payload)
        result = ErasureResult()
        await self._state.drained()
        if person.candidate_id:
            await self._erase_candidate(person.candidate_id, result)
        if person.user_id:
            await self._erase_user(person.user_id, result)
        if person.shortened_user_id:
            await self._erase_shortened_id(person.shortened_user_id, result)
        if result == ErasureResult():
            result.not_reached.append({"what": "anything", "why": "nothing that is stored has this id"})

        always_shown = ("records", "calibrations") if person.user_id else ("records",)
        shown = {name: value for name, value in asdict(result).items() if value or name in always_shown}
        job.total = result.records
        await database.overwrite_deleted()
        await database.write(jobs.finish, job, shown)
        # Until now, the job itself held the person's id.
        await database.overwrite_deleted()

    async def _erase_user(self, user_id: str, result: ErasureResult) -> None:
        database = self._database
        await self._drop_rejected(lambda record: user_id in record.values_of("user_id"), result)
        await self._state.forget([user_id], await database.read(user_erasure.shared_keys, user_id))
        result.records += await database.write(user_erasure.erase, user_id)
        # Once more, in case Redis was restored from the database in between.
        await self._state.forget([user_id], ())
        for id in await database.read(calibrations.holding, user_id):
            rest = without_user(await database.read(calibrations.examples, id), user_id)
            result.calibrations[str(id)] = await self._replace(id, rest)

    async def _erase_shortened_id(self, user_id: str, result: ErasureResult) -> None:
        """Erase what an earlier release kept under a shortened id, where nothing tells any longer whose that is."""
        if await self._database.read(user_erasure.is_a_whole_id, user_id):
            why = "it is kept under a shortened id, which is also the whole id of another user"
            result.not_reached.append({"what": "what a release up to 0.3.0 may have kept beside records", "why": why})
        else:
            await self._database.write(erased.announce, [user_id])
            await self._erase_user(user_id, result)

    async def _erase_candidate(self, candidate_id: str, result: ErasureResult) -> None:
        database = self._database
        traces = await database.write(erased.add_traces, candidate_id, await gather_traces(database, candidate_id))
        finder = CandidateFinder(is_theirs=candidate_id.__eq__, traces=traces)
        # A record that is stored from here on arrives without these traces.
        await self._state.drained()
        findings = await search_records(database, finder)

        # A receipt does not say whom its request quoted, so it is found by its record, also in an older Redis.
        record_owners = [owner_for_record(record_id) for record_id in findings.record_ids]
        await database.write(erased.announce, record_owners)
        await self._state.forget([owner_for(candidate_id), *record_owners], findings.shared_keys)
        for start in range(0, len(findings.record_ids), _RECORDS_AT_ONCE):
            record_ids = findings.record_ids[start : start + _RECORDS_AT_ONCE]
            await database.write(candidate_erasure.redact, record_ids, finder)
        result.records = len(findings.record_ids)
        result.not_reached += findings.not_reached
        if findings.record_ids and not traces:
            why = "their entries have no full name, and no text long enough to be recognised"
            result.not_reached.append({"what": "records that speak of them without listing them", "why": why})

        await self._drop_rejected(lambda record: record.holds(finder), result)
        await self._erase_from_calibrations(candidate_id, finder, result)
        in_catalogues = await database.read(candidate_erasure.in_catalogues, candidate_id)
        for name in sorted({name for name, _ in in_catalogues}):
            why = "it has an item with this id, and a catalogue is never erased"
            result.not_reached.append({"what": f"catalogue {name!r}", "why": why})

    async def _erase_from_calibrations(self, candidate_id: str, finder: CandidateFinder, result: ErasureResult) -> None:
        database = self._database
        result.waiting_examples = await database.write(candidate_erasure.drop_waiting_examples, finder)
        await database.write(candidate_erasure.drop_drafts, candidate_id, finder)
        for calibration in await database.read(calibrations.overview):
            if calibration.withdrawn:
                continue
            examples = await database.read(calibrations.examples, calibration.id)
            if rest := await asyncio.to_thread(examples_without, examples, finder):
                # This blanks the items that no example has any longer.
                rest = without_user(rest, owner_for(candidate_id))
                result.calibrations[str(calibration.id)] = await self._replace(calibration.id, rest)

    async def _drop_rejected(self, is_theirs: Callable[[RejectedRecord], bool], result: ErasureResult) -> None:
        theirs = await self._database.read(rejected.matching, is_theirs)
        if not theirs:
            return
        owners = [owner_for_record(record.id) for record in theirs.values()]
        await self._database.write(erased.announce, owners)
        await self._state.forget(owners, {key for record in theirs.values() for key in record.shared_keys})
        await self._database.write(rejected.drop, list(theirs))
        result.rejected_records += len(theirs)

    async def _replace(self, id: int, rest: Examples) -> int | None:
        """Refit a calibration to the rest of its examples. If too few are left, its deployments become uncalibrated."""
        old = await self._database.read(calibrations.summary, id)
        settings = DeploymentSettings.model_validate({"attributes": old.attributes, **asdict(old.parameters)})
        summary, rest = await asyncio.to_thread(fit, rest, old.made_with, settings, old.alpha)

        def switch(connection: Connection) -> tuple[int | None, list[str]]:
            successor = calibrations.add(connection, summary, rest) if summary.thresholds else None
            calibrations.withdraw(connection, id, successor)
            names = deployments.using(connection, id)
            for name in names:
                deployments.activate(connection, name, successor)
            return successor, names

        successor, names = await self._database.write(switch)
        await self._registry.announce(*names)
        return successor
