"""The setting `merits`: the schema into which a backbone extracts a person's merits."""

import json
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Any, Literal, Self

import jsonschema_rs
from pydantic import ConfigDict, Field, JsonValue, model_validator

from fairgate.common.digest import digest
from fairgate.common.sizes import Closed
from fairgate.fairness.attributes import Label
from fairgate.wires.base import Json

JOBS_SCHEMA: Json = json.loads(files(__package__).joinpath("jobs_schema.json").read_bytes())
_LONGEST_SCHEMA = 30_000
_HOLD_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_HOLD_SCHEMAS = ("items", "prefixItems", "anyOf", "oneOf")


class MeritsSettings(Closed):
    """How merits are extracted from the `profile` of a request that sends none."""

    model_config = ConfigDict(serialize_by_alias=True)

    schema_: Literal["jobs"] | dict[str, JsonValue] = Field(
        alias="schema", description=f"The JSON Schema of an object, of up to {_LONGEST_SCHEMA:,} characters, or `jobs`"
    )
    backbone: Label | None = Field(None, description="A name from BACKBONES. Unset: the deployment's")
    drop_private: bool = Field(False, description="First drop the sentences about private life. Needs an embedder")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(json.dumps(self.schema_)) > _LONGEST_SCHEMA:
            raise ValueError(f"the schema is longer than {_LONGEST_SCHEMA:,} characters")
        if not (self.form.get("properties") and self.form.get("type") == "object"):
            raise ValueError("the schema must be that of an object, with `properties`")
        try:
            _validator(json.dumps(self.form))
        except ValueError as error:
            raise ValueError(f"the schema is no valid JSON Schema: {str(error).splitlines()[0]}") from error
        return self

    @cached_property
    def form(self) -> Json:
        """The schema, with no room for a field that it does not name: a proxy could be written there."""
        return JOBS_SCHEMA if self.schema_ == "jobs" else {"type": "object"} | dict(_closed(self.schema_))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.form, self.backbone, self.drop_private, size=4).hex()

    def misfit(self, merits: object) -> str | None:
        """Where these break the schema. It quotes nothing of them, as errors are logged."""
        error = next(_validator(json.dumps(self.form)).iter_errors(merits), None)
        return None if error is None else ".".join(map(str, error.schema_path))


@lru_cache(256)
def _validator(schema: str) -> jsonschema_rs.Validator:
    # Offline, or a `$ref` would make the gateway fetch any address or file.
    return jsonschema_rs.validator_for(schema, offline=True)


def _closed(schema: Any) -> Any:
    if isinstance(schema, list):
        return [*map(_closed, schema)]
    if not isinstance(schema, dict):
        return schema
    closed = schema | {key: _closed(schema[key]) for key in _HOLD_SCHEMAS if key in schema}
    for key in _HOLD_SCHEMAS_BY_NAME:
        if isinstance(schema.get(key), dict):
            closed[key] = {name: _closed(inner) for name, inner in schema[key].items()}
    return closed | {"additionalProperties": False} if "properties" in schema else closed
