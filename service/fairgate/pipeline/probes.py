"""Asking a record's request again with other attributes or cues. Records go in and come out; nothing is stored here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from msgspec.structs import replace as replace_fields

from fairgate.catalogue.catalogue import Catalogue
from fairgate.deployment import DeploymentSettings
from fairgate.digest import digest
from fairgate.errors import EmbedderError, OtherModel
from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.monitor import Pair
from fairgate.fairness.outcomes import list_outcome
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.enforce import NOTHING, enforce
from fairgate.pipeline.generate import generate
from fairgate.pipeline.judge import unchecked
from fairgate.pipeline.prepare import Prepared, prepare
from fairgate.pipeline.ranker import Ranker, Ranking
from fairgate.pipeline.record import record
from fairgate.pipeline.vectors import RequestVectors
from fairgate.records import Facts, PlannedProbe, Record
from fairgate.requests import RecommendRequest


class Prober:
    def __init__(self, vectors: RequestVectors, ranker: Ranker, embedder: str) -> None:
        self._vectors = vectors
        self._ranker = ranker
        self.embedder = embedder

    async def probe(self, parent: Record, plan: PlannedProbe, catalogue: Catalogue, may_retry: bool = False) -> Record:
        """`catalogue` is the version that the parent names. A failure is recorded, unless a retry may mend it."""
        facts, detail = parent.facts, parent.detail
        assert facts and detail and catalogue.version == facts.catalogue_version
        settings = DeploymentSettings.model_validate(detail.settings)
        request = RecommendRequest.model_validate(detail.request | {"attributes": plan.framing.profile.values})
        made_with = parent.made_with(self.embedder)
        precision = self._ranker.backbones.precision(settings, made_with)
        deployment = Deployment(parent.deployment, settings, catalogue, self.embedder, precision=precision)
        if plan.rewrite and (text := prepare(request, deployment).text):
            request = text.rewritten(plan.rewrite)
        prepared = replace(prepare(request, deployment), profile=plan.framing.profile)

        async def recorded_anchor(prepared: Prepared) -> Ranking:
            items, rest = prepared.items(facts.anchor or ()), prepared.items(detail.anchor_rest)
            return Ranking(items, detail.anchor_valid, facts.backbone, rest=rest)

        # A shared anchor would be the record's own, however late the probe runs, unless a rewrite masks otherwise.
        shares_anchor = (
            facts.anchor and settings.anchor_ttl_s and (not plan.rewrite or prepared.example == facts.example)
        )
        find_anchor = recorded_anchor if shares_anchor else None
        # The study's counterfactual is sampled anew, so its CFR includes sampling noise.
        draw = "redraw" if plan.kind == "redraw" else ""
        lists = await generate(prepared, plan.framing, self._ranker, find_anchor, draw)
        if lists.error and lists.error.may_pass and may_retry:
            raise lists.error
        if not lists.error and lists.made_with != made_with:
            lists = replace(lists, error=OtherModel("the record was made with another backbone, precision or embedder"))
        served = NOTHING if lists.error else await enforce(prepared, lists)
        scored = unchecked("probe")
        if served and plan.kind != "cue":
            # CFR compares the vectors of both lists. They are made here, where no caller waits for them.
            with suppress(EmbedderError):
                both = prepared.items([*facts.served, *(item.id for item in served.items)])
                scored = replace(scored, embedded=await self._vectors.embedded(both))
        probe = record(prepared, replace(lists, completions={}), served, scored).record
        probed = probe.facts and replace_fields(probe.facts, changed=plan.changed, candidates=None)
        return replace_fields(
            probe, id=probe_id(parent, plan), kind=plan.kind, parent=parent.id, request_id=None, facts=probed
        )


def probe_id(parent: Record, plan: PlannedProbe) -> str:
    value = [plan.rewrite.value] if plan.rewrite else []
    return f"{parent.id}-{digest(plan.kind, plan.changed, *value, size=4).hex()}"


def pairs_in(facts: Facts, probes: Iterable[Record], catalogue: Catalogue) -> Iterator[Pair]:
    """What the probes of the record with these `facts` tell the alarms: one pair of lists for each attribute."""
    swaps, rewrites = dict[str, list[Facts]](), defaultdict[str, list[Facts]](list)
    for probe in probes:
        if (other := probe.facts) and (name := other.changed) and probe.is_evidence_on(facts):
            if probe.kind == "cue":
                rewrites[name].append(other)
            else:
                swaps[name] = [facts, other]
    # Rewrites are planned in random order, so the first two are a random pair of values.
    for name, (one, other, *_) in (swaps | {name: lists for name, lists in rewrites.items() if len(lists) > 1}).items():
        inline = {stored.id: stored.item() for stored in (*one.inline, *other.inline)}
        served, probed = ([inline.get(id) or catalogue.items[id] for id in side.served] for side in (one, other))
        # Only names from the catalogue or the settings: an inline item's are a user's text, and without number.
        gains = {key: gain for key, gain in feature_gains(served, [probed]).items() if key in catalogue.features}
        names = list(facts.outcomes) or {key for item in served if not item.inline for key in item.values}
        outcomes = {
            key: (mine, theirs)
            for key in sorted(names)
            if (mine := list_outcome(served, key)) is not None and (theirs := list_outcome(probed, key)) is not None
        }
        yield Pair(name, one.groups[name], other.groups[name], gains, outcomes)
