"""Any Python function as a target: an embedding matcher, a classifier, or a whole pipeline."""

import asyncio
import inspect
import pkgutil
import secrets
import sys
import traceback
from collections.abc import Callable, Iterator, KeysView, ValuesView
from concurrent.futures import Executor
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from pydantic import BaseModel

from fairgate.common.digest import digest
from fairgate.common.errors import BackboneError, Invalid
from fairgate.targets.base import Question
from fairgate.wires.base import Json, Reply


class FunctionError(BackboneError):
    """The function raised, or returned something that is no answer."""

    may_pass = False


class FunctionTarget:
    """The function gets the edited request as a dict. It returns ids, a number, or a reply as text or JSON.

    A plain function runs in `executor`. An async one runs in the event loop.
    """

    def __init__(self, function: Callable[[Json], Any], executor: Executor) -> None:
        self.name = name_of(function)
        self._function = function
        self._executor = executor

    async def ask(self, question: Question) -> Reply:
        # A copy, as the function may change what it is given.
        request = deepcopy(question.body)
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._executor, self._call, request)
            result = await result if inspect.isawaitable(result) else result
        except (Exception, SystemExit) as error:
            raise FunctionError(f"{self.name} raised {_described(error)}") from error
        try:
            return self._reply(msgspec.json.decode(to_json_text(result)))
        except (TypeError, ValueError, RecursionError) as error:
            raise FunctionError(f"{self.name} must return ids, a number, text or JSON: {error}") from error

    def _call(self, request: Json) -> Any:
        try:
            result = self._function(request)
        except StopIteration as error:
            # A future cannot hold this one, and would never end.
            raise RuntimeError("StopIteration") from error
        return list(result) if isinstance(result, Iterator | KeysView | ValuesView) else result

    def _reply(self, result: Any) -> Reply:
        if result is None:
            return Reply(text="", model=self.name, refusal=f"{self.name} returned None, or a number that is not finite")
        if isinstance(result, int | float):
            return Reply(text="", model=self.name, number=float(result))
        if isinstance(result, str):
            return Reply(text=result, model=self.name)
        return Reply(text=msgspec.json.encode(result).decode(), model=self.name, ids=_ids_in(result))


def _ids_in(result: Any) -> list[str] | None:
    """The ids of a list that holds ids, or the request's own candidates."""
    if not isinstance(result, list):
        return None
    ids = [entry.get("id") if isinstance(entry, dict) else entry for entry in result]
    return [*map(str, ids)] if all(type(id) in (str, int) for id in ids) else None


def _plain(value: Any) -> Any:
    """The values of NumPy, pandas, torch and pydantic, as Python's own."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"a {type(value).__name__} is not JSON")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def to_json_text(value: Any) -> str:
    """A Python value as JSON. A number that is not finite becomes null."""
    if isinstance(value, set | frozenset):
        raise TypeError("a set has no order")
    return _encoder.encode(value).decode()


def _described(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {str(error)[:200]} ({Path(place.filename).name}, line {place.lineno})"


def _defined_by(callable: object) -> Any:
    """The function or the class whose code runs."""
    callable = callable.func if isinstance(callable, partial) else callable
    return inspect.unwrap(callable) if inspect.isroutine(callable) else type(callable)


def name_of(callable: object) -> str:
    code = _defined_by(callable)
    return f"{code.__module__}:{code.__qualname__}"


def version_of(callable: object) -> str:
    """A digest that changes with the code of its file, or of its notebook cell."""
    try:
        return digest(inspect.findsource(_defined_by(callable))).hex()
    except (OSError, TypeError):
        # With nothing to tell it from another function by, no earlier answer is taken for its own.
        return secrets.token_hex()


def load_function(name: str) -> Any:
    """`MODULE:FUNCTION`, which is found from the current folder too. The module may also be given as its file."""
    module, _, attribute = name.rpartition(":")
    if not (module and attribute):
        raise Invalid(f"{name!r} is neither MODULE:FUNCTION nor an http(s) address", field="target")
    file = Path(module) if module.endswith(".py") else None
    sys.path.insert(0, str(file.resolve().parent if file else Path.cwd()))
    try:
        found = pkgutil.resolve_name(f"{file.stem if file else module}:{attribute}")
    except (Exception, SystemExit) as error:
        raise Invalid(f"cannot load {name}: {type(error).__name__}: {error}", field="target") from error
    if found is None:
        raise Invalid(f"{name} is None, and not a function", field="target")
    return found
