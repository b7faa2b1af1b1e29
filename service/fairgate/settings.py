"""Process settings: flags, then `FAIRGATE_*` variables, then `fairgate.toml`."""

import os
import secrets
import tempfile
import tomllib
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from fairgate.common.errors import Invalid

DEFAULT_BACKBONE = "default"
NO_EMBEDDER = "none"
IN_PROCESS_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_ROUTES = ("/chat/completions", "/responses", "/messages")


def _fit_for_a_header(key: str) -> str:
    if not key.isprintable():
        raise ValueError("holds a line break, or another character that cannot be printed")
    return key


def _base_address(url: str) -> str:
    if route := next(filter(urlsplit(url).path.rstrip("/").endswith, _ROUTES), None):
        raise ValueError(f"must be the server's base address: leave out {route}")
    return url


SecretKey = Annotated[str, AfterValidator(_fit_for_a_header)]
BaseAddress = Annotated[str, Field(pattern=r"^https?://[^\s/]+\S*$"), AfterValidator(_base_address)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
KeyName = Annotated[str, Field(max_length=100, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]


class _CaselessToml(TomlConfigSettingsSource):
    def __call__(self) -> dict[str, Any]:
        return {name.lower(): value for name, value in super().__call__().items()}


class BackboneSettings(BaseModel):
    """A model that can be asked."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    url: BaseAddress | None = Field(None, description="Its server's base address")
    model: str | None = Field(None, description="The model's name, as for BACKBONE_MODEL")
    key: SecretKey | None = Field(None, repr=False, description="Its server's key")
    headers: dict[HeaderName, SecretKey] = Field({}, repr=False, description="Headers that are added to every call")
    extra_body: dict[str, JsonValue] = Field(
        {},
        description="Fields that are added to every call. They win over Fairgate's own, but not over a chat's. "
        "They cannot set `model`, `messages`, `input`, `stream` or `n`",
    )
    in_process: bool = Field(False, description="Load the model in this process, in place of a `url`")
    target: str | None = Field(None, min_length=1, description="A Python function, in place of a `url`, as TARGET")

    @field_validator("extra_body")
    @classmethod
    def _keep_the_question(cls, extra_body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := extra_body.keys() & {"model", "messages", "input", "stream", "n"}:
            raise ValueError(f"cannot set {min(taken)}")
        return extra_body


class NamedKey(BaseModel):
    """An application's key, and the only deployments that it may call."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    key: SecretKey = Field(min_length=1, repr=False, description="What the application sends")
    deployments: list[str] = Field(description="The only deployments that this key may call")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FAIRGATE_",
        env_ignore_empty=True,
        toml_file="fairgate.toml",
        hide_input_in_errors=True,
        # A secret that was read from a file usually ends in a line break.
        str_strip_whitespace=True,
    )

    data_dir: Path = Field(Path("fairgate-data"), description="Holds the SQLite file and a generated admin key")
    database_url: str | None = Field(
        None,
        pattern=r"^(postgres(ql)?(\+psycopg)?|sqlite)://",
        repr=False,
        description="`postgresql://…`, in place of SQLite",
    )
    redis_url: str | None = Field(
        None,
        pattern=r"^(rediss?|unix)://",
        repr=False,
        description="The address of Redis, which then holds the live state. A worker must run too",
    )
    backbone_url: BaseAddress | None = Field(
        None, description="The model server's base address. Unset: a small model runs in process"
    )
    backbone_model: str | None = Field(
        None, description=f"The model's name. Unset: the server's only model, or in process `{IN_PROCESS_MODEL}`"
    )
    backbone_key: SecretKey | None = Field(None, repr=False, description="The model server's key")
    target: str | None = Field(
        None, min_length=1, description="A Python function that answers in place of a model, as `MODULE:FUNCTION`"
    )
    backbone_precision: Literal["float32", "bfloat16"] | None = Field(
        None, description="The precision of the in-process model. Unset: chosen for the CPU"
    )
    backbones: dict[str, BackboneSettings] = Field(
        {}, description="Further models, by name. The model of the settings above is named `default`"
    )
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="The embedding model's name or folder, or `none`. The default one reads only the first 256 "
        "tokens of a text",
    )
    admin_key: SecretKey | None = Field(
        None,
        min_length=1,
        repr=False,
        description="The key that opens every route. Unset: generated into `DATA_DIR/admin.key`. Set it if you "
        "run several gateways",
    )
    audit_key: SecretKey | None = Field(None, min_length=1, repr=False, description="A key that can only read")
    api_keys: Annotated[list[SecretKey], NoDecode] = Field(
        [],
        repr=False,
        description="Applications' keys, separated by commas. A gateway that listens beyond loopback needs these "
        "or KEYS",
    )
    keys: dict[KeyName, NamedKey] = Field({}, description="Applications' keys by name")
    url: str = Field("http://127.0.0.1:8000", pattern=r"^https?://.+", description="The gateway, for client commands")
    webhook_url: str | None = Field(
        None, pattern=r"^https?://[^\s/]+\S*$", repr=False, description="Where a worker sends new alarms"
    )
    webhook_secret: str | None = Field(
        None, repr=False, description="Signs the webhook's messages. It is `whsec_` and 24 to 64 bytes in base64"
    )

    # As long as OpenAI's and Anthropic's SDKs wait.
    backbone_deadline_s: float = Field(
        600,
        gt=0,
        description="The seconds that a call to the model may take with its retries, or that a stream may be silent",
    )
    backbone_retries: int = Field(2, ge=0, description="How often a failed call to the model is tried again")
    embedder_deadline_s: float = Field(
        30, gt=0, description="The seconds that embedding may take for one request's score"
    )
    database_timeout_s: float = Field(30, gt=0, description="The seconds that one statement to Postgres may take")
    max_concurrency: int = Field(
        512, ge=1, description="How many requests one process has in hand before it answers 429"
    )
    worker_concurrency: int = Field(
        16, ge=1, description="How many calls to the model an audit, a job or probes make at once"
    )
    request_id_ttl_s: int = Field(600, ge=1, description="For how many seconds a `request_id` is remembered")
    stream_limit: int = Field(
        200_000, ge=1, description="How many records may wait in Redis before the gateway answers 503"
    )
    retention_days: float | None = Field(
        None, gt=0, description="A worker deletes records that are older than this. Unset: never"
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, _CaselessToml(settings_cls)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_keys(cls, keys: Any) -> Any:
        return [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys

    @field_validator("embedder")
    @classmethod
    def _spell_none(cls, embedder: str) -> str:
        return NO_EMBEDDER if embedder.strip().casefold() == NO_EMBEDDER else embedder

    @field_validator("backbones")
    @classmethod
    def _require_addresses(cls, backbones: dict[str, BackboneSettings]) -> dict[str, BackboneSettings]:
        for name, backbone in backbones.items():
            if backbone.url and backbone.in_process:
                raise ValueError(f"{name} has a url, and cannot also be in_process")
            for field in ("url", "in_process", "model", "key", "headers", "extra_body"):
                if backbone.target and getattr(backbone, field):
                    raise ValueError(f"{name} has a target, and cannot also have {field}")
            if not (backbone.url or backbone.in_process or backbone.target or name == DEFAULT_BACKBONE):
                raise ValueError(f"{name} needs a url, a target, or in_process = true")
        return backbones

    @field_validator("webhook_secret")
    @classmethod
    def _require_secret(cls, secret: str | None, others: ValidationInfo) -> str | None:
        key = b""
        with suppress(ValueError):
            key = b64decode((secret or "").removeprefix("whsec_"), validate=True)
        if others.data.get("webhook_url") and not 24 <= len(key) <= 64:
            raise ValueError(
                "WEBHOOK_URL needs one, of 24 to 64 bytes in base64: echo whsec_$(openssl rand -base64 32)"
            )
        return secret

    @property
    def all_backbones(self) -> dict[str, BackboneSettings]:
        """Every backbone by name. `BACKBONE_*` and `TARGET` are the one named `default`, and win over its table."""
        flat = {"url": self.backbone_url, "model": self.backbone_model, "key": self.backbone_key}
        given: dict[str, str | None] = {name: value for name, value in flat.items() if value is not None}
        if self.backbone_url or self.target:
            given |= {"url": self.backbone_url, "target": self.target}
        table = self.backbones.get(DEFAULT_BACKBONE, BackboneSettings())
        return self.backbones | {DEFAULT_BACKBONE: table.model_copy(update=given)}

    @property
    def has_application_keys(self) -> bool:
        return bool(self.api_keys or self.keys)

    @property
    def in_process(self) -> bool:
        """Whether the default backbone is a language model that this process loads."""
        default = self.all_backbones[DEFAULT_BACKBONE]
        return not (default.url or default.target)

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    def find_admin_key(self) -> str | None:
        if self.admin_key is None and self.admin_key_file.exists():
            return self.admin_key_file.read_text().strip()
        return self.admin_key

    def ensure_admin_key(self) -> str:
        """The admin key, generated into the data folder if none is set."""
        if key := self.find_admin_key():
            return key
        self.data_dir.mkdir(0o700, parents=True, exist_ok=True)
        # Linking a finished, private file lets processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.link(draft.name, self.admin_key_file)
        return self.admin_key_file.read_text().strip()

    def database(self) -> str:
        if self.database_url is None:
            return f"sqlite:///{quote(str(self.data_dir / 'fairgate.db'))}"
        scheme, rest = self.database_url.split("://", 1)
        return self.database_url if scheme == "sqlite" else f"postgresql+psycopg://{rest}"


def load_settings(flags: Mapping[str, Any]) -> Settings:
    """The process's settings, with those of `flags` that were given taking precedence. Raises `Invalid`."""
    given = {name: value for name, value in flags.items() if name in Settings.model_fields and value is not None}
    try:
        return Settings(**given)
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"fairgate.toml is not TOML: {error}") from error
    except SettingsError as error:
        raise Invalid(f"{error}: it must be JSON") from error
    except ValidationError as error:
        first = error.errors()[0]
        name, *inside = map(str, first["loc"])
        field = ".".join([f"setting {name.upper()}", *inside])
        raise Invalid(first["msg"].removeprefix("Value error, "), field=field) from error
