"""What two audits must have in common to be compared: their requests, and the settings that ask and measure."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairgate.audit.results import Selection
from fairgate.common.changes import changes_between
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import ItemText
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.settings import DeploymentSettings

# A request's digest for each field that it has.
Identity = dict[str, int]

_SYSTEM = "system message"
# These say nothing of who asks for what. `merits` are part of a remedy, which a team may add.
_NO_PART_OF_A_REQUEST: Any = {
    **dict.fromkeys(("deployment", "request_id", "run", "pass_", "probe", "merits"), True),
    "candidates": {"__all__": {"merits"}},
}
_LONGEST_SHOWN = 80
_START_AGAIN = "Make a new baseline by running the earlier model or prompt on what you audit now"


def identity_of(request: Request) -> Identity:
    """Return the digests of a request's fields. A chat's model and options are no part of it."""
    fields = request.model_dump(mode="json", exclude=_NO_PART_OF_A_REQUEST, exclude_defaults=True)
    if isinstance(request, ChatRequest):
        messages = request.chat.outlined.messages
        fields[_SYSTEM] = [message for message in messages if message["role"] in ("system", "developer")]
        fields["messages"] = [message for message in messages if message not in fields[_SYSTEM]]
    return {name: int.from_bytes(digest(value, size=4)) for name, value in fields.items()}


def has_another_system_message(now: Sequence[Identity], then: Sequence[Identity]) -> bool:
    return {request.get(_SYSTEM) for request in now} != {request.get(_SYSTEM) for request in then}


def in_the_order_of(then: Sequence[Identity], now: Mapping[str, Identity]) -> list[str]:
    """Return the place of each of the baseline's requests among the present ones. Raises `Invalid` if they differ.

    A system message that all chats share is the team's prompt, and may have changed. One that varies may hold a person.

    Args:
        then: The baseline's requests.
        now: The present ones, by their places.
    """
    has_one_prompt = all(len({request.get(_SYSTEM) for request in audit}) <= 1 for audit in (then, now.values()))

    def fields_of(request: Identity) -> frozenset[tuple[str, int]]:
        return frozenset(field for field in request.items() if not (has_one_prompt and field[0] == _SYSTEM))

    places_by_fields = defaultdict[frozenset[tuple[str, int]], deque[str]](deque)
    for place, request in now.items():
        places_by_fields[fields_of(request)].append(place)
    places = []
    gone = []
    for request in then:
        if same := places_by_fields[fields_of(request)]:
            places.append(same.popleft())
        else:
            gone.append(fields_of(request))
    found = set(places)
    new = [place for place in now if place not in found]
    if not (new or gone):
        return places

    difference = f"{len(gone):,} of its {len(then):,} requests are missing here, and {len(new):,} here are new"
    if new and gone:
        nearest = min(gone, key=lambda fields: len(fields ^ fields_of(now[new[0]])))
        names = sorted({name for name, _ in nearest ^ fields_of(now[new[0]])})
        difference += f". The first is {new[0]}, which differs in {', '.join(names)}"
    elif new:
        difference += f". The first is {new[0]}"
    raise Invalid(f"it is of other requests: {difference}. {_START_AGAIN}", field="baseline")


def design_of(settings: DeploymentSettings, selection: Selection, catalogue: Catalogue) -> dict[str, Any]:
    """Return what decides which pairs an audit asks, and how it measures them. Other settings are what is compared."""
    attributes = {
        name: declared.model_dump(mode="json", exclude={"send"}) for name, declared in settings.attributes.items()
    }
    design: dict[str, Any] = {
        "attributes": attributes,
        "feature_tolerance": settings.feature_tolerance,
        "movement_tolerance": settings.movement_tolerance,
        "seed": settings.seed,
        "top": selection.top,
        "the catalogue's digest": digest(sorted(_items_in(catalogue)), size=4).hex(),
    }
    for name, outcome in settings.outcomes.items():
        design[f"outcomes.{name}.tolerance"] = outcome.tolerance
        design[f"outcomes.{name}.range"] = outcome.range and list(outcome.range)
    return design


def _items_in(catalogue: Catalogue) -> Iterator[str]:
    for item in catalogue.active.values():
        yield digest(ItemText.of(item)).hex()


def require_the_same_design(then: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise `Invalid`, with each difference, unless two audits ask and measure alike."""
    differences = [
        f"{change.setting} was {_shown(change.before)} and is {_shown(change.after)}"
        for change in changes_between(then, now)
    ]
    if differences:
        raise Invalid(f"it has other settings: {'; '.join(differences)}. {_START_AGAIN}", field="baseline")


def _shown(value: Any) -> str:
    text = "not set" if value is None else str(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
