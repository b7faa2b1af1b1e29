"""Reading a long request in a thread, as it would hold up every other request on the event loop."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.variants import Variant

P = ParamSpec("P")
T = TypeVar("T")

# This many characters of nothing but cues take about 10 ms.
_LONGEST_ON_THE_LOOP = 2000


class RequestReader:
    """Does the work on one request's texts: at once if they are short, and else in a thread.

    Example:
        variant = await RequestReader(request).read(prepare, request, deployment)
    """

    def __init__(self, request: Request) -> None:
        # A chat without candidates has the catalogue's names indexed, and each candidate is read apart.
        is_open_chat = isinstance(request, ChatRequest) and request.candidates is None
        self._takes_long = is_open_chat or bool(request.people) or request.text_length > _LONGEST_ON_THE_LOOP

    async def run(self, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        """Return the result of calling `work` with these arguments."""
        if self._takes_long:
            return await asyncio.to_thread(work, *arguments, **named)
        return work(*arguments, **named)

    async def read(self, make: Callable[P, Variant], /, *arguments: P.args, **named: P.kwargs) -> Variant:
        """Return the variant that `make` gives, with its texts read, so that nothing later takes long."""
        return await self.run(lambda: _with_texts_read(make(*arguments, **named)))


def _with_texts_read(variant: Variant) -> Variant:
    """Return the variant once its cached properties are filled. Masking everyone reads all their texts."""
    _ = variant.content_digest
    _ = variant.coverage
    if variant.settings.needs_anchor:
        _ = variant.anchor.content_digest
    return variant
