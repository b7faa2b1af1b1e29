"""The anchor of extracted merits: for a person who sends only a text, a model first fills in a form from it."""

from fairgate.common.errors import NoMerits, RankingError
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.members import Member
from fairgate.guard.anchors.extraction import Extraction
from fairgate.guard.anchors.merits import MeritsAnchor
from fairgate.guard.anchors.merits_settings import MeritsSettings
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.wires.text import object_in


class ExtractedMeritsAnchor(MeritsAnchor):
    """Uses the merits that were sent, and extracts the missing ones from the masked profile.

    Each variant gets its own extraction, so a pair of variants shows whether a cue leaks into the merits.
    """

    def __init__(self, settings: MeritsSettings, extractor: str | None) -> None:
        self._settings = settings
        self.extractor = extractor
        self.extraction_digest = settings.fingerprint

    def text_to_extract_from(self, member: Member) -> str | None:
        if member.sent_merits or member.extracted:
            return None
        # A name at the top says nothing, and must not make it another text.
        return member.masked_profile.strip().removeprefix(f"{MASKED_NAME}\n").strip() or None

    async def extraction(self, text: str, private_life: PrivateLife) -> Extraction:
        if self._settings.drop_private:
            text = await private_life.dropped_from(text)
            if not text:
                raise NoMerits("no merits could be extracted: all of the `profile` is about private life")
        return Extraction(text=text, settings=self._settings, backbone=self.extractor)

    def lack_of_stand_in(self, member: Member, promise: str) -> RankingError:
        if member.extracted and member.extracted.failure:
            return member.extracted.failure
        return NoMerits(f"{super().lack_of_stand_in(member, promise)}, and no `profile` to extract them from")

    def may_have_extracted(self, merits: str, extraction_digest: str | None) -> bool:
        # The release that made the record may have had another built-in schema.
        if self._settings.schema_ == "jobs" and extraction_digest != self.extraction_digest:
            return True
        return self._settings.misfit(object_in(merits)) is None
