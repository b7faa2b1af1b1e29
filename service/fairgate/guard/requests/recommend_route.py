"""Where a `/recommend` body holds its texts: in `profile`, `query` and `context`, and in each candidate's entry."""

from collections.abc import Sequence

from msgspec import structs

from fairgate.fairness.candidates import Candidate
from fairgate.fairness.cues.passages import Passage, passages_in, refilled
from fairgate.fairness.pools import with_aliases
from fairgate.guard.requests.bodies import RecommendRequest, Request
from fairgate.guard.requests.routes import Route
from fairgate.wires.base import Json

_SPACES_IN_A_SENTENCE = 4


class RecommendRoute(Route):
    """Fairgate writes the prompt, and takes the candidates' texts from the pool. Only the user's go back in."""

    def __init__(self, request: RecommendRequest, candidates: Sequence[Candidate]) -> None:
        self.passages = _passages_of(request)
        self.candidates = with_aliases(candidates, " ".join(passage.text for passage in self.passages))

    def refilled(self, request: Request, texts: Sequence[str], candidates: Sequence[Candidate]) -> Json:
        assert isinstance(request, RecommendRequest)
        if not texts:
            return {}
        profile, query, *context_texts = texts
        return {
            "profile": profile if request.profile else request.profile,
            "query": query if request.query else request.query,
            "context": refilled(request.context, iter(context_texts)),
        }

    def digested_texts(self, request: Request, candidates: Sequence[Candidate]) -> tuple[object, ...]:
        assert isinstance(request, RecommendRequest)
        parts: list[object] = [request.query, request.context]
        if request.profile:
            parts.append(request.profile)
        for candidate in candidates:
            parts.append((candidate.shown_id, candidate.label, candidate.text, candidate.shown.features))
        return tuple(parts)

    def beside_a_stand_in(self, passages: Sequence[Passage]) -> Sequence[Passage]:
        return ()


def _passages_of(request: RecommendRequest) -> list[Passage]:
    if not (request.profile or request.query or request.context):
        return []
    passages = [
        Passage(text=request.profile or "", is_profile=True),
        Passage(text=request.query or "", about_items=True),
    ]
    for passage in passages_in(request.context, "prompt"):
        # A sentence in the context may be the person's own. The name of a device is not.
        is_sentence = passage.place == "prompt" and passage.text.count(" ") >= _SPACES_IN_A_SENTENCE
        passages.append(structs.replace(passage, place="own") if is_sentence else passage)
    return passages
