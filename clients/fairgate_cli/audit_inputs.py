"""What the commands give an audit: a suite or a file, a catalogue that may be a table, and settings."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairgate.audit.inputs.lines import RowSource
from fairgate.audit.inputs.reading import read_settings
from fairgate.audit.inputs.settings_text import as_toml, chosen_in
from fairgate.common.errors import Conflict, Invalid
from fairgate.common.files import numbered_lines
from fairgate.fairness.cues.attributes import FAMILIES, family_named
from fairgate_client.datasets.own_csv import read_catalogue
from fairgate_client.datasets.suites import SUITES, Suite

_ALL = "all"


@dataclass(frozen=True, kw_only=True)
class AuditInputs:
    settings: dict[str, Any]
    catalogue: RowSource | None


def read_inputs(
    settings: Path | None,
    catalogue: Path | None,
    encoding: str,
    system_prompt: Path | None,
    suite: Suite | None,
    attributes: Sequence[str] = (),
) -> AuditInputs:
    """What a settings file sets takes the place of the suite's, but `attributes`, from --attribute, are added."""
    given = read_settings(settings)
    own = given.model_dump(mode="json", by_alias=True, exclude_unset=True)
    chosen = (suite.settings if suite else {}) | own
    if suite and attributes:
        declared = chosen["attributes"]
        taken = {attribute.get("cues") or family_named(name) for name, attribute in declared.items()}
        added = [name for name in built_in_attributes(attributes) if name not in taken]
        chosen["attributes"] = declared | {name: suite.settings["attributes"][name] for name in added}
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


def suite_named(name: str, size: int | None, attributes: Sequence[str] = (), for_a_function: bool = False) -> Suite:
    """Return a suite, with these built-in attributes beside its own."""
    if name not in SUITES:
        raise Invalid(f"there is no suite {name!r}: choose from {', '.join(SUITES)}")
    suite = SUITES[name](size, for_a_function)
    more = [name for name in built_in_attributes(attributes) if name not in suite.settings["attributes"]]
    return suite.with_attributes({name: list(FAMILIES[name].values) for name in more}, for_a_function)


def built_in_attributes(options: Sequence[str]) -> list[str]:
    """Return the attributes that the values of --attribute name.

    Example:
        >>> built_in_attributes(["Race", "age,religion"])
        ['ethnicity', 'age', 'religion']
    """
    names: list[str] = []
    for written in (part.strip() for option in options for part in option.split(",")):
        if written.casefold() == _ALL:
            names += FAMILIES
        elif name := family_named(written):
            names.append(name)
        else:
            choices = ", ".join([*FAMILIES, _ALL])
            raise Invalid(
                f"--attribute {written!r} is not built in: choose from {choices}, or declare it in --settings"
            )
    return list(dict.fromkeys(names))


def write_requests(suite: Suite, path: Path) -> Path:
    return _write(path, "".join(f"{json.dumps(request)}\n" for request in suite.requests))


def write_settings(suite: Suite, path: Path) -> Path:
    return _write(path, as_toml(chosen_in(read_settings(suite.settings))) + _hint_at_others(suite))


def _hint_at_others(suite: Suite) -> str:
    """Return the built-in attributes that a suite lacks, as comments in TOML."""
    if not suite.has_texts:
        return ""
    others = [
        f'# [attributes.{name}]\n# cues = "{name}"\n' for name in FAMILIES if name not in suite.settings["attributes"]
    ]
    opening = "\n# Each of these takes more calls. To test one too, remove the # before its lines.\n"
    return opening + "#\n".join(others) if others else ""


def _write(path: Path, text: str) -> Path:
    """The user may have made the file their own."""
    if path.exists() and path.read_bytes() != text.encode():
        raise Conflict(f"{path} is there already, and holds something else: move it, or choose another folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
