"""The types of single fields in what callers may send, with their stated limits."""

from math import isfinite
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, FiniteFloat, JsonValue, StringConstraints
from pydantic_core import to_json

from fairgate.common.sizes import Closed, at_most
from fairgate.fairness.attributes import Label
from fairgate.fairness.merits import LONGEST_MERITS
from fairgate.fairness.pairs import ORDER
from fairgate.fairness.signals import SIGNALS


def _no_truth_value(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("must be a number, not true or false")
    return given


def _finite(given: object) -> object:
    if isinstance(given, float) and not isfinite(given):
        raise ValueError("must be text or a finite number")
    return given


def _short_enough(merits: object) -> object:
    if merits and len(to_json(merits).decode()) > LONGEST_MERITS:
        raise ValueError(f"are longer than {LONGEST_MERITS} characters as JSON")
    return merits


LONGEST_ID = 200
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.=-]*$"
Name = Annotated[str, StringConstraints(max_length=100, pattern=NAME_PATTERN)]
Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_ID, pattern=r"^[^\x00-\x1f]*$"),
    Field(coerce_numbers_to_str=True, json_schema_extra={"type": ["string", "integer"]}),
    BeforeValidator(_finite),
]
# A chat's user may have an id of any length. `stored_user_id` gives the `Id` that stands for it.
LongId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00-\x1f]*$")]
Title = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$"),
    Field(coerce_numbers_to_str=True),
    BeforeValidator(_finite),
]
AttributeValue = (
    Annotated[str, StringConstraints(max_length=100, pattern=r"^[^\x00]*$")]
    | bool
    | Annotated[int, Field(ge=-(10**15), le=10**15)]
    | FiniteFloat
    | None
)
Attributes = Annotated[dict[Label, AttributeValue], Field(max_length=16), at_most(16)]
Merits = Annotated[str | dict[str, JsonValue] | list[JsonValue] | None, AfterValidator(_short_enough)]
Amount = Annotated[FiniteFloat, Field(ge=-1e15, le=1e15), BeforeValidator(_no_truth_value)]
MOST_LABELS = 500
PROBE_KINDS = ("swap", "swap_all", "none", "repeat", "redraw", *SIGNALS, ORDER)
ProbeKind: Any = Literal[PROBE_KINDS]


class Body(Closed):
    # The base of every body that a route takes.
    model_config = ConfigDict(serialize_by_alias=True)
