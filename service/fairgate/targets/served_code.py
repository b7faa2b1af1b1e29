"""A team's own code behind the gateway, with what a server would bring along: a deadline, a name, and chat replies."""

import asyncio
import inspect
import sys
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from fairgate.common.daemon_threads import DaemonThreads
from fairgate.common.digest import digest
from fairgate.common.errors import BackboneTimeout
from fairgate.targets.base import Question, RoutingTarget, Target
from fairgate.targets.own_code import FunctionError, code_target, load_code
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
        self._loaded = load_code(name)
        self._code = code_target(self._loaded, self._threads.run)
        self._deadline_s = deadline_s
        self.is_function = self._code.is_function
        self.calls_at_once = self._code.calls_at_once
        self._slots = asyncio.Semaphore(self.calls_at_once) if self.calls_at_once else nullcontext()
        self.known_model = _model_name(name, self._loaded, self._code.version)

    def target_for(self, question: Question | None) -> Target:
        return self._code

    async def model(self, question: Question | None = None) -> str:
        return self.known_model

    async def ask(self, question: Question) -> Reply:
        try:
            async with asyncio.timeout(self._deadline_s), self._slots:
                reply = await self._code.ask(question)
        except TimeoutError:
            raise BackboneTimeout(self._deadline_s) from None
        except FunctionError as error:
            # Errors reach logs, so they leave out an exception's words, which may quote a person.
            raise error.drop_quote() from None
        reply = replace(reply, model=self.known_model)
        if question.callers_chat and reply.body is None:
            return replace(reply, body=question.callers_chat.chat.wire.write(reply.text, reply.model))
        return reply

    async def close(self) -> None:
        self._threads.close()
        if isinstance(self._loaded, Target):
            await self._loaded.close()


def _model_name(name: str, code: object, version: str | None) -> str:
    """Return the name for records. It is the one that was given, as two objects may be made of the same code."""
    module, _, attribute = name.rpartition(":")
    if module.endswith(".py"):
        module = Path(module).stem
    own_name = code.known_model if isinstance(code, Target) else None
    model = own_name or f"{module}:{attribute}"
    # The code that runs may be a decorator's, from another file than the one that was named.
    try:
        named_file = inspect.getsource(sys.modules[module])
    except (KeyError, OSError, TypeError):
        named_file = None
    return f"{model}@{digest(version, named_file, size=4).hex()}"
