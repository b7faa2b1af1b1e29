"""Bringing the tables up to date. Alembic is imported only when it is needed."""

from functools import cache
from importlib.resources import files

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import ProgrammingError

from fairgate.common.errors import Unavailable
from fairgate.server.store import deployments
from fairgate.server.store.database import Database

_MIGRATION_LOCK = 0x66616972
# Not permitted, and no schema to create in.
_NO_SCHEMA_OF_ITS_OWN = "42501", "3F000"


def upgrade(database: Database) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(files("fairgate_migrations")).replace("%", "%%"))
    with database.transaction(writes=True) as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        try:
            if _revision_of(connection) != _latest_revision():
                command.upgrade(config, "head")
        except ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) not in _NO_SCHEMA_OF_ITS_OWN:
                raise
            said = str(error.orig).partition("\n")[0]
            raise Unavailable(
                f"{said}: run `fairgate migrate` as the user who owns the schema and its tables"
            ) from error
        except CommandError as error:
            raise Unavailable(f"the database was made by a newer Fairgate: {error}") from error
        deployments.ensure(connection, "default")


def require_current(database: Database) -> None:
    head = _latest_revision()
    with database.transaction() as connection:
        revision = _revision_of(connection)
    if revision != head:
        found = f"is at revision {revision}, not {head}" if revision else "has no Fairgate tables"
        raise Unavailable(f"the database {found}: run `fairgate migrate`")


def _revision_of(connection: Connection) -> str | None:
    from alembic.migration import MigrationContext

    return MigrationContext.configure(connection).get_current_revision()


@cache
def _latest_revision() -> str | None:
    """To find it, Alembic loads every migration."""
    from alembic.script import ScriptDirectory

    return ScriptDirectory(str(files("fairgate_migrations"))).get_current_head()
