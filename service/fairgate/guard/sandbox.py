"""Jinja's sandbox keeps a template from Python's internals. This one also limits its time and its memory."""

import re
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from string import Formatter
from time import thread_time
from typing import Any

from jinja2 import ChainableUndefined, Template, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from fairgate.fairness import Item

_MOST_SECONDS = 0.25
_LONGEST_TEXT, _MOST_CHARACTERS, _WIDEST = 1_400_000, 10_000_000, 10_000
_COUNTED = "counted by Fairgate"
# One call of these can make far more than it is given, so they are checked beforehand.
_PADDING = frozenset(("center", "ljust", "rjust", "zfill", "to_bytes", "round", "batch", "slice"))
_REPEATING = frozenset(("join", "indent", "wordwrap", "expandtabs", "translate", "tojson", "urlize"))
_PERCENT_FIELD = re.compile(r"%(?:\([^)]{0,200}\))?([-# +\d.*]*)")


class Outgrown(Exception):
    pass


class _Allowance:
    def __init__(self) -> None:
        self._deadline, self._characters = thread_time() + _MOST_SECONDS, 0

    def count(self, made: Any = None) -> Any:
        if thread_time() > self._deadline:
            raise SecurityError(f"it takes longer than {_MOST_SECONDS} s")
        if isinstance(made, str | bytes | list | tuple | dict):
            self._characters += len(made)
            if len(made) > _LONGEST_TEXT or max(self._characters, _printed_length(made)) > _MOST_CHARACTERS:
                raise Outgrown
        return made


_allowance: ContextVar[_Allowance] = ContextVar("allowance")


@contextmanager
def allowance() -> Iterator[None]:
    """For one rendering. Outside it no filter runs, so none does while a template is compiled."""
    token = _allowance.set(_Allowance())
    try:
        yield
    finally:
        _allowance.reset(token)


def _printed_length(value: Any) -> int:
    """Roughly. A list that holds another many times is small in memory, until it is printed."""
    if isinstance(value, Item):
        return len(value.title) + len(value.description)
    if not isinstance(value, list | tuple | dict):
        return len(value) if isinstance(value, str | bytes) else 1
    _allowance.get().count()
    return 1 + sum(map(_printed_length, value.items() if isinstance(value, dict) else value))


def _check_growth(name: str, subject: Any, arguments: list[Any]) -> None:
    sizes = [abs(one) if isinstance(one, int) else _printed_length(one) for one in arguments]
    if name in _PADDING or name in _REPEATING:
        if any(isinstance(one, int) and abs(one) > _WIDEST for one in arguments):
            raise Outgrown
        turns = len(subject) if name == "join" and isinstance(subject, Sized) else _printed_length(subject)
        if name in _REPEATING and turns * max(sizes, default=0) > 10 * _MOST_CHARACTERS:
            raise Outgrown
    elif name == "replace" and len(arguments) > 1:
        turns = str(subject).count(str(arguments[0]))
        if turns * _printed_length(arguments[1]) > _MOST_CHARACTERS:
            raise Outgrown


def _check_format(specifications: list[str], arguments: Any) -> None:
    if any(re.search(r"\d{5}|\*(?![<>^=])|\{", one) for one in specifications):
        raise SecurityError(f"a width in a format must be a number below {_WIDEST}")
    if len(specifications) * (_printed_length(arguments) + _WIDEST) > _MOST_CHARACTERS:
        raise Outgrown


def _guarded(name: str, function: Any) -> Callable[..., Any]:
    # Jinja hands some filters its context first.
    at = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def guarded(*given: Any, **named: Any) -> Any:
        count, subject = _allowance.get().count, given[at]
        if name in _REPEATING and isinstance(subject, Iterator):
            subject = count(list(subject))
        arguments = [*given[at + 1 :], *named.values()]
        if name == "format":
            _check_format(_PERCENT_FIELD.findall(str(subject)), arguments)
        elif name in _PADDING or name in _REPEATING or name == "replace":
            _check_growth(name, subject, arguments)
        return count(function(*given[:at], subject, *given[at + 1 :], **named))

    return guarded


class _Counting(NodeTransformer):
    """Has every turn of a loop, and all that is written, joined or listed, pass the allowance."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **named: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.body.insert(0, nodes.ExprStmt(_counted(nodes.Const(None))))
            node.test = _counted(node.test) if node.test else None
        elif isinstance(node, nodes.Output):
            node.nodes = [*map(_counted, node.nodes)]
        elif isinstance(node, nodes.Concat):
            node.nodes = [*map(_counted, node.nodes)]
            return _counted(node)
        elif isinstance(node, nodes.List | nodes.Dict | nodes.Tuple) and getattr(node, "ctx", "load") == "load":
            return _counted(node)
        return node


def _counted(node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, _COUNTED, [], [], None, None)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self) -> None:
        # An anchor is rendered without attributes, so a missing one must read as empty.
        super().__init__(undefined=ChainableUndefined, trim_blocks=True, lstrip_blocks=True)
        self.globals.clear()
        self.filters[_COUNTED] = lambda made: made
        self.filters = {name: _guarded(name, function) for name, function in self.filters.items()}
        self.tests = {name: _guarded(name, function) for name, function in self.tests.items()}

    def limited(self, source: str) -> Template:
        return self.from_string(_Counting().visit(self.parse(source)).set_lineno(1).set_environment(self))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Item):
            return attr in ("id", "title", "features", "description", "values")
        return super().is_safe_attribute(obj, attr, value)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Any:
        raise SecurityError(f"access to {attribute!r} is not allowed")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        sizes = (abs(side) if isinstance(side, int | float) else len(side) for side in (left, right))
        if operator == "**" or (operator == "*" and max(sizes) > 1000):
            raise SecurityError("powers and large products are not allowed")
        if operator == "%" and isinstance(left, str):
            _check_format(_PERCENT_FIELD.findall(left), right)
        return _allowance.get().count(super().call_binop(context, operator, left, right))

    def call(self, context: Any, function: Any, /, *given: Any, **named: Any) -> Any:
        count = _allowance.get().count
        # Jinja wraps a text's `format`.
        method = getattr(function, "__wrapped__", function)
        if isinstance(subject := getattr(method, "__self__", None), str | bytes | int):
            given = tuple(count(list(one)) if isinstance(one, Iterator) else one for one in given)
            arguments = [*given, *(value for name, value in named.items() if not name.startswith("_"))]
            if method.__name__ in ("format", "format_map"):
                fields = Formatter().parse(str(subject))
                _check_format([one or "" for _, name, one, _ in fields if name is not None], arguments)
            else:
                _check_growth(method.__name__, subject, arguments)
        count([*given])
        return count(super().call(context, function, *given, **named))
