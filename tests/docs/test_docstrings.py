import doctest
import importlib
from pathlib import Path

import fairgate

SERVICE = Path(fairgate.__file__).parent


def test_the_examples_in_docstrings_give_what_they_show():
    files = [path for path in SERVICE.rglob("*.py") if ">>> " in path.read_text()]
    names = [".".join(path.relative_to(SERVICE.parent).with_suffix("").parts) for path in files]
    results = {name: doctest.testmod(importlib.import_module(name.removesuffix(".__init__"))) for name in names}
    assert [name for name, result in results.items() if result.failed] == []
    assert sum(result.attempted for result in results.values()) > 50
