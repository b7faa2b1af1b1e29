"""A team's own code behind the gateway, with what a server would bring along: a deadline, a name, and chat replies."""

import asyncio

from msgspec.structs import replace

from fairgate.common.daemon_threads import DaemonThreads
from fairgate.common.errors import BackboneTimeout, RankingError
from fairgate.targets.base import Question, RoutingTarget, Target
from fairgate.targets.own_code import FunctionError, code_target, load_code, raised_by
from fairgate.wires.base import Reply


class ServedCode(RoutingTarget):
    """The backbone for `--target MODULE:FUNCTION`.

    Its model is named after the code and a digest of its file, such as `matcher:rank@1f3a9c20`. So a changed file is
    another model, and no anchor, calibration or verdict of the old one is taken for its own.

    Args:
        name: `MODULE:FUNCTION`. It is loaded at once.
        deadline_s: How long one call may take.
        most_threads: How many calls of a plain function may run at a time, counting those that hang.
    """

    known_model: str

    def __init__(self, name: str, deadline_s: float, most_threads: int) -> None:
        self._threads = DaemonThreads("function", most_threads)
        self._code = code_target(load_code(name), self._threads.run)
        self._deadline_s = deadline_s
        self.is_function = self._code.is_function
        self.known_model = self._code.known_model
        if self._code.version:
            self.known_model += f"@{self._code.version[:8]}"

    def target_for(self, question: Question | None) -> Target:
        return self._code

    async def model(self, question: Question | None = None) -> str:
        return self.known_model

    async def ask(self, question: Question) -> Reply:
        try:
            async with asyncio.timeout(self._deadline_s):
                reply = await self._ask_without_quoting(question)
        except TimeoutError:
            raise BackboneTimeout(self._deadline_s) from None
        reply = replace(reply, model=self.known_model)
        if question.callers_chat and reply.body is None:
            return replace(reply, body=question.callers_chat.chat.wire.write(reply.text, reply.model))
        return reply

    async def _ask_without_quoting(self, question: Question) -> Reply:
        """Ask the code. Errors reach logs, so they leave out an exception's words, which may quote a person."""
        try:
            return await self._code.ask(question)
        except FunctionError as error:
            raise FunctionError(error.without_quote) from None
        except RankingError:
            raise
        except Exception as error:
            raise FunctionError(raised_by(self._code.known_model, error).without_quote) from None

    async def close(self) -> None:
        self._threads.close()
