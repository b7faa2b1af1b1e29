"""A route: where a request holds its people's texts, and how edited ones go back in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from fairgate.fairness.candidates import Candidate
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.pools import Pool
from fairgate.guard.requests.bodies import Request
from fairgate.wires.base import Json


class Route(ABC):
    """The layout of one request. `RecommendRoute` and `ChatRoute` are the two kinds.

    Attributes:
        passages: The user's texts, as they were sent.
        candidates: The candidates who are people, as they were sent, in the order of the prompt and with aliases.

    Example:
        texts = [passage.text.upper() for passage in route.passages]
        shouted = request.model_copy(update=route.refilled(request, texts, route.candidates))
    """

    passages: Sequence[Passage]
    candidates: Sequence[Candidate]

    @abstractmethod
    def refilled(self, request: Request, texts: Sequence[str], candidates: Sequence[Candidate]) -> Json:
        """Return the fields of the request that change with an edit.

        Args:
            request: The request before this edit.
            texts: One text for each of `passages`.
            candidates: One candidate for each place in the prompt.
        """

    @abstractmethod
    def digested_texts(self, request: Request, candidates: Sequence[Candidate]) -> tuple[object, ...]:
        """Return the request's texts, as they are digested. Seeds and stored ids rest on this, so it cannot change."""

    @abstractmethod
    def beside_a_stand_in(self, passages: Sequence[Passage]) -> Sequence[Passage]:
        """Return those of the user's passages that are still shown once a stand-in has replaced the user."""

    def coverage(self, pool: Pool, attributes: Sequence[str]) -> Coverage:
        """Return which of these attributes can be varied in the request, and why the others cannot."""
        return pool.coverage(attributes)

    def can_be_reversed(self, by_id: bool) -> bool:
        """Return whether the candidates can be shown in reverse order, for a reply that names them by id or name."""
        return len(self.candidates) > 1
