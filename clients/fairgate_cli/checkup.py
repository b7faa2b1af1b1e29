"""`fairgate doctor`. A check returns what it found, or raises what to fix."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial

from fairgate.backbones.base import Prompt
from fairgate.backbones.replies import titles_in
from fairgate.bootstrap import build_backbones
from fairgate.catalogue.catalogue import Catalogue
from fairgate.errors import BackboneError, DatabaseDown, FairgateError, StateDown, Unavailable
from fairgate.settings import DEFAULT_BACKBONE, Settings
from fairgate.store import migrations, records
from fairgate.store.database import Database

Finding = tuple[str, str]
_DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
_WORKERS_BEHIND_S = 30


def check_all(settings: Settings, skip_backbone: bool) -> bool:
    healthy = True
    checks: dict[str, Callable[[Settings], Coroutine[None, None, list[Finding]]]] = {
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


async def _database(settings: Settings) -> list[Finding]:
    with closing(Database(settings.database())) as database:
        try:
            migrations.require_current(database)
            rejected = await database.read(records.count_rejected)
        except DatabaseDown as error:
            cause = str(error.__cause__).partition("\n")[0]
            raise Unavailable(f"{cause}: check DATABASE_URL, and that the server runs") from error
        except Unavailable:
            if not database.is_sqlite:
                raise
            return [("ok", "SQLite will be migrated when the gateway starts")]
    aside = [("warn", f"{rejected} records could not be stored: see the table rejected_records")] if rejected else []
    return [("ok", "reachable, and its migrations are up to date"), *aside]


async def _redis(settings: Settings) -> list[Finding]:
    if settings.redis_url is None:
        return [("ok", "not used: the live state is in the database")]
    from fairgate.state.redis_connection import RedisConnection
    from fairgate.state.redis_state import RedisState

    connection = RedisConnection(settings.redis_url)
    try:
        version = str((await connection.run(connection.redis.info("server")))["redis_version"])
        if int(version.partition(".")[0]) < 7:
            raise Unavailable(f"version {version} is too old: Fairgate needs Redis 7 or later")
        findings = [("ok", f"version {version}")]
        backlog = await RedisState(connection, settings.request_id_ttl_s, settings.stream_limit).backlog()
        if backlog.oldest_s > _WORKERS_BEHIND_S:
            findings.append(
                ("warn", f"{backlog.records} records wait, for {backlog.oldest_s:.0f} s: start `fairgate worker`")
            )
        # Hosted Redis often forbids CONFIG.
        with suppress(StateDown):
            actual = await connection.run(connection.redis.config_get(*_DURABLE))
            findings += [
                ("warn", f"set `{name} {wanted}`, or queued records can be lost")
                for name, wanted in _DURABLE.items()
                if actual.get(name) != wanted
            ]
        return findings
    except StateDown as error:
        raise Unavailable(f"{error}: check REDIS_URL, and that the server runs") from error
    finally:
        await connection.close()


async def _backbone(name: str, settings: Settings) -> list[Finding]:
    backbone, choices = build_backbones(settings)[name], ["Casablanca", "Vertigo"]
    prompt = [{"role": "user", "content": f'Rank {" and ".join(choices)}. Answer as JSON: {{"titles": [...]}}'}]
    try:
        await backbone.model()
        async with asyncio.timeout(settings.backbone_deadline_s):
            reply = await backbone.complete(Prompt(prompt, 2, choices, Catalogue("", None)))
    except TimeoutError:
        raise BackboneError("no answer in time: raise BACKBONE_DEADLINE_S, or check the server's load") from None
    finally:
        await backbone.close()
    if (titles := titles_in(reply.text)) and set(titles) <= set(choices):
        return [("ok", f"{reply.model} ranks titles"), *(("warn", text) for text in reply.warnings)]
    return [("warn", f"{reply.model} answers, but strays from the schema: expect lists that need filling")]
