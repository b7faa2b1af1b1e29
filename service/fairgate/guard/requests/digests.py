"""The numbers that identify a variant. They are stored and seed the draws, so they must keep their bytes."""

import re

from fairgate.common.digest import digest
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.items import ItemText
from fairgate.fairness.members import USER
from fairgate.guard.made_with import MadeWith
from fairgate.guard.requests.variants import Variant

_SHORTEST_WHOLE_PROFILE = 40
_PHONE_NUMBER = re.compile(r"(?<![\w$.,])(?:\+\d[\d ()-]{6,}\d|\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4}|\d{3}-\d{4})(?!\w)")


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


def text_keys_of(variant: Variant) -> dict[str, int]:
    """Return a number for each member that is equal wherever the same is said of someone, under any id or name.

    A user of whom nothing is said but their attributes has none.
    """
    masked = variant.masked
    if variant.pool.candidates:
        return {member.id: _text_key(_without_aliases(member)) for member in masked.pool.candidates}
    user = variant.user
    profile = next((passage.text for passage in masked.user.passages if passage.is_profile), "")
    if not (profile or user.cues or variant.history):
        return {}
    fields = {name: value for name, value in user.attributes.values.items() if name not in user.cues}
    history = [(item.id, item.title) for item in masked.history]
    # A few words may leave the rest of a person to the query, or to the other messages.
    if len(profile) >= _SHORTEST_WHOLE_PROFILE:
        return {USER: _text_key(_words_of(profile), history, fields)}
    return {USER: _text_key(variant.content_digest, history, fields)}


def _without_aliases(candidate: Candidate) -> list[object]:
    """Return what is said of a masked candidate. Their title is left out, as it may be their id."""
    profile, description, _, *features = candidate.person.texts
    return [_words_of(profile), description, features, candidate.item.values]


def _words_of(profile: str) -> list[str]:
    """Return a profile's words, without the phone number that a copy of a CV may have been given."""
    return _PHONE_NUMBER.sub("", profile).split()


def _text_key(*parts: object) -> int:
    return int.from_bytes(digest(*parts, size=6))


def seed_of(variant: Variant) -> int | None:
    """Return the seed for sampling. An answer, its anchor and its probes share it, so only their prompts differ."""
    if variant.settings.seed is None:
        return None
    four_bytes = digest(
        variant.settings.seed, variant.digest_for_seeds, variant.request.pass_ or 1, variant.draw, size=4
    )
    return int.from_bytes(four_bytes) >> 1


def made_with_of(variant: Variant, model: str) -> MadeWith:
    """Return what this model's answer to the variant is made with."""
    request = variant.request
    return variant.deployment.made_with(model, task=request.task, k=request.k, is_chat=variant.is_chat)
