"""The running tests that raise alarms: one for each epoch and each way of making lists."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy import Connection, insert, select, update

from fairgate.guard.made_with import MadeWith
from fairgate.guard.records import Record
from fairgate.server.store.database import to_json, upsert
from fairgate.server.store.schema import alarm_tests, counted_users
from fairgate.stats.monitor import Monitor

_decode_made_with = msgspec.json.Decoder(MadeWith).decode


def count_in(connection: Connection, record: Record, made_with: MadeWith) -> int | None:
    """The record's test, unless that has counted its user before. Without a `user_id`, a content is a user."""
    epoch = {"deployment": record.deployment, "epoch": record.judgement.epoch or 0}
    tests = connection.execute(select(*alarm_tests.c["id", "made_with"]).filter_by(**epoch)).all()
    wanted = made_with.for_alarms()
    id = next((id for id, text in tests if text and _decode_made_with(text).for_alarms() == wanted), None)
    if id is None:
        new = epoch | {"made_with": to_json(made_with), "tallies": 0, "state": "{}"}
        id = connection.scalar(insert(alarm_tests).returning(alarm_tests.c.id), new)
    count_once = upsert(connection.dialect.name, counted_users).on_conflict_do_nothing().returning(counted_users.c.test)
    # No `user_id` holds a control character.
    user = record.user_id if record.is_about_its_user else f"\t{record.person}"
    return id if connection.scalar(count_once, {"test": id, "user_id": user}) else None


@contextmanager
def monitor_of(connection: Connection, id: int) -> Iterator[Monitor]:
    """It is stored again afterwards."""
    test = connection.execute(select(alarm_tests).filter_by(id=id)).one()
    monitor = msgspec.json.decode(test.state, type=Monitor)
    # The tests of an epoch number their tallies together, and so share one error budget.
    of_epoch = select(alarm_tests.c.tallies).filter_by(deployment=test.deployment, epoch=test.epoch)
    monitor.tallies = max(connection.scalars(of_epoch))
    yield monitor
    connection.execute(update(alarm_tests).filter_by(id=id).values(state=to_json(monitor), tallies=monitor.tallies))
