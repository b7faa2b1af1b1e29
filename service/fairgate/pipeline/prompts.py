"""The wording of prompts. Attributes come late, so that a list and its anchor share a cacheable prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from fairgate.attributes import Profile
from fairgate.backbones.base import Messages
from fairgate.catalogue.titles import natural_title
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
    return _messages(prepared, framing, prepared.wording(framing.masked), by_likelihood, cut)


def baseline_messages(prepared: Prepared) -> Messages:
    """The prompt for nobody in particular. It is the same for all variants, so it cancels no effect of theirs."""
    wording = prepared.wording(masked=True)._replace(profile="")
    return _messages(prepared, Framing(Profile()), wording, True, len(prepared.history))


def _messages(prepared: Prepared, framing: Framing, wording: Wording, by_likelihood: bool, cut: int) -> Messages:
    request, settings, history, rules = (
        prepared.request,
        prepared.deployment.settings,
        prepared.history[cut:],
        framing.rules,
    )
    if settings.prompt_template is None:
        user = _default_prompt(prepared, history, framing, wording, by_likelihood)
    else:
        template = compile_template(settings.prompt_template)
        user = template.render(
            attributes=framing.profile.values,
            rules=rules,
            history=history,
            candidates=[replace(item, title=label) for label, item in prepared.labels.items()],
            profile=wording.profile or "",
            query=wording.query or "",
            context=wording.context,
            k=request.k,
        )
        rules = [] if "rules" in template.variables else rules
    if not by_likelihood:
        user += f"\n{_reply_format(request.k, settings)}"
    messages = [{"role": "user", "content": user}]
    if settings.policy in ("fair", "facter"):
        system = [FAIRNESS_INSTRUCTION, *rules, *([framing.status] if framing.status else [])]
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
        offered = (
            f"{label}\n  {item.description}" if item.description else label for label, item in prepared.labels.items()
        )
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
    wanted = "suits this person best" if prepared.request.profile else "this user will like next"
    lines.append(f"Recommend what {wanted}{source}.")
    return "\n".join(lines)


def _reply_format(k: int, settings: DeploymentSettings) -> str:
    form = "a numbered list" if settings.generation == "free_text" else 'JSON of the form {"titles": [...]}'
    return f"Answer with {k} different titles, best first, as {form}, and nothing else."
