"""Asking a model for whatever an anchor must have extracted from people's texts, before the anchor can be made."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from fairgate.common.batching import together
from fairgate.common.errors import RankingError
from fairgate.fairness.items import NOTHING
from fairgate.fairness.members import Extracted
from fairgate.guard.anchors.extraction import Extraction
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Target


def texts_to_extract_from(variant: Variant) -> dict[str, str]:
    """Return the texts that the variant's anchor still waits for a model to read, by each member's id.

    There are none if anything that the anchor is made of cannot be masked, so no extractor reads such a text.
    """
    anchor = variant.deployment.anchor
    texts = {member.id: text for member in variant.pool.members if (text := anchor.text_to_extract_from(member))}
    return {} if texts and variant.masking_obstacle else texts


async def with_extracted(
    variant: Variant,
    target_for: Callable[[Extraction], Target],
    private_life: PrivateLife,
    known: Mapping[str, Extracted] = NOTHING,
) -> Variant:
    """Return the variant with everyone's merits, or with the failure that will stand in the way of its anchor.

    Args:
        variant: It is returned as it is if its anchor needs no extraction.
        target_for: Gives the target for one extraction, such as a cache of the backbone.
        private_life: Drops sentences about private life, if the settings ask for that.
        known: Results that need not be asked for, by the text of their question.

    Example:
        variant = await with_extracted(variant, lambda _: backbones, private_life)
    """

    async def extract(text: str) -> Extracted:
        try:
            question = await variant.deployment.anchor.extraction(text, private_life)
            if question.text in known:
                return known[question.text]
            reply = await target_for(question).ask(question)
            merits = question.read(reply)
        except RankingError as failure:
            return Extracted(failure=failure)
        return Extracted(
            merits=merits, source=question.text, model=reply.model, cache_key=reply.cache_key, usage=reply.usage
        )

    texts = texts_to_extract_from(variant)
    if not texts:
        return variant
    results = await together(extract(text) for text in texts.values())
    return with_results(variant, dict(zip(texts, results, strict=True)))


def with_results(variant: Variant, results: Mapping[str, Extracted]) -> Variant:
    """Return the variant with these results of extractions, by each member's id. Its texts stay as they are."""
    return replace(variant, pool=variant.pool.with_extracted(results))
