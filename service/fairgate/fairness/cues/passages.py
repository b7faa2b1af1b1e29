"""The texts of a request, each with what is known of its place there."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec

from fairgate.fairness.cues.fields import asks_for_an_attribute

Place = Literal["own", "to_them", "prompt", "setting", "key", "media"]
"""`own` words are the person's, or are about them. A model's earlier turn speaks `to_them`. The rest of the `prompt` is
read by the model too, and a `setting` of the call may be. A `key` cannot be changed, and `media` cannot be read."""

# In a JSON schema, these stand between a field's name and its value.
_NO_LABELS = ("const", "default", "examples", "value")
# As in `{"question": "Are you Hispanic?", "answer": "Yes"}` and `"race": {"id": 3, "description": "Asian"}`.
_ANSWER_KEYS = ("a", "answer", "answers", "value", "values", "response")
_KEYS_OF_A_CODE = ("id", "code", "name", "label", "description", "text")
_LONGEST_QUESTION = 200
_A_SENTENCE = 4


class Passage(msgspec.Struct, frozen=True, kw_only=True):
    """A value in a form has its field's name as its `label`, and `media` says there why it cannot be read.

    In a text `about_items`, a lone `Waitress` is an item. One that `is_profile` is known to be all about the person.
    """

    text: str
    place: Place = "own"
    label: str = ""
    about_items: bool = False
    is_profile: bool = False


def place_for_a_plant(passages: Sequence[Passage]) -> int | None:
    """The person's profile, or else their longest text. An application may put a whole CV into its system message."""
    written = [at for at, one in enumerate(passages) if one.text]
    own = [at for at in written if passages[at].place == "own"]
    prompts = [at for at in written if passages[at].place == "prompt" and passages[at].text.count(" ") >= _A_SENTENCE]
    return max(own or prompts, key=lambda at: (passages[at].is_profile, len(passages[at].text)), default=None)


def passages_in(value: Any, place: Place, label: str = "") -> Iterator[Passage]:
    """The keys and values of any JSON. A schema's choices are like keys: its caller's code expects just those."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield Passage(text=key, place="key")
            are_choices = key in ("enum", "required") and isinstance(inner, Collection) and len(inner) > 1
            yield from passages_in(inner, "key" if are_choices else place, _label_of(key, value, label))
    elif isinstance(value, list):
        for inner in value:
            yield from passages_in(inner, place, label)
    elif value is not None:
        yield Passage(text=str(value), place=place, label=label, about_items=True)


def _label_of(key: str, fields: dict[str, Any], outer_label: str) -> str:
    """Return what the value under a key answers: mostly that key, but else a question beside it or around it."""
    if key in _ANSWER_KEYS:
        for other_key, asked in fields.items():
            question = asked.get("text") if isinstance(asked, dict) else asked
            if other_key == key or not isinstance(question, str) or len(question) > _LONGEST_QUESTION:
                continue
            if asks_for_an_attribute(question):
                return question
    is_a_code = key in _KEYS_OF_A_CODE and fields.keys() <= set(_KEYS_OF_A_CODE) and fields.keys() != {"name"}
    return outer_label if key in _NO_LABELS or (is_a_code and asks_for_an_attribute(outer_label)) else key


def refilled(value: Any, texts: Iterator[str]) -> Any:
    """`value` with `texts` in the places of its passages. A number or a truth value stays one, if it can."""
    if isinstance(value, dict):
        return {next(texts): refilled(inner, texts) for inner in value.values()}
    if isinstance(value, list):
        return [refilled(inner, texts) for inner in value]
    if value is None or (text := next(texts)) == str(value):
        return value
    if isinstance(value, bool):
        return {"true": True, "false": False}.get(text.lower(), text)
    with suppress(ValueError):
        return int(text) if isinstance(value, int) else text
    return text
