"""Empty databases with today's tables. Each kind is migrated once, and then copied."""

from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fairgate.server.store import migrations
from fairgate.server.store.database import Database
from fairgate.settings import Settings

_SQLITE_FILE = "fairgate.db"


def migrate(settings):
    with closing(Database(settings.database())) as database:
        migrations.upgrade(database)


def provide_tables(settings):
    """Give a gateway's database its tables. A database that exists keeps its data."""
    file = settings.data_dir / _SQLITE_FILE
    if settings.database_url or file.exists():
        migrate(settings)
        return
    settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
    file.write_bytes(_migrated_sqlite())


def migrated_postgres(postgres):
    """Return the address of a new database on this server."""
    return postgres.new_database(template=_template_on(postgres))


@cache
def _migrated_sqlite():
    with TemporaryDirectory() as folder:
        migrate(Settings(data_dir=Path(folder), database_url=None))
        return Path(folder, _SQLITE_FILE).read_bytes()


@cache
def _template_on(postgres):
    url = postgres.new_database()
    migrate(Settings(database_url=url))
    return url.rpartition("/")[2]
