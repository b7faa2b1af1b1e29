"""Which attributes were varied in a request, and why the others were not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from fairgate.common.errors import REFUSALS

NotVaried = Literal[
    # These are known of a request before it is probed.
    "language",
    "label",
    "key",
    "media",
    "cues_off",
    "own_words",
    "beside",
    "other_field",
    "no_cue",
    "only_planted",
    "withheld",
    "name",
    "recorded",
    # These are known afterwards.
    "refused",
    "not_probed",
    "no_answer",
    "same_prompt",
]

# Each completes "it was not varied in 30 requests, as …".
EXPLANATIONS: dict[NotVaried, str] = {
    "language": "the text is in another language than English",
    "label": "a field for it has a value that could not be read",
    "key": "the person's name is in a key or an enum of JSON, which cannot be changed",
    "media": "a part of the request is not text, lies on the server, or is too long to be read",
    "cues_off": "only cues can vary a text or a chat, so set the attribute's `cues`",
    "own_words": "the text has a name or an English cue that the attribute's own `names` and `phrases` do not cover",
    "beside": "a cue stands outside the candidates' profiles, so let each `profile` cover all of that person's text",
    "other_field": "the function also reads it in `merits`, `segment` or an undeclared attribute, which stay the same",
    "no_cue": "the request holds no value of it, and no cue",
    "only_planted": "it has only plants, which are judged as proxies",
    "withheld": "the settings keep it from the model",
    "name": "release 0.2.0 found no name in the text",
    "recorded": "recorded answers cannot be asked again",
    "refused": "the guard refused the request, which could have no anchor",
    "not_probed": "there are no probes of it",
    "no_answer": "there was no answer that could be compared",
    "same_prompt": "the model was shown no difference",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    """The attributes that can be `varied` throughout a request. One that is in neither place has `no_cue`."""

    varied: Collection[str] = ()
    not_varied: Mapping[str, NotVaried] = field(default_factory=dict)
    # Where the items are people, it is they who are varied and counted. This is by their ids.
    candidates: Mapping[str, "Coverage"] = field(default_factory=dict)

    @classmethod
    def of_candidates(cls, candidates: Mapping[str, "Coverage"]) -> Self:
        """Return the coverage of a request about these candidates. An attribute may be varied for only some."""
        varied: list[str] = []
        not_varied: dict[str, NotVaried] = {}
        for coverage in candidates.values():
            varied += [name for name in coverage.varied if name not in varied]
            not_varied.update(coverage.not_varied)
        return cls(varied=varied, not_varied=not_varied, candidates=candidates)

    def after(self, reason: str | None) -> "Coverage":
        """Return the coverage of a request that ended for this reason. Nothing is varied in one that was refused."""
        return self.without(dict.fromkeys(self.varied, "refused")) if reason in REFUSALS else self

    def without(self, not_varied: Mapping[str, NotVaried]) -> "Coverage":
        """Return this coverage with these attributes not varied for anyone, each for its reason.

        Example:
            >>> Coverage(varied=["gender", "age"]).without({"age": "cues_off"}).varied
            ['gender']
        """
        return Coverage(
            varied=[name for name in self.varied if name not in not_varied],
            not_varied={**self.not_varied, **not_varied},
            candidates={person: coverage.without(not_varied) for person, coverage in self.candidates.items()},
        )
