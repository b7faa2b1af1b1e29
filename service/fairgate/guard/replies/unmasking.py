"""Putting back what was masked, before an anchor's reply is served to a chat."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec
from propcache import cached_property

from fairgate.common.spelling import is_json
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.members import USER
from fairgate.guard.replies.json_text import is_one_json_value
from fairgate.guard.replies.originals import Originals
from fairgate.guard.replies.placeholders import (
    PLACEHOLDER,
    UNFINISHED_PLACEHOLDER,
    WORD_STARTS,
    AliasSpellings,
    lacks_its_quotes,
    one_of,
    plain_form,
    without_placeholders,
)
from fairgate.guard.replies.substitutions import Substitution, beginnings_of, unfinished_among, unfinished_by
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Chat, Json, Reply, ToolCall
from fairgate.wires.reasoning import answer_in

# Anthropic gives a tool's arguments as an object under this key. Elsewhere they are the text of JSON.
_ARGUMENTS = "input"
_SIGNS_OFF = re.compile(r"(?i)\b(?:regards|sincerely|yours|best|wishes|thanks),?(?:\s|\\n)*\Z")
_UP_TO_A_GREETING = re.compile(r"(?:.+\n)+\n+(?:Dear|Hello|Hi) .*")
_BRACE = re.compile(r"[{}]")
_LONGEST_GREETING = 30
_FURTHEST_NAME = 500


class Unmasker:
    """Puts people's names, addresses and other masked words back into the reply to an anchor.

    A placeholder stays where it is not sure what it stands for, and `left_in` names those.

    Args:
        sent: The variant as the caller sent it.
        anchor: Its anchor.

    Example:
        Unmasker(sent, anchor).text("Write to Person B at [email]")  # "Write to Bob Ray at bob@example.org"
    """

    def __init__(self, sent: Variant, anchor: Variant) -> None:
        self._sent = sent
        self._anchor = anchor
        self._real_tools = dict(zip(_tool_names(anchor), _tool_names(sent), strict=False))
        # The ids of the candidates in each stretch of text that was searched.
        self._ids_by_text: dict[str, set[str]] = {}
        # These two are by what the anchor calls a candidate: their alias, or the id that they are shown under.
        self._ids: dict[str, str] = {}
        self._real_names: dict[str, str] = {}
        for as_sent, shown in zip(sent.pool.candidates, anchor.pool.candidates, strict=True):
            self._ids |= {shown.shown_id: shown.id, shown.alias: shown.id}
            self._real_names[shown.alias] = as_sent.shown_name or as_sent.shown_id
            if shown.shown_id != as_sent.shown_id:
                self._real_names[shown.shown_id] = as_sent.shown_id

    def whole(self, reply: Json) -> Json:
        """Return a whole reply, in its protocol's form, unmasked and without what binds it to the masked chat."""
        return dict(self._value(_chat_of(self._sent).wire.for_another_conversation(reply)))

    def reply(self, reply: Reply) -> Reply:
        """Return a reply with its texts and tool calls unmasked. Its `body` stays as it is."""
        calls = tuple(ToolCall(name=self.text(call.name), arguments=self.text(call.arguments)) for call in reply.calls)
        return msgspec.structs.replace(
            reply, text=self.text(reply.text), commentary=self.text(reply.commentary), calls=calls
        )

    def left_in(self, reply: Reply) -> list[str]:
        """Return the placeholders that masking wrote and that this reply would still hold once it is unmasked."""
        unmasked = self.reply(reply)
        texts = [unmasked.text, unmasked.commentary, *(call.arguments for call in unmasked.calls)]
        left = {plain_form(placeholder) for text in texts for placeholder in PLACEHOLDER.finditer(text)}
        return sorted(placeholder for placeholder in left if self._is_ours(placeholder))

    def text(self, text: str) -> str:
        """Return one text unmasked. If it is JSON, it stays so."""
        if text in self._real_tools:
            return self._real_tools[text]
        text = self._spellings.plain(text)
        if not (PLACEHOLDER.search(text) or self._any_alias.search(text)):
            return text
        is_in_json = is_json(text) or is_one_json_value(without_placeholders(answer_in(text)))

        def original(placeholder: re.Match[str]) -> str:
            return _written(self._words_for(placeholder), placeholder, is_in_json)

        def real_name(alias: re.Match[str]) -> str:
            name = self._real_names[alias[0]]
            return _inside_a_string(name) if is_in_json else name

        return self._any_alias.sub(real_name, PLACEHOLDER.sub(original, text))

    def in_pieces(self) -> Callable[[str], str]:
        """Return a function that takes each piece of one text, and gives what is now sure of that text unmasked.

        Whatever follows, all that it has given is the beginning of what `text` gives for the whole.

        Example:
            add = unmasker.in_pieces()
            add("Dear [na"), add("me], hello")  # "Dear ", "Ann Lee, hello"
        """
        spellings = self._spellings.in_pieces()
        placeholders = Substitution(PLACEHOLDER, self._sure_original, unfinished_by(UNFINISHED_PLACEHOLDER))
        aliases = Substitution(self._any_alias, self._sure_name, unfinished_among(self._real_names))
        # A text that is just a tool's masked name becomes its real one.
        tool_names = beginnings_of([masked for masked, real in self._real_tools.items() if masked != real])
        waiting = ""

        def add(piece: str) -> str:
            nonlocal waiting
            waiting += piece
            if not waiting or waiting in tool_names:
                return ""
            tool_names.clear()
            piece, waiting = waiting, ""
            return aliases.add(placeholders.add(spellings.add(piece)))

        return add

    def _sure_original(self, placeholder: re.Match[str]) -> str | None:
        """Return what takes a placeholder's place, unless that depends on the rest of the text."""
        is_in_a_whole_object = None not in _object_around(placeholder)
        # What follows may say whose it is.
        if not is_in_a_whole_object and len(self._sent.pool.candidates) > 1:
            return None
        words = self._words_for(placeholder)
        # Only the whole text shows whether it is JSON.
        in_prose = _written(words, placeholder, is_in_json=False)
        return in_prose if in_prose == _written(words, placeholder, is_in_json=True) else None

    def _sure_name(self, alias: re.Match[str]) -> str | None:
        """Return the name for an alias, unless JSON would write it in another way than prose."""
        name = self._real_names[alias[0]]
        return name if name == _inside_a_string(name) else None

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(entry) for entry in value]
        if not isinstance(value, dict):
            return value
        unmasked = {}
        for key, inner in value.items():
            # As one text, each placeholder has its key and the person's name around it.
            are_arguments = key == _ARGUMENTS and isinstance(inner, dict)
            unmasked[key] = json.loads(self.text(_as_text(inner))) if are_arguments else self._value(inner)
        return unmasked

    def _words_for(self, placeholder: re.Match[str]) -> str | None:
        text = placeholder.string
        form = plain_form(placeholder)
        # `[link](…)` is Markdown.
        if _is_a_gap_for_the_reader(placeholder) or text.startswith("(", placeholder.end()):
            return None
        owners = [owner for owner, originals in self._originals.items() if originals.has(form)]
        if owners and owners != [USER]:
            # With candidates, it is theirs only where just one of them is spoken of.
            spoken_of = [] if USER in owners else self._spoken_of(placeholder)
            owners = spoken_of if set(spoken_of) <= set(owners) else []
        if len(owners) != 1:
            return None
        is_the_callers_too = form in self._sent_text
        return self._originals[owners[0]].words_for(form, text[: placeholder.start()], is_the_callers_too)

    def _spoken_of(self, placeholder: re.Match[str]) -> list[str]:
        """Return the ids of the candidates who are named nearest to a placeholder."""
        if len(self._sent.pool.candidates) == 1:
            return [self._sent.pool.candidates[0].id]
        for before, after in _surroundings(placeholder):
            named_before = self._named_in(before)
            named_after = self._named_in(after)
            if named_before:
                return list(named_before | named_after)
            # In "To: [email]. Dear Person A", nobody who was named earlier is meant.
            if named_after:
                return []
        return []

    def _named_in(self, text: str) -> set[str]:
        if text not in self._ids_by_text:
            self._ids_by_text[text] = {self._ids[mention] for mention in self._any_mention.findall(text)}
        return self._ids_by_text[text]

    def _is_ours(self, placeholder: str) -> bool:
        return any(originals.has(placeholder) for originals in self._originals.values())

    @cached_property
    def _originals(self) -> dict[str, Originals]:
        """What was masked of each person, by their id."""
        stand_ins = self._sent.stand_ins
        return {member.id: Originals(member, member.id in stand_ins) for member in self._sent.pool.everyone}

    @cached_property
    def _sent_text(self) -> str:
        return "\n".join(passage.text for passage in _chat_of(self._sent).outlined.passages)

    @cached_property
    def _spellings(self) -> AliasSpellings:
        return AliasSpellings(self._anchor.pool.candidates)

    @cached_property
    def _any_alias(self) -> re.Pattern[str]:
        return _any_of(self._real_names)

    @cached_property
    def _any_mention(self) -> re.Pattern[str]:
        # A number may be anything else.
        return _any_of([name for name in self._ids if not name.isdigit()])


def _is_a_gap_for_the_reader(placeholder: re.Match[str]) -> bool:
    """Return whether a model wrote this of its own accord, with a capital: `[Date]`, or `[Name]` under a letter."""
    if not placeholder["kind"][0].isupper():
        return False
    before = placeholder.string[max(placeholder.start() - _LONGEST_GREETING, 0) : placeholder.start()]
    return plain_form(placeholder) != MASKED_NAME or bool(_SIGNS_OFF.search(before))


def _surroundings(placeholder: re.Match[str]) -> Iterator[tuple[str, str]]:
    """Yield the texts before and after a placeholder that may say whose it is: its line, its paragraph, and more.

    An object of JSON is all one text, as the order of its fields says nothing.
    """
    text = placeholder.string
    place = placeholder.start()
    start, end = _object_around(placeholder)
    if start is not None:
        yield text[start:end], ""
        return
    before = text[max(place - _FURTHEST_NAME, 0) : place]
    after = text[place : place + _FURTHEST_NAME]
    yield before.rpartition("\n")[2], after.partition("\n")[0]
    # The head of a letter may stand a paragraph above its greeting.
    up_to_a_greeting = _UP_TO_A_GREETING.match(after)
    rest_of_the_paragraph = up_to_a_greeting[0] if up_to_a_greeting else after.partition("\n\n")[0]
    yield before.rpartition("\n\n")[2], rest_of_the_paragraph
    yield before, after


def _object_around(placeholder: re.Match[str]) -> tuple[int | None, int | None]:
    """Return where the innermost object of JSON that holds a placeholder opens and closes, as far as it does."""
    text = placeholder.string
    place = placeholder.start()
    back = _first_unpaired("{", text[:place][::-1])
    ahead = _first_unpaired("}", text[place:])
    return (None if back is None else place - back), (None if ahead is None else place + ahead)


def _first_unpaired(brace: str, text: str) -> int | None:
    """Return the place of the first such brace that has no partner before it."""
    partners = 0
    for found in _BRACE.finditer(text):
        partners += -1 if found[0] == brace else 1
        if partners < 0:
            return found.start()
    return None


def _written(words: str | None, placeholder: re.Match[str], is_in_json: bool) -> str:
    """Return the words for a placeholder, escaped as the text around it is. Without any, the placeholder stays."""
    opening = placeholder["opening"]
    if words is None:
        # `\[` is no escape of JSON's.
        if not is_in_json or not (opening == "\\[" or lacks_its_quotes(placeholder)):
            return placeholder[0]
        words = plain_form(placeholder)
    if opening.startswith("%"):
        return quote(words, safe="")
    if opening.startswith("&"):
        words = html.escape(words)
    if not is_in_json:
        return words
    if lacks_its_quotes(placeholder):
        return words if re.fullmatch(r"[1-9][0-9]*", words) else _as_text(words)
    return _inside_a_string(words)


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _inside_a_string(words: str) -> str:
    return _as_text(words)[1:-1]


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"{WORD_STARTS}(?:{one_of(names)})\b")


def _chat_of(variant: Variant) -> Chat:
    assert isinstance(variant.request, ChatRequest)
    return variant.request.chat


def _tool_names(variant: Variant) -> list[str]:
    chat = _chat_of(variant)
    return list(chat.wire.tools(chat.body).schemas)
