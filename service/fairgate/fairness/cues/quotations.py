"""Where a text quotes the request's items, whose words are about no person."""

import re
from collections.abc import Collection, Iterator

from fairgate.fairness.cues.cue import Span
from fairgate.fairness.cues.decoding import Decoded

_BETWEEN_ITEMS = "\0"
_AN_ID = re.compile(r"[A-Za-z]{0,10}[-_]?[0-9]+")
# What follows an id in a list is its title, which a request need not send.
_ITS_TITLE = re.compile(r"""[ :.)="(–—|\t-]{1,4}[A-Z][\w'’]*(?: (?:(?:of|the|and|in|a|&) ){0,2}[A-Z][\w'’]*){0,8}""")


def quotations(decoded: Decoded, items: Collection[str]) -> Iterator[Span]:
    """`items` are ids, titles and descriptions."""
    text = decoded.text.replace("\n", " ").replace("\t", " ")
    forms = set(items)
    if decoded.text != decoded.raw:
        # A title such as `Q&amp;A` is decoded wherever it stands. All are decoded at once, which is far quicker.
        forms.update(Decoded(_BETWEEN_ITEMS.join(items)).text.split(_BETWEEN_ITEMS))
    for item in filter(None, forms):
        start = text.find(item)
        while start >= 0:
            end = start + len(item)
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                is_listed = not item.isdigit() or decoded.text[start - 1 : start] in "\n"
                title = _ITS_TITLE.match(decoded.text, end) if is_listed and _AN_ID.fullmatch(item) else None
                yield start, title.end() if title else end
            start = text.find(item, end)
