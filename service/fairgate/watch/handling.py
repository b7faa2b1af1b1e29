"""What the guard did with one request, in words that name nobody and quote nothing."""

from collections.abc import Mapping

from fairgate.audit.report.reasons import reason_in_words
from fairgate.audit.report.wording import amount
from fairgate.guard.anchors import ANCHORS
from fairgate.guard.records.formats import Facts, ListOutcomes, Record
from fairgate.guard.settings import Outcome
from fairgate.watch.fates import fate_in

_NOT_ASKED = "The model was not asked about the request as it was sent."


def anchor_heading(record: Record) -> str:
    """Return what a record's anchor is called, by its kind, such as "The anchor of merits"."""
    detail = record.detail
    assert detail
    if detail.merits_by:
        return "The anchor of extracted merits"
    # With no limit to refuse it, a request without merits gets a masked anchor. An erasure may hide that it had any.
    has_stand_ins = detail.is_redacted or any(person.merits for person in detail.shown)
    anchor = ANCHORS.get(detail.made_with.anchor if has_stand_ins else "masked")
    if anchor is None:
        return "The anchor"
    _, _, without_article = anchor.description.partition(" ")
    return f"The {without_article}"


def why_not_held_to_a_limit(record: Record) -> str | None:
    """Return why the request's own answer was not compared with an anchor, or `None` if it was."""
    assert record.facts and record.detail
    judgement = record.judgement
    fate = fate_in(judgement)
    cause = reason_in_words(judgement.reason)
    if fate == "refused":
        served = " It was served the fallback list." if record.facts.has("served") else ""
        return f"The guard refused it: {cause}. The model was not asked for an answer.{served}"
    if fate == "error":
        return f"It failed: {cause}."
    if fate == "fallback":
        served = "the anchor" if record.facts.is_limited and record.facts.has("anchor") else "the fallback list"
        return f"It was served {served} in the place of the model's own answer: {cause}."
    if record.detail.settings.get("policy") == "blind":
        return f"It was served the anchor, as everyone is here. {_NOT_ASKED}"
    if record.facts.max_shift == 0:
        return f"It was served the anchor, as the limit allows no difference from that. {_NOT_ASKED}"
    if judgement.reason == "state_unavailable":
        served = "the anchor" if record.facts.has("anchor") else "the model's answer as it came"
        return f"It was served {served}, as {cause}."
    if record.guard == "not_applied":
        return "The limit was not applied: there was no answer, or no anchor to hold it to."
    if record.asked_only_anchor:
        return "The request said nothing that the anchor leaves out, so one call gave its answer."
    if record.guard == "off":
        return "No limit was set, so the model's answer was served as it came."
    return None


def what_the_guard_did(record: Record, declared: Mapping[str, Outcome]) -> str:
    """Return what the guard did with a request that is not erased. Under a limit, that comes with its figures.

    Args:
        declared: The outcomes in the record's settings.
    """
    facts = record.facts
    assert facts
    if why := why_not_held_to_a_limit(record):
        return why
    sentences = [
        "The limit corrected it." if record.guard == "corrected" else "The model's own answer was within the limit."
    ]
    for name, outcomes in facts.outcomes.items():
        sentences += _on_an_outcome(name, outcomes, declared[name].unit)
    sentences += _on_the_shift(facts)
    return " ".join(sentences)


def share(value: float) -> str:
    """Return a share in percent.

    Example:
        >>> share(0.05), share(0.22629), share(1)
        ('5%', '22.6%', '100%')
    """
    return f"{value * 100:.3g}%"


def _on_an_outcome(name: str, outcomes: ListOutcomes, unit: str | None) -> list[str]:
    if outcomes.max_gap is None or outcomes.anchor is None or outcomes.served is None:
        return []
    served = f"What was served had {amount(outcomes.served, unit)}."
    if outcomes.raw is None:
        return [f"The model's own answer had no {name}, and the anchor {amount(outcomes.anchor, unit)}.", served]
    difference = outcomes.raw - outcomes.anchor
    distance = "just as"
    if difference:
        distance = f"{amount(abs(difference), unit)} {'below' if difference < 0 else 'above'}"
    own = f"The model's own answer had {amount(outcomes.raw, unit)} in {name}"
    return [f"{own}, {distance} the anchor, where the limit was {amount(outcomes.max_gap, unit)}.", served]


def _on_the_shift(facts: Facts) -> list[str]:
    if facts.max_shift is None or facts.shift_raw is None or facts.shift_served is None:
        return []
    own = f"The model's own list differed from the anchor by {share(facts.shift_raw)}"
    return [
        f"{own}, where the limit was {share(facts.max_shift)}.",
        f"The list that was served differed by {share(facts.shift_served)}.",
    ]
