import os
import sys
from io import TextIOWrapper

import typer

from fairgate.errors import FairgateError
from fairgate_cli.commands import audit, data, research, service, traffic

_EXTRAS = {
    **dict.fromkeys(("torch", "transformers", "sentence_transformers"), "models"),
    **dict.fromkeys(("redis", "psycopg"), "production"),
    **dict.fromkeys(("aiohttp", "alembic", "cachetools", "fastapi", "jinja2", "msgspec", "numpy"), "server"),
    **dict.fromkeys(("circuitbreaker", "jmespath", "json_repair", "matplotlib", "standardwebhooks"), "server"),
    **dict.fromkeys(("prometheus_client", "rapidfuzz", "scipy", "sqlalchemy", "starlette", "uvicorn"), "server"),
}

app = typer.Typer(
    help="A fairness gateway for LLM recommenders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(research.demo, audit.audit, service.serve, service.worker, service.migrate, service.doctor, data.prepare),
    *(traffic.calibrate, traffic.replay, audit.evaluate, audit.rescore, research.experiment, research.simulate),
):
    app.command()(command)


def main() -> None:
    # One neighbour search is too small to share out, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Users' text that the terminal cannot show must not end a command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(f"this needs the `{extra}` extra: in Fairgate's folder, run pip install '.[{extra}]'")
    except Exception as error:
        from fairgate_client import ClientError

        if not isinstance(error, FairgateError | ClientError | OSError):
            raise
        _fail(str(error))


def _fail(message: str) -> None:
    print(f"error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)
