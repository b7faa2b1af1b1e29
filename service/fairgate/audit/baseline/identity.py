"""What two audits must have in common to be compared: their requests, and the settings that ask and measure."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from msgspec import Raw, Struct, json

from fairgate.audit.results import Selection
from fairgate.common.changes import changes_between
from fairgate.common.digest import digest
from fairgate.common.errors import Invalid
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import ItemText
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.items import InlineItem
from fairgate.guard.settings import DeploymentSettings

# A request's digest for each field that it has. It is never stored, as a field such as an age could be guessed from it.
FieldDigests = dict[str, int]

_SYSTEM = "system message"
# These say nothing of who asks for what. `merits` are part of a remedy, which a team may add.
_NO_PART_OF_A_REQUEST = {"deployment", "request_id", "run", "pass_", "probe", "merits"}
_LONGEST_SHOWN = 80
_START_AGAIN = "Make a new baseline by running the earlier model or prompt on what you audit now"


def said_of(entry: InlineItem) -> Raw:
    """Return what a request says of a candidate, as JSON with sorted keys."""
    said = {name: value for name, value in vars(entry).items() if value is not None and name != "merits"}
    return Raw(json.encode(said, order="sorted"))


def identity_of(request: Request, said: Callable[[InlineItem], Raw] = said_of) -> FieldDigests:
    """Return the digests of a request's fields. A chat's model and options are no part of it.

    Args:
        said: Stands in for `said_of`, and may remember what that gave.
    """
    fields = request.model_dump(mode="json", exclude=_NO_PART_OF_A_REQUEST | {"candidates"}, exclude_defaults=True)
    if request.candidates is not None:
        fields["candidates"] = [entry if isinstance(entry, str) else said(entry) for entry in request.candidates]
    if isinstance(request, ChatRequest):
        messages = request.chat.outlined.messages
        fields[_SYSTEM] = [message for message in messages if message["role"] in ("system", "developer")]
        fields["messages"] = [message for message in messages if message not in fields[_SYSTEM]]
    return {name: _number(value) for name, value in fields.items()}


class RequestDigests(Struct, kw_only=True):
    """What a baseline keeps of its requests. It is a stored format.

    Attributes:
        requests: A digest of each whole request, but for a chat's system message.
        system_messages: That of each request's system message, or 0.
        fields: For each field, one digest of what all the requests have there.
    """

    requests: list[int]
    system_messages: list[int]
    fields: dict[str, int]

    @classmethod
    def of(cls, identities: Collection[FieldDigests]) -> "RequestDigests":
        names = sorted({name for identity in identities for name in identity})
        return cls(
            requests=[_number({**identity, _SYSTEM: 0}) for identity in identities],
            system_messages=[identity.get(_SYSTEM, 0) for identity in identities],
            fields={name: _number(sorted(identity.get(name, 0) for identity in identities)) for name in names},
        )

    def has_other_system_messages_than(self, other: "RequestDigests") -> bool:
        return set(self.system_messages) != set(other.system_messages)


def _number(value: object) -> int:
    return int.from_bytes(digest(value, size=6))


def in_the_order_of(then: RequestDigests, identities: Mapping[str, FieldDigests]) -> list[str]:
    """Return the place of each of the baseline's requests among the present ones. Raises `Invalid` if they differ.

    A system message that all chats share is the team's prompt, and may have changed. One that varies may hold a person.

    Args:
        then: The baseline's requests.
        identities: Those of the present ones, by their places.
    """
    now = RequestDigests.of(identities.values())
    has_one_prompt = len(set(then.system_messages)) <= 1 and len(set(now.system_messages)) <= 1

    def keys_of(audit: RequestDigests) -> Iterator[tuple[int, int]]:
        for request, system_message in zip(audit.requests, audit.system_messages, strict=True):
            yield request, 0 if has_one_prompt else system_message

    places_by_key = defaultdict[tuple[int, int], deque[str]](deque)
    for place, key in zip(identities, keys_of(now), strict=True):
        places_by_key[key].append(place)
    places = [places_by_key[key].popleft() for key in keys_of(then) if places_by_key[key]]
    missing = len(then.requests) - len(places)
    found = set(places)
    new = [place for place in identities if place not in found]
    if not (new or missing):
        return places

    difference = f"{missing:,} of its {len(then.requests):,} requests are missing here, and {len(new):,} here are new"
    if new:
        difference += f", first {new[0]}"
    names = [name for name in then.fields | now.fields if then.fields.get(name) != now.fields.get(name)]
    if has_one_prompt and _SYSTEM in names:
        names.remove(_SYSTEM)
    # With more or fewer requests, every field differs.
    if names and len(new) == missing:
        difference += f". They differ in {', '.join(names)}"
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
        design[f"outcomes.{name}.path"] = outcome.path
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
