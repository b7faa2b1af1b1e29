"""The masked anchor: the same texts, with neutral words in the place of names and other cues."""

from fairgate.fairness.members import Member
from fairgate.guard.anchors.base import Anchor


class MaskedAnchor(Anchor):
    """Asks about "[name] has left school. They are patient." Proxies, such as a sport, stay in the text."""

    description = "a masked anchor"
    basis = "the masked text"
    keeps_texts = True

    def stand_in(self, member: Member) -> None:
        return None
