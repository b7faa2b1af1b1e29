"""A name of the service means one thing."""

import ast
from collections import Counter
from pathlib import Path

import fairgate

# The API's replies are named as its schema has always named them.
FILES = [path for path in Path(fairgate.__file__).parent.rglob("*.py") if path.name != "replies.py"]


def types_in(path):
    for node in ast.parse(path.read_text()).body:
        name = (
            node.name
            if isinstance(node, ast.ClassDef)
            else isinstance(node, ast.Assign) and ast.unparse(node.targets[0])
        )
        if name and name[0].isupper() and not name.isupper():
            yield name


def test_no_two_types_share_a_name():
    counts = Counter(name for path in FILES for name in types_in(path))
    assert counts["Verdict"] == 1 and [name for name, count in counts.items() if count > 1] == []
