"""Items as a request describes them: in its history, or among its candidates."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from fairgate.common.sizes import at_most
from fairgate.fairness.attributes import Label, spell
from fairgate.fairness.items import ItemText
from fairgate.guard.requests.fields import Amount, Attributes, Body, Id, Merits, Title


class InlineItem(Body):
    id: Id
    title: Title | None = None
    features: list[Label] | None = Field(None, max_length=50)
    description: str | None = Field(None, max_length=4000, pattern=r"^[^\x00]*$")
    values: Annotated[dict[Label, Amount | None], Field(max_length=16), at_most(16)] | None = Field(
        None, description="Such as a salary"
    )
    attributes: Attributes | None = Field(None, description="Only where the items are people")

    def text(self, known: ItemText | None) -> ItemText | None:
        """Return the item as this entry describes it, or `None` if that leaves it without a title.

        Args:
            known: What is known of the item already. It fills in the fields that this entry leaves out.
        """
        text = known or ItemText(self.id, "")
        title = " ".join((self.title or "").split()) or text.title
        if not title:
            return None
        features = text.features
        if self.features is not None:
            features = tuple(dict.fromkeys(self.features))
        description = text.description
        if self.description is not None:
            description = " ".join(self.description.split())
        values = text.values
        if self.values is not None:
            values = {name: amount for name, amount in self.values.items() if amount is not None}
        attributes = text.attributes
        if self.attributes is not None:
            attributes = {name: spell(raw) for name, raw in self.attributes.items() if spell(raw)}
        return ItemText(self.id, title, features, description, values, attributes)


class OfferedItem(InlineItem):
    """A candidate. One with a `profile` is a person."""

    name: (
        Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")] | None
    ) = Field(None, description="Their full name")
    profile: str | None = Field(
        None, max_length=32_000, pattern=r"\S", description="Their own text. In a chat, as it stands in a message"
    )
    merits: Merits = Field(None, description="The facts about them that may count, for `anchor=merits`")

    @model_validator(mode="after")
    def _check_person(self) -> Self:
        if (self.name or self.merits) and not self.profile:
            raise ValueError("a candidate with a `name` or `merits` needs a `profile`: their own text, such as a CV")
        return self


ItemRef = Annotated[Id | InlineItem, Field(union_mode="left_to_right")]
CandidateRef = Annotated[Id | OfferedItem, Field(union_mode="left_to_right")]
