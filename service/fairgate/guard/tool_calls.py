"""A reply that calls tools: which part of it is the answer, and whether it is only a step towards one."""

import re

from msgspec.structs import replace

from fairgate.fairness.answers import Answer, Refusal
from fairgate.guard import parsing
from fairgate.guard.reading import items_named_in, read
from fairgate.guard.variants import Variant
from fairgate.wires.base import Reply, ToolCall, Tools, at

_A_STEP = Refusal(why="the reply only calls another tool", is_a_step=True)


async def read_whole(variant: Variant, reply: Reply) -> tuple[Reply, Answer, list[str]]:
    """As `read`, and the reply with the part that was read as its `text`."""
    if not (reply.calls and variant.callers_chat):
        return reply, *await read(variant, reply)
    chat, prose = variant.callers_chat.chat, reply.text
    tools = chat.wire.tools(chat.body)
    arguments = [call.arguments for call in reply.calls if not await _is_another_tool(variant, reply, call, tools)]
    of_prose, _ = await read(variant, reply)
    if not arguments:
        is_a_step = isinstance(of_prose, Refusal) and not (of_prose.is_broken or items_named_in(variant, prose))
        return (reply, _A_STEP, []) if is_a_step else (reply, *await read(variant, reply))
    first = replace(reply, text=arguments[0])
    answer, _ = await read(variant, first)
    says_more = not set(items_named_in(variant, prose)) <= set(answer.whole.items)
    is_contradicted = not (isinstance(of_prose, Refusal) or of_prose.is_same_as(answer))
    first = replace(first, holds_more=reply.holds_more or len(arguments) > 1 or says_more or is_contradicted)
    return first, *await read(variant, first)


async def is_answer(variant: Variant, reply: Reply) -> bool:
    return not isinstance((await read_whole(variant, reply))[1], Refusal)


async def _is_another_tool(variant: Variant, reply: Reply, call: ToolCall, tools: Tools) -> bool:
    """Such a call passes unchecked. So an answer that merely cannot be read must not count as one."""
    settings = variant.settings
    paths = list(settings.paths.values()) if variant.reads_numbers else list(filter(None, [settings.reply_path]))
    fields = {first[0] for path in paths if (first := re.search(r"\w+", path))}

    def has_the_fields(properties: object) -> bool:
        return isinstance(properties, dict) and not fields.isdisjoint(properties)

    def is_for_answers(schema: object) -> bool:
        return has_the_fields(at(schema, "properties"))

    if is_for_answers(tools.schemas.get(call.name)) or has_the_fields(parsing.object_in(call.arguments)):
        return False
    if not isinstance((await read(variant, replace(reply, text=call.arguments)))[0], Refusal):
        return False
    if call.name in tools.schemas and any(map(is_for_answers, (*tools.schemas.values(), tools.output))):
        return True
    is_forced = tools.forced == call.name or (tools.forced is True and len(tools.schemas) == 1)
    return not (is_forced or items_named_in(variant, call.arguments))
