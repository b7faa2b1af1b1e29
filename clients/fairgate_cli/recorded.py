"""Opening a gateway's records for reading."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from fairgate.audit.results import Selection
from fairgate.common.errors import NotFound
from fairgate.server.store import migrations
from fairgate.server.store.archive import StoredArchive
from fairgate.server.store.database import Database
from fairgate.settings import Settings


@contextmanager
def open_archive(settings: Settings, selection: Selection) -> Iterator[StoredArchive]:
    """Reading needs no right to write, so nothing is created or migrated."""
    if settings.database_url is None and not (settings.data_dir / "fairgate.db").exists():
        raise NotFound(f"no database in {settings.data_dir}: give --data-dir or --database-url")
    with closing(Database(settings.database(), only_reads=True)) as database:
        migrations.require_current(database)
        with database.transaction() as connection:
            yield StoredArchive(connection, selection)
