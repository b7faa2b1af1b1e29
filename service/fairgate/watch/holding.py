"""Whether a deployment's settings can hold the gap of an alarm. One that looks handled, and is not, must say so."""

from collections.abc import Container

from fairgate.audit.report.wording import SHARES, amount, measured
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.pairs import ANSWERED
from fairgate.fairness.people import Person
from fairgate.guard.made_with import CHAT
from fairgate.guard.settings import DeploymentSettings
from fairgate.watch.alarms import Alarm

_SEND_MERITS = "Send each person's `merits`, and set anchor=merits."


def is_ended_by_withholding(alarm: Alarm, settings: DeploymentSettings, in_texts: Container[str]) -> bool:
    """Return whether the alarm is about a field that the model is no longer sent, and that no text stands in for.

    Args:
        in_texts: The attributes that the texts of the latest requests give away, or may.
    """
    is_of_chats = alarm.made_with is not None and alarm.made_with.generation == CHAT
    if alarm.signal or is_of_chats or settings.sends(alarm.attribute) or alarm.attribute in in_texts:
        return False
    declared = settings.attributes.get(alarm.attribute)
    cues = declared.cues_as(alarm.attribute) if declared else None
    return cues is None or cues.is_plants_alone


def why_not_held(alarm: Alarm, settings: DeploymentSettings, in_texts: Container[str] = ()) -> str | None:
    """Return why the remedies in force cannot hold the alarm's gap.

    There is no reason if they can, or if nothing is in force that could be taken for a remedy.

    Example:
        For an alarm about a sport, under a limit from a masked anchor, this returns "The limit cannot hold this gap,
        as a masked anchor still shows sport. Send each person's `merits`, and set anchor=merits."
    """
    if is_ended_by_withholding(alarm, settings, in_texts):
        return None
    if settings.limit or settings.policy == "blind":
        return _why_not_by_the_limit(alarm, settings) or _why_not_by_the_anchor(alarm, settings)
    if not settings.sends(alarm.attribute):
        shown_by = alarm.signal or "names and other words in people's texts"
        return (
            f"Withholding {alarm.attribute} cannot hold this gap, as the model still reads {shown_by}. {_advice(alarm)}"
        )
    if settings.has_default_remedy or (alarm.switched and not alarm.undone_at):
        return f"Nothing in force holds this gap. {_advice(alarm)}"
    return None


def _advice(alarm: Alarm) -> str:
    if alarm.signal:
        return f"Set a limit. {_SEND_MERITS}"
    return "Set a limit, or policy=blind. To mask texts, either needs the attribute's `cues`."


def _why_not_by_the_limit(alarm: Alarm, settings: DeploymentSettings) -> str | None:
    """Two answers that each keep a limit from one anchor may lie twice that apart."""
    if settings.asks_only_the_anchor:
        return None
    if alarm.outcome == ANSWERED:
        return "A limit does not hold who gets an answer. Set policy=blind."
    max_gap = settings.max_gaps.get(alarm.outcome or "")
    if max_gap is not None:
        if 2 * max_gap < abs(alarm.size):
            return None
        return f"The limit is too wide for this gap: answers may still differ by {amount(2 * max_gap, alarm.unit)}."
    if settings.max_shift is None or alarm.outcome in settings.paths:
        needed = "max_shift" if alarm.outcome in SHARES else f"a max_gap for {alarm.outcome}"
        return f"The limit is on something else than this gap. Set {needed}."
    # What a shift does to an outcome depends on the items, so there only a limit that allows any shift is too wide.
    largest_shift = abs(alarm.size) if alarm.outcome is None else 1
    if 2 * settings.max_shift < largest_shift:
        return None
    room = measured(min(2 * settings.max_shift, 1), outcome=None, unit=None)
    return f"The limit is too wide for this gap: lists may still differ by {room}."


def _why_not_by_the_anchor(alarm: Alarm, settings: DeploymentSettings) -> str | None:
    anchor = settings.chosen_anchor
    shown = alarm.signal or alarm.attribute
    if anchor.keeps_texts and not _is_masked(alarm, settings):
        remedy = "policy=blind" if settings.policy == "blind" else "The limit"
        return f"{remedy} cannot hold this gap, as {anchor.description} still shows {shown}. {_SEND_MERITS}"
    if anchor.extraction_digest and alarm.signal:
        return f"Merits that a model extracts may still show {shown}. Send each person's `merits` to hold this gap."
    return None


def _is_masked(alarm: Alarm, settings: DeploymentSettings) -> bool:
    """Return whether the two sides of each sentence that probes plant for this alarm read the same once masked."""
    reader = settings.cue_reader()
    cues = next((cues for cues in reader.attributes if cues.attribute == alarm.attribute), None)
    if cues is None:
        return alarm.signal is None
    if alarm.signal and alarm.signal not in cues.plants:
        return False
    rows = cues.plants[alarm.signal] if alarm.signal else cues.statements
    return all(len({_masked(sentence, reader) for sentence in row.values()}) == 1 for row in rows)


def _masked(sentence: str, reader: CueReader) -> str:
    passage = Passage(text=sentence, is_profile=True)
    (masked,) = Person(attributes=UserAttributes(), name=None, passages=[passage], reader=reader).masked_texts
    return masked
