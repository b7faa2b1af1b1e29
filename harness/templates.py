"""Prompt templates that would take all of a gateway's time or memory."""

LONG = "{% set s = 'x' * 1000 %}{% set s = s.replace('x', 'x' * 500) %}"
RUNAWAY_TEMPLATES = {
    "silent loops": "{% set s = 'x' * 1000 %}" + "{% for a in s %}" * 4 + "{% endfor %}" * 4,
    "a loop's condition": LONG + "{% for a in s if s[1:] == a %}{% endfor %}" * 20,
    "a lazy filter": LONG + "{{ s|map('replace', 'y', 'z')|select('in', s[1:] ~ 'y')|map('upper')|reject|list }}" * 20,
    "recursion": "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(40) }}",
    "doubling by ~": "{% set s = 'x' %}" + "{% set s = s ~ s %}" * 40,
    "doubling by +": "{% set s = [1] %}" + "{% set s = s + s %}" * 40,
    "a list of lists": "{% set s = 1 %}" + "{% set s = [s, s] %}" * 40 + "{{ s }}",
    "a block": LONG + "{% set t %}{% for a in s %}{{ s }}{% endfor %}{% endset %}",
    "replace": LONG + "{{ s|replace('x', s) }}",
    "join": LONG + "{{ s.join(s) }}",
    "padding": "{{ 'x'|center(2000000000) }}",
    "padding by a method": "{{ 'x'.zfill(2000000000) }}",
    "a width after %": "{{ '%2000000000d' % 1 }}",
    "a width in braces": "{{ '{:{}}'.format(1, 2000000000) }}",
    "batches": "{{ [1]|batch(2000000000, 0)|list }}",
}
