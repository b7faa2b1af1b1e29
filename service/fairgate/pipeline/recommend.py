"""The method: prepare → generate → enforce → judge → record."""

from dataclasses import replace

from fairgate.backbones.streams import Relay
from fairgate.pipeline import variants
from fairgate.pipeline.anchors import SharedAnchors
from fairgate.pipeline.enforce import anchor_served, enforce
from fairgate.pipeline.generate import Lists, generate
from fairgate.pipeline.judge import judge, unchecked
from fairgate.pipeline.ledger import Ledger
from fairgate.pipeline.prepare import Prepared, prepare
from fairgate.pipeline.ranker import Ranker
from fairgate.pipeline.record import PendingRecord, record
from fairgate.pipeline.vectors import RequestVectors
from fairgate.records import Receipt
from fairgate.requests import RecommendRequest


class Pipeline:
    def __init__(self, ledger: Ledger, vectors: RequestVectors, ranker: Ranker, anchors: SharedAnchors) -> None:
        self._ledger = ledger
        self._vectors = vectors
        self._ranker = ranker
        self._anchors = anchors

    async def recommend(self, request: RecommendRequest, record_id: str, relay: Relay | None = None) -> Receipt:
        """Returns once the record is safe. A failure to get a list is recorded before it is raised.

        A chat's own answer flows into `relay` as it is written, if no check could replace it.
        """
        entry = await self._ledger.open(request, record_id)
        if entry.earlier:
            return entry.earlier
        prepared = prepare(request, entry.deployment)
        if relay and variants.asked_for(entry.deployment.settings) == ("own",):
            prepared = replace(prepared, relay=relay)
        lists = await generate(prepared, variants.own(prepared, entry.live), self._ranker, self._anchors.find)
        served = await enforce(prepared, lists)
        scored = await judge(prepared, lists, self._vectors)
        pending = record(prepared, lists, served, scored, variants.swapped(prepared, entry.live))
        return await self._ledger.close(entry, pending, without_state=lambda: self._anchor_instead(prepared, lists))

    async def _anchor_instead(self, prepared: Prepared, lists: Lists) -> PendingRecord:
        """What is served when no verdict can be given: the list in which attributes play no part."""
        verdict = unchecked("state_unavailable")
        if prepared.relay and prepared.relay.has_started:
            return record(prepared, lists, await enforce(prepared, lists), verdict)
        if not (lists.anchor or lists.error):
            asked_again = await generate(prepared, variants.ANCHOR, self._ranker)
            lists = replace(asked_again, own=lists.own, own_is_anchor=False)
        if lists.anchor:
            lists = replace(lists, own=lists.own or lists.anchor, error=None)
        served = anchor_served(prepared, lists) if lists.anchor else await enforce(prepared, lists)
        return record(prepared, replace(lists, rules=[]), served, verdict)
