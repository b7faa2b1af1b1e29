"""The opening of a reply that is rewritten on its way: what of it can be passed on before the model has finished.

The caller gets the same reply as if it had been rewritten whole. So a word is passed on only once nothing that follows
can change it, and whatever is not understood waits for the end.
"""

from abc import abstractmethod

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, Opening, Rewriter


class GrowingText:
    """One text of a reply, and how much of it the caller has."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._sure_words = rewriter.in_pieces()
        self.sent = ""

    def add(self, piece: str) -> str:
        """Take the model's next piece, and return the words to pass on now."""
        words = self._sure_words(piece)
        self.sent += words
        return words

    def rest_of(self, whole: object) -> str:
        """Return what the caller still lacks of the whole text, as that is served."""
        if not (isinstance(whole, str) and whole.startswith(self.sent)):
            raise BackboneError("the model server's stream does not add up to its reply")
        return whole[len(self.sent) :]


class OpeningInOrder(Opening):
    """The opening of a reply whose parts follow each other, each between two events that begin and end it.

    The caller gets the events that the finished reply would be sent as, in their order. Only an event that holds a text
    comes in pieces. Any other part, such as reasoning that may turn out to be signed, waits for the next word.

    Attributes:
        begins_a_part: The type of the event that begins one.
        ends_a_part: The type of the event that ends one.
    """

    begins_a_part: str
    ends_a_part: str

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._received: list[Json] = []
        self._is_in_a_part = False
        self._parts_overlap = False
        self._text_being_written = GrowingText(rewriter)
        # The event of which the caller has the first pieces: its place among all, itself, and its text.
        self._place_being_sent = 0
        self._event_being_sent: Json = {}
        self._text_being_sent: GrowingText | None = None

    @abstractmethod
    def _text_in(self, event: Json) -> str | None:
        """Return the text that an event adds, if it is of a kind that is passed on in pieces."""

    @abstractmethod
    def _with_text(self, event: Json, text: str) -> Json:
        """Return such an event with another text."""

    @abstractmethod
    def _events_so_far(self) -> list[Json]:
        """Return the events that the reply would be served as, if it ended with the part that is being written."""

    def passed_on(self, chunk: Json) -> list[Json]:
        self._received.append(chunk)
        if chunk.get("type") == self.begins_a_part:
            self._parts_overlap |= self._is_in_a_part
            self._is_in_a_part = True
            self._text_being_written = GrowingText(self._rewriter)
        elif chunk.get("type") == self.ends_a_part:
            self._is_in_a_part = False

        piece = self._text_in(chunk)
        if not piece or self._parts_overlap or not self._is_in_a_part:
            return []
        words = self._text_being_written.add(piece)
        if not words:
            return []
        before = [] if self._text_being_written is self._text_being_sent else self._move_to_the_new_part()
        return [*before, self._with_text(self._event_being_sent, words)]

    def _move_to_the_new_part(self) -> list[Json]:
        """Return the events that the caller lacks before the first words of the part that is being written."""
        events = self._events_so_far()
        place = max(place for place, event in enumerate(events) if self._text_in(event) is not None)
        before = self._unsent(events[:place])
        self._place_being_sent = place
        self._event_being_sent = events[place]
        self._text_being_sent = self._text_being_written
        return before

    def _unsent(self, events: list[Json]) -> list[Json]:
        """Return the reply's events from where the caller stands."""
        if self._text_being_sent is None:
            return events
        begun = events[self._place_being_sent] if self._place_being_sent < len(events) else {}
        rest = self._text_being_sent.rest_of(self._text_in(begun))
        later = events[self._place_being_sent + 1 :]
        return [self._with_text(begun, rest), *later] if rest else later
