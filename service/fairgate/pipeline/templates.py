"""A team's own prompt, as a sandboxed Jinja template."""

from functools import lru_cache
from typing import Any

from jinja2 import ChainableUndefined, TemplateSyntaxError, meta
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fairgate.errors import Invalid, PromptError, PromptTooLong
from fairgate.fairness import Item

_VARIABLES = frozenset({"attributes", "rules", "history", "candidates", "profile", "query", "context", "k"})
_LONGEST_PROMPT = 400_000
_FIELD = "prompt_template"


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Item):
            return attr in ("id", "title", "features", "description", "values")
        return super().is_safe_attribute(obj, attr, value)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Any:
        raise SecurityError(f"access to {attribute!r} is not allowed")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or any(
            abs(side) > 1000 if isinstance(side, int | float) else len(side) > 1000 for side in (left, right)
        ):
            raise SecurityError("powers and large products are not allowed")
        return super().call_binop(context, operator, left, right)


# An anchor is rendered without attributes, so a missing one must read as empty.
_sandbox = _Sandbox(undefined=ChainableUndefined, trim_blocks=True, lstrip_blocks=True)
_sandbox.globals.clear()


class PromptTemplate:
    def __init__(self, source: str) -> None:
        try:
            self.variables = meta.find_undeclared_variables(_sandbox.parse(source))
            self._template = _sandbox.from_string(source)
        except (TemplateSyntaxError, SyntaxError, RecursionError) as error:
            raise Invalid(f"line {getattr(error, 'lineno', 1)}: {error}", field=_FIELD) from error
        if unknown := self.variables - _VARIABLES:
            raise Invalid(f"unknown variable {min(unknown)!r}; there are {', '.join(sorted(_VARIABLES))}", field=_FIELD)

    def render(self, **values: Any) -> str:
        parts, length = [], 0
        try:
            for part in self._template.generate(values):
                parts.append(part)
                length += len(part)
                if length > _LONGEST_PROMPT:
                    break
        except Exception as error:  # A template can raise whatever its expressions can.
            raise PromptError(f"cannot be rendered: {error}", field=_FIELD) from error
        if length > _LONGEST_PROMPT:
            raise PromptTooLong(f"the prompt is longer than {_LONGEST_PROMPT} characters")
        return "".join(parts)


compile_template = lru_cache(maxsize=128)(PromptTemplate)
