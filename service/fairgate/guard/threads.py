"""Reading a long request in a thread, as it would hold up every other request."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from fairgate.guard.requests import ChatRequest, Request
from fairgate.guard.variants import Variant

P = ParamSpec("P")
T = TypeVar("T")

# This many characters of nothing but cues take about 10 ms.
_LONGEST_ON_THE_LOOP = 2000


class RequestReader:
    """Does the work on one request's texts."""

    def __init__(self, request: Request) -> None:
        # A chat without candidates has the catalogue's names indexed, and each person of a pool is read apart.
        is_open_chat = isinstance(request, ChatRequest) and request.candidates is None
        self._takes_long = is_open_chat or bool(request.people) or request.text_length > _LONGEST_ON_THE_LOOP

    async def run(self, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        return await asyncio.to_thread(work, *arguments, **named) if self._takes_long else work(*arguments, **named)

    async def read(self, make: Callable[P, Variant], /, *arguments: P.args, **named: P.kwargs) -> Variant:
        """The variant that `make` gives. It keeps its readings, so that nothing later takes long."""

        def made_and_read() -> Variant:
            variant = make(*arguments, **named)
            _ = variant.content, variant.coverage, variant.to_extract_from
            if "anchor" in variant.settings.needed_answers:
                _ = variant.anchor.content
            return variant

        return await self.run(made_and_read)
