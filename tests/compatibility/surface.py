"""The public surface, one fact to a line. At a release: python -m tests.compatibility.surface > VERSION.surface.txt"""

import inspect
from tempfile import TemporaryDirectory

import typer.main

import fairgate.audit
import fairgate.fairness
import fairgate_client
from fairgate.bootstrap import Wiring
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import Settings
from fairgate_cli.main import app


def _parameters(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
        optional = "" if parameter.default is parameter.empty else " optional"
        yield from {f"{name}({parameter.name}){fact}" for fact in ("", place, optional)}


def _python():
    for module in (fairgate_client, fairgate.fairness, fairgate.audit):
        for name in module.__all__:
            value, full_name = getattr(module, name), f"{module.__name__}.{name}"
            yield full_name
            if hasattr(value, "model_fields"):
                yield from (f"{full_name}.{field}" for field in value.model_fields)
            elif inspect.isfunction(value) or "__init__" in vars(value):
                yield from _parameters(full_name, value)
    for client in (fairgate_client.Client(), fairgate_client.AsyncClient()):
        for name in dir(client):
            if not name.startswith("_"):
                yield from _parameters(f"{type(client).__name__}.{name}", getattr(client, name))


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"fairgate {name} {flag}" for option in command.params for flag in option.opts)


def _fields(schema, schemas, within=()):
    """The path of each field of a JSON schema, whatever its parts are called."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        yield from () if name in within else _fields(schemas[name], schemas, (*within, name))
    for inner in (*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])):
        yield from _fields(inner, schemas, within)
    parts = {f".{name}": inner for name, inner in schema.get("properties", {}).items()}
    parts |= {"[]": schema.get("items"), ".*": schema.get("additionalProperties")}
    for step, inner in parts.items():
        if isinstance(inner, dict):
            yield from [step] * (step not in ("[]", ".*"))
            yield from (step + rest for rest in _fields(inner, schemas, within))


def routes():
    with TemporaryDirectory() as folder:
        wiring = Wiring(Settings(data_dir=folder))
        document = wiring.app().openapi()
        wiring.database.close()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} {given['name']}" for given in operation.get("parameters", []))
            replies = {status: reply for status, reply in operation["responses"].items() if status < "3"}
            for part, message in ({"body": operation.get("requestBody", {})} | replies).items():
                schema = message.get("content", {}).get("application/json", {}).get("schema", {})
                yield from (f"{route} {part} {field}" for field in _fields(schema, document["components"]["schemas"]))


def _settings():
    for kind in (Settings, DeploymentSettings):
        yield from (f"{kind.__name__}.{name}" for name in kind.model_fields)


def surface():
    return {*_python(), *_commands(), *routes(), *_settings()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
