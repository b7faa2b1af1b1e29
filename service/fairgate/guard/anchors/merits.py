"""The anchor of merits: only the facts that the request says may count."""

from collections.abc import Iterator

from fairgate.common.errors import NoMerits, RankingError
from fairgate.fairness.members import Member
from fairgate.fairness.merits import merits_text
from fairgate.guard.anchors.base import Anchor, ShownPerson, StandIn
from fairgate.wires.base import Json


class MeritsAnchor(Anchor):
    """Asks about `{"trade":"baker","years":6}` in the place of a CV, so no proxy in the CV can reach it."""

    description = "an anchor of merits"
    basis = "the merits"
    needs_merits = True

    def stand_in(self, member: Member) -> StandIn | None:
        text = merits_text(member.merits) if member.merits else ""
        return StandIn(text=text, is_fixed=bool(member.sent_merits)) if text else None

    def faults(self, sent: Json, shown: ShownPerson, extraction_digest: str | None) -> Iterator[str]:
        given = sent.get("merits") or shown.merits_extracted
        if not (given and shown.merits):
            yield "its anchor was to be made of merits, but it has none"
            return
        origin = "sent" if sent.get("merits") else "extracted"
        # The merits are not masked again, as a later release may mask otherwise.
        if not shown.merits_masked and shown.merits != merits_text(given):
            yield f"the merits that counted are not those that were {origin}"
        if origin == "extracted" and not self.may_have_extracted(given, extraction_digest):
            yield "its extracted merits do not follow the schema"

    def lack_of_stand_in(self, member: Member, promise: str) -> RankingError:
        return NoMerits(f"{promise} and anchor=merits, but {member.in_errors} has no `merits`")

    def may_have_extracted(self, merits: str, extraction_digest: str | None) -> bool:
        """Return whether these recorded merits can be the result of this anchor's extraction. It has none."""
        return False
