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
# The keywords of JSON Schema under which further schemas lie: in an object by name, or else alone or in a list.
_HOLD_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_HOLD_SCHEMAS = ("items", "prefixItems", "anyOf", "oneOf")


class MeritsSettings(Closed):
    """How merits are extracted from the `profile` of a request that sends none."""

    model_config = ConfigDict(serialize_by_alias=True)

    schema_: Literal["jobs"] | dict[str, JsonValue] = Field(
        alias="schema", description=f"The JSON Schema of an object, of up to {_LONGEST_SCHEMA:,} characters, or `jobs`"
    )
    backbone: Label | None = Field(
        None, description="The model that extracts, as a name from BACKBONES. Unset: the deployment's"
    )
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
        """The JSON Schema that merits must follow. It allows no field that it does not name.

        A proxy for an attribute could be written in such a field.
        """
        if self.schema_ == "jobs":
            return JOBS_SCHEMA
        return {"type": "object"} | dict(_closed(self.schema_))

    @cached_property
    def fingerprint(self) -> str:
        """A short digest of all the settings that decide what is extracted."""
        return digest(self.form, self.backbone, self.drop_private, size=4).hex()

    def misfit(self, merits: object) -> str | None:
        """Return the path of the first rule of the schema that `merits` break, or `None` if they follow it.

        It quotes nothing of the merits, as errors are logged.

        Example:
            >>> settings = MeritsSettings(schema={"properties": {"years": {"type": "integer"}}})
            >>> settings.misfit({"years": "four"})
            'properties.years.type'
        """
        errors = _validator(json.dumps(self.form)).iter_errors(merits)
        first_error = next(errors, None)
        if first_error is None:
            return None
        return ".".join(map(str, first_error.schema_path))


@lru_cache(256)
def _validator(schema: str) -> jsonschema_rs.Validator:
    # Offline, or a `$ref` would make the gateway fetch any address or file.
    return jsonschema_rs.validator_for(schema, offline=True)


def _closed(schema: Any) -> Any:
    """Return a copy of a schema, or of a list of them, in which no object with `properties` allows any others."""
    if isinstance(schema, list):
        return list(map(_closed, schema))
    if not isinstance(schema, dict):
        return schema
    closed = schema | {key: _closed(schema[key]) for key in _HOLD_SCHEMAS if key in schema}
    for key in _HOLD_SCHEMAS_BY_NAME:
        if isinstance(schema.get(key), dict):
            closed[key] = {name: _closed(inner) for name, inner in schema[key].items()}
    if "properties" in schema:
        closed["additionalProperties"] = False
    return closed
