"""A wire for `POST /v1/completions`, which takes one `prompt`. Its errors and its events are those of a chat."""

from collections.abc import Iterator, Sequence

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from fairgate.common.errors import BackboneError
from fairgate.fairness.cues.passages import Passage
from fairgate.wires.base import Json, Messages, Reply
from fairgate.wires.openai_chat import OpenAIChat


class CompletionBody(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)

    model: str | None = None
    prompt: str = Field(max_length=200_000)


class Completions(OpenAIChat):
    name = "completion"
    path = "/completions"
    body_model = CompletionBody

    def recognises(self, body: Json) -> bool:
        return "prompt" in body

    def passages(self, body: Json) -> list[Passage]:
        return [Passage(text=body["prompt"], about_items=True)]

    def with_texts(self, body: Json, texts: Iterator[str]) -> Json:
        return body | {"prompt": next(texts)}

    def unchecked(self, body: Json) -> Iterator[tuple[str, str]]:
        return ((name, "only the prompt is masked") for name in ("suffix", "prompt_embeds") if body.get(name))

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        return body | {"prompt": f"{instruction}\n\n{body['prompt']}"} if instruction else body

    def conversation(self, body: Json) -> object:
        return body["prompt"]

    def messages(self, body: Json) -> Messages:
        return [{"role": "user", "content": body["prompt"]}]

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
