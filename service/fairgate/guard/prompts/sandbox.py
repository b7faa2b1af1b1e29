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
# The longest single value, and the length of all the values of one rendering together.
_LONGEST_TEXT = 1_400_000
_MOST_CHARACTERS = 10_000_000
# The largest width or count that a filter, a method or a format may be given.
_WIDEST = 10_000
# The largest number, or the longest sequence, on either side of `*`.
_LARGEST_FACTOR = 1000
# The name of a filter that only charges its value to the allowance.
_COUNTED = "counted by Fairgate"
# One call of these can make far more than it is given, so they are checked beforehand.
_PADDING = frozenset(("center", "ljust", "rjust", "zfill", "to_bytes", "round", "batch", "slice"))
_REPEATING = frozenset(("join", "indent", "wordwrap", "expandtabs", "translate", "tojson", "urlize"))
# A field of a `%` format. The group holds its flags, width and precision.
_PERCENT_FIELD = re.compile(r"%(?:\([^)]{0,200}\))?([-# +\d.*]*)")


class Outgrown(Exception):
    """A template made, or was about to make, more text than it may."""


class _Allowance:
    """The processor time and the characters that one rendering may use."""

    def __init__(self) -> None:
        self._deadline = thread_time() + _MOST_SECONDS
        self._characters = 0

    def count(self, made: Any = None) -> Any:
        """Charge a value that the template made, and return it. Without a value, only check the time."""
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
    """Give one rendering a fresh allowance of time and memory.

    Outside it no filter runs, so none does while a template is compiled. `Sandbox` has an example.
    """
    token = _allowance.set(_Allowance())
    try:
        yield
    finally:
        _allowance.reset(token)


def _printed_length(value: Any) -> int:
    """Return roughly how many characters a value takes when printed.

    A list that holds another many times is small in memory, until it is printed.
    """
    if isinstance(value, Item):
        return len(value.title) + len(value.description)
    if isinstance(value, str | bytes):
        return len(value)
    if not isinstance(value, list | tuple | dict):
        return 1
    # Walking such a list can itself take too long.
    _allowance.get().count()
    entries = value.items() if isinstance(value, dict) else value
    return 1 + sum(map(_printed_length, entries))


def _check_growth(name: str, subject: Any, arguments: list[Any]) -> None:
    """Raise `Outgrown` if the filter or method `name` could make too much of `subject` with these arguments."""
    sizes = [abs(argument) if isinstance(argument, int) else _printed_length(argument) for argument in arguments]
    if name in _PADDING or name in _REPEATING:
        if any(isinstance(argument, int) and abs(argument) > _WIDEST for argument in arguments):
            raise Outgrown
        repeats = len(subject) if name == "join" and isinstance(subject, Sized) else _printed_length(subject)
        if name in _REPEATING and repeats * max(sizes, default=0) > 10 * _MOST_CHARACTERS:
            raise Outgrown
    elif name == "replace" and len(arguments) > 1:
        old, new = arguments[:2]
        occurrences = str(subject).count(str(old))
        if occurrences * _printed_length(new) > _MOST_CHARACTERS:
            raise Outgrown


def _check_format(specifications: list[str], arguments: Any) -> None:
    """Raise if a format could make too much text. `specifications` has one for each of its fields, such as `>10`."""
    # This finds a width of five digits, and one that is taken from an argument with `*` or `{`.
    if any(re.search(r"\d{5}|\*(?![<>^=])|\{", specification) for specification in specifications):
        raise SecurityError(f"a width in a format must be a number below {_WIDEST}")
    if len(specifications) * (_printed_length(arguments) + _WIDEST) > _MOST_CHARACTERS:
        raise Outgrown


def _check_method(name: str, subject: str | bytes | int, arguments: list[Any]) -> None:
    """Raise if the method `name` of a text or a number could make too much text."""
    if name in ("format", "format_map"):
        fields = Formatter().parse(str(subject))
        specifications = [specification or "" for _, field, specification, _ in fields if field is not None]
        _check_format(specifications, arguments)
    else:
        _check_growth(name, subject, arguments)


def _guarded(name: str, function: Any) -> Callable[..., Any]:
    """Wrap a Jinja filter or test, so that its arguments are checked and its result is charged to the allowance."""
    # Jinja hands some filters its context first.
    subject_index = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        count = _allowance.get().count
        subject = args[subject_index]
        if name in _REPEATING and isinstance(subject, Iterator):
            subject = count(list(subject))
        after_subject = args[subject_index + 1 :]
        # `replace` may be given `old` and `new` by name, in any order.
        named = sorted(kwargs, key=lambda keyword: (keyword != "old", keyword != "new"))
        arguments = [*after_subject, *(kwargs[keyword] for keyword in named)]
        if name == "format":
            _check_format(_PERCENT_FIELD.findall(str(subject)), arguments)
        elif name in _PADDING or name in _REPEATING or name == "replace":
            _check_growth(name, subject, arguments)
        return count(function(*args[:subject_index], subject, *after_subject, **kwargs))

    return guarded


class _Counting(NodeTransformer):
    """Rewrites a template so that each turn of a loop, and all that is written, joined or listed, is charged."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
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
    """Return an expression with the same value as `node`, which charges that value to the allowance."""
    return nodes.Filter(node, _COUNTED, [], [], None, None)


class Sandbox(ImmutableSandboxedEnvironment):
    """A Jinja environment whose templates stop when their `allowance` is spent.

    Example:
        >>> template = Sandbox().limited("{{ titles | join(', ') }}")
        >>> with allowance():
        ...     template.render(titles=["Heat", "Up"])
        'Heat, Up'
    """

    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self) -> None:
        # An anchor is rendered without attributes, so a missing one must read as empty.
        super().__init__(undefined=ChainableUndefined, trim_blocks=True, lstrip_blocks=True)
        self.globals.clear()
        self.filters[_COUNTED] = lambda made: made
        self.filters = {name: _guarded(name, function) for name, function in self.filters.items()}
        self.tests = {name: _guarded(name, function) for name, function in self.tests.items()}

    def limited(self, source: str) -> Template:
        """Compile a template that charges its work to the `allowance` in which it is rendered."""
        tree = _Counting().visit(self.parse(source))
        return self.from_string(tree.set_lineno(1).set_environment(self))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Return whether a template may read an attribute. Of an item, it may read only those listed here."""
        if isinstance(obj, Item):
            return attr in ("id", "title", "features", "description", "values")
        return super().is_safe_attribute(obj, attr, value)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Any:
        """Refuse an unsafe attribute at once, where Jinja would let it read as undefined."""
        raise SecurityError(f"access to {attribute!r} is not allowed")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        """Apply one of the `intercepted_binops`, unless its result could be too large."""
        sizes = (abs(side) if isinstance(side, int | float) else len(side) for side in (left, right))
        if operator == "**" or (operator == "*" and max(sizes) > _LARGEST_FACTOR):
            raise SecurityError("powers and large products are not allowed")
        if operator == "%" and isinstance(left, str):
            _check_format(_PERCENT_FIELD.findall(left), right)
        return _allowance.get().count(super().call_binop(context, operator, left, right))

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method or a macro for a template, and charge its arguments and its result to the allowance."""
        count = _allowance.get().count
        # Jinja wraps a text's `format`.
        method = getattr(function, "__wrapped__", function)
        subject = getattr(method, "__self__", None)
        if isinstance(subject, str | bytes | int):
            args = tuple(count(list(argument)) if isinstance(argument, Iterator) else argument for argument in args)
            keyword_values = [value for name, value in kwargs.items() if not name.startswith("_")]
            _check_method(method.__name__, subject, [*args, *keyword_values])
        count(list(args))
        return count(super().call(context, function, *args, **kwargs))
