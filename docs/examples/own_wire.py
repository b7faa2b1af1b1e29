"""A wire for `POST /v1/completions`, which takes one `prompt`. Its errors and its events are those of a chat."""

from collections.abc import Sequence

import msgspec

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, OpenBody, Reply
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.outline import KEPT, Outline, Said, Unchecked


class CompletionBody(OpenBody):
    prompt: str


class Completions(OpenAIChat):
    name = "completion"
    path = "/completions"
    body_model = CompletionBody
    conversation_field = "prompt"

    def recognises(self, body: Json) -> bool:
        return isinstance(body.get("prompt"), str)

    def outline(self, body: Json) -> Outline:
        return {"prompt": Said("user"), "model": KEPT, "prompt_embeds": Unchecked("it is not text", "media")}

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        return body | {"prompt": f"{instruction}\n\n{body['prompt']}"} if instruction else body

    def conversation(self, body: Json) -> object:
        return body["prompt"]

    def read(self, reply: bytes, body: Json) -> Reply:
        try:
            whole = msgspec.json.decode(reply)
            first, *others = whole["choices"]
            is_cut_off = first.get("finish_reason") == "length"
            return Reply(
                text=first["text"],
                model=whole.get("model", ""),
                body=whole,
                holds_more=bool(others),
                is_cut_off=is_cut_off,
            )
        except (ValueError, LookupError, TypeError) as error:
            raise BackboneError("the backbone's reply is not a completion") from error

    def write(self, text: str, model: str) -> Json:
        return {"object": "text_completion", "model": model, "choices": [{"text": text, "finish_reason": "stop"}]}

    def joined(self, chunks: Sequence[Json]) -> Json:
        text = "".join(choice["text"] for chunk in chunks for choice in chunk["choices"])
        return self.write(text, chunks[0].get("model", ""))

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        return [reply]
