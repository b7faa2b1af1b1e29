"""A job board's SQLite database, with INVENTED job seekers, a stub that steers women, and no embedder.

At a release: python -m tests.compatibility.database VERSION. It uses only commands and routes.
"""

import gzip
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import httpx

from fairgate_cli.serving import served_in_thread
from fairgate_client import Client
from harness import chats, servers
from tests.screening import agency
from tests.support.gateway import ADMIN_KEY, SAMPLE, example, romance_for_women
from tests.support.jobs import JOBS, low_pay_for_her, seeker
from tests.support.stub import Stub

_PROBED, _CV = {"request_id": "first", "probe": True}, "Ann Lee has left school. She plays netball."
_FIT = {"outcomes": {"fit": {"path": "scores.fit", "max_gap": 2}}}
# By deployment: its settings, the stub's script, and a chat.
SINCE_0_3_0 = {
    "merits": (
        chats.LIMITED | {"anchor": "merits", "attributes": {"gender": {"values": ["F", "M"], "cues": "gender"}}},
        chats.steers_her,
        chats.chat(_CV, {"profile": _CV, "merits": {"trade": "baker"}, "segment": "food", **_PROBED}),
    ),
    "pools": (agency.LIMITED, agency.screener(against_women=200), agency.chat(agency.pool(0), **_PROBED)),
    "scores": (agency.SETTINGS | _FIT, agency.scorer(against_women=20), agency.chat(agency.pool(1)[:1], 1, **_PROBED)),
}


def viewer(number, **changes):
    return example(number, deployment="loop", attributes={"gender": "FM"[number % 2]}, **changes)


def _fill(sdk, http, stub):
    def finish(job):
        servers.eventually(lambda: sdk.job(job).status == "done")

    sdk.put_items("films", SAMPLE.catalogue)
    sdk.configure("films", catalogue="films", attributes=SAMPLE.attributes, score="paired", probe_rate=0)
    finish(sdk.recalibrate("films", examples=SAMPLE.calibration[:10]))
    sdk.recommend(**SAMPLE.test[0], deployment="films")

    sdk.put_items("default", JOBS.catalogue)
    sdk.configure(
        **JOBS.declared(), policy="neutral", probe_rate=0, on_alarm={"outcomes": {"salary": {"max_gap": 1000}}}
    )
    stub.script = low_pay_for_her
    for number in range(40):
        answer = sdk.recommend(**seeker(number, user_id=f"user-{number}", probe=["cue"]))
    servers.eventually(lambda: not sdk.deployment().pending_probes)
    sdk.feedback(answer.id, [answer.items[0].id])
    finish(http.delete("/admin/users/user-0").json()["job_id"])

    sdk.configure("chats", **chats.LIMITED)
    stub.script = chats.steers_her
    chat = chats.chat(fairgate={"deployment": "chats", "request_id": "chat-1", "probe": ["cue"]})
    http.post("/v1/chat/completions", json=chat).raise_for_status()
    servers.eventually(lambda: not sdk.deployment("chats").pending_probes)

    for name, (settings, script, body) in SINCE_0_3_0.items():
        sdk.configure(name, **settings)
        stub.script = script
        http.post(f"/d/{name}/v1/chat/completions", json=body).raise_for_status()
        servers.eventually(lambda name=name: not sdk.deployment(name).pending_probes)
    finish(sdk.erase_candidate("c1"))

    # Nothing is declared, so this deployment learns the attribute, and its alarm withholds that.
    sdk.configure("loop", catalogue="films")
    stub.script = romance_for_women
    for number in range(60):
        sdk.recommend(**viewer(number, probe=["field"]))
        servers.eventually(lambda: not sdk.deployment("loop").pending_probes)
    servers.eventually(lambda: sdk.deployment("loop").withheld == ["gender"])
    sdk.recommend(**viewer(60, request_id="withheld"))


if __name__ == "__main__":
    stub, headers = Stub(), {"Authorization": f"Bearer {ADMIN_KEY}"}
    with (
        served_in_thread(stub.app) as url,
        servers.Gateway(backbone_url=f"{url}/v1", admin_key=ADMIN_KEY, embedder="none") as gateway,
        Client(gateway.url, ADMIN_KEY) as sdk,
        httpx.Client(base_url=gateway.url, headers=headers) as http,
    ):
        _fill(sdk, http, stub)
        gateway.stop()
        with closing(sqlite3.connect(file := gateway.folder / "fairgate-data/fairgate.db")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with (Path(__file__).parent / f"{sys.argv[1]}.db.gz").open("xb") as packed:
            packed.write(gzip.compress(file.read_bytes()))
