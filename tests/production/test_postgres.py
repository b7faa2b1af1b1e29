"""A Postgres that hangs, stands behind PgBouncer, or is not ours to change."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from fairgate.common.errors import DatabaseDown
from fairgate.server.store.database import Database
from fairgate.server.store.request_ids import RequestIdFilter
from fairgate.settings import Settings
from harness.servers import PgBouncer, eventually, pgbouncer_program
from tests.conftest import require
from tests.production.conftest import calibrated
from tests.support.gateway import example


def opened(url, timeout_s):
    return closing(Database(Settings(database_url=url).database(), timeout_s))


def test_a_postgres_that_hangs_takes_no_slots_and_no_verdicts(gateway, postgres):
    gateway.restart(max_concurrency=4)
    first, post = gateway.sdk.recommend(**example()), gateway.http.post
    with ThreadPoolExecutor(8) as pool, postgres.paused():
        feedback = [pool.submit(post, "/feedback", json={"id": first.id, "relevant": ["1"]}) for _ in range(4)]
        answers = [post("/recommend", json=example(n, request_id=str(n)), timeout=10) for n in range(30)]
        assert {answer.json()["fairness"]["reason"] for answer in answers} == {None}
        assert post("/recommend", json=example(deployment="unheard-of"), timeout=10).status_code == 503
        assert {one.result(20).status_code for one in feedback} == {503}
        assert gateway.http.get("/readyz", timeout=10).json().items() >= {"database": False, "state": True}.items()
        assert 'fairgate_up{part="database"} 0.0' in gateway.http.get("/metrics", timeout=10).text
    assert len(gateway.records()) == 32
    eventually(lambda: post("/feedback", json={"id": first.id, "relevant": ["1"]}).is_success)


def test_without_redis_a_postgres_that_hangs_is_a_503(postgres, start_gateway):
    gateway = start_gateway(database_url=postgres.new_database()).stock()
    with postgres.paused():
        assert {gateway.http.post("/recommend", json=example(), timeout=20).status_code for _ in range(20)} == {503}
        assert gateway.http.get("/readyz", timeout=10).status_code == 503
    eventually(lambda: gateway.post(example()).is_success)


def test_a_statement_past_its_time_is_given_up_and_cancelled(postgres):
    with opened(url := postgres.new_database(), 0.5) as database, psycopg.connect(url, autocommit=True) as other:
        with pytest.raises(DatabaseDown, match="StatementTimeout"), database.transaction() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(100)")
        eventually(
            lambda: not other.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").rowcount, 10
        )
        with database.transaction() as connection:
            assert connection.exec_driver_sql("SELECT 1").scalar() == 1
        with postgres.paused(), pytest.raises(DatabaseDown), database.transaction():
            pass


async def test_a_request_id_is_ruled_out_only_by_an_answer_from_postgres(postgres, start_gateway):
    gateway = start_gateway(database_url=postgres.new_database()).stock()
    gateway.sdk.recommend(**example(request_id="stored"))
    known = RequestIdFilter(gateway.settings.database(), timeout_s=0.5)
    assert await asyncio.gather(*map(known.may_know, ["new", "stored", "'); --"])) == [False, True, False]
    with postgres.paused():
        assert await known.may_know("new")
    assert not await known.may_know("new")
    with psycopg.connect(postgres.url(), autocommit=True) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [known._connection.info.backend_pid])
    assert [await known.may_know("new") for _ in range(2)] == [True, False]
    await known.close()


def test_options_in_the_url_win(postgres):
    with opened(f"{postgres.url()}?connect_timeout=17", 5) as database, database.transaction() as connection:
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "17"


def test_behind_pgbouncer_in_transaction_mode(postgres, redis, start_gateway):
    require(pgbouncer_program(), "PgBouncer")
    with PgBouncer(postgres) as bouncer:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{bouncer.port}/")
        gateway = calibrated(start_gateway(database_url=url, redis_url=redis.url))
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda n: gateway.post(example(n, request_id=str(n))), range(100)))
            # psycopg prepares a statement at its sixth use on one connection.
            replies += pool.map(lambda _: gateway.http.get("/admin/records?limit=1"), range(200))
        assert {reply.status_code for reply in replies} == {200} and len(gateway.records()) == 101
        assert gateway.verify().faults == []
        gateway.stop()


def test_migrating_as_a_user_who_does_not_own_the_schema(postgres, fairgate):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        connection.execute("CREATE ROLE guest LOGIN")
    as_guest = {"database_url": url.replace("fairgate@", "guest@")}
    refused = [fairgate("migrate", **as_guest)]
    assert fairgate("migrate", database_url=url)[0] == 0
    refused += fairgate("migrate", **as_guest), fairgate("evaluate", **as_guest)
    assert all(code == 2 and "permission denied" in printed for code, printed in refused)
    assert "owns the schema" in refused[0][1]


def test_a_postgres_that_only_reads_is_not_ready(postgres, start_gateway):
    gateway = start_gateway(database_url=(url := postgres.new_database())).stock()
    gateway.stop()
    gateway.settings.database_url = f"{url}?options=-cdefault_transaction_read_only%3Don"
    gateway.start()
    assert "ReadOnlySqlTransaction" in gateway.http.get("/readyz").json()["detail"]
