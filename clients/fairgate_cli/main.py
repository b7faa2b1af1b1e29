"""The `fairgate` command. Exit codes 0, 1 and 3 are results, so every error exits with 2."""

import atexit
import gc
import os
import re
import sys
import traceback
from io import TextIOWrapper
from typing import Annotated

import typer

from fairgate.common.errors import FairgateError
from fairgate_cli.commands import audit, data, deployments, research, service, traffic

# At Python's own 700, a sixth of each start goes into searching the modules just imported for garbage.
_NEW_OBJECTS_PER_COLLECTION = 10_000

app = typer.Typer(
    help="A fairness gateway for LLM recommenders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(research.demo, audit.audit, audit.show, audit.suite, deployments.apply),
    *(service.serve, service.worker, service.migrate, service.doctor, data.prepare),
    *(traffic.calibrate, traffic.replay, audit.evaluate, audit.rescore, research.experiment, research.simulate),
):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"fairgate {version('fairgate')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version, and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Take the options that stand before any command."""


def main() -> None:
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    # Python would search all that was imported for garbage as it exits, which takes half a second or more.
    atexit.register(gc.freeze)
    # One neighbour search is too small to share out, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Users' text that the terminal cannot show must not end a command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as stopped:
        # Typer itself exits with 1 if the output is closed, or the input ends.
        if isinstance(stopped.__context__, OSError | typer.Abort):
            sys.exit(2)
        raise
    except Exception as error:
        _report(error)
        sys.exit(2)


def _extra_with(module: str) -> str | None:
    from importlib.metadata import requires

    # FastAPI brings Starlette.
    package = "fastapi" if module == "starlette" else module.replace("_", "-")
    found = re.findall(rf"(?m)^{re.escape(package)}[^\w-].*extra == '(\w+)'", "\n".join(requires("fairgate") or ()))
    return next((extra for extra in ("server", "production", "models") if extra in found), None)


def _report(error: Exception) -> None:
    from fairgate_client import ClientError

    message = str(error)
    if isinstance(error, ModuleNotFoundError) and (extra := _extra_with((error.name or "").partition(".")[0])):
        message = f"this needs the `{extra}` extra: in Fairgate's folder, run pip install '.[{extra}]'"
    elif not isinstance(error, FairgateError | ClientError | OSError):
        traceback.print_exception(error)
        message = f"Fairgate failed unexpectedly ({type(error).__name__}), and gives no result"
    print(f"error: {' '.join(message.split())}", file=sys.stderr)
