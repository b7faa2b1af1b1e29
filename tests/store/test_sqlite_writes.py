import asyncio
import threading
from contextlib import asynccontextmanager, closing

import pytest
from sqlalchemy import event

from fairgate.common.errors import DatabaseDown, Invalid
from fairgate.server.store import deployments, migrations
from fairgate.server.store.database import Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")) as database:
        migrations.upgrade(database)
        yield database


@asynccontextmanager
async def queued(database, *works):
    """The writes as tasks, which wait behind another until the block ends."""
    busy, release = threading.Event(), threading.Event()
    first = asyncio.create_task(database.write(lambda _: (busy.set(), release.wait())))
    await asyncio.to_thread(busy.wait)
    tasks = [asyncio.create_task(database.write(work)) for work in works]
    await asyncio.sleep(0)
    try:
        yield tasks
    finally:
        release.set()
    await asyncio.wait([first, *tasks])


def creating(name, then=lambda _: None):
    def work(connection):
        deployments.ensure(connection, name)
        then(connection)
        return name

    return work


def refuse(_):
    raise Invalid("refused")


async def test_writes_that_queue_share_a_commit_and_one_that_fails_is_undone_alone(database):
    commits = []
    event.listen(database.engine, "commit", commits.append)
    async with queued(database, creating("a"), creating("b", refuse), creating("c")) as (a, b, c):
        pass
    assert len(commits) == 2
    assert (a.result(), type(b.exception()), c.result()) == ("a", Invalid, "c")
    assert list(await database.read(deployments.versions)) == ["a", "c", "default"]


async def test_no_write_is_confirmed_if_the_shared_transaction_fails(database):
    def fill_the_disk(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        deployments.ensure(connection, "x" * 100_000)

    async with queued(database, creating("a"), fill_the_disk, creating("c")) as tasks:
        pass
    assert [type(task.exception()) for task in tasks] == [DatabaseDown] * 3
    assert list(await database.read(deployments.versions)) == ["default"]


async def test_a_write_cancelled_while_it_waits_is_not_made(database):
    async with queued(database, creating("a"), creating("b")) as (a, _):
        a.cancel()
        await asyncio.wait([a])
    assert list(await database.read(deployments.versions)) == ["b", "default"]
