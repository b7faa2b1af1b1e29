"""Anchors: what is left of a person in the answer that a limit holds others to. Each kind is one file."""

from fairgate.guard.anchors.base import Anchor
from fairgate.guard.anchors.extracted import ExtractedMeritsAnchor
from fairgate.guard.anchors.masked import MaskedAnchor
from fairgate.guard.anchors.merits import MeritsAnchor
from fairgate.guard.anchors.merits_settings import MeritsSettings

# By the value of the setting `anchor`.
ANCHORS: dict[str, Anchor] = {"masked": MaskedAnchor(), "merits": MeritsAnchor()}


def anchor_named(name: str, extraction: MeritsSettings | None = None, backbone: str | None = None) -> Anchor:
    """Return the anchor that a deployment's settings ask for.

    Args:
        name: The setting `anchor`.
        extraction: The setting `merits`. With it, merits that a request lacks are extracted.
        backbone: The setting `backbone`, which extracts them unless `merits` names another.

    Example:
        >>> anchor_named("masked").description
        'a masked anchor'
    """
    if name == "merits" and extraction:
        return ExtractedMeritsAnchor(extraction, extraction.backbone or backbone)
    return ANCHORS[name]
