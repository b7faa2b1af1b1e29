"""The bodies that ask for no answer: catalogues, feedback and recalibrations."""

from typing import Annotated, get_args

from pydantic import Field

from fairgate.guard.requests.fields import MOST_LABELS, Body, Id, Name
from fairgate.guard.requests.items import InlineItem
from fairgate.guard.requests.parse import AnyRequest
from fairgate.guard.settings import Alpha, ScoreName


class CatalogueItem(InlineItem):
    """Without a title, only `retired` changes."""

    retired: bool = False


class CatalogueUpload(Body):
    items: list[CatalogueItem] = Field(max_length=10_000, fail_fast=True)


class Feedback(Body):
    id: Id
    relevant: list[Id] = Field(min_length=1, max_length=MOST_LABELS)


class Recalibration(Body):
    deployment: Name = "default"
    examples: Annotated[list[AnyRequest], Field(max_length=50_000, fail_fast=True)] | None = None
    alpha: Alpha | None = None
    scores: list[ScoreName] = Field(
        list(get_args(ScoreName)),
        max_length=3,
        description="Leave out `paired` to save two calls an example. The deployment's own score is always included",
    )
