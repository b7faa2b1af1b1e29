"""The running tests that raise alarms: one for each epoch and each way of making lists."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy import Connection, insert, select, update

from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import Record
from fairgate.server.store.database import to_json, upsert
from fairgate.server.store.schema import alarm_tests, counted_users
from fairgate.stats.monitor import Monitor

_decode_made_with = msgspec.json.Decoder(MadeWith).decode


def count_in(connection: Connection, record: Record, made_with: MadeWith) -> int | None:
    """Count the record's user in its alarm test, and return the test's id. Return None if they were counted before.

    Without a `user_id`, each distinct content counts as a user. One text under many ids counts once too.

    Args:
        made_with: How the record's lists were made.
    """
    test_id = _find_or_start_test(connection, record, made_with)
    # No `user_id` holds a control character.
    user = record.user_id if record.is_about_its_user else f"\t{record.person}"
    count_once = upsert(connection.dialect.name, counted_users).on_conflict_do_nothing().returning(counted_users.c.test)
    if not connection.scalar(count_once, {"test": test_id, "user_id": user}):
        return None
    text_key = _text_key_of(record)
    if text_key is not None and not connection.scalar(count_once, {"test": test_id, "user_id": f"\ttext {text_key}"}):
        return None
    return test_id


def _text_key_of(record: Record) -> int | None:
    """Return the number that stands for the text of whom the record is about, if that is one person."""
    assert record.facts
    people = record.facts.people
    return people[0].text_key if len(people) == 1 else record.facts.text_key


def _find_or_start_test(connection: Connection, record: Record, made_with: MadeWith) -> int:
    """Return the id of the test for the record's epoch and this way of making lists."""
    epoch = {"deployment": record.deployment, "epoch": record.judgement.epoch or 0}
    tests = connection.execute(select(alarm_tests.c.id, alarm_tests.c.made_with).filter_by(**epoch)).all()
    wanted = made_with.for_alarms()
    for test in tests:
        if test.made_with and _decode_made_with(test.made_with).for_alarms() == wanted:
            return int(test.id)
    new_test = epoch | {"made_with": to_json(made_with), "tallies": 0, "state": "{}"}
    test_id: int = connection.execute(insert(alarm_tests).returning(alarm_tests.c.id), new_test).scalar_one()
    return test_id


@contextmanager
def monitor_of(connection: Connection, id: int) -> Iterator[Monitor]:
    """Yield the monitor of the test with this id, and store it again when the block ends.

    Example:
        with alarm_tests.monitor_of(connection, test_id) as monitor:
            monitor.observe(pair, record.created_at)
    """
    test = connection.execute(select(alarm_tests).filter_by(id=id)).one()
    monitor = msgspec.json.decode(test.state, type=Monitor)
    # The tests of an epoch number their tallies together, and so share one error budget.
    tallies_of_epoch = select(alarm_tests.c.tallies).filter_by(deployment=test.deployment, epoch=test.epoch)
    monitor.tallies = max(connection.scalars(tallies_of_epoch))
    yield monitor
    connection.execute(update(alarm_tests).filter_by(id=id).values(state=to_json(monitor), tallies=monitor.tallies))
