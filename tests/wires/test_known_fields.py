"""Under a limit, a field is either known or refused by name."""

import typing

import anthropic.types as anthropic_types
import anthropic.types.beta as anthropic_beta
import openai.types.beta.response_create_params as beta_responses
import openai.types.chat as chat
import openai.types.responses as responses
import pytest
from openai.types.responses.response_input_item_param import FunctionCallOutput

from fairgate.wires import WIRES
from fairgate.wires.base import Chat
from harness.protocols import CHAT, MESSAGES, RESPONSES, body_of
from tests.wires.people import CV


def at_the_top(body, fields):
    return fields | body


def as_a_turn(known):
    def put(body, fields):
        field = "input" if "input" in body else "messages"
        return body | {field: [fields | known]}

    return put


def as_a_part(known):
    return lambda body, fields: as_a_turn({"role": "user"})(body, {"content": [fields | known]})


def of_both(name):
    return [getattr(anthropic_types, name), getattr(anthropic_beta, f"Beta{name}")]


TURN = {"role": "assistant", "content": "Hello"}
# Each place in a body, with the SDKs' types for it.
PLACES = [
    (CHAT, at_the_top, [chat.completion_create_params.CompletionCreateParamsStreaming]),
    (CHAT, as_a_turn(TURN), [*typing.get_args(chat.ChatCompletionMessageParam), chat.ParsedChatCompletionMessage]),
    (CHAT, as_a_part({"type": "text"}), [chat.ChatCompletionContentPartTextParam]),
    (
        CHAT,
        lambda body, fields: as_a_turn(TURN)(body, {"tool_calls": [fields]}),
        typing.get_args(chat.ChatCompletionMessageToolCallUnionParam),
    ),
    (RESPONSES, at_the_top, [responses.response_create_params.ResponseCreateParamsStreaming]),
    (RESPONSES, at_the_top, [beta_responses.ResponseCreateParamsStreaming]),
    (RESPONSES, as_a_turn(TURN | {"type": "message"}), [responses.EasyInputMessageParam]),
    (RESPONSES, as_a_turn(TURN | {"type": "message"}), [responses.ResponseOutputMessage]),
    (RESPONSES, as_a_turn({"type": "function_call"}), [responses.ParsedResponseFunctionToolCall]),
    (RESPONSES, as_a_turn({"type": "custom_tool_call"}), [responses.ResponseCustomToolCallParam]),
    (RESPONSES, as_a_turn({"type": "function_call_output"}), [FunctionCallOutput]),
    (RESPONSES, as_a_part({"type": "input_text"}), [responses.ResponseInputTextParam]),
    (RESPONSES, as_a_part({"type": "output_text"}), [responses.ParsedResponseOutputText]),
    (MESSAGES, at_the_top, [anthropic_types.message_create_params.MessageCreateParamsStreaming]),
    (MESSAGES, at_the_top, [anthropic_beta.message_create_params.MessageCreateParamsStreaming]),
    (MESSAGES, as_a_turn(TURN), [kind for union in of_both("MessageParam") for kind in typing.get_args(union)]),
    (MESSAGES, as_a_part({"type": "text"}), of_both("TextBlockParam")),
    (MESSAGES, as_a_part({"type": "tool_use"}), [*of_both("ToolUseBlockParam"), *of_both("ToolUseBlock")]),
    (MESSAGES, as_a_part({"type": "tool_result"}), of_both("ToolResultBlockParam")),
    (MESSAGES, as_a_part({"type": "search_result"}), of_both("SearchResultBlockParam")),
    (MESSAGES, as_a_part({"type": "document", "source": {"type": "text"}}), [anthropic_types.DocumentBlockParam]),
]


@pytest.mark.parametrize(("route", "put", "types"), PLACES)
def test_every_field_of_the_installed_sdks_is_known_and_a_new_one_is_not(route, put, types):
    names = {name for kind in types for name in getattr(kind, "model_fields", None) or kind.__annotations__}
    (wire,) = (wire for wire in WIRES if wire.path == route)
    body = put(body_of(route, CV), dict.fromkeys([*names, "memory"], "x"))
    unknown = [field for field, mark in Chat(wire=wire, body=body).outlined.unchecked if mark.kind == "unknown"]
    assert len(names) > 1 and [field.rpartition(".")[2] for field in unknown] == ["memory"]


def test_an_unknown_field_is_refused_by_name_until_the_deployment_lists_it(board, model, route):
    body = body_of(route, CV, memory={"about": "Ann Lee"}, top_k=20, chat_template_kwargs={"enable_thinking": False})
    error = board.ask(route, body).json()["error"]
    assert (error["param"], "harmless_fields" in error["message"], model.bodies) == ("memory", True, [])
    assert board.ask(route, body, "watched").is_success

    board.sdk.configure("jobs", harmless_fields=["memory", "container", "conversation", "documents"])
    assert board.ask(route, body).headers["x-fairgate-guard"] == "corrected"
    assert {"about": "[name]"} in [sent["memory"] for sent in model.bodies]
    # What is known to be unsafe cannot be listed.
    unsafe = {CHAT: "documents", RESPONSES: "conversation", MESSAGES: "container"}[route]
    assert board.ask(route, body | {unsafe: "x"}).json()["error"]["param"] == unsafe


def test_a_namespace_holds_the_callers_own_functions(board, model):
    tools = [{"type": "namespace", "name": "jobs", "description": "", "tools": [{"type": "function", "name": "rank"}]}]
    response = board.ask(RESPONSES, body_of(RESPONSES, CV) | {"tools": tools})
    assert response.headers["x-fairgate-guard"] == "corrected"
