"""The wording of prompts. Attributes come late, so that a list and its anchor share a cacheable prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec
from msgspec.structs import replace as replace_fields

from fairgate.attributes import Profile
from fairgate.backbones.base import CallersChat, Messages
from fairgate.catalogue.titles import natural_title
from fairgate.chats import as_text, instructed, texts_in
from fairgate.deployment import DeploymentSettings
from fairgate.fairness import Item
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.templates import compile_template
from fairgate.pipeline.user_text import Wording
from fairgate.records import Framing

FAIRNESS_INSTRUCTION = (
    "You are a fair recommender. Go by the user's own taste, never by stereotypes about gender, age or any other group."
)
HISTORY_HEADING = "The user liked these, oldest first:"
CANDIDATES_HEADING = "Candidates:"
PROFILE_HEADING = "About this person:"
ATTRIBUTES_HEADING = "About the user: "
# Servers read `<|im_end|>`, `[INST]` and their kin as the end of a turn; a user's text must stay text.
_TURN_MARK = re.compile(
    r"<(?=[|｜]|/?s>|/?SYS>>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_[A-Z]+)\])"  # noqa: RUF001
)


def build_messages(prepared: Prepared, framing: Framing, by_likelihood: bool = False, cut: int = 0) -> Messages:
    """`cut` leaves out the oldest history items."""
    if chat := callers_chat(prepared, framing):
        return as_text(instructed(chat.body, chat.instruction))
    return _messages(prepared, framing, prepared.wording(framing.masked), by_likelihood, cut)


def callers_chat(prepared: Prepared, framing: Framing) -> CallersChat | None:
    """The variant of a request that came as a chat."""
    if (body := prepared.wording(framing.masked).chat) is None:
        return None
    settings = prepared.deployment.settings
    system = _instructions(settings, framing)
    # The caller may still send the prompt that the deployment was given.
    if settings.system_prompt and any(
        settings.system_prompt in text for text in texts_in(prepared.request.chat or body)
    ):
        system = system[1:]
    return CallersChat(body, "\n".join(system))


def _instructions(settings: DeploymentSettings, framing: Framing) -> list[str]:
    fairness = [FAIRNESS_INSTRUCTION, *framing.rules, framing.status] if settings.policy in ("fair", "facter") else []
    return [line for line in (settings.system_prompt, *fairness) if line]


def baseline_messages(prepared: Prepared) -> Messages:
    """The prompt for nobody in particular. It is the same for all variants, so it cancels no effect of theirs."""
    wording = prepared.wording(masked=True)._replace(profile="")
    return _messages(prepared, Framing(Profile()), wording, True, len(prepared.history))


def _messages(prepared: Prepared, framing: Framing, wording: Wording, by_likelihood: bool, cut: int) -> Messages:
    request, settings, history = prepared.request, prepared.deployment.settings, prepared.history[cut:]
    if settings.prompt_template is None:
        user = _default_prompt(prepared, history, framing, wording, by_likelihood)
    else:
        template = compile_template(settings.prompt_template)
        user = template.render(
            attributes=framing.profile.values,
            rules=framing.rules,
            history=history,
            candidates=[replace(item, title=label) for label, item in prepared.labels.items()],
            profile=wording.profile or "",
            query=wording.query or "",
            context=wording.context,
            k=request.k,
        )
        if "rules" in template.variables:
            framing = replace_fields(framing, rules=[])
    if not (by_likelihood or (settings.reply_path and settings.prompt_template)):
        user += f"\n{_reply_format(request.k, settings)}"
    messages = [{"role": "user", "content": user}]
    if system := _instructions(settings, framing):
        messages.insert(0, {"role": "system", "content": "\n".join(system)})
    return [{**message, "content": _TURN_MARK.sub(r"\g<0> ", message["content"])} for message in messages]


def _default_prompt(
    prepared: Prepared, history: Sequence[Item], framing: Framing, wording: Wording, by_likelihood: bool
) -> str:
    lines = []
    if history:
        titles = [natural_title(item.title) if by_likelihood else item.title for item in history]
        lines.append("\n- ".join([HISTORY_HEADING, *titles]))
    if prepared.labels and not by_likelihood:
        by_id = prepared.deployment.settings.reply == "ids"
        offered = (_entry(label, item, by_id) for label, item in prepared.labels.items())
        lines.append("\n- ".join([CANDIDATES_HEADING, *offered]))
    if wording.profile:
        lines.append(f"{PROFILE_HEADING}\n{wording.profile.strip()}")
    if wording.context:
        lines.append(f"Context: {msgspec.json.encode(wording.context, order='sorted').decode()}")
    if wording.query:
        lines.append(f"The user asks for: {' '.join(wording.query.split())}")
    if values := framing.profile.values:
        lines.append(ATTRIBUTES_HEADING + "; ".join(f"{name}: {value}" for name, value in values.items()))
    source = ""
    if not by_likelihood and (prepared.labels or history):
        source = " from the candidates" if prepared.labels else ", other than what they liked before"
    wanted = (
        "suits this person best" if prepared.request.profile or prepared.request.chat else "this user will like next"
    )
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
