"""An audit: check every line, count the calls, ask the model, evaluate."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace as replace_fields

from fairgate.attributes import Profile, common_values
from fairgate.audit.evaluate import evaluate
from fairgate.audit.results import Report
from fairgate.audit.standalone.inputs import DEPLOYMENT, Line, read_items, read_request, refused_at
from fairgate.audit.standalone.journal import Journal, JournalledRanker, Rehearsal
from fairgate.audit.standalone.spool import Spool
from fairgate.backbones.named import Backbones
from fairgate.catalogue.catalogue import Catalogue
from fairgate.catalogue.embedder import NoEmbedder
from fairgate.deployment import DeploymentSettings, Snapshot
from fairgate.errors import Invalid, Unavailable
from fairgate.pipeline import variants
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.enforce import Served, enforce
from fairgate.pipeline.generate import Lists, generate
from fairgate.pipeline.judge import unchecked
from fairgate.pipeline.prepare import Prepared, prepare
from fairgate.pipeline.probes import Prober
from fairgate.pipeline.ranker import Ranker, Ranking
from fairgate.pipeline.record import record
from fairgate.pipeline.vectors import RequestVectors
from fairgate.records import RECORDED, Record, Selection

_NO_STATE = Snapshot(0, 0, 0, None, 0, 0, ())
_REQUESTS_PER_LANE = 8
_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Model:
    """`connect` is called only if a line needs the model."""

    connect: Callable[[], Backbones]
    address: str | None
    deadline_s: float
    at_once: int


@dataclass(frozen=True)
class Audit:
    """`lines` is read several times. `announce` gets the model's name, the calls to make and the answers kept."""

    lines: Callable[[], Iterable[Line]]
    catalogue: Iterable[Line]
    settings: DeploymentSettings
    selection: Selection
    out: Path
    model: Model
    announce: Callable[[str, int, int], None]
    progress: Callable[[str, int, int], None]

    def run(self) -> Report:
        version, batch = items = read_items(self.catalogue)
        catalogue = Catalogue(self.settings.catalogue, None).updated([batch], "", version)
        deployment, notes = Deployment(DEPLOYMENT, self.settings, catalogue, NoEmbedder.name), []
        self.out.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=self.out) as file:
            spool = Spool(file, self.selection, items)
            if profiles := list(self._check(deployment, spool)):
                notes = asyncio.run(self._ask(replace(deployment, seen_values=common_values(profiles)), spool))
            elif next(spool.requests(), None) is None:
                raise Invalid("the file holds no request")
            report = evaluate(spool)
        report.notes += notes
        return report

    def _check(self, deployment: Deployment, spool: Spool) -> Iterator[tuple[str | None, Profile]]:
        """Spools the recorded answers, and yields who asks in the other lines."""
        for line in self.lines():
            with refused_at(line.place):
                request = read_request(line, deployment.catalogue)
                prepared = prepare(request, deployment)
                if request.served:
                    spool.add(replace_fields(_recorded(prepared, request.served), id=line.place))
                else:
                    yield request.user_id, prepared.profile

    async def _ask(self, deployment: Deployment, spool: Spool) -> list[str]:
        """Returns the report's notes on how it was asked."""
        backbones, journal = self.model.connect(), Journal(self.out / "answers.jsonl", self.model.address)
        deployment = replace(deployment, precision=backbones.precision(self.settings))
        try:
            rehearsal = Rehearsal(backbones, journal)
            async for _ in self._answers(deployment, rehearsal, 1):
                pass
            calls, done = len(rehearsal.questions - journal.answers.keys()), count(1)
            self.announce(" and ".join(sorted(rehearsal.models)), calls, kept := len(rehearsal.questions) - calls)
            lanes = backbones.of(self.settings).calls_at_once or self.model.at_once
            ranker = JournalledRanker(
                backbones,
                journal,
                self.model.deadline_s,
                lanes,
                lambda: self.progress("model calls", next(done), calls),
            )
            errors = []
            async for request, *probes in self._answers(deployment, ranker, lanes):
                spool.add(request, probes)
                errors.append(request.detail.error if request.detail else None)
        finally:
            await backbones.close()
        if all(errors):
            raise Unavailable(f"every request failed: {errors[0]}")
        notes = [f"{kept:,} answers are from an earlier run: delete {journal.path.name} to ask anew."] if kept else []
        notes += [f"In {calls:,} calls, {text}." for text, calls in ranker.warnings.most_common(_WARNINGS_SHOWN)]
        if deployment.precision:
            notes.append(
                f"The model ran in {deployment.precision}. BACKBONE_PRECISION=float32 may rank a little otherwise."
            )
        if self.settings.policy == "facter":
            notes.append("An audit has no live state, so policy=facter adds its instruction but no rules.")
        return notes

    async def _answers(self, deployment: Deployment, ranker: Ranker, lanes: int) -> AsyncIterator[list[Record]]:
        """In the file's order, whichever call ends first, so that a report can be recomputed exactly."""
        prober = Prober(RequestVectors(NoEmbedder()), ranker, NoEmbedder.name)
        read = ((line.place, read_request(line, deployment.catalogue)) for line in self.lines())
        waiting = ((place, prepare(request, deployment)) for place, request in read if not request.served)
        while chunk := list(islice(waiting, lanes * _REQUESTS_PER_LANE)):
            for records in await asyncio.gather(*(_answered(*entry, ranker, prober) for entry in chunk)):
                yield records


def _recorded(prepared: Prepared, served: list[str]) -> Record:
    deployment, request = prepared.deployment, prepared.request
    for id in served:
        if id not in (prepared.candidates or deployment.catalogue.items):
            raise Invalid(f"{id!r} is {'no candidate' if prepared.candidates else 'in no catalogue'}", field="served")
    own = Ranking(prepared.items(served[: request.k]), request.k, RECORDED)
    lists = Lists(deployment.made_with(RECORDED, request), own, None, [], None)
    return record(prepared, lists, Served(own.items), unchecked("audit")).record


async def _answered(id: str, prepared: Prepared, ranker: Ranker, prober: Prober) -> list[Record]:
    """The request's record, then its probes'."""
    lists = await generate(prepared, variants.own(prepared, _NO_STATE), ranker)
    served, plans = await enforce(prepared, lists), [] if lists.error else variants.swapped(prepared, _NO_STATE)
    request = replace_fields(record(prepared, lists, served, unchecked("audit")).record, id=id)
    catalogue = prepared.deployment.catalogue
    return [request, *await asyncio.gather(*(prober.probe(request, plan, catalogue) for plan in plans))]
