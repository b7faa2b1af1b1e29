"""An anchor: only the line of each profile that starts with "Skills:"."""

from fairgate.common.errors import RankingError, Unreadable
from fairgate.fairness.members import Member
from fairgate.guard.anchors.base import Anchor, StandIn


class SkillsAnchor(Anchor):
    description = "an anchor of skills"
    basis = "the skills"

    def stand_in(self, member: Member) -> StandIn | None:
        for line in member.masked_profile.splitlines():
            if line.startswith("Skills:"):
                return StandIn(text=line)
        return None

    def lack_of_stand_in(self, member: Member, promise: str) -> RankingError:
        return Unreadable(f"{promise}, but {member.in_errors} has no line of skills")
