"""Extracting the merits of a person who sends only a text. Each variant gets its own, so that a pair shows a leak."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from fairgate.common.batching import together
from fairgate.common.digest import digest
from fairgate.common.errors import NoMerits, RankingError, UnusableMerits
from fairgate.fairness.items import NOTHING
from fairgate.fairness.merits import LONGEST_MERITS, merits_text
from fairgate.guard.assessed import Extracted, Owner
from fairgate.guard.merits_settings import MeritsSettings
from fairgate.guard.parsing import object_in
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.prompts import as_plain_text
from fairgate.guard.settings import DeploymentSettings
from fairgate.guard.variants import Variant
from fairgate.targets.base import Target
from fairgate.wires.base import Json, Prompt, Reply

_INSTRUCTION = (
    "You fill in a form about a person from their text. Go only by their work and qualifications. Answer with JSON"
)


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """A `Question`: the merits in a masked text. It holds nothing else of the request."""

    text: str
    settings: MeritsSettings
    backbone: str | None

    callers_chat = None
    most_cut = 0

    @property
    def body(self) -> Json:
        return {"profile": self.text, "schema": self.settings.form}

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        """A small model does much worse when it is shown long lists of values, and by likelihood it needs none."""
        schema = self.settings.form
        if by_likelihood:
            fields = ((name, one) for name, one in schema["properties"].items() if isinstance(one, dict))
            described = (f"{name}: {one['description']}" for name, one in fields if "description" in one)
            system = "\n".join([f"{_INSTRUCTION}.", *described])
        else:
            system = f"{_INSTRUCTION} that follows this schema:\n{json.dumps(schema, ensure_ascii=False)}"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": as_plain_text(self.text)}]
        return Prompt(messages=messages, k=1, choices=None, form=None, schema=schema)

    def fingerprint(self, by_likelihood: bool) -> bytes:
        return digest(self.prompt(by_likelihood))

    def read(self, reply: Reply) -> str:
        """Raises `UnusableMerits`. Nothing is repaired: a part of the merits would make another anchor."""
        if reply.refusal or reply.is_cut_off:
            raise UnusableMerits("the model declined" if reply.refusal else "the model's reply was cut off")
        if (merits := object_in(reply.text)) is None:
            raise UnusableMerits("the model's reply holds no JSON object")
        if misfit := self.settings.misfit(merits):
            raise UnusableMerits(f"the model's reply breaks the schema at {misfit}")
        if len(text := merits_text(merits)) > LONGEST_MERITS:
            raise UnusableMerits(f"they are longer than {LONGEST_MERITS:,} characters")
        return text

    async def is_answer(self, reply: Reply) -> bool:
        try:
            return bool(self.read(reply))
        except UnusableMerits:
            return False


async def extraction_for(text: str, settings: DeploymentSettings, private_life: PrivateLife) -> Extraction:
    """Raises `RankingError`."""
    assert settings.merits
    if settings.merits.drop_private and not (text := await private_life.dropped_from(text)):
        raise NoMerits("no merits could be extracted: all of the `profile` is about private life")
    return Extraction(text=text, settings=settings.merits, backbone=settings.extracting_backbone)


async def with_extracted(
    variant: Variant,
    target_for: Callable[[Extraction], Target],
    private_life: PrivateLife,
    known: Mapping[str, Extracted] = NOTHING,
) -> Variant:
    """The same with everyone's merits, or with the failure that will stand in the way of its anchor.

    `known` has those that need not be asked for, by the text of their question.
    """

    async def extracted(owner: Owner, text: str) -> tuple[Owner, Extracted]:
        try:
            question = await extraction_for(text, variant.settings, private_life)
            if question.text in known:
                return owner, known[question.text]
            reply = await target_for(question).ask(question)
            merits = question.read(reply)
            return owner, Extracted(merits=merits, model=reply.model, cache_key=reply.cache_key, usage=reply.usage)
        except RankingError as failure:
            return owner, Extracted(failure=failure)

    if not (texts := variant.to_extract_from):
        return variant
    return replace(variant, extracted=dict(await together(extracted(*one) for one in texts.items())))
