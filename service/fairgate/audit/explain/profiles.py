"""Finding the person's own text in chats that send no `profile`, so that merits can be tried in its place."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Postfix, Prefix

from fairgate.fairness.cues.passages import place_for_a_plant
from fairgate.fairness.cues.planting import span_of_the_cv
from fairgate.guard.replies.matching import mentioned_in_any_way
from fairgate.guard.requests.variants import Variant

_LABEL = re.compile(r"(?m)^[^\n:]{1,60}:")
_ITEMS_IN_A_LIST = 2


class ProfileFinder:
    """Takes for a person's own text all of their message that is no part of the application's template.

    It errs towards too much. What it left out of a profile would reach an anchor of merits, and never be varied.

    Args:
        sample: Some of the chats. What they all share is the template.

    Example:
        In "Pick jobs for this CV:\\nAnn is a baker.\\nJobs: Cook, Clerk", it finds "Ann is a baker."
    """

    def __init__(self, sample: Sequence[Variant]) -> None:
        messages = set(map(_persons_message, sample))
        # One message says nothing of what is shared.
        if len(messages) < 2:
            messages = {""}
        first = min(messages)
        shared_start = first[: min(Prefix.similarity(first, message) for message in messages)]
        shared_end = first[len(first) - min(Postfix.similarity(first, message) for message in messages) :]
        self._opening = _up_to_its_last_break(shared_start)
        self._ending = shared_end[shared_end.index("\n") :] if "\n" in shared_end else ""
        self._labels = set.intersection(*(set(_LABEL.findall(message)) for message in messages))

    def __call__(self, variant: Variant) -> str | None:
        """Return the profile of a chat that lacks one, exactly as it stands in its message."""
        if not lacks_a_profile(variant):
            return None
        message = _persons_message(variant)
        start, end = span_of_the_cv(message)
        if message.startswith(self._opening):
            start = max(start, len(self._opening))
        if message.endswith(self._ending):
            end = min(end, len(message) - len(self._ending))
        end = min(end, self._start_of_the_offer(message, variant))
        return message[start:end].strip() or None

    def _start_of_the_offer(self, message: str, variant: Variant) -> int:
        """Return where the last of the template's labels stands that has a list of items after it."""
        for label in reversed(list(_LABEL.finditer(message, len(self._opening)))):
            if label[0] in self._labels:
                named = {item.id for item in mentioned_in_any_way(variant, message[label.end() :])}
                if len(named) >= _ITEMS_IN_A_LIST:
                    return label.start()
        return len(message)


def lacks_a_profile(variant: Variant) -> bool:
    """Return whether it is a chat that does not say which text is the person's."""
    return variant.is_chat and not (variant.request.profile or variant.request.people)


def _persons_message(variant: Variant) -> str:
    passages = variant.user.passages
    place = place_for_a_plant(passages)
    return "" if place is None else passages[place].text


def _up_to_its_last_break(text: str) -> str:
    """Return the text up to its last line break or colon, as people's own texts may begin alike by chance."""
    return text[: max(text.rfind("\n"), text.rfind(":")) + 1]
