"""Running the service."""

from contextlib import closing
from typing import Annotated

from typer import Exit, Option

from fairgate.common.errors import Invalid
from fairgate_cli import options as o


def serve(
    host: Annotated[str, Option(help="Anything but loopback needs API_KEYS.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Server processes. More than one needs Redis.")] = 1,
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
    redis_url: o.RedisUrl = None,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    target: o.Target = None,
    embedder: o.Embedder = None,
    admin_key: o.AdminKey = None,
    audit_key: o.AuditKey = None,
    api_keys: o.ApiKeys = None,
) -> None:
    """Run the gateway."""
    settings = o.settings_from(locals())
    from fairgate_cli.serving import serve_gateway

    serve_gateway(settings, host, port, workers)


def worker(
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
    redis_url: o.RedisUrl = None,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    target: o.Target = None,
    embedder: o.Embedder = None,
) -> None:
    """Write records from Redis to the database, and run jobs and probes."""
    settings = o.settings_from(locals())
    if settings.redis_url is None:
        raise Invalid("a separate worker needs REDIS_URL; without Redis, `fairgate serve` does this work itself")
    from fairgate_cli.serving import work

    work(settings)


def migrate(data_dir: o.DataDir = None, database_url: o.DatabaseUrl = None) -> None:
    """Create the database's tables, or bring them up to date."""
    settings = o.settings_from(locals())
    from fairgate.server.store import migrations
    from fairgate.server.store.database import Database

    with closing(Database(settings.database())) as database:
        migrations.upgrade(database)
    print("The database is up to date.")


def doctor(
    skip_backbone: Annotated[bool, Option("--skip-backbone", help="Make no call to the model.")] = False,
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
    redis_url: o.RedisUrl = None,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    target: o.Target = None,
) -> None:
    """Check the model, Redis, the database and its migrations, and say what to fix."""
    settings = o.settings_from(locals())
    from fairgate_cli.checkup import check_all

    if not check_all(settings, skip_backbone):
        raise Exit(1)
