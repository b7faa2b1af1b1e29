"""The numbers that identify a variant. They are stored and seed the draws, so they must keep their bytes."""

from fairgate.common.digest import digest
from fairgate.fairness.items import ItemText
from fairgate.guard.made_with import MadeWith
from fairgate.guard.requests.variants import Variant


def example_of(variant: Variant) -> int:
    """Return a number that pairs one user's same request across deployments."""
    return int.from_bytes(digest(variant.content_digest, variant.request.user_id, variant.settings.seed, size=6))


def anonymous_key_of(variant: Variant) -> int | None:
    """Return a number that stands for whom the answer is about, or `None` if the request's `user_id` does that."""
    candidates = variant.pool.candidates
    if variant.request.user_id and not candidates:
        return None
    if len(candidates) == 1:
        return candidates[0].key
    # Callers may number inline items alike in each request, so their texts count too.
    items = (*variant.history, *variant.offer.candidates.values())
    inline_texts = [ItemText.of(item) for item in items if item.inline]
    return int.from_bytes(digest(variant.content_digest, inline_texts, size=6))


def seed_of(variant: Variant) -> int | None:
    """Return the seed for sampling. An answer, its anchor and its probes share it, so only their prompts differ."""
    if variant.settings.seed is None:
        return None
    content = variant.content_digest if variant.requests_content_digest is None else variant.requests_content_digest
    four_bytes = digest(variant.settings.seed, content, variant.request.pass_ or 1, variant.draw, size=4)
    return int.from_bytes(four_bytes) >> 1


def made_with_of(variant: Variant, model: str) -> MadeWith:
    """Return what this model's answer to the variant is made with."""
    request = variant.request
    return variant.deployment.made_with(model, task=request.task, k=request.k, is_chat=variant.is_chat)
