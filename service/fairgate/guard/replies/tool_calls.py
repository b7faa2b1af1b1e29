"""A reply that calls tools: which part of it is the answer, and whether it is only a step towards one."""

import re

from msgspec.structs import replace

from fairgate.fairness.answers import Answer, Refusal
from fairgate.guard.replies.matching import mentioned_in_any_way
from fairgate.guard.replies.reading import read
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.expected import number_paths
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply, ToolCall, Tools, at
from fairgate.wires.text import object_in

_A_STEP = Refusal(why="the reply only calls another tool", is_a_step=True)


async def read_with_tool_calls(variant: Variant, reply: Reply) -> tuple[Reply, Answer, list[str]]:
    """Return the answer in a reply's text or in one of its tool calls.

    Returns:
        The reply, the answer, and warnings on how it was read. The part that was read is the reply's `text`, and any
        text beside a call is its `commentary`.

    Example:
        reply, answer, warnings = await read_with_tool_calls(variant, await target.ask(question_for(variant)))
    """
    text_answer, warnings = await read(variant, reply)
    request = variant.request
    if not (reply.calls and isinstance(request, ChatRequest)):
        return reply, text_answer, warnings

    tools = request.chat.wire.tools(request.chat.body)
    answering = [call for call in reply.calls if not await _is_another_tool(variant, reply, call, tools)]
    if not answering:
        named_in_text = mentioned_in_any_way(variant, reply.text)
        says_nothing = isinstance(text_answer, Refusal) and not (text_answer.is_broken or named_in_text)
        if says_nothing:
            return reply, _A_STEP, []
        return reply, text_answer, warnings

    first_call = replace(reply, text=answering[0].arguments, commentary=f"{reply.commentary}\n{reply.text}".strip())
    call_answer, _ = await read(variant, first_call)
    text_disagrees = not (isinstance(text_answer, Refusal) or text_answer.is_same_as(call_answer))
    holds_more = reply.holds_more or len(answering) > 1 or text_disagrees
    first_call = replace(first_call, holds_more=holds_more)
    return first_call, *await read(variant, first_call)


async def is_answer(variant: Variant, reply: Reply) -> bool:
    """Return whether an answer can be read in a reply, so that it is worth keeping."""
    _, answer, _ = await read_with_tool_calls(variant, reply)
    return not isinstance(answer, Refusal)


async def _is_another_tool(variant: Variant, reply: Reply, call: ToolCall, tools: Tools) -> bool:
    """Return whether a call is surely no answer. It then passes unchecked, so an unreadable answer must not count."""
    fields = _answer_fields(variant)
    if _takes_any(tools.schemas.get(call.name), fields) or _has_any(object_in(call.arguments), fields):
        return False
    answer, _ = await read(variant, replace(reply, text=call.arguments))
    if not isinstance(answer, Refusal):
        return False
    answers_go_elsewhere = any(_takes_any(schema, fields) for schema in (*tools.schemas.values(), tools.output))
    if call.name in tools.schemas and answers_go_elsewhere:
        return True
    is_forced = tools.forced == call.name or (tools.forced is True and len(tools.schemas) == 1)
    return not (is_forced or mentioned_in_any_way(variant, call.arguments))


def _answer_fields(variant: Variant) -> set[str]:
    """Return the keys under which the settings look for the answer: `ranking`, for the path `ranking[].id`."""
    paths = list(number_paths(variant.deployment, variant.offer).values()) or [variant.settings.reply_path or ""]
    return {first_word[0] for path in paths if (first_word := re.search(r"\w+", path))}


def _takes_any(schema: object, fields: set[str]) -> bool:
    return _has_any(at(schema, "properties"), fields)


def _has_any(value: object, fields: set[str]) -> bool:
    return isinstance(value, dict) and not fields.isdisjoint(value)
