"""Finding the cues in one person's texts, and what in them could not be read."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec import structs

from fairgate.fairness.cues import lookalikes
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.cues.fields import asks_for_an_attribute
from fairgate.fairness.cues.labels import has_label
from fairgate.fairness.cues.layout import Layout
from fairgate.fairness.cues.lexicon import Lexicon, lexicon_for
from fairgate.fairness.cues.names.identity import Identity, identify, told
from fairgate.fairness.cues.passage_reader import PassageReader
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reading import Reading, ReadPassage, Unread
from fairgate.fairness.cues.tables import GIVEN_NAMES

_NAME_IN_A_KEY = Unread(obstacle="key", about="name", what="the person's name is in a key or an enum of JSON")
# A setting that has any of these cannot be judged by its words alone.
_NEEDS_READING = re.compile(r"[^ -~]|[\\&%<@/]|[0-9].?[A-Za-z]|[A-Za-z].?[0-9]{2}")
_WORD_OF_A_KEY = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_SHORTEST_TELLING_NAME = 4
_LONGEST_QUESTION = 150
_NOTHING = Decoded("")


class CueReader:
    """Reads texts for a deployment's attributes.

    Example:
        reading = CueReader([gender]).read([Passage(text="She cooks.")])
        reading.mask()  # ["They cook."]
    """

    def __init__(self, attributes: Sequence[AttributeCues]) -> None:
        self.attributes = attributes

    @cached_property
    def _lexicon(self) -> Lexicon:
        return lexicon_for(self.attributes)

    def read(self, passages: Sequence[Passage], name: str | None = None, items: Collection[str] = ()) -> Reading:
        """Return the cues of one person's texts.

        Args:
            name: The person's name, if the request gives it.
            items: Ids, titles and descriptions, which stay wherever a passage quotes them.
        """
        passages = list(_with_questions(passages))
        distinct = dict.fromkeys(passages)
        identity = told(name)
        layouts = {passage: Layout(passage, items) for passage in distinct if _may_name_someone(passage)}
        identify(identity, [layout.searchable(identity) for layout in layouts.values()])
        reader = PassageReader(self.attributes, self._lexicon, identity)

        read: dict[Passage, ReadPassage] = {}
        unread: list[Unread] = []
        for passage in distinct:
            if passage in layouts or (passage.place == "setting" and _may_hold_a_cue(passage, reader)):
                layout = layouts.get(passage) or Layout(passage, items)
                cues, its_unread = reader.read(layout)
                read[passage] = ReadPassage(
                    passage=passage, decoded=layout.decoded, opening=len(layout.opening), cues=cues
                )
                unread += its_unread
                continue
            read[passage] = ReadPassage(passage=passage, decoded=_NOTHING, opening=0, cues=())
            if passage.place == "media":
                unread.append(Unread(obstacle="media", about="anything", what=passage.label))
            elif passage.place == "key" and passage.text not in items and _is_named_in(passage.text, identity):
                unread.append(_NAME_IN_A_KEY)
        return Reading(
            attributes=self.attributes,
            passages=[read[passage] for passage in passages],
            identity=identity,
            unread=list(dict.fromkeys(unread)),
        )


def _with_questions(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Yield the passages. If the model's turn ends with a question such as "How old are you?", it labels the next."""
    question = ""
    for passage in passages:
        if passage.place == "to_them":
            ending = passage.text.rstrip()[-_LONGEST_QUESTION:]
            question = (
                ending.rstrip(":") if ending.endswith(("?", ":")) and asks_for_an_attribute(ending.rstrip(":")) else ""
            )
        elif passage.place == "own" and question:
            yield structs.replace(passage, label=re.split(r"[.!\n]\s*", question)[-1])
            question = ""
            continue
        yield passage


def _may_hold_a_cue(setting: Passage, reader: PassageReader) -> bool:
    """A body may have thousands of settings, as in the schemas of its tools."""
    if _NEEDS_READING.search(setting.text) or has_label(f"{setting.label}: {setting.text}"):
        return True
    return reader.knows_a_word_of(setting.text)


def _may_name_someone(passage: Passage) -> bool:
    if passage.place == "setting":
        return any(latin(word) in GIVEN_NAMES for word in WORD.findall(passage.text) if word[0].isupper())
    return passage.place not in ("key", "media")


def _is_named_in(key: str, identity: Identity) -> bool:
    words = set(map(latin, _WORD_OF_A_KEY.findall(key))) if identity.is_sure else set()
    given = words & identity.given
    is_telling = any(len(word) >= _SHORTEST_TELLING_NAME and not lookalikes.is_ordinary(word) for word in given)
    return bool(is_telling or (given and words & identity.surname))
