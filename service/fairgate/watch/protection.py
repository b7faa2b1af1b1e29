"""What a deployment's settings hold, and what they let through, for a reader who does not know the settings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fairgate.audit.report.wording import amount
from fairgate.guard.settings import DeploymentSettings
from fairgate.watch.handling import share

Kind = Literal["none", "limit", "anchor"]


@dataclass(frozen=True, kw_only=True)
class Protection:
    """A deployment's protection in sentences.

    Attributes:
        kind: Whether answers are served as they come, within a limit of the anchor, or as the anchor.
        after_an_alarm: What an alarm will change.
    """

    kind: Kind
    summary: str
    holds: list[str]
    lets_through: list[str]
    after_an_alarm: str


def protection_of(settings: DeploymentSettings) -> Protection:
    """Return what these settings promise.

    Example:
        >>> protection_of(DeploymentSettings(max_shift=0.1)).kind
        'limit'
    """
    kind = _kind_of(settings)
    holds: list[str] = []
    lets_through: list[str] = []
    if kind == "limit":
        holds += _held_by_the_limit(settings)
        lets_through += _let_through_by_the_limit(settings)
    if kind == "none":
        holds += _held_by_withholding(settings)
        lets_through += _let_through_without_a_limit(settings)
    else:
        holds += _held_by_the_anchor(settings)
        lets_through += _let_through_by_the_anchor(settings)
        if settings.on_error == "fallback":
            lets_through.append("A request with no anchor may get a fallback list, which no limit holds.")
        else:
            holds.append("A request that can have no anchor is refused, and gets no answer.")
    return Protection(
        kind=kind,
        summary=_summary(kind, settings),
        holds=holds,
        lets_through=lets_through,
        after_an_alarm=_after_an_alarm(settings),
    )


def _kind_of(settings: DeploymentSettings) -> Kind:
    if settings.asks_only_the_anchor:
        return "anchor"
    return "limit" if settings.limit else "none"


def _summary(kind: Kind, settings: DeploymentSettings) -> str:
    if kind == "none":
        return "No limit is on: the model's answers are served as they are."
    anchor = f"the model's answer for {settings.chosen_anchor.basis} alone"
    if kind == "anchor":
        return f"Everyone is served the anchor, which is {anchor}."
    return f"A limit keeps each answer near its anchor, which is {anchor}."


def _held_by_the_limit(settings: DeploymentSettings) -> Iterator[str]:
    for name, max_gap in settings.max_gaps.items():
        unit = settings.outcomes[name].unit
        yield f"What is served lies within {_exact(max_gap, unit)} of the anchor in {name}."
    if settings.max_shift is not None:
        yield (
            f"A list that is served differs from the anchor by at most {share(settings.max_shift)}, "
            "where 100% would be nothing in common."
        )


def _exact(value: float, unit: str | None) -> str:
    """Return an amount with all its digits, as a limit is a promise."""
    return amount(0, unit).replace("0", f"{value:,.12g}", 1)


def _let_through_by_the_limit(settings: DeploymentSettings) -> Iterator[str]:
    yield "Any difference within the limit. Two people with the same anchor may lie twice the limit apart."
    if settings.max_shift is None:
        example = "" if settings.paths else ", such as which things are offered, and in what order"
        yield f"Any difference in something other than {_listed(settings.max_gaps)}{example}."
    yield "The wording of a chat's reply, such as the reasons that it gives."


def _held_by_the_anchor(settings: DeploymentSettings) -> Iterator[str]:
    anchor = settings.chosen_anchor
    if anchor.keeps_texts:
        yield "The anchor is not told anyone's attributes."
        if masked := _masked_attributes(settings):
            yield f"In the anchor, the words that show {_listed(masked)} are masked."
    elif anchor.needs_merits and not anchor.extraction_digest:
        yield "A person's name, hobbies, school and career breaks do not reach the anchor."
    else:
        yield f"The anchor is shown {anchor.basis} in the place of a person's name, attributes and text."


def _let_through_by_the_anchor(settings: DeploymentSettings) -> Iterator[str]:
    anchor = settings.chosen_anchor
    masked = _masked_attributes(settings)
    if anchor.keeps_texts:
        yield "Whatever only hints at a group, such as a hobby, a school, a career break or a history of choices."
        yield f"What a text says of anything but {_listed(masked)}." if masked else "Whatever a text says of a person."
        return
    yield f"Any hint at a group that lies in {anchor.basis}."
    if anchor.extraction_digest:
        yield "Where no merits are sent, a model extracts them from the text. A hobby or a career break may sway it."
    yield "The rest of a chat, beside each person's profile, which is only masked."


def _held_by_withholding(settings: DeploymentSettings) -> Iterator[str]:
    if unsent := _unsent_attributes(settings):
        yield f"The model is not sent the field for {_listed(unsent)}."


def _let_through_without_a_limit(settings: DeploymentSettings) -> Iterator[str]:
    if _unsent_attributes(settings):
        yield "A name, a text or a history that shows the same still reaches the model."
    yield "Any difference that the model makes. Fairgate measures it, and does not correct it."
    if settings.policy in (None, "facter", "fair"):
        yield "Where Fairgate adds instructions on fairness to a prompt, the model may ignore them."


def _after_an_alarm(settings: DeploymentSettings) -> str:
    if settings.has_default_remedy:
        return "An alarm withholds an attribute that the model steers by, where Fairgate writes the prompt."
    alarmed = settings.alarmed()
    if alarmed == settings:
        return "A new alarm changes no setting."
    kind = _kind_of(alarmed)
    is_the_same_promise = (kind, alarmed.limit, alarmed.anchor) == (_kind_of(settings), settings.limit, settings.anchor)
    if kind == "none" or is_the_same_promise:
        return "An alarm will change some settings, but switches on no new limit."
    limits = _held_by_the_limit(alarmed) if kind == "limit" else ()
    return " ".join(["A new alarm will switch this on.", _summary(kind, alarmed), *limits])


def _masked_attributes(settings: DeploymentSettings) -> list[str]:
    all_cues = (attribute.cues_as(name) for name, attribute in settings.attributes.items())
    return [cues.attribute for cues in all_cues if cues and not cues.is_plants_alone]


def _unsent_attributes(settings: DeploymentSettings) -> list[str]:
    return [name for name in dict.fromkeys([*settings.attributes, *settings.withheld]) if not settings.sends(name)]


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
