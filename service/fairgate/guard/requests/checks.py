"""The reasons to refuse a request before any model is asked. Each check raises `Invalid`."""

from fairgate.common.errors import Invalid
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.chat_route import ChatRoute
from fairgate.guard.requests.expected import number_paths
from fairgate.guard.requests.offers import Offer
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import DeploymentSettings


def require_an_answerable_request(request: Request, deployment: Deployment, offer: Offer, for_a_model: bool) -> None:
    """Refuse a request that has no answer, or none that its limit could hold. `prepare` explains `for_a_model`."""
    is_chat = isinstance(request, ChatRequest)
    if deployment.serves_a_function:
        _require_settings_for_a_function(deployment, is_chat)
    if not number_paths(deployment, offer):
        if for_a_model or request.candidates is not None or offer.catalogue.items:
            _require_enough_items(request, offer)
    elif for_a_model and not (is_chat or deployment.serves_a_function):
        _require_a_question(request, deployment.settings)
    _require_a_fitting_limit(deployment, offer)


def require_a_guardable_request(variant: Variant) -> None:
    """Refuse a request whose anchor would still show who it is about. Against such an anchor, any answer passes."""
    request = variant.request
    promise = variant.deployment.promise
    needs_masking = promise and variant.anchor_input.relies_on_masking
    if not isinstance(request, ChatRequest):
        if needs_masking:
            _require_a_maskable_profile(variant)
        return
    if not (request.profile or request.people) and variant.stand_ins:
        raise Invalid(
            f"is missing: it says which text {variant.deployment.anchor.basis} replace", field="fairgate.profile"
        )
    if needs_masking:
        _require_a_maskable_chat(variant)
    if promise:
        _refuse_unchecked_fields(request, variant.deployment)


def refuse_prompt_settings(settings: DeploymentSettings) -> None:
    """Refuse settings that make a prompt, for a function. No report or reply may name a prompt that was never shown."""
    if settings.system_prompt or settings.prompt_template or settings.policy in ("fair", "facter"):
        raise Invalid("a function gets no prompt: remove system_prompt, prompt_template and a policy of fair or facter")


def _require_settings_for_a_function(deployment: Deployment, is_chat: bool) -> None:
    settings = deployment.settings
    if not is_chat:
        refuse_prompt_settings(settings)
        # Or every request would be refused from the first alarm on.
        if settings.on_alarm:
            refuse_prompt_settings(settings.alarmed())
    if deployment.anchor.extraction_digest and not (settings.merits and settings.merits.backbone):
        raise Invalid("is missing: name the model in BACKBONES that extracts for the function", field="merits.backbone")


def _require_enough_items(request: Request, offer: Offer) -> None:
    catalogue = offer.catalogue
    if request.candidates is not None:
        _require_k(request, len(offer.candidates), "distinct candidates")
    elif not isinstance(request, ChatRequest):
        available = len(catalogue.active) - sum(item_id in catalogue.active for item_id in offer.excluded)
        _require_k(request, available, f"items of catalogue {catalogue.name!r} outside the history")
    # A chat's list is not filled up, and one that has only an address to go by says nothing of `k`.
    elif not catalogue.active:
        raise Invalid(f"catalogue {catalogue.name!r} is empty: upload the items, or send them", field="candidates")
    for item_id in request.relevant or ():
        if item_id not in offer.candidates and item_id not in catalogue.items:
            raise Invalid(f"{item_id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")


def _require_k(request: Request, available: int, what: str) -> None:
    if request.k > available:
        raise Invalid(f"{request.k} is more than the {available} {what}", field="k")


def _require_a_question(request: Request, settings: DeploymentSettings) -> None:
    if not (request.said().get("query") or settings.prompt_template or settings.system_prompt):
        raise Invalid("nothing asks the model for the outcomes' numbers: set system_prompt or prompt_template")


def _require_a_fitting_limit(deployment: Deployment, offer: Offer) -> None:
    """A limit on something that the answer does not hold would pass anything, or nothing."""
    settings = deployment.settings
    numbers = number_paths(deployment, offer)
    if numbers and settings.max_shift and settings.max_gaps.keys().isdisjoint(numbers):
        raise Invalid(f"{deployment.promise}, but max_shift cannot hold a number: give the outcome a max_gap")
    if not offer.are_people:
        return
    for name in settings.max_gaps:
        is_of_no_item = name == SELECTED or name in settings.paths
        if is_of_no_item and name not in numbers:
            raise Invalid(f"{deployment.promise}, but the max_gap of {name} cannot hold a shortlist: max_shift does")


def _refuse_unchecked_fields(request: ChatRequest, deployment: Deployment) -> None:
    for field, unchecked in request.chat.outlined.unchecked:
        name = field.rpartition(".")[2]
        if not (unchecked.kind == "unknown" and name in deployment.settings.harmless_fields):
            raise Invalid(f"{deployment.promise}, and {unchecked.why}", field=field)


def _require_a_maskable_profile(variant: Variant) -> None:
    promise = variant.deployment.promise
    if not any(member.person.passages for member in variant.pool.everyone):
        return
    if not variant.attribute_names:
        remedy = "declare `attributes`, with `cues`"
        raise Invalid(f"{promise}, but no attribute, so nothing in a text can be masked: {remedy}")
    has_a_profile = any(member.person.has_own_text for member in variant.pool.everyone)
    if has_a_profile and not _masks_anything(variant):
        raise Invalid(f"{promise}, but none of its attributes has `cues`, so nothing in a profile can be masked")


def _require_a_maskable_chat(variant: Variant) -> None:
    deployment = variant.deployment
    promise = deployment.promise
    route = variant.route
    assert isinstance(route, ChatRoute)
    if not _masks_anything(variant):
        raise Invalid(f"{promise}, but none of its attributes has `cues`, so nothing in a chat can be masked")
    if any(candidate.name is None for candidate in route.candidates) and "name" in route.stray_cues(variant.user):
        raise Invalid(f"{promise}, but a name stands between the profiles: give each candidate their `name`")
    for name in variant.attribute_names:
        declared = deployment.settings.attributes.get(name)
        # That an alarm has withheld an attribute says nothing of what the messages reveal.
        is_in_no_message = declared is not None and declared.send is False
        if variant.user.cues_of(name) is None and not is_in_no_message:
            remedy = "give it `cues`, `phrases` or `names`, or set `send: false` if no message reveals it"
            raise Invalid(f"{promise}, but nothing can mask {name} in a chat: {remedy}")


def _masks_anything(variant: Variant) -> bool:
    return not all(cues.is_plants_alone for cues in variant.deployment.cue_reader.attributes)
