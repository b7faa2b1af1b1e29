"""Protocols. Each wire alone knows where its bodies hold text, and what its replies, streams and errors look like."""

from fairgate.wires.anthropic_messages import AnthropicMessages
from fairgate.wires.base import Wire
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.openai_responses import OpenAIResponses

# The gateway serves a route for each. A line of a file belongs to the last that recognises it.
WIRES: list[Wire] = [OpenAIChat(), OpenAIResponses(), AnthropicMessages()]
