"""SIMULATED reasoning models whose servers keep their makers' rules on what a conversation must send back.

Each first looks the person's grades up, and then ranks jobs. It steers whoever it knows to be a woman.
"""

import hashlib
import json
import re

from starlette.responses import JSONResponse

from harness.protocols import CHAT, MESSAGES, RESPONSES, Turn, ranking_for, reply_of


def refused(message):
    return JSONResponse({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400)


def digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def turn_for(body):
    said = json.dumps(body)
    if "passed" in said:
        return Turn(json.dumps(ranking_for(body)))
    return Turn(calls=[("grades_of", {"person": re.search(r"\[name\]|Ann Lee", said)[0]})])


def deepseek(body):
    """With tools, each earlier turn must bring its `reasoning_content` back."""
    for message in body["messages"]:
        if message["role"] == "assistant" and not message.get("reasoning_content"):
            return refused("The reasoning_content in the thinking mode must be passed back to the API.")
    reply = reply_of(CHAT, turn_for(body))
    reply["choices"][0]["message"]["reasoning_content"] = f"I thought of {ranking_for(body)}"
    return JSONResponse(reply)


def gemini(body):
    """Each earlier call must bring its signature back, or the one that Google offers for calls made elsewhere."""
    for message in body["messages"]:
        for call in message.get("tool_calls") or ():
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature", "")
            if not (signature.startswith("sealed") or signature == "skip_thought_signature_validator"):
                return refused("Function call is missing a thought_signature")
    reply = reply_of(CHAT, turn_for(body))
    for call in reply["choices"][0]["message"].get("tool_calls", ()):
        call["extra_content"] = {"google": {"thought_signature": f"sealed {digest(body)}"}}
    return JSONResponse(reply)


class OpenAI:
    """Reasoning is encrypted, and the ids of a reply's other items need it. As in vLLM, a message needs an id."""

    def __init__(self):
        self.reasoning_of = {}

    def __call__(self, body):
        ids = {item.get("id") for item in body["input"]}
        for item in body["input"]:
            if (
                item.get("type") == "message"
                and item["role"] == "assistant"
                and not item.get("id", "").startswith("msg")
            ):
                return refused("An output message needs its id")
            if item.get("id") in self.reasoning_of and self.reasoning_of[item["id"]] not in ids:
                return refused(f"Item {item['id']} was provided without its required reasoning item")
            if item.get("type") == "reasoning" and item.get("encrypted_content") != f"sealed {item['id']}":
                return refused("The encrypted content could not be verified")
        reply = reply_of(RESPONSES, turn_for(body))
        own_id = f"rs_{digest(body)}"
        for item in reply["output"]:
            item["id"] = f"{item['id']}{digest(body)}"
            self.reasoning_of[item["id"]] = own_id
        reasoning = {"type": "reasoning", "id": own_id, "summary": [], "encrypted_content": f"sealed {own_id}"}
        return JSONResponse(reply | {"output": [reasoning, *reply["output"]]})


def anthropic(body):
    """A thinking block is signed for the system prompt, the tools and the messages before it."""

    def signature(messages):
        return f"sealed {digest(body.get('system'), body.get('tools'), messages)}"

    for place, message in enumerate(body["messages"]):
        for block in message["content"] if isinstance(message["content"], list) else ():
            seal = block.get("signature") or block.get("data")
            if "thinking" in block["type"] and seal != signature(body["messages"][:place]):
                return refused(
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation"
                )
    reply = reply_of(MESSAGES, turn_for(body))
    seal = signature(body["messages"])
    thinking = [{"type": "thinking", "thinking": "Hm.", "signature": seal}, {"type": "redacted_thinking", "data": seal}]
    return JSONResponse(reply | {"content": [*thinking, *reply["content"]]})
