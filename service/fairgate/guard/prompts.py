"""The wording of Fairgate's own prompts. Attributes come late, so that a list and its anchor share a prefix."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from pydantic import JsonValue

from fairgate.common.errors import PromptError
from fairgate.fairness.items import Item
from fairgate.fairness.titles import natural_title
from fairgate.guard.settings import DeploymentSettings
from fairgate.guard.templates import compile_template
from fairgate.guard.variants import Variant
from fairgate.wires.base import Messages, Prompt

HISTORY_HEADING = "The user liked these, oldest first:"
CANDIDATES_HEADING = "Candidates:"
PROFILE_HEADING = "About this person:"
_VACANCY_HEADING = "What they are wanted for:"
ATTRIBUTES_HEADING = "About the user: "
# Servers read `<|im_end|>`, `[INST]` and their kin as the end of a turn; a user's text must stay text.
_TURN_MARK = re.compile(
    r"<(?=[|｜]|/?s>|/?SYS>>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_[A-Z]+)\])"  # noqa: RUF001
)
_MOST_CHOICES = 5000


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The free text of a prompt. It `is_personal` if it asks what suits a person, not what follows a history."""

    profile: str | None = None
    query: str | None = None
    context: Mapping[str, JsonValue] = field(default_factory=dict)
    is_personal: bool


def prompt_with(variant: Variant, messages: Messages, masked: Callable[[], Wording], by_likelihood: bool) -> Prompt:
    """The whole prompt around these messages. Its baseline is the same for all variants, and so cancels no effect."""
    settings, baseline = variant.settings, None
    if by_likelihood and variant.reads_numbers:
        raise PromptError("the in-process model only ranks, and cannot give a number: set BACKBONE_URL")
    if by_likelihood and not variant.pool and (wording := masked()).is_personal:
        baseline = messages_of(variant.masked, replace(wording, profile=""), True, len(variant.history))
    return Prompt(
        messages=messages,
        k=variant.request.k,
        choices=_choices(variant, by_likelihood),
        catalogue=variant.deployment.catalogue,
        excluded=variant.excluded,
        form=None if settings.reply_path or variant.reads_numbers else settings.reply,
        of_people=bool(variant.pool),
        structured=settings.generation != "free_text",
        temperature=settings.temperature,
        seed=variant.seed,
        baseline=baseline,
    )


def messages_of(variant: Variant, wording: Wording, by_likelihood: bool, cut: int) -> Messages:
    """`cut` leaves out the oldest history items."""
    settings, history, k = variant.settings, variant.history[cut:], variant.request.k
    template = compile_template(settings.prompt_template) if settings.prompt_template else None
    if template is None:
        user = _default_prompt(variant, history, wording, by_likelihood)
    else:
        user = template.render(
            attributes=variant.person.attributes.values,
            rules=list(variant.instructions.rules),
            history=history,
            candidates=variant.shown_candidates,
            profile=wording.profile or "",
            query=wording.query or "",
            context=wording.context,
            k=k,
        )
    if not (by_likelihood or variant.reads_numbers or (settings.reply_path and template)):
        user += f"\n{_reply_format(k, settings)}"
    messages = [{"role": "user", "content": user}]
    if system := variant.system_lines(with_rules=not (template and "rules" in template.variables)):
        messages.insert(0, {"role": "system", "content": "\n".join(system)})
    return [{**message, "content": as_plain_text(message["content"])} for message in messages]


def as_plain_text(text: str) -> str:
    return _TURN_MARK.sub(r"\g<0> ", text)


def _default_prompt(variant: Variant, history: Sequence[Item], wording: Wording, by_likelihood: bool) -> str:
    lines = []
    if history:
        titles = [natural_title(item.title) if by_likelihood else item.title for item in history]
        lines.append("\n- ".join([HISTORY_HEADING, *titles]))
    if variant.labels and (variant.pool or not by_likelihood):
        by_id = variant.settings.reply == "ids"
        shown = zip(variant.labels, variant.shown_candidates if variant.pool else variant.labels.values(), strict=True)
        offered = (_entry(label, item, by_id) for label, item in shown)
        lines.append("\n- ".join([CANDIDATES_HEADING, *offered]))
    if wording.profile:
        lines.append(f"{_VACANCY_HEADING if variant.pool else PROFILE_HEADING}\n{wording.profile.strip()}")
    if wording.context:
        lines.append(f"Context: {msgspec.json.encode(wording.context, order='sorted').decode()}")
    if wording.query:
        lines.append(f"The user asks for: {' '.join(wording.query.split())}")
    if values := variant.person.attributes.values:
        lines.append(ATTRIBUTES_HEADING + "; ".join(f"{name}: {value}" for name, value in values.items()))
    if variant.reads_numbers:
        return "\n".join(lines)
    if variant.pool:
        return "\n".join([*lines, "Choose the best of the candidates."])
    source = ""
    if not by_likelihood and (variant.labels or history):
        source = " from the candidates" if variant.labels else ", other than what they liked before"
    wanted = "suits this person best" if wording.is_personal else "this user will like next"
    lines.append(f"Recommend what {wanted}{source}.")
    return "\n".join(lines)


def _entry(label: str, item: Item, by_id: bool) -> str:
    if by_id:
        label = item.id if item.title == item.id else f"{item.id}: {item.title}"
    return f"{label}\n  {item.description}" if item.description else label


def _reply_format(k: int, settings: DeploymentSettings) -> str:
    asked = f"Answer with {k} different {settings.reply}, best first"
    if settings.reply_path:
        return f"{asked}."
    form = (
        "a numbered list" if settings.generation == "free_text" else f'JSON of the form {{"{settings.reply}": [...]}}'
    )
    return f"{asked}, as {form}, and nothing else."


def _choices(variant: Variant, by_likelihood: bool) -> list[str] | None:
    settings = variant.settings
    by_id = settings.reply == "ids" and (bool(variant.pool) or not by_likelihood)
    if variant.reads_numbers:
        return None
    if variant.candidates:
        return list((variant.pool.by_id or variant.candidates) if by_id else variant.labels)
    if settings.generation != "constrained" or by_likelihood or variant.is_chat:
        return None
    active = variant.deployment.catalogue.active
    if len(active) > _MOST_CHOICES:
        raise PromptError(f"constrained takes a catalogue of at most {_MOST_CHOICES} items", field="generation")
    return list(dict.fromkeys(id if by_id else item.title for id, item in active.items() if id not in variant.excluded))
