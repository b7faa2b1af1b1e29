"""Finding a candidate in a stored request: where it lists them, and where it only names or quotes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from fairgate.guard.records.entries import (
    IsTheirs,
    described,
    id_of,
    names_of,
    others_entries,
    their_entries,
    traces_in,
)
from fairgate.guard.records.formats import Record
from fairgate.guard.records.traces import Traces, Words
from fairgate.wires.base import Json

# Why something that may be the candidate's was left in a record.
Doubt = Literal["others_own", "few_words", "same_id"]

_FREE_TEXT = ("name", "profile", "query", "merits", "segment")
_SHORTEST_PART_OF_A_NAME = 3


@dataclass(frozen=True, kw_only=True)
class Mention:
    """Where a request holds a candidate. Its chat, prompts and replies may hold them anywhere.

    Attributes:
        ids: The ids under which it lists them. There are none if it only quotes them.
        fields: The request's own fields that speak of them, such as `query`.
        context_keys: The keys of its `context` that do.
        history_ids: The ids of the other items of its history that do.
    """

    ids: frozenset[str]
    fields: frozenset[str]
    context_keys: frozenset[str]
    history_ids: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class CandidateFinder:
    """Looks for one candidate, by their id and by the traces that their entries have left.

    Example:
        finder = CandidateFinder(is_theirs="c3".__eq__, traces=traces)
        if mention := finder.mention_in_record(record):
            record = redacted(record, mention)
    """

    is_theirs: IsTheirs
    traces: Traces

    def mention_in_record(self, record: Record) -> Mention | None:
        """Return where a record holds the candidate, or `None` if it does not."""
        if not (record.facts and record.detail):
            return None
        # Those with attributes are people, though a request may give only their ids in a catalogue.
        with_attributes = [item_id for item_id in record.facts.attributes_of if self.is_theirs(item_id)]
        return self.mention_in(record.detail.request, _replies_of(record), with_attributes)

    def mention_in(self, request: Json, replies: Any = None, listed_ids: Sequence[str] = ()) -> Mention | None:
        """Return where a request holds the candidate, or `None` if neither it nor its replies do.

        Args:
            request: As it is stored.
            replies: Any JSON with what was answered.
            listed_ids: The ids under which it is known to list them, beside those of their entries.
        """
        entries = their_entries(request, self.is_theirs)
        ids = frozenset([*listed_ids, *map(id_of, entries)])
        if not (ids or self._is_quoted_in(request, replies)):
            return None

        traces = self.traces | traces_in(request, self.is_theirs)
        others = self._others_words(request)
        # Where they are listed, a part of their name is enough to mean them, and so is their id.
        short_names = [part for entry in entries for name in names_of(entry) for part in name]
        short_names = [part for part in short_names if len(part) >= _SHORTEST_PART_OF_A_NAME]
        short_names += [item_id for item_id in ids if not item_id.isdigit()]
        short_phrases = [words.as_phrase() for words in map(Words, short_names) if words.words]

        def speaks_of_them(value: Any) -> bool:
            words = Words(value)
            return traces.may_be_in(words, others) or any(map(words.has_phrase, short_phrases))

        context = request.get("context") or {}
        keys = [key for key, value in context.items() if str(value) in ids or speaks_of_them([key, value])]
        history = [entry for entry in described(request, "history") if id_of(entry) not in ids]
        return Mention(
            ids=ids,
            fields=frozenset(name for name in _FREE_TEXT if speaks_of_them(request.get(name))),
            context_keys=frozenset(keys),
            history_ids=frozenset(id_of(entry) for entry in history if speaks_of_them(entry)),
        )

    def doubt_about(self, record: Record) -> Doubt | None:
        """Return why a record that has no mention of the candidate, or none any longer, may still hold them."""
        if record.detail is None:
            return None
        request = record.detail.request
        entries = [*described(request, "candidates"), *described(request, "history")]
        if any(self.is_theirs(id_of(entry)) for entry in entries):
            return "same_id"
        if not self.traces:
            return None
        others = self._others_words(request)
        if self.traces.are_named_in(others) or self.traces.are_copied_in(others):
            return "others_own"
        if self.traces.may_be_in(Words([request, _replies_of(record)]), others):
            return "few_words"
        return None

    def is_anywhere_in(self, record: Record) -> bool:
        """Return whether a record has their id or any trace of them. It is a quick test, which most records fail."""
        if not (record.facts and record.detail):
            return False
        request = record.detail.request
        entries = [*(request.get("candidates") or ()), *(request.get("history") or ())]
        if any(self.is_theirs(id_of(entry)) for entry in entries):
            return True
        if not self.traces:
            return False
        words = Words([request, _replies_of(record)])
        return self.traces.may_be_in(words) or self.traces.are_copied_in(words)

    def _is_quoted_in(self, request: Json, replies: Any) -> bool:
        return bool(self.traces) and self.traces.are_in(Words([request, replies]), self._others_words(request))

    def _others_words(self, request: Json) -> Words:
        """Return the words that are known to be someone else's own. A namesake must not lose their data."""
        texts: list[Any] = [*others_entries(request, self.is_theirs)]
        if self._is_about_another_user(request):
            name = request.get("name") or [" ".join(name) for name in names_of({"profile": request.get("profile")})]
            texts.append(name)
            # A profile that is not theirs may still quote or name them, unless the request says whose it is.
            if request.get("name"):
                texts.append(request.get("profile"))
        return Words(texts)

    def _is_about_another_user(self, request: Json) -> bool:
        if any(entry.get("profile") or entry.get("attributes") for entry in described(request, "candidates")):
            return False
        has_their_name = not request.get("name") or self.traces.are_named_in(Words(request["name"]))
        return not (has_their_name and self.traces.are_quoted_in(Words(request.get("profile"))))


def _replies_of(record: Record) -> Any:
    """Return what was answered. Its prompts hold nothing of a person that the request does not."""
    assert record.detail
    detail = record.detail
    of_the_anchor = [detail.anchor_reply, detail.anchor_commentary, *map(list, detail.anchor_calls)]
    return [detail.raw_reply, *of_the_anchor, detail.completion, detail.error]
