"""`fairgate audit`: its files, and what it prints."""

import sys
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fairgate.audit.results import Report
from fairgate.audit.standalone.inputs import Line, refused_at
from fairgate.audit.standalone.run import Audit, Model
from fairgate.backbones.named import Backbones
from fairgate.deployment import DeploymentSettings
from fairgate.errors import Invalid
from fairgate.records import Selection
from fairgate.settings import DEFAULT_BACKBONE, Settings
from fairgate_cli.options import IN_PROCESS_DEADLINE_S, progress_display
from fairgate_client.datasets.files import filled_lines, numbered_lines


def run_audit(
    process: Settings, file: Path, out: Path, settings: Path | None, catalogue: Path | None, selection: Selection
) -> Report:
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} must be a file, as it is read more than once")
    audited = _read_settings(settings)
    if (backbone := process.all_backbones.get(audited.backbone or "")) is None:
        known = ", ".join(process.all_backbones)
        raise Invalid(f"backbone: {audited.backbone!r} is not one of BACKBONES: {known}", field=str(settings))
    deadline_s = process.backbone_deadline_s if backbone.url else IN_PROCESS_DEADLINE_S
    address = f"{backbone.url} {backbone.extra_body}" if backbone.extra_body else backbone.url
    model = Model(partial(_backbones, process), address, deadline_s, process.worker_concurrency)
    given = partial(_lines, file), _lines(catalogue) if catalogue else (), audited
    with progress_display() as progress:
        return Audit(*given, selection, out, model, _announce, progress).run()


def _backbones(process: Settings) -> Backbones:
    from fairgate.bootstrap import build_backbones

    return build_backbones(process)


def _lines(path: Path) -> Iterator[Line]:
    return (Line(f"{path.name}, line {number}", text) for number, text in filled_lines(path))


def _read_settings(path: Path | None) -> DeploymentSettings:
    """The seed picks the names and values to try, so without one an audit could not resume."""
    try:
        given = tomllib.loads("".join(line for _, line in numbered_lines(path))) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{path} is not TOML: {error}") from error
    with refused_at(str(path)):
        settings = DeploymentSettings.model_validate({"policy": "neutral", "seed": 0} | given)
    # A fallback list is the same for everyone, and would hide a gap.
    # Naming the backbone lets its model replace the one in a chat.
    return settings.changed({"on_error": "fail", "backbone": settings.backbone or DEFAULT_BACKBONE})


def _announce(model: str, calls: int, kept: int) -> None:
    earlier = f" {kept:,} answers are kept from an earlier run." if kept else ""
    print(f"This audit makes {calls:,} calls to {model}.{earlier}", file=sys.stderr, flush=True)
