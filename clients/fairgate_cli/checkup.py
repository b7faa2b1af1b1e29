"""`fairgate doctor`. A check returns what it found, or raises what to fix."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial

from sqlalchemy import Connection

from fairgate.common.errors import BackboneError, DatabaseDown, FairgateError, StateDown, StateFull, Unavailable
from fairgate.fairness.catalogue import Catalogue
from fairgate.guard.deployment import Deployment
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.replies.parsing import titles_in
from fairgate.guard.requests.bodies import RecommendRequest
from fairgate.guard.requests.items import OfferedItem
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import deployments, losses, migrations, records
from fairgate.server.store.database import Database
from fairgate.settings import DEFAULT_BACKBONE, Settings
from fairgate.targets.backbones import open_backbone

CheckResult = tuple[str, str]
_DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
_WORKERS_BEHIND_S = 30
_PATIENCE_S, _BACKBONE_PATIENCE_S = 5, 60


def check_all(settings: Settings, skip_backbone: bool) -> bool:
    healthy = True
    checks: dict[str, Callable[[Settings], Coroutine[None, None, list[CheckResult]]]] = {
        "database": _database,
        "redis": _redis,
    }
    for name in () if skip_backbone else settings.all_backbones:
        checks["backbone" if name == DEFAULT_BACKBONE else f"backbone {name}"] = partial(_backbone, name)
    for part, check in checks.items():
        try:
            findings = asyncio.run(check(settings))
        except FairgateError as error:
            findings, healthy = [("FAIL", str(error))], False
        for level, text in findings:
            print(f"{level:4}  {part:8}  {text}", flush=True)
    return healthy


async def _database(settings: Settings) -> list[CheckResult]:
    with closing(Database(settings.database(), _PATIENCE_S)) as database:
        try:
            migrations.require_current(database)
            await database.check(_PATIENCE_S)
            warnings = await database.read(_losses)
        except DatabaseDown as error:
            cause = str(error.__cause__ or "").partition("\n")[0] or str(error)
            raise Unavailable(f"{cause}: check DATABASE_URL, and that the server runs and takes writes") from error
        except Unavailable:
            if not database.is_sqlite:
                raise
            return [("ok", "SQLite will be migrated when the gateway starts")]
    return [("ok", "it takes writes, and its migrations are up to date"), *(("warn", text) for text in warnings)]


def _losses(connection: Connection) -> list[str]:
    rejected = records.count_rejected(connection)
    found = [f"{rejected} records could not be stored: see the table rejected_records"] if rejected else []
    for name in deployments.versions(connection):
        found += [f"{name}: {text}: see the table lost_records" for text in losses.of(connection, name).on_records]
    return found


async def _redis(settings: Settings) -> list[CheckResult]:
    if settings.redis_url is None:
        return [("ok", "not used: the live state is in the database")]
    from fairgate.server.state.redis_connection import RedisConnection
    from fairgate.server.state.stream import backlog_of

    connection = RedisConnection(settings.redis_url)
    try:
        findings = []
        # Hosted Redis may forbid INFO, and often CONFIG.
        with suppress(StateDown):
            version = str((await connection.run(connection.redis.info("server")))["redis_version"])
            if int(version.partition(".")[0]) < 7:
                raise Unavailable(f"version {version} is too old: Fairgate needs Redis 7 or later")
        server_id = await connection.run(connection.script("ready")())
        findings.append(("ok", "it runs scripts and takes writes"))
        if server_id == b"unknown":
            findings.append(("warn", "allow INFO, or a Redis that comes back with older data may go unnoticed"))
        backlog = await backlog_of(connection)
        if backlog.oldest_s > _WORKERS_BEHIND_S:
            findings.append(
                ("warn", f"{backlog.records} records wait, for {backlog.oldest_s:.0f} s: start `fairgate worker`")
            )
        with suppress(StateDown):
            actual = await connection.run(connection.redis.config_get(*_DURABLE))
            findings += [
                ("warn", f"set `{name} {wanted}`, or queued records can be lost")
                for name, wanted in _DURABLE.items()
                if actual.get(name) != wanted
            ]
        return findings
    except StateFull as error:
        raise Unavailable(f"{error}: start `fairgate worker`, or give Redis more memory") from error
    except StateDown as error:
        raise Unavailable(f"{error}: check REDIS_URL, and that it leads to a running primary") from error
    finally:
        await connection.close()


async def _backbone(name: str, settings: Settings) -> list[CheckResult]:
    backbone = open_backbone(settings.all_backbones[name], settings)
    # Nothing says what a function expects in a request, so none is made up for it.
    if backbone.is_function:
        return [("ok", f"{backbone.known_model} loads; `fairgate audit --target` tries it on your requests")]
    choices = ["Casablanca", "Vertigo"]
    request = RecommendRequest(candidates=[OfferedItem(id=title, title=title) for title in choices], k=2)
    deployment = Deployment(name="doctor", settings=DeploymentSettings(policy="neutral"), catalogue=Catalogue("", None))
    try:
        await backbone.model()
        async with asyncio.timeout(_BACKBONE_PATIENCE_S):
            reply = await backbone.ask(question_for(prepare(request, deployment)))
    except TimeoutError:
        raise BackboneError(f"no answer within {_BACKBONE_PATIENCE_S} s: check the server's load") from None
    finally:
        await backbone.close()
    if reply.refusal:
        raise BackboneError(reply.refusal)
    if (titles := titles_in(reply.text)) and set(titles) <= set(choices):
        return [("ok", f"{reply.model} ranks titles"), *(("warn", text) for text in reply.warnings)]
    return [("warn", f"{reply.model} answers, but strays from the schema: expect lists that need filling")]
