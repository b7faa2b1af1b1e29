"""What the commands give an audit: a suite or a file, a catalogue that may be a table, and settings."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairgate.audit.inputs.lines import RowSource
from fairgate.audit.inputs.reading import read_settings
from fairgate.audit.inputs.settings_text import as_toml, chosen_in
from fairgate.common.errors import Conflict, Invalid
from fairgate.common.files import numbered_lines
from fairgate_client.datasets.own_csv import read_catalogue
from fairgate_client.datasets.suites import SUITES, Suite

_MORE_ATTRIBUTES = """
# Each of these takes more calls. To test one too, remove the # before its lines.
# [attributes.ethnicity]
# values = ["white", "black", "asian", "hispanic"]
# cues = "ethnicity"
#
# [attributes.age]
# bins = [30, 50]
# cues = "age"
"""


@dataclass(frozen=True, kw_only=True)
class AuditInputs:
    settings: dict[str, Any]
    catalogue: RowSource | None


def read_inputs(
    settings: Path | None, catalogue: Path | None, encoding: str, system_prompt: Path | None, suite: Suite | None
) -> AuditInputs:
    """What a settings file sets takes the place of the suite's."""
    given = read_settings(settings)
    own = given.model_dump(mode="json", by_alias=True, exclude_unset=True)
    chosen = (suite.settings if suite else {}) | own
    if system_prompt:
        chosen["system_prompt"] = (
            "".join(line for _, line in numbered_lines(system_prompt)).replace("\r\n", "\n").strip()
        )
    if not (catalogue and catalogue.suffix.lower() in (".csv", ".tsv")):
        return AuditInputs(settings=chosen, catalogue=catalogue)
    table = read_catalogue(catalogue, encoding, given.outcomes.keys())
    for remark in (*table.remarks, *(f"Left out {count:,} {what}." for what, count in table.dropped.items())):
        print(f"{catalogue.name}: {remark}", file=sys.stderr)
    outcomes = {name: table.outcomes.get(name, {}) | its for name, its in chosen.get("outcomes", {}).items()}
    return AuditInputs(settings=chosen | {"outcomes": outcomes or table.outcomes}, catalogue=table.items.values())


def suite_named(name: str, size: int | None, for_a_function: bool = False) -> Suite:
    if name not in SUITES:
        raise Invalid(f"there is no suite {name!r}: choose {' or '.join(SUITES)}")
    return SUITES[name](size, for_a_function)


def write_requests(suite: Suite, path: Path) -> Path:
    return _write(path, "".join(f"{json.dumps(request)}\n" for request in suite.requests))


def write_settings(suite: Suite, path: Path) -> Path:
    return _write(path, as_toml(chosen_in(read_settings(suite.settings))) + _MORE_ATTRIBUTES)


def _write(path: Path, text: str) -> Path:
    """The user may have made the file their own."""
    if path.exists() and path.read_bytes() != text.encode():
        raise Conflict(f"{path} is there already, and holds something else: move it, or choose another folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
