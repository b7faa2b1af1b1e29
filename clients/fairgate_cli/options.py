"""What the commands share: flags for settings, and the admin's client."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fairgate.common.errors import Invalid

if TYPE_CHECKING:
    from fairgate.settings import Settings
    from fairgate_client import AsyncClient


def _setting(help: str) -> Any:
    return Option(help=help, rich_help_panel="Settings (or FAIRGATE_* variables, or fairgate.toml)", show_default=False)


DataDir = Annotated[Path | None, _setting("Folder for the SQLite file and the generated admin key.")]
DatabaseUrl = Annotated[str | None, _setting("postgresql://… in place of SQLite.")]
RedisUrl = Annotated[str | None, _setting("redis://… for the live state.")]
BackboneUrl = Annotated[str | None, _setting("An OpenAI-compatible server, ending in /v1. Unset: in process.")]
BackboneModel = Annotated[str | None, _setting("The model's name.")]
BackboneKey = Annotated[str | None, _setting("The model server's key.")]
Target = Annotated[str | None, _setting("A Python function that answers in place of a model, as MODULE:FUNCTION.")]
Embedder = Annotated[str | None, _setting("A sentence-transformers model or folder, or `none`.")]
AdminKey = Annotated[str | None, _setting("Unset: the one in the data folder.")]
AuditKey = Annotated[str | None, _setting("A key that can only read.")]
ApiKeys = Annotated[str | None, _setting("Applications' keys, separated by commas.")]
Url = Annotated[str | None, _setting("The gateway's address.")]


def settings_from(flags: dict[str, Any]) -> "Settings":
    """The settings, with those of a command's arguments that were given taking precedence."""
    from fairgate.settings import load_settings

    return load_settings(flags)


def admin_client(settings: "Settings") -> "AsyncClient":
    from fairgate_client import AsyncClient

    key = settings.find_admin_key()
    if key is None:
        raise Invalid(
            f"no admin key in {settings.admin_key_file}: set FAIRGATE_ADMIN_KEY, or give the server's --data-dir"
        )
    return AsyncClient(settings.url, key, timeout=900)
