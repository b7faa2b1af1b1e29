"""Settings, as a settings file has them."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from fairgate.guard.settings import DeploymentSettings


def chosen_in(settings: DeploymentSettings) -> dict[str, Any]:
    """Those that differ from the defaults."""
    return settings.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude_none=True)


def as_toml(settings: Mapping[str, Any]) -> str:
    return tomlkit.dumps(_typed(settings))


def _typed(value: Any) -> Any:
    """As a person would type it. TOML has no null."""
    if isinstance(value, Mapping):
        return {key: _typed(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_typed(inner) for inner in value if inner is not None]
    return int(value) if isinstance(value, float) and value.is_integer() else value
