"""The signs that a log has kept only a part of a request, and the exporter's setting that keeps all of it."""

import re
from typing import Any

import msgspec

from fairgate.audit.inputs.logs.rows import RESPONSES
from fairgate.common.errors import Invalid
from fairgate.wires.base import Json

# The routes, LiteLLM's calls and Langfuse's observations that ask no model for an answer.
_NO_CHAT = re.compile(
    r"(?i).*(?:embedding|moderation|image|speech|transcription|rerank).*|span|event|agent|tool|chain|retriever"
    r"|evaluator|guardrail"
)
_AS_BODIES = "Log such requests as plain bodies"
# What a log writes in the place of what it did not keep, and how to make it keep that.
_STEPS_BY_MARKER = {
    r"litellm_truncated": "Raise MAX_STRING_LENGTH_PROMPT_IN_DB in LiteLLM's environment, whose default is 2,048",
    r"truncated by litellm": "Export from a logger of LiteLLM's that keeps large payloads, such as s3_v2",
    r"redacted-by-litellm": "Turn off LiteLLM's turn_off_message_logging",
    r"REDACTED_BY_LITELL?M": "LiteLLM took a field's name for that of a secret. Export its logging payloads instead",
    r"\[(?:image|file|audio|json) omitted\]": "Unset LiteLLM's spend_logs_prompt_storage",
    r"\[base64_data truncated": _AS_BODIES,
    r"@@@langfuseMedia:": f"Langfuse stores media apart from the request. {_AS_BODIES}",
    r"<truncated due to size[^>]*>": "Raise LANGFUSE_MAX_EVENT_SIZE_BYTES, or upgrade Langfuse's SDK",
    r"<fully masked due to failed mask function>": "Mend the `mask` function of your Langfuse client",
    r"<not serializable [^>]*>": "Give Langfuse the messages as plain lists and dicts",
    r'(?i:\[truncated\]|<truncated>|\(truncated\))"': "Raise the exporter's limit on the length of a text",
}
# The tokens that a server's template may add to the messages.
_TOKENS_OF_A_TEMPLATE = 100
_MEDIA = re.compile(r'"type":"(?:input_)?(?:image|image_url|audio|file|document)"')


class NotWhole(Invalid):
    """A row's request cannot be asked as it was.

    Attributes:
        cause: Why not, as a clause.
        step: What to change so that such rows can be, as a sentence without its full stop.
    """

    def __init__(self, cause: str, step: str) -> None:
        super().__init__(f"{cause}. {step}")
        self.cause = cause
        self.step = step


def refuse_an_unknown_kind(kind: object) -> None:
    """Raise unless this kind of call is known to ask for no answer. Skipping any other could hide a model's answers."""
    if not _NO_CHAT.fullmatch(str(kind)):
        raise NotWhole(f"a call of the kind {str(kind)[:50]!r} cannot be audited", "Take such rows out of the file")


def require_no_marker(logged: Any) -> None:
    """Raise if a log has written a marker in the place of a part of this."""
    text = msgspec.json.encode(logged).decode()
    for marker, step in _STEPS_BY_MARKER.items():
        if found := re.search(marker, text):
            raise NotWhole(f"the log left out a part of the request ({found[0].strip(chr(34))})", step)


def require_all_tokens(body: Json, prompt_tokens: Any, step: str) -> None:
    """Raise if the model read more tokens than the body can hold, where a log drops text and leaves no marker.

    That happens to a system prompt, and to the earlier turns that a Responses server keeps.
    """
    text = msgspec.json.encode(body).decode()
    has_instructions = "system" in body or re.search(r'"role":"(?:system|developer)"', text)
    may_lack_text = body.get("url") == RESPONSES or not has_instructions
    # Media and a server's own tools cost tokens that no text shows.
    if not (may_lack_text and isinstance(prompt_tokens, int | float)) or _MEDIA.search(text) or body.get("tools"):
        return
    letters = len(re.findall(r"[A-Za-z ]", text))
    most_tokens = letters / 3 + (len(text.encode()) - letters) + _TOKENS_OF_A_TEMPLATE
    if prompt_tokens > most_tokens:
        raise NotWhole("the model read more tokens than the log holds, such as a system prompt or earlier turns", step)
