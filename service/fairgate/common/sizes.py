"""Limits that act before validation. pydantic counts a mapping's entries only after it has validated them all."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

_MOST_FIELDS = 100


def _counted(given: Any, most: int) -> Any:
    if isinstance(given, dict) and len(given) > most:
        raise ValueError(f"has {len(given):,} entries, and may have at most {most:,}")
    return given


def at_most(entries: int) -> BeforeValidator:
    return BeforeValidator(lambda given: _counted(given, entries))


class Closed(BaseModel):
    """Refuses unknown fields, and a flood of them without listing each."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _count_fields(cls, given: Any) -> Any:
        return _counted(given, _MOST_FIELDS)
