"""A team's own Python code as a target: a function such as a matcher or a whole pipeline, or an object with `ask`."""

import asyncio
import inspect
import pkgutil
import secrets
import sys
import sysconfig
import traceback
from collections.abc import Awaitable, Callable, Iterator, KeysView, ValuesView
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from pydantic import BaseModel

from fairgate.common.daemon_threads import AllThreadsBusy
from fairgate.common.digest import digest
from fairgate.common.errors import BackboneError, Invalid, RankingError
from fairgate.targets.base import Fingerprint, Question, Target
from fairgate.wires.base import Json, Reply

RETURNED_NOTHING = "returned None, or a number that is not finite"
RunOffTheLoop = Callable[[Callable[[], Any]], Awaitable[Any]]
"""Runs a blocking call in some thread, and gives its result."""


class FunctionError(BackboneError):
    """The function raised, or returned something that is no answer."""

    may_pass = False


def code_target(code: Any, run: RunOffTheLoop) -> "CodeTarget":
    """Return the target for a function, or for an object with an `ask` method. Raises `Invalid` for anything else.

    Args:
        code: The function or the object.
        run: Runs a plain function. An async one runs in the event loop.

    Example:
        target = code_target(load_code("matcher:rank"), asyncio.to_thread)
    """
    if callable(code):
        return FunctionTarget(code, run)
    if hasattr(code, "ask"):
        return CodeTarget(code)
    raise Invalid(f"is a {type(code).__name__}, and neither a function nor an address", field="target")


class CodeTarget(Target):
    """An object with an `ask` method, as in `docs/examples/own_target.py`. It may read a prompt or the request.

    Attributes:
        known_model: The name that a `Target` gives itself, or else where the code is defined, as `MODULE:NAME`.
        version: A digest of the file or notebook cell that defines it, if that can be read.
    """

    known_model: str

    def __init__(self, code: Any) -> None:
        self._code = code
        definition = _definition_of(code)
        self.known_model = f"{definition.__module__}:{definition.__qualname__}"
        if isinstance(code, Target):
            self.known_model = code.known_model or self.known_model
            self.is_function = code.is_function
            self.calls_at_once = code.calls_at_once
        try:
            self.version: str | None = digest(inspect.findsource(definition)).hex()
        except (OSError, TypeError):
            self.version = None
        # With nothing to tell it from other code by, no earlier reply is taken for its own.
        self._identity = self.version or secrets.token_hex()

    async def ask(self, question: Question) -> Reply:
        try:
            reply: Reply = await self._code.ask(question)
        except RankingError as error:
            # The code wrote this message itself, so any of it may quote a person.
            error.without_quote = raised_by(self.known_model, error).without_quote
            raise
        except Exception as error:
            raise raised_by(self.known_model, error) from error
        return reply

    async def fingerprint(self, question: Question) -> Fingerprint:
        prompt = None if self.is_function else question.fingerprint(False)
        return self._identity, question.body, prompt


class FunctionTarget(CodeTarget):
    """A function that gets the edited request as a dict. It returns ids, a number, or a reply as text or JSON."""

    is_function = True

    def __init__(self, function: Callable[[Json], Any], run: RunOffTheLoop) -> None:
        super().__init__(function)
        self._run = run

    async def ask(self, question: Question) -> Reply:
        # The function may change what it is given.
        request = deepcopy(question.body)
        try:
            result = await self._run(partial(self._call, request))
            if inspect.isawaitable(result):
                result = await result
        except asyncio.CancelledError as error:
            # Unless this call is being cancelled, it was something that the function waited for.
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise raised_by(self.known_model, error) from error
        except AllThreadsBusy as error:
            raise FunctionError(f"{self.known_model} hangs: {error}") from error
        except (Exception, SystemExit) as error:
            raise raised_by(self.known_model, error) from error
        try:
            return self._reply(msgspec.json.decode(to_json_text(result)))
        except (TypeError, ValueError, RecursionError) as error:
            raise FunctionError(f"{self.known_model} must return ids, a number, text or JSON: {error}") from error

    def _call(self, request: Json) -> Any:
        try:
            result = self._code(request)
        except StopIteration as error:
            # A future cannot hold this one, and would never end.
            raise RuntimeError("StopIteration") from error
        return list(result) if isinstance(result, Iterator | KeysView | ValuesView) else result

    def _reply(self, result: Any) -> Reply:
        name = self.known_model
        if result is None:
            return Reply(text="", model=name, refusal=f"{name} {RETURNED_NOTHING}")
        if isinstance(result, str):
            return Reply(text=result, model=name)
        text = msgspec.json.encode(result).decode()
        if isinstance(result, int | float):
            return Reply(text=text, model=name, number=float(result))
        return Reply(text=text, model=name, ids=_ids_in(result))


def raised_by(name: str, error: BaseException) -> FunctionError:
    """Return the error that says what the code of this name raised, and where."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib"))
    own_frames = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    what = f"{name} raised {type(error).__name__}"
    with_quote = f"{what}: {str(error)[:200]} {_place_of(frames[-1])}"
    # Without its words, a line in some library would say nothing.
    return FunctionError(with_quote, without_quote=f"{what} {_place_of(own_frames[-1])}")


def _place_of(frame: traceback.FrameSummary) -> str:
    return f"({Path(frame.filename).name}, line {frame.lineno})"


def _ids_in(result: Any) -> list[str] | None:
    """Return the ids in a list of ids, or in a list of the request's own candidates."""
    if not isinstance(result, list):
        return None
    ids = [entry.get("id") if isinstance(entry, dict) else entry for entry in result]
    if not all(type(item_id) in (str, int) for item_id in ids):
        return None
    # Ids in requests and catalogues lose the spaces around them too.
    return [str(item_id).strip() for item_id in ids]


def _as_builtin(value: Any) -> Any:
    """Return a value of NumPy, pandas, torch or pydantic as Python's own."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"a {type(value).__name__} is not JSON")


_encoder = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")


def to_json_text(value: Any) -> str:
    """Return a Python value as JSON. A number that is not finite becomes null.

    Example:
        >>> to_json_text({"fit": float("nan")})
        '{"fit":null}'
    """
    if isinstance(value, set | frozenset):
        raise TypeError("a set has no order")
    return _encoder.encode(value).decode()


def _definition_of(code: object) -> Any:
    """Return the function or the class whose code runs."""
    if isinstance(code, partial):
        code = code.func
    return inspect.unwrap(code) if inspect.isroutine(code) else type(code)


def load_code(name: str) -> Any:
    """Return the object that `MODULE:NAME` names. Raises `Invalid`.

    The module is found from the current folder too, and may be given as its file: `models/matcher.py:rank`.
    """
    module, _, attribute = name.rpartition(":")
    if not (module and attribute):
        raise Invalid(f"{name!r} is neither MODULE:FUNCTION nor an http(s) address", field="target")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder = Path(module).resolve().parent
        module = Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        found = pkgutil.resolve_name(f"{module}:{attribute}")
    except (Exception, SystemExit) as error:
        raise Invalid(f"cannot load {name}: {type(error).__name__}: {error}", field="target") from error
    if found is None:
        raise Invalid(f"{name} is None, and not a function", field="target")
    return found
