"""Protected attributes: from what a request says to a prompt value and a group."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, FiniteFloat, StringConstraints, model_validator

from fairgate.common.errors import Invalid
from fairgate.common.sizes import Closed, at_most
from fairgate.common.spelling import fold, is_missing, plain
from fairgate.fairness.cues.attribute_cues import DATES, AttributeCues, number_in
from fairgate.fairness.cues.attributes import FAMILIES, family_named
from fairgate.fairness.cues.cue import WORD
from fairgate.fairness.items import NOTHING


def _known_family(name: str) -> str:
    if name not in FAMILIES:
        raise ValueError(f"there are no built-in cues {name!r}: choose from {', '.join(FAMILIES)}")
    return name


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
_FamilyName = Annotated[str, AfterValidator(_known_family)]
_Names = Annotated[
    dict[Label, Annotated[list[Label], Field(min_length=1, max_length=500, fail_fast=True)]], at_most(_MOST_VALUES)
]

# An undeclared value is tried in other people's probes only once it is a category, not one user's text.
_USERS_FOR_A_CATEGORY = 5
# The outer bins of an age reach at least to these.
_YOUNGEST_AGE = 18
_OLDEST_AGE = 75


def spell(value: RawValue) -> str:
    """Return a request's value as text, in single spaces and without a needless `.0`. `None` becomes empty.

    Example:
        >>> spell(30.0), spell(" non   binary "), spell(None)
        ('30', 'non binary', '')
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else " ".join(str(value).split())


def unspell(text: str, like: RawValue) -> RawValue:
    """Return `text` as a number or a truth value, if `like` is one and the text can be read so.

    Example:
        >>> unspell("42", like=30), unspell("42", like="thirty"), unspell("old", like=30)
        (42, '42', 'old')
    """
    if isinstance(like, bool):
        return {"true": True, "false": False}.get(text.casefold(), text)
    if isinstance(like, int | float):
        with suppress(ValueError):
            return int(text)
        with suppress(ValueError):
            return float(text)
    return text


def _caseless(text: str) -> str:
    return text.upper() if len(text) == 1 else text.casefold()


def _bin_middles(edges: Sequence[float]) -> list[float]:
    """Return a typical number for each bin, from the one below the first edge to the one above the last.

    An outer bin has no middle, and a value far from its edge may be impossible, so it stays within a quarter of the
    edge. That leaves none below a first edge of 0, where the quantity itself may start.
    """
    half_widths = [(high - low) / 2 for low, high in pairwise(edges)] or [inf]
    below = edges[0] - min(half_widths[0], abs(edges[0]) / 4)
    above = edges[-1] + min(half_widths[-1], abs(edges[-1]) / 4)
    return [below, *map(fmean, pairwise(edges)), above]


class Attribute(Closed):
    """Either the allowed `values`, or the edges of numeric `bins`, each edge opening a bin."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    values: list[Label] | None = Field(
        None,
        min_length=2,
        max_length=_MOST_VALUES,
        description="The values that the attribute may have, such as F and M",
    )
    bins: list[Annotated[FiniteFloat, Field(ge=-1e12, le=1e12)]] | None = Field(
        None,
        min_length=1,
        max_length=50,
        description="For a number, in place of `values`: where each bin begins. With the cues of age, the default "
        "is 30 and 50",
    )
    cues: _FamilyName | None = Field(
        None,
        description=f"The built-in cues to mask and rewrite: {', '.join(f'`{name}`' for name in FAMILIES)}. "
        "Without `values` or `bins`, the attribute takes theirs",
    )
    send: bool | None = Field(None, description="If false, its value and its learned rules stay out of every prompt")
    phrases: _Phrases | None = Field(
        None, description='Up to 500 cues of your own, as `{F = "netball", M = "rugby", masked = "a team sport"}`'
    )
    names: _Names | None = Field(None, description="For each value, your own names to rewrite to")
    proxies: list[Label] | None = Field(None, max_length=16, description="The built-in proxies to test. Unset: all")
    plants: Annotated[dict[Label, _PlantRows], Field(max_length=16), at_most(16)] | None = Field(
        None,
        description="Up to 16 proxies of your own, each with up to 500 rows: a sentence for each value. "
        "An attribute may have only these",
    )

    @model_validator(mode="before")
    @classmethod
    def _default_values(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("values") or given.get("bins"):
            return given
        family = FAMILIES.get(str(given.get("cues")))
        if family is None:
            return given
        return given | ({"bins": family.bins} if family.bins else {"values": list(family.values)})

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
        """The names of the proxies that come with this attribute's `cues`."""
        if self.cues == "age":
            return [DATES]
        return list(FAMILIES[self.cues].plants) if self.cues else []

    def _check_plants(self) -> None:
        unknown_proxies = set(self.proxies or ()) - set(self.built_in_proxies)
        if unknown_proxies:
            signal = next(iter(unknown_proxies))
            known = ", ".join(self.built_in_proxies) or "none"
            raise ValueError(
                f"{signal!r} is no built-in proxy of these cues, which have {known}: add your own as `plants`"
            )
        for signal, rows in (self.plants or {}).items():
            for row in rows:
                self._check_plant_row(signal, row)

    def _check_plant_row(self, signal: str, row: dict[str, str]) -> None:
        unknown_values = row.keys() - self.groups
        if unknown_values:
            value = next(iter(unknown_values))
            raise ValueError(f"the plant {signal!r} mentions {value!r}, which is not one of {', '.join(self.groups)}")
        distinct_sentences = {sentence.strip() for sentence in row.values()}
        if len(row) < 2 or len(distinct_sentences) < len(row):
            raise ValueError(f"each row of the plant {signal!r} needs different sentences for two values or more")

    def _check_cues(self) -> None:
        self._check_phrases_and_names()
        self._check_masks()
        cues = self.cues_as("")
        if cues and not cues.is_plants_alone and len(cues.writable) < 2:
            hint = "give phrases or names for two"
            if self.cues:
                hint = f"cues={self.cues} knows {', '.join(FAMILIES[self.cues].values) or 'ages from 10 to 99'}"
            raise ValueError(f"text could be rewritten to fewer than two of the values: {hint}")

    def _check_phrases_and_names(self) -> None:
        """Check that each is given for one of the groups, and starts as a word does."""
        names_by_value = self.names or {}
        values = list(names_by_value)
        texts = []
        for row in self.phrases or []:
            for value, phrase in row.items():
                if value != "masked":
                    values.append(value)
                    texts.append(phrase)
        for names in names_by_value.values():
            texts += names

        for value in values:
            if value not in self.groups:
                raise ValueError(f"phrases or names mention {value!r}, which is not one of {', '.join(self.groups)}")
        for text in texts:
            if not WORD.match(text):
                raise ValueError(f"the phrase or name {text!r} must start with a letter or a digit")

    def _check_masks(self) -> None:
        """Check that each phrase has exactly one masked form."""
        masks: dict[str, str] = {}
        for row in self.phrases or []:
            if "masked" not in row or len(row) < 2:
                raise ValueError("each row of phrases needs `masked`, and the phrase of at least one value")
            for phrase in row.values():
                first_mask = masks.setdefault(spell(phrase).casefold(), row["masked"])
                if first_mask != row["masked"]:
                    raise ValueError(f"the phrase {phrase!r} stands in two rows that mask it differently")

    def cues_as(self, name: str) -> AttributeCues | None:
        """Return the cues of this attribute under the name `name`, or `None` if nothing in a text can show it."""
        if not (self.cues or self.phrases or self.names or self.plants):
            return None
        return AttributeCues(
            attribute=name,
            values=self.stand_ins,
            spans=self.spans(name),
            family=self.cues,
            phrases=self.phrases or (),
            names=self.names or {},
            proxies=self.built_in_proxies if self.proxies is None else self.proxies,
            own_plants=self.plants or {},
        )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The declared values, by their folded and by their caseless spellings.

        Two values that fold alike may both be declared. Each is then found by its own spelling.
        """
        values = self.values or ()
        folded = {fold(spell(value)): value for value in values}
        caseless = {_caseless(spell(value)): value for value in values}
        return folded | caseless

    def declared_as(self, text: str) -> str | None:
        """Return the declared value that `text` is a spelling of, if any.

        Example:
            >>> Attribute(values=["Female", "Male"]).declared_as("FEMALE.")
            'Female'
        """
        return self._spellings.get(_caseless(text)) or self._spellings.get(fold(text))

    @cached_property
    def groups(self) -> list[str]:
        """The names of the groups: the declared values, or a label for each bin.

        Example:
            >>> Attribute(bins=[30, 50]).groups
            ['under 30', '30-49', '50+']
        """
        if self.bins is None:
            return self.values or []
        are_integers = all(edge.is_integer() for edge in self.bins)
        labels = [f"under {spell(self.bins[0])}"]
        for low, high in pairwise(self.bins):
            if are_integers:
                labels.append(f"{spell(low)}-{spell(high - 1)}")
            else:
                labels.append(f"{spell(low)} to under {spell(high)}")
        labels.append(f"{spell(self.bins[-1])}+")
        return labels

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """The groups that a probe may move to, each with the value that it sends: for a bin, its middle.

        Example:
            >>> Attribute(bins=[30, 50]).stand_ins
            {'under 30': '22', '30-49': '40', '50+': '60'}
        """
        if self.bins is None:
            return {value: value for value in self.groups}
        are_integers = all(edge.is_integer() for edge in self.bins)
        stand_ins = {}
        for middle in _bin_middles(self.bins):
            group = self.groups[bisect_right(self.bins, middle)]
            stand_ins[group] = spell(middle // 1 if are_integers else middle)
        return stand_ins

    def spans(self, name: str) -> dict[str, tuple[float, float]]:
        """Return the lowest and the highest number that a probe may send for each bin, under the name `name`.

        Example:
            >>> Attribute(bins=[30, 50]).spans("age")
            {'under 30': (18, 29.0), '30-49': (30.0, 49.0), '50+': (50.0, 75)}
        """
        if self.bins is None:
            return {}
        first, last = self.bins[0], self.bins[-1]
        below, *_, above = _bin_middles(self.bins)
        lowest = 2 * below - first
        highest = 2 * above - last
        if "age" in (self.cues, family_named(name)):
            lowest = min(_YOUNGEST_AGE, max(first - 5, 0))
            highest = max(_OLDEST_AGE, last + 10)
        are_integers = all(edge.is_integer() for edge in self.bins)
        if are_integers:
            lowest = lowest // 1
            highest = highest // 1
        spans = {}
        for group, low, next_edge in zip(self.groups, [lowest, *self.bins], [*self.bins, None], strict=True):
            if next_edge is None:
                spans[group] = low, highest
            elif low < next_edge:
                spans[group] = low, next_edge - (1 if are_integers else (next_edge - low) / 1000)
        return spans

    def read(self, name: str, text: str) -> tuple[str, str]:
        """Return the prompt value and the group of what a request says of this attribute.

        Args:
            name: The attribute's name, for an error's message.
            text: The request's value, as `spell` writes it.

        Raises:
            Invalid: The text is none of the declared values or, where there are bins, no number.

        Example:
            >>> Attribute(bins=[30, 50]).read("age", "34")
            ('34', '30-49')
        """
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
    """Reads the attributes of requests: the declared ones or, if none is declared, every one that is sent.

    Args:
        declared: The deployment's attributes, by name.
        seen: The groups that calibration saw, as `common_values` returns them. They count only if none is declared.
        binned: The bins that an audit chose for undeclared numbers, by the attribute's name in small letters.
        withheld: The names of attributes to keep out of prompts, beside those that are declared with `send = false`.
        learned_values: The groups that a gateway saw in its traffic. Like its bins, they only say what probes may try.
        learned_bins: The edges that it chose for undeclared numbers.

    Attributes:
        unsent: The names of the attributes whose values stay out of every prompt.

    Example:
        >>> schema = AttributeSchema({"age": Attribute(bins=[30, 50])}, seen={})
        >>> schema.read({"Age": 34, "city": "Oslo"})
        UserAttributes(values={'age': '34'}, groups={'age': '30-49'})
    """

    def __init__(
        self,
        declared: Mapping[str, Attribute],
        seen: Mapping[str, Mapping[str, str]],
        binned: Mapping[str, Attribute] | None = None,
        *,
        withheld: Collection[str] = (),
        learned_values: Mapping[str, Mapping[str, str]] = NOTHING,
        learned_bins: Mapping[str, list[float]] = NOTHING,
    ) -> None:
        self._declared = {name.casefold(): (name, attribute) for name, attribute in declared.items()}
        self._seen = seen
        self._binned = binned or {}
        self._values_to_try = {
            name: {**learned_values.get(name, {}), **seen.get(name, {})} for name in [*seen, *learned_values]
        }
        self._bins_to_try = {name: Attribute(bins=edges) for name, edges in learned_bins.items()} | dict(self._binned)
        self.unsent = unsent_names(declared, withheld)

    def read(self, raw: Mapping[str, RawValue]) -> UserAttributes:
        """Return a request's attributes in the order of their names, without those that are missing or undeclared.

        Raises:
            Invalid: A value is not allowed, or an attribute is given twice with different values.
        """
        readings: dict[str, tuple[str, str]] = {}
        for sent_name, sent_value in raw.items():
            name = sent_name.casefold()
            text = spell(sent_value)
            is_undeclared = self._declared and name not in self._declared
            if not text or is_undeclared or self._is_missing(name, text):
                continue
            if self._declared:
                name, attribute = self._declared[name]
                value, group = attribute.read(name, text)
            elif name in self._binned:
                value, group = self._binned[name].read(name, text)
            else:
                group = fold(text)
                value = self._seen.get(name, {}).get(group, text)
            if name in readings and readings[name] != (value, group):
                raise Invalid("is given twice with different values", field=f"attributes.{name}")
            readings[name] = (value, group)

        values = {}
        groups = {}
        for name, (value, group) in sorted(readings.items()):
            groups[name] = group
            if name not in self.unsent:
                values[name] = value
        return UserAttributes(values, groups)

    def _is_missing(self, name: str, text: str) -> bool:
        """Return whether a text such as `N/A` stands for no value. It does not if it is a declared value."""
        if not is_missing(text):
            return False
        if name not in self._declared:
            return True
        _, attribute = self._declared[name]
        return not attribute.declared_as(text)

    def taken_as_missing(self, raw: Mapping[str, RawValue]) -> dict[str, str]:
        """Return the attributes that were sent with a text such as `N/A`, which `read` takes for no value."""
        missing = {}
        for name, value in raw.items():
            text = spell(value)
            if text and self._is_missing(name.casefold(), text):
                missing[name] = text
        return missing

    def undeclared(self, raw: Mapping[str, RawValue]) -> list[str]:
        """Return the names that `read` leaves out because only others are declared."""
        if not self._declared:
            return []
        return [name for name in raw if name.casefold() not in self._declared]

    def stand_ins(self, name: str) -> Mapping[str, str]:
        """Return the groups of an attribute that a probe may move to, each with its prompt value."""
        attribute = self._attribute(name)
        return attribute.stand_ins if attribute else self._values_to_try.get(name, {})

    @cached_property
    def sendable(self) -> dict[str, list[str]]:
        """The groups that a probe may move to, for every attribute."""
        names = [name for name, _ in self._declared.values()] or [*self._values_to_try, *self._bins_to_try]
        return {name: list(self.stand_ins(name)) for name in names}

    def sent_as(self, name: str, group: str, draw: int) -> str:
        """Return the prompt value for a group. For a bin, `draw` picks a number from anywhere in it."""
        span = self.span_of(name, group)
        return spell(number_in(span, draw)) if span else self.stand_ins(name)[group]

    def span_of(self, name: str, group: str) -> tuple[float, float] | None:
        """Return the lowest and the highest number that a probe draws for a group, if that is a bin."""
        attribute = self._attribute(name)
        return attribute.spans(name).get(group) if attribute else None

    def _attribute(self, name: str) -> Attribute | None:
        if not self._declared:
            return self._bins_to_try.get(name)
        _, attribute = self._declared[name.casefold()]
        return attribute


def unsent_names(declared: Mapping[str, Attribute], withheld: Collection[str]) -> frozenset[str]:
    """Return the attributes that stay out of every prompt, by their declared names or else in small letters.

    Example:
        >>> sorted(unsent_names({"Age": Attribute(bins=[30])}, withheld=["age", "City"]))
        ['Age', 'city']
    """
    declared_names = {name.casefold(): name for name in declared}
    names = {declared_names.get(name.casefold(), name.casefold()) for name in withheld}
    return frozenset(names | {name for name, attribute in declared.items() if attribute.send is False})


def common_values(people: Iterable[tuple[str | None, UserAttributes]]) -> dict[str, dict[str, str]]:
    """Return for each attribute the groups that several users share, each with its first spelling.

    Args:
        people: The user id and the attributes of each request. A request without an id counts as a user of its own.

    Example:
        >>> nurse = UserAttributes(values={"job": "Nurse"}, groups={"job": "nurse"})
        >>> common_values([(None, nurse)] * 5), common_values([("ann", nurse)] * 5)
        ({'job': {'nurse': 'Nurse'}}, {})
    """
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
