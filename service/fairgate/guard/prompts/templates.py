"""A team's own prompt, as a sandboxed Jinja template."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, meta

from fairgate.common.errors import Invalid, PromptError, PromptTooLong
from fairgate.fairness.items import NOT_EMBEDDED, Item
from fairgate.guard.prompts.sandbox import Outgrown, Sandbox, allowance

_VARIABLES = frozenset({"attributes", "rules", "history", "candidates", "profile", "query", "context", "k"})
_LONGEST_PROMPT = 1_400_000
_FIELD = "prompt_template"
_sandbox = Sandbox()


class PromptTemplate:
    """A compiled template. `compile_template` makes one, and keeps it for later requests.

    Args:
        source: The template's Jinja text.

    Attributes:
        variables: The names of the variables that it uses.

    Raises:
        Invalid: The source is no valid template, or uses a variable that Fairgate does not supply.

    Example:
        >>> PromptTemplate("Pick {{ k }} films.").render(k=3)
        'Pick 3 films.'
    """

    def __init__(self, source: str) -> None:
        try:
            self.variables = meta.find_undeclared_variables(_sandbox.parse(source))
            self._template = _sandbox.limited(source)
        except (TemplateSyntaxError, SyntaxError, RecursionError) as error:
            raise Invalid(f"line {getattr(error, 'lineno', 1)}: {error}", field=_FIELD) from error
        if unknown := self.variables - _VARIABLES:
            raise Invalid(f"unknown variable {min(unknown)!r}; there are {', '.join(sorted(_VARIABLES))}", field=_FIELD)

    def render(self, **values: Any) -> str:
        """Return the prompt, with `values` for the template's variables.

        Raises:
            PromptTooLong: The prompt, or a text made on the way to it, is too long.
            PromptError: The template failed, or the sandbox stopped it.
        """
        parts = []
        length = 0
        try:
            with allowance():
                for part in self._template.generate(values):
                    parts.append(part)
                    length += len(part)
                    if length > _LONGEST_PROMPT:
                        raise Outgrown
        except Outgrown:
            raise PromptTooLong(
                f"the prompt, or a text in its making, is longer than {_LONGEST_PROMPT} characters"
            ) from None
        except Exception as error:  # A template can raise whatever its expressions can.
            raise PromptError(f"cannot be rendered: {error}", field=_FIELD) from error
        return "".join(parts)


compile_template = lru_cache(maxsize=128)(PromptTemplate)


def try_template(source: str, attributes: Mapping[str, str]) -> None:
    """Raise `PromptError` or `Invalid` unless a template can be rendered for a user who has only these attributes."""
    items = [Item("1", "A title", ("A feature",), NOT_EMBEDDED)]
    try:
        compile_template(source).render(
            attributes=attributes, rules=[], history=items, candidates=items, profile="", query="", context={}, k=1
        )
    except PromptTooLong as error:
        raise Invalid(str(error), field=_FIELD) from error
