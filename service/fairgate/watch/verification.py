"""`--verify`: recomputing what each record claims, and that none is missing."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from math import inf, isclose

import msgspec

from fairgate.audit.results import Verification
from fairgate.fairness import shift
from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.limits import is_within
from fairgate.fairness.members import USER
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.made_with import CHAT
from fairgate.guard.records.formats import Detail, Facts, Judgement, Part
from fairgate.guard.records.replaying import answer_in, settings_in
from fairgate.guard.replies.amounts import Range
from fairgate.guard.replies.numbers import numbers_in
from fairgate.guard.requests.expected import WHOLE_REPLY
from fairgate.watch.archive import Archive
from fairgate.watch.item_book import ItemBook

# A shorter text may stand in a prompt by chance.
_TELLING_LENGTH = 30
_PARTS: tuple[Part, ...] = "own", "anchor", "served"


def verify(archive: Archive) -> Verification:
    result = Verification()
    seen = set()
    selection = archive.selection
    book = ItemBook(archive.catalogue)
    for record in chain(archive.requests(), (probe for _, probe in archive.probes())):
        seen.add(record.deployment)
        faults = list(_verdict_faults(record.judgement))
        facts = record.facts
        if facts and record.detail:
            faults += _list_faults(facts, record.detail, record.judgement)
            faults += _outcome_faults(facts, record.detail, book)
            faults += _number_faults(facts, record.detail) if facts.has_numbers else ()
            faults += _stand_in_faults(facts, record.detail)
            if (facts.served or facts.served_as) and facts.is_limited and not facts.is_a_step:
                result.bounded += facts.has("anchor")
                result.unbounded_fallbacks += facts.has("served") and not (facts.has("anchor") or faults)
        elif facts or record.detail or record.user_id:
            faults.append("it is neither whole nor erased")
        result.records += 1
        result.faults += [f"record {record.id}: {fault}" for fault in faults]
    for deployment in archive.states:
        if deployment in seen or selection.deployments or not selection.run:
            lost = archive.losses(deployment)
            result.faults += [f"deployment {deployment}: {fault}" for fault in lost.on_records]
            result.notes += [f"deployment {deployment}: {note}" for note in lost.on_rollbacks]
            result.faults += _order_faults(archive, deployment)
    return result


def _verdict_faults(judgement: Judgement) -> Iterator[str]:
    if judgement.verdict in ("ok", "violation"):
        if judgement.score is None or judgement.threshold is None:
            yield "it has a verdict but no score or threshold"
        elif (judgement.score > judgement.threshold) != (judgement.verdict == "violation"):
            yield "its verdict does not follow from its score and threshold"


def _list_faults(facts: Facts, detail: Detail, judgement: Judgement) -> Iterator[str]:
    if facts.max_shift != detail.settings.get("max_shift"):
        yield "its limit is not that of its settings"
    if facts.served_as:
        yield from _whole_faults(facts, judgement)
    if detail.error and not facts.has("served"):
        return
    if not facts.served_as and (len(facts.served) != facts.k or len(set(facts.served)) != facts.k):
        yield f"the served list does not hold {facts.k} distinct items"
    if facts.candidates and not set(facts.served) <= set(facts.candidates):
        yield "the served list holds an item that was no candidate"
    if not facts.has("anchor"):
        fell_back = detail.error and detail.settings.get("on_error") == "fallback" and judgement.score is None
        in_order = facts.served == (facts.candidates or facts.served)[: facts.k]
        if facts.is_limited and not (fell_back and in_order and facts.shift_served is None):
            yield "it has a limit, but neither an anchor nor the fallback list"
        return
    anchor = facts.anchor or ()
    for name, ids, recorded in (("raw", facts.own, facts.shift_raw), ("served", facts.served, facts.shift_served)):
        if ids and (recorded is None or abs(shift(ids, anchor) - recorded) > 1e-9):
            yield f"its {name} shift is {shift(ids, anchor):.6f}, not {recorded}"
    if facts.max_shift is not None and shift(facts.served, anchor) > facts.max_shift + 1e-12:
        yield f"the served list is beyond max_shift={facts.max_shift}"


def _whole_faults(facts: Facts, judgement: Judgement) -> Iterator[str]:
    if facts.served != (facts.own if facts.served_as == "own" else facts.anchor or []):
        yield f"the served list is not that of its {facts.served_as} completion"
    if len(set(facts.served)) != len(facts.served) or len(facts.served) > facts.k:
        yield f"the served list does not hold at most {facts.k} distinct items"
    if not facts.served and judgement.verdict != "unchecked":
        yield "it has a verdict, but no list"
    is_checked = facts.has("own") and facts.has("anchor")
    if facts.is_a_step and facts.has("served"):
        yield "it is said to only call a tool, but has an answer"
    if facts.is_limited and facts.cues and facts.served_as == "own" and not (is_checked or facts.is_a_step):
        yield "it has a limit, but its own completion was served unchecked"


def _stand_in_faults(facts: Facts, detail: Detail) -> Iterator[str]:
    """Yield each way in which an anchor that was to hold only people's stand-ins did not."""
    is_promised = facts.is_limited or detail.settings.get("policy") == "blind"
    if not (facts.has("anchor") and is_promised):
        return
    anchor = settings_in(detail).chosen_anchor
    if anchor.keeps_texts:
        return
    sent_by_id = (
        {entry["id"]: entry for entry in detail.request["candidates"]} if facts.people else {USER: detail.request}
    )
    prompt = _letters(" ".join(message["content"] for message in detail.anchor_prompt or ()))
    beside_stand_ins = prompt
    for member_id in sent_by_id:
        beside_stand_ins = beside_stand_ins.replace(_letters(detail.shown_of(member_id).merits or ""), "")
    # A template of the team's own may leave a stand-in out.
    has_own_template = detail.made_with.prompt_template and detail.made_with.generation != CHAT

    for member_id, sent in sent_by_id.items():
        shown = detail.shown_of(member_id)
        # The user's stand-in goes with a candidate whom it quoted.
        if detail.is_redacted and member_id == USER and not shown.merits:
            continue
        yield from anchor.faults(sent, shown, detail.made_with.extraction)
        # A candidate's masked name becomes their alias.
        parts = (shown.merits or "").split(MASKED_NAME)
        if not (detail.is_redacted or has_own_template) and any(_letters(part) not in prompt for part in parts):
            yield "its anchor's prompt does not hold its merits"
        profile = _letters(sent.get("profile", ""))
        if len(profile) > _TELLING_LENGTH and profile in beside_stand_ins:
            yield "its anchor's prompt holds the person's own text"


def _letters(text: str) -> str:
    """Whatever escapes a prompt gave it."""
    return re.sub(r"\\+[nrt]|[\W_]", "", text)


def _outcome_faults(facts: Facts, detail: Detail, book: ItemBook) -> Iterator[str]:
    """From the items' values as the catalogue or the record holds them, not from the outcomes that it claims."""
    declared = {name: outcome.get("max_gap") for name, outcome in detail.settings.get("outcomes", {}).items()}
    if declared != {name: outcome.max_gap for name, outcome in facts.outcomes.items()}:
        yield "its outcomes or their limits are not those of its settings"
    if not facts.outcomes:
        return
    try:
        own, anchor, served = (answer_in(facts, part, book.resolve) or Answer() for part in _PARTS)
    except KeyError as error:
        yield f"it lists the unknown item {error}"
        return
    for name, claimed in facts.outcomes.items():
        lists = ("raw", own, claimed.raw), ("anchor's", anchor, claimed.anchor), ("served", served, claimed.served)
        for kind, ranking, recorded in lists:
            outcome = ranking.outcome(name)
            if outcome != recorded and (outcome is None or recorded is None or not isclose(outcome, recorded)):
                yield f"its {kind} {name} is {outcome}, not {recorded}"
        max_gap = claimed.max_gap
        is_held = facts.has("served") and facts.has("anchor")
        if is_held and max_gap is not None and not is_within(served, anchor, name, max_gap):
            yield f"the served {'list' if served.items else 'answer'} is beyond the max_gap={max_gap:g} of {name}"


def _number_faults(facts: Facts, detail: Detail) -> Iterator[str]:
    """The numbers are read again from the replies, unless those were erased."""
    paths = settings_in(detail).paths or dict.fromkeys(facts.outcomes.keys() - {SELECTED}, WHOLE_REPLY)
    own, anchor, served = (answer_in(facts, part, lambda *_: []) for part in _PARTS)
    if served and not served.is_same_as((own if facts.served_as == "own" else anchor) or Answer()):
        yield f"the served numbers are not those of its {facts.served_as} answer"
    for kind, claimed, reply in (("raw", own, detail.raw_reply), ("anchor's", anchor, detail.anchor_reply)):
        if claimed and not detail.is_redacted and not _is_in(claimed, reply or "", paths, settings_in(detail).ranges):
            yield f"its {kind} numbers are not those in the reply"


def _is_in(claimed: Answer, reply: str, paths: Mapping[str, str], ranges: Mapping[str, Range]) -> bool:
    """Return whether a recorded reply has these numbers. A function's may be a bare number, whatever the path."""
    if len(paths) == 1:
        with suppress(msgspec.DecodeError):
            number = msgspec.json.decode(reply, type=float | bool)
            if claimed.is_same_as(Numbers(by_outcome=dict.fromkeys(paths, float(number)))):
                return True
    read_again = numbers_in(reply, paths, ranges)
    if not isinstance(read_again, Numbers):
        # 0.3.0 took "7.125" for a fraction. That is one of its two readings, and no sign of a forged record.
        read_again = numbers_in(reply, paths, {name: (number, number) for name, number in claimed.values[0].items()})
    return claimed.is_same_as(read_again)


def _order_faults(archive: Archive, deployment: str) -> Iterator[str]:
    """From what retention left to what the state counted. A fault counts if it may lie in the selected period."""
    state = archive.states[deployment]
    expired = archive.expired(deployment)
    selection = archive.selection
    since = selection.since or -inf
    until = selection.until or inf
    before = None
    place = expired
    before_at = -inf
    for id, created_at, judgement in archive.sequence(deployment):
        if (seq := judgement.seq or 0) <= expired:
            continue
        if created_at >= since and before_at < until:
            if seq > place + 1:
                yield f"record {id}: the {seq - place - 1} records before it are missing, or still queued"
            elif before:
                yield from (f"record {id}: {fault}" for fault in _step_faults(before, judgement))
        before = judgement
        place = seq
        before_at = created_at
    if before_at >= until:
        return
    if place < state.seq:
        yield f"deployment {deployment}: the newest {state.seq - place} records that its state counted are missing"
    elif before and before.epoch == state.epoch:
        left = before.threshold_after, before.requests, before.violations
        if left != (state.threshold, state.requests, state.violations):
            yield f"deployment {deployment}: its state is not the one that its last record left"


def _step_faults(before: Judgement, judgement: Judgement) -> Iterator[str]:
    if judgement.seq == before.seq:
        yield f"its place {judgement.seq} is taken twice"
    elif before.epoch == judgement.epoch:
        if judgement.threshold not in (None, before.threshold_after):
            yield "its threshold is not the one that the record before it left"
        added = judgement.requests - before.requests, judgement.violations - before.violations
        if added != (judgement.verdict != "error", judgement.verdict == "violation"):
            yield "its counts of requests and violations do not follow from the record before it"
