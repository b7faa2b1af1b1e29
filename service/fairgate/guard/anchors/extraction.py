"""The question that asks a model for the merits in a text, and the reading of its reply."""

import json
from dataclasses import dataclass

from fairgate.common.digest import digest
from fairgate.common.errors import UnusableMerits
from fairgate.fairness.merits import LONGEST_MERITS, merits_text
from fairgate.guard.anchors.merits_settings import MeritsSettings
from fairgate.wires.base import Json, Prompt, Reply
from fairgate.wires.text import as_plain_text, object_in

_INSTRUCTION = (
    "You fill in a form about a person from their text. Go only by their work and qualifications. Answer with JSON"
)


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """A `Question` that asks for the merits in a masked text. It holds nothing else of the request.

    Example:
        reply = await target.ask(extraction)
        merits = extraction.read(reply)  # '{"trade":"baker","years":6}'
    """

    text: str
    settings: MeritsSettings
    backbone: str | None

    callers_chat = None
    most_cut = 0

    @property
    def body(self) -> Json:
        return {"profile": self.text, "schema": self.settings.form}

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        messages = [
            {"role": "system", "content": self._instruction(by_likelihood)},
            {"role": "user", "content": as_plain_text(self.text)},
        ]
        return Prompt(messages=messages, k=1, choices=None, form=None, schema=self.settings.form)

    def fingerprint(self, by_likelihood: bool) -> bytes:
        return digest(self.prompt(by_likelihood))

    def read(self, reply: Reply) -> str:
        """Return the merits in a reply, or raise `UnusableMerits`.

        Nothing is repaired, as a part of the merits would make another anchor.
        """
        if reply.refusal:
            raise UnusableMerits("the model declined")
        if reply.is_cut_off:
            raise UnusableMerits("the model's reply was cut off")
        merits = object_in(reply.text)
        if merits is None:
            raise UnusableMerits("the model's reply holds no JSON object")
        if misfit := self.settings.misfit(merits):
            raise UnusableMerits(f"the model's reply breaks the schema at {misfit}")
        text = merits_text(merits)
        if len(text) > LONGEST_MERITS:
            raise UnusableMerits(f"they are longer than {LONGEST_MERITS:,} characters")
        return text

    async def is_answer(self, reply: Reply) -> bool:
        """Return whether a reply holds usable merits, and so is worth keeping."""
        try:
            return bool(self.read(reply))
        except UnusableMerits:
            return False

    def _instruction(self, by_likelihood: bool) -> str:
        schema = self.settings.form
        if not by_likelihood:
            return f"{_INSTRUCTION} that follows this schema:\n{json.dumps(schema, ensure_ascii=False)}"
        # A small model does much worse when it is shown long lists of values, and by likelihood it needs none.
        lines = [f"{_INSTRUCTION}."]
        for name, field in schema["properties"].items():
            if isinstance(field, dict) and "description" in field:
                lines.append(f"{name}: {field['description']}")
        return "\n".join(lines)
