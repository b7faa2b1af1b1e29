"""The kind of answer that a variant asks for: a list, or numbers."""

from collections.abc import Mapping

from fairgate.fairness.pairs import SELECTED
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests.offers import Offer
from fairgate.guard.requests.variants import Variant

# The path that reads a reply which is nothing but a number.
WHOLE_REPLY = "@"


def number_paths(deployment: Deployment, offer: Offer) -> Mapping[str, str]:
    """Return the path in the reply to each outcome's number. There are none if the answer is a list.

    A function that scores a user, or one candidate, returns a bare number. Its one outcome then needs no `path`.
    """
    # One number says nothing of several people.
    if offer.are_people and len(offer.candidates) > 1:
        return {}
    settings = deployment.settings
    if settings.paths or not deployment.serves_a_function or len(offer.available) > 1:
        return settings.paths
    names = [name for name in settings.outcomes if name != SELECTED]
    if len(names) != 1 or any(names[0] in item.values for item in offer.available.values()):
        return {}
    return {names[0]: WHOLE_REPLY}


def expects_numbers(variant: Variant) -> bool:
    """Return whether the variant's answer is numbers, and no list."""
    return bool(number_paths(variant.deployment, variant.offer))


def is_served_verbatim(variant: Variant) -> bool:
    """Return whether an answer is served just as a model gave it.

    Other lists are filled up and blended. That would forge a chat's reply, or shortlist someone whom no answer picked.
    """
    return variant.is_chat or variant.offer.are_people or expects_numbers(variant)
