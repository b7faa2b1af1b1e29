import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compatibility.surface import surface
from tests.compatibility.test_released_data import RELEASES
from tests.support.gateway import ADMIN_KEY, on_one_stack, romance_for_women

REMOVED_FIELDS_OF_RECORDS = {"ignored_cues", "name_fault", "unvaried", "offered"}


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_that_a_release_offered_is_gone(release):
    """Before 0.3.0, `surface.txt` lists fields by their classes' names, and `fields.txt` by route."""
    released = [
        line for path in Path(__file__).parent.glob(f"{release}.*.txt") for line in path.read_text().splitlines()
    ]
    assert "POST /recommend 200 .fairness.verdict" in released
    gone = {line for line in released if not line.startswith("body ")} - surface()
    assert {line.rpartition(".")[2] for line in gone} <= REMOVED_FIELDS_OF_RECORDS
    assert all(re.match(r"GET /admin/(records|violations)", line) for line in gone)
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert all(f"`{name}`" in changelog.partition("## 0.3.0")[0] for name in REMOVED_FIELDS_OF_RECORDS)


@on_one_stack("production")
@pytest.mark.parametrize("release", RELEASES)
def test_a_program_on_a_released_sdk_still_works(release, gateway, stub):
    """At a release: git archive --output VERSION.sdk.zip HEAD:clients ':(glob)fairgate_client/*.py'"""
    here, stub.script = Path(__file__).parent, romance_for_women
    environment = os.environ | {"PYTHONPATH": str(here / f"{release}.sdk.zip")}
    command = [sys.executable, here / "sdk_program.py", gateway.url, ADMIN_KEY]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and f"{release}.sdk.zip" in result.stdout, result.stderr
