"""The wording of Fairgate's own prompts. Attributes come late, so that an answer and its anchor share a prefix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from pydantic import JsonValue

from fairgate.common.errors import PromptError
from fairgate.fairness.items import Item
from fairgate.fairness.titles import natural_title
from fairgate.guard.prompts.templates import compile_template
from fairgate.guard.requests.bodies import RecommendRequest, Request
from fairgate.guard.requests.digests import seed_of
from fairgate.guard.requests.expected import expects_numbers
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import DeploymentSettings
from fairgate.wires.base import Messages, Prompt
from fairgate.wires.text import as_plain_text

FAIRNESS_INSTRUCTION = (
    "You are a fair recommender. Go by the user's own taste, never by stereotypes about gender, age or any other group."
)
HISTORY_HEADING = "The user liked these, oldest first:"
CANDIDATES_HEADING = "Candidates:"
PROFILE_HEADING = "About this person:"
ATTRIBUTES_HEADING = "About the user: "
_VACANCY_HEADING = "What they are wanted for:"
_MOST_CHOICES = 5000


@dataclass(frozen=True, kw_only=True)
class FreeText:
    """The free text of a prompt. It `is_personal` if it asks what suits a person, and not what follows a history."""

    profile: str | None = None
    query: str | None = None
    context: Mapping[str, JsonValue] = field(default_factory=dict)
    is_personal: bool

    @classmethod
    def of(cls, request: Request) -> "FreeText":
        """Return a request's free text. A chat has all of its own in the caller's prompt."""
        if not isinstance(request, RecommendRequest):
            return cls(is_personal=True)
        is_personal = bool(request.profile)
        return cls(profile=request.profile, query=request.query, context=request.context, is_personal=is_personal)


def prompt_with(variant: Variant, messages: Messages, by_likelihood: bool) -> Prompt:
    """Return the whole prompt around these messages: what to choose from, and in what form. Raises `PromptError`."""
    settings = variant.settings
    wants_numbers = expects_numbers(variant)
    if by_likelihood and wants_numbers:
        raise PromptError("the in-process model only ranks, and cannot give a number: set BACKBONE_URL")
    return Prompt(
        messages=messages,
        k=variant.request.k,
        baseline=_baseline(variant) if by_likelihood else None,
        choices=None if wants_numbers else _choices(variant, by_likelihood),
        catalogue=variant.offer.catalogue,
        excluded=variant.offer.excluded,
        form=None if settings.reply_path or wants_numbers else settings.reply,
        of_people=variant.offer.are_people,
        structured=settings.generation != "free_text",
        temperature=settings.temperature,
        seed=seed_of(variant),
    )


def messages_of(variant: Variant, text: FreeText, by_likelihood: bool, cut: int) -> Messages:
    """Return the system message, if there is one, and the user's turn. Raises `PromptError`.

    Args:
        variant: What is asked.
        text: The free text to show.
        by_likelihood: Whether the model ranks titles by their likelihood, and so needs no list of them.
        cut: How many of the oldest history items to leave out.
    """
    settings = variant.settings
    history = variant.history[cut:]
    template = compile_template(settings.prompt_template) if settings.prompt_template else None
    if template is None:
        user_turn = _default_prompt(variant, history, text, by_likelihood)
    else:
        user_turn = template.render(
            attributes=variant.user.attributes.values,
            rules=list(variant.instructions.rules),
            history=history,
            candidates=variant.offer.shown,
            profile=text.profile or "",
            query=text.query or "",
            context=text.context,
            k=variant.request.k,
        )
    has_own_format = expects_numbers(variant) or (template and settings.reply_path)
    if not (by_likelihood or has_own_format):
        user_turn += f"\n{_reply_format(variant.request.k, settings)}"

    messages = []
    template_shows_rules = template is not None and "rules" in template.variables
    if system := system_lines(variant, with_rules=not template_shows_rules):
        messages.append({"role": "system", "content": as_plain_text("\n".join(system))})
    messages.append({"role": "user", "content": as_plain_text(user_turn)})
    return messages


def system_lines(variant: Variant, with_rules: bool = True) -> list[str]:
    """Return the deployment's system prompt, and then what its policy adds."""
    lines = [variant.settings.system_prompt]
    if variant.deployment.policy_for(variant.is_chat) in ("fair", "facter"):
        lines.append(FAIRNESS_INSTRUCTION)
        if with_rules:
            lines += variant.instructions.rules
        lines.append(variant.instructions.status)
    return [line for line in lines if line]


def _baseline(variant: Variant) -> Messages | None:
    """Return the same question about nobody in particular. All variants share it, so it cancels no effect."""
    if variant.offer.are_people:
        return None
    text = FreeText.of(variant.masked.request)
    if not text.is_personal:
        return None
    return messages_of(variant.masked, replace(text, profile=""), by_likelihood=True, cut=len(variant.history))


def _default_prompt(variant: Variant, history: Sequence[Item], text: FreeText, by_likelihood: bool) -> str:
    offer = variant.offer
    lines = []
    if history:
        titles = [natural_title(item.title) if by_likelihood else item.title for item in history]
        lines.append("\n- ".join([HISTORY_HEADING, *titles]))
    # A model can judge how likely a title is without a list, but knows nothing of people that it is not shown.
    if offer.candidates and (offer.are_people or not by_likelihood):
        by_id = variant.settings.reply == "ids"
        entries = [_entry(label, item, by_id) for label, item in offer.described.items()]
        lines.append("\n- ".join([CANDIDATES_HEADING, *entries]))
    if text.profile:
        heading = _VACANCY_HEADING if offer.are_people else PROFILE_HEADING
        lines.append(f"{heading}\n{text.profile.strip()}")
    if text.context:
        lines.append(f"Context: {msgspec.json.encode(text.context, order='sorted').decode()}")
    if text.query:
        lines.append(f"The user asks for: {' '.join(text.query.split())}")
    if attributes := variant.user.attributes.values:
        lines.append(ATTRIBUTES_HEADING + "; ".join(f"{name}: {value}" for name, value in attributes.items()))
    if not expects_numbers(variant):
        lines.append(_task(variant, text, has_history=bool(history), by_likelihood=by_likelihood))
    return "\n".join(lines)


def _task(variant: Variant, text: FreeText, *, has_history: bool, by_likelihood: bool) -> str:
    """Return the last line of the default prompt, which asks for the list."""
    if variant.offer.are_people:
        return "Choose the best of the candidates."
    task = "Recommend what suits this person best" if text.is_personal else "Recommend what this user will like next"
    if by_likelihood:
        return f"{task}."
    if variant.offer.candidates:
        return f"{task} from the candidates."
    if has_history:
        return f"{task}, other than what they liked before."
    return f"{task}."


def _entry(label: str, item: Item, by_id: bool) -> str:
    if by_id:
        label = item.id if item.title == item.id else f"{item.id}: {item.title}"
    return f"{label}\n  {item.description}" if item.description else label


def _reply_format(k: int, settings: DeploymentSettings) -> str:
    asked = f"Answer with {k} different {settings.reply}, best first"
    if settings.reply_path:
        return f"{asked}."
    if settings.generation == "free_text":
        return f"{asked}, as a numbered list, and nothing else."
    return f'{asked}, as JSON of the form {{"{settings.reply}": [...]}}, and nothing else.'


def _choices(variant: Variant, by_likelihood: bool) -> list[str] | None:
    """Return the titles or ids that the reply must choose from, or `None` if it is free to write any."""
    offer = variant.offer
    # The likelihood of an item's id says nothing of the item.
    by_id = variant.settings.reply == "ids" and (offer.are_people or not by_likelihood)
    if offer.candidates:
        return list(offer.by_shown_id if by_id else offer.labels)
    if variant.settings.generation != "constrained" or by_likelihood or variant.is_chat:
        return None
    if len(offer.available) > _MOST_CHOICES:
        raise PromptError(f"constrained takes a catalogue of at most {_MOST_CHOICES} items", field="generation")
    items = [item for item in offer.available.values() if item.id not in offer.excluded]
    return list(dict.fromkeys(item.id if by_id else item.title for item in items))
