"""`fairgate audit`: its files, and what it prints."""

import sys
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fairgate.audit.results import Report
from fairgate.audit.standalone.inputs import Line, refused_at
from fairgate.audit.standalone.run import Audit, Model
from fairgate.backbones.base import Backbone
from fairgate.deployment import DeploymentSettings
from fairgate.errors import Invalid
from fairgate.records import Selection
from fairgate.settings import Settings
from fairgate_cli.options import IN_PROCESS_DEADLINE_S, progress_display
from fairgate_client.datasets.files import filled_lines, numbered_lines


def run_audit(
    process: Settings, file: Path, out: Path, settings: Path | None, catalogue: Path | None, selection: Selection
) -> Report:
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} must be a file, as it is read more than once")
    deadline_s = IN_PROCESS_DEADLINE_S if process.in_process else process.backbone_deadline_s
    model = Model(partial(_backbone, process), process.backbone_url, deadline_s, process.worker_concurrency)
    given = partial(_lines, file), _lines(catalogue) if catalogue else (), _read_settings(settings)
    with progress_display() as progress:
        return Audit(*given, selection, out, model, _announce, progress).run()


def _backbone(process: Settings) -> Backbone:
    from fairgate.bootstrap import build_backbone

    return build_backbone(process)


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
    return settings.changed({"on_error": "fail"})


def _announce(model: str, calls: int, kept: int) -> None:
    earlier = f" {kept:,} answers are kept from an earlier run." if kept else ""
    print(f"This audit makes {calls:,} calls to {model}.{earlier}", file=sys.stderr, flush=True)
