import numpy as np
import pytest

from fairgate.common.errors import PromptError, PromptTooLong
from fairgate.fairness import Item
from fairgate.guard.prompts.templates import PromptTemplate
from harness.templates import RUNAWAY_TEMPLATES

ITEMS = [
    Item(str(n), f"Job {n}", ("A", "B"), np.zeros(384), False, "Words. " * 100, {"pay": 52000}) for n in range(500)
]


def render(source):
    return PromptTemplate(source).render(candidates=ITEMS, history=ITEMS, profile="A CV.\n" * 5000, k=3)


@pytest.mark.parametrize("source", RUNAWAY_TEMPLATES.values(), ids=RUNAWAY_TEMPLATES)
def test_a_template_cannot_loop_or_grow_without_bound(source):
    with pytest.raises((PromptError, PromptTooLong), match=r"longer than|width"):
        render(source)


@pytest.mark.parametrize(
    ("source", "start"),
    [
        (
            "{% for one in candidates if one in history %}{{ loop.index }}. {{ one.description|trim }}{% endfor %}",
            "1. Words.",
        ),
        ("{{ candidates|map(attribute='title')|join(', ') }}", "Job 0, Job 1"),
        ("{{ ', '.join(candidates|map('string')) }}", "Job 0, Job 1"),
        ("{{ '{:,} {{x}}'.format(candidates[0].values.pay) ~ ' %05d%%' % k }}", "52,000 {x} 00003%"),
        ("{{ profile|truncate(20000)|replace('CV', 'life')|indent(4) }}", "A life.\n    A life."),
        (
            "{% set a, b = 1, [2] %}{% macro m(x) %}<{{ x + a }}>{% endmacro %}{{ m(b[0]) }}{{ {'k': k}|tojson }}",
            '<3>{"k": 3}',
        ),
        (
            "{% for one in candidates %}{{ candidates|length }}{% if loop.first is true %}!{% endif %}{% endfor %}",
            "500!500",
        ),
    ],
)
def test_what_templates_really_do_still_works_at_full_size(source, start):
    assert render(source).startswith(start)
