"""Protected attributes: from what a request says to a prompt value and a group."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from math import inf, isfinite
from statistics import fmean
from typing import Annotated, Self

from pydantic import ConfigDict, Field, FiniteFloat, StringConstraints, model_validator

from fairgate.common.errors import Invalid
from fairgate.common.sizes import Closed, at_most
from fairgate.common.spelling import fold, is_missing, plain
from fairgate.fairness.cues.attribute_cues import DATES, AttributeCues
from fairgate.fairness.cues.cue import WORD, Family
from fairgate.fairness.cues.tables import PROXIES

RawValue = str | int | float | bool | None
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")
]
_MOST_VALUES = 200
_Phrases = Annotated[
    list[Annotated[dict[Label, Label], at_most(_MOST_VALUES + 1)]], Field(max_length=500, fail_fast=True)
]
_Sentence = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f]*$")]
_PlantRows = Annotated[
    list[Annotated[dict[Label, _Sentence], at_most(_MOST_VALUES)]], Field(min_length=1, max_length=500, fail_fast=True)
]
_Names = Annotated[
    dict[Label, Annotated[list[Label], Field(min_length=1, max_length=500, fail_fast=True)]], at_most(_MOST_VALUES)
]

# An undeclared value is tried in other people's probes only once it is a category, not one user's text.
_USERS_FOR_A_CATEGORY = 5
_FAMILIES: dict[str, Family] = {
    "gender": "gender",
    "sex": "gender",
    "age": "age",
    "ethnicity": "ethnicity",
    "race": "ethnicity",
}


def family_named(attribute: str) -> Family | None:
    """The built-in cues that an attribute of this name would be expected to have."""
    return _FAMILIES.get(attribute.casefold())


def spell(value: RawValue) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else " ".join(str(value).split())


def unspell(text: str, like: RawValue) -> RawValue:
    """`text` as a number or a truth value, if `like` is one and it can be."""
    if isinstance(like, bool):
        return {"true": True, "false": False}.get(text.casefold(), text)
    for kind in (int, float) if isinstance(like, int | float) else ():
        with suppress(ValueError):
            return kind(text)
    return text


def _caseless(text: str) -> str:
    return text.upper() if len(text) == 1 else text.casefold()


class Attribute(Closed):
    """Either the allowed `values`, or the edges of numeric `bins`, each edge opening a bin."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    values: list[Label] | None = Field(None, min_length=2, max_length=_MOST_VALUES, description="The allowed ones")
    bins: list[Annotated[FiniteFloat, Field(ge=-1e12, le=1e12)]] | None = Field(
        None, min_length=1, max_length=50, description="Or the edges of numeric bins. Each edge opens a bin"
    )
    cues: Family | None = Field(
        None,
        description="The built-in cues to mask and rewrite. Gender takes values such as `F` and `M`, "
        "and ethnicity `white`, `black`, `asian` and `hispanic`",
    )
    send: bool | None = Field(None, description="If false, its value and its learned rules stay out of every prompt")
    phrases: _Phrases | None = Field(
        None, description='Up to 500 cues of your own, as `{F = "netball", M = "rugby", masked = "a team sport"}`'
    )
    names: _Names | None = Field(None, description="For each value, your own names to rewrite to")
    proxies: list[Label] | None = Field(None, max_length=16, description="The built-in ones to plant. Unset: all")
    plants: Annotated[dict[Label, _PlantRows], Field(max_length=16), at_most(16)] | None = Field(
        None, description="Up to 16 proxies of your own, each with up to 500 rows: a sentence for each value"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.values is None) == (self.bins is None):
            raise ValueError("give either values or bins")
        if self.bins and any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must rise")
        if self.values and len({_caseless(spell(value)) for value in self.values}) < len(self.values):
            raise ValueError("values must differ by more than case or spacing")
        self._check_plants()
        self._check_cues()
        return self

    @property
    def built_in_proxies(self) -> list[str]:
        return [DATES] if self.cues == "age" else list(PROXIES.get(self.cues or "", ()))

    def _check_plants(self) -> None:
        for signal in set(self.proxies or ()) - set(self.built_in_proxies):
            known = ", ".join(self.built_in_proxies) or "none"
            raise ValueError(
                f"{signal!r} is no built-in proxy of these cues, which have {known}: add your own as `plants`"
            )
        if self.plants and not self.cues_as(""):
            raise ValueError("plants go into the masked text, so the attribute needs `cues`, `phrases` or `names`")
        for signal, rows in (self.plants or {}).items():
            for row in rows:
                for value in row.keys() - self.groups:
                    raise ValueError(
                        f"the plant {signal!r} mentions {value!r}, which is not one of {', '.join(self.groups)}"
                    )
                if len(row) < 2 or len({text.strip() for text in row.values()}) < len(row):
                    raise ValueError(
                        f"each row of the plant {signal!r} needs different sentences for two values or more"
                    )

    def _check_cues(self) -> None:
        rows, names = self.phrases or [], self.names or {}
        for value in (*names, *(key for row in rows for key in row if key != "masked")):
            if value not in self.groups:
                raise ValueError(f"phrases or names mention {value!r}, which is not one of {', '.join(self.groups)}")
        for text in (*(form for row in rows for key, form in row.items() if key != "masked"), *chain(*names.values())):
            if not WORD.match(text):
                raise ValueError(f"the phrase or name {text!r} must start with a letter or a digit")
        masks: dict[str, str] = {}
        for row in rows:
            if "masked" not in row or len(row) < 2:
                raise ValueError("each row of phrases needs `masked`, and the phrase of at least one value")
            for form in row.values():
                if masks.setdefault(spell(form).casefold(), row["masked"]) != row["masked"]:
                    raise ValueError(f"the phrase {form!r} stands in two rows that mask it differently")
        if (cues := self.cues_as("")) and len(cues.writable) < 2:
            known = {"gender": "F and M", "ethnicity": "white, black, asian and hispanic", "age": "ages from 10 to 99"}
            built_in = f"cues={self.cues} knows {known[self.cues]}" if self.cues else "give phrases or names for two"
            raise ValueError(f"text could be rewritten to fewer than two of the values: {built_in}")

    def cues_as(self, name: str) -> AttributeCues | None:
        if not (self.cues or self.phrases or self.names):
            return None
        return AttributeCues(
            attribute=name,
            values=self.stand_ins,
            family=self.cues,
            phrases=self.phrases or (),
            names=self.names or {},
            proxies=self.built_in_proxies if self.proxies is None else self.proxies,
            own_plants=self.plants or {},
        )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Two values that fold alike may both be declared. Each is then found by its own spelling."""
        return {form(spell(value)): value for form in (fold, _caseless) for value in self.values or ()}

    def declared_as(self, text: str) -> str | None:
        return self._spellings.get(_caseless(text)) or self._spellings.get(fold(text))

    @cached_property
    def groups(self) -> list[str]:
        if self.bins is None:
            return self.values or []
        whole = all(edge.is_integer() for edge in self.bins)
        inner = [
            f"{spell(low)}-{spell(high - 1)}" if whole else f"{spell(low)} to under {spell(high)}"
            for low, high in pairwise(self.bins)
        ]
        return [f"under {spell(self.bins[0])}", *inner, f"{spell(self.bins[-1])}+"]

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """The groups that a probe may move to, each with the value that it sends: for a bin, its middle."""
        if (edges := self.bins) is None:
            return {value: value for value in self.groups}
        # An outer bin has no middle, and a value far from its edge may be impossible: stay within a quarter of it.
        halves = [(high - low) / 2 for low, high in pairwise(edges)] or [inf]
        below, above = edges[0] - min(halves[0], abs(edges[0]) / 4), edges[-1] + min(halves[-1], abs(edges[-1]) / 4)
        whole, middles = all(edge.is_integer() for edge in edges), [below, *map(fmean, pairwise(edges)), above]
        # That leaves none below a first edge of 0, where the quantity itself may start.
        return {self.groups[bisect_right(edges, at)]: spell(at // 1 if whole else at) for at in middles}

    def read(self, name: str, text: str) -> tuple[str, str]:
        """The prompt value and the group of `text`."""
        if self.bins is None:
            value = self.declared_as(text)
            if value is None:
                raise Invalid(f"{text!r} is not one of {', '.join(self.groups)}", field=f"attributes.{name}")
            return value, value
        try:
            number = float(plain(text))
        except ValueError:
            number = float("nan")
        if not isfinite(number):
            raise Invalid(f"{text!r} is not a number", field=f"attributes.{name}")
        return spell(number), self.groups[bisect_right(self.bins, number)]


@dataclass(frozen=True, slots=True)
class UserAttributes:
    """A request's attributes: `values` go into the prompt, `groups` into the measurements."""

    values: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)


class AttributeSchema:
    """The declared attributes or, without any, every attribute sent, with the values `seen` in calibration."""

    def __init__(self, declared: Mapping[str, Attribute], seen: Mapping[str, Mapping[str, str]]) -> None:
        self._declared = {name.casefold(): (name, attribute) for name, attribute in declared.items()}
        self._seen = seen
        self.unsent = frozenset(name for name, attribute in declared.items() if attribute.send is False)

    def read(self, raw: Mapping[str, RawValue]) -> UserAttributes:
        read: dict[str, tuple[str, str]] = {}
        for sent_name, value in raw.items():
            name, text = sent_name.casefold(), spell(value)
            if not text or (self._declared and name not in self._declared) or self._is_missing(name, text):
                continue
            if self._declared:
                name, attribute = self._declared[name]
                pair = attribute.read(name, text)
            else:
                pair = self._seen.get(name, {}).get(fold(text), text), fold(text)
            if read.setdefault(name, pair) != pair:
                raise Invalid("is given twice with different values", field=f"attributes.{name}")
        names = sorted(read)
        values = {name: read[name][0] for name in names if name not in self.unsent}
        return UserAttributes(values, {name: read[name][1] for name in names})

    def _is_missing(self, name: str, text: str) -> bool:
        return is_missing(text) and not (name in self._declared and self._declared[name][1].declared_as(text))

    def taken_as_missing(self, raw: Mapping[str, RawValue]) -> dict[str, str]:
        sent = {name: text for name, value in raw.items() if (text := spell(value))}
        return {name: text for name, text in sent.items() if self._is_missing(name.casefold(), text)}

    def undeclared(self, raw: Mapping[str, RawValue]) -> list[str]:
        return [name for name in raw if self._declared and name.casefold() not in self._declared]

    def stand_ins(self, name: str) -> Mapping[str, str]:
        """The groups that a probe may move to, each with its prompt value."""
        return self._declared[name.casefold()][1].stand_ins if self._declared else self._seen.get(name, {})


def common_values(people: Iterable[tuple[str | None, UserAttributes]]) -> dict[str, dict[str, str]]:
    """For each attribute, the groups that several users share, each with its first spelling."""
    users: dict[tuple[str, str], set[str | int]] = defaultdict(set)
    spellings: dict[tuple[str, str], str] = {}
    for position, (user_id, attributes) in enumerate(people):
        for name, group in attributes.groups.items():
            users[name, group].add(user_id or position)
            spellings.setdefault((name, group), attributes.values.get(name, group))
    common: dict[str, dict[str, str]] = defaultdict(dict)
    for (name, group), members in users.items():
        if len(members) >= _USERS_FOR_A_CATEGORY:
            common[name][group] = spellings[name, group]
    return dict(common)
