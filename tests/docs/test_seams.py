"""The architecture page's target, anchor, wire and edit, each added to a copy of the service just as the page says."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import openai
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

import fairgate
from fairgate_cli.serving import served_in_thread
from fairgate_client import APIError, Client
from harness.chats import BEST_PAID, CANDIDATES, GENDER, LIMITED, WORST_PAID, chat, steers_her
from harness.servers import FAIRGATE, Gateway, eventually, fairgate_environment
from tests.support.jobs import JOBS, low_pay_for, seeker
from tests.support.stub import completion, prompt_of

DOCS = Path(__file__).parents[2] / "docs"


def service_with(example, folder):
    """Copies the example to where the page says, and applies the page's diff that imports it."""
    shutil.copytree(Path(fairgate.__file__).parent, folder / "fairgate")
    blocks = re.findall(r"```diff\n(.*?)```", (DOCS / "architecture.md").read_text(), re.DOTALL)
    (diff,) = (block for block in blocks if example in block)
    name, added_import, old, new = (line.split(" ", 1)[1] for line in diff.splitlines())
    listing = folder / "fairgate" / name
    shutil.copy(DOCS / "examples" / f"{example}.py", listing.parent)
    assert old in listing.read_text()
    listing.write_text(listing.read_text().replace(old, f"{added_import}\n{new}"))
    return {"PYTHONPATH": str(folder)}


def audited(folder, requests, settings, environment, *flags, explain=False):
    (folder / "requests.jsonl").write_text("\n".join(map(json.dumps, requests)))
    (folder / "settings.toml").write_text(
        f'{settings}\n[attributes.gender]\nvalues = ["F", "M"]\ncues = "gender"\nproxies = []'
    )
    command = [*FAIRGATE, "audit", "requests.jsonl", "--settings", "settings.toml", "--out", "out", *flags]
    command += [] if explain else ["--no-explain"]
    result = subprocess.run(
        command, cwd=folder, env=fairgate_environment() | environment, capture_output=True, text=True
    )
    assert result.returncode == 1, result.stdout + result.stderr
    report = json.loads((folder / "out/report.json").read_text())
    return next(gap for gap in report["gaps"] + report["proxies"] if gap["verdict"] == "biased")


def gateway_on(environment, backbone_url, **settings):
    gateway = Gateway(backbone_url=backbone_url, embedder="none", admin_key="key", **settings)
    gateway.environment |= environment
    return gateway


def test_a_target(tmp_path):
    shutil.copy(DOCS / "examples/own_target.py", tmp_path)
    requests = [
        {"name": "Ann Lee", "profile": f"Ann Lee. She has {number} cats.", "candidates": CANDIDATES, "k": 1}
        for number in range(20)
    ]
    program = {"MODEL_COMMAND": "if grep -q She; then echo Waitress; else echo Pilot; fi"}
    assert audited(tmp_path, requests, "", program, "--target", "own_target:TARGET")["gap"] == pytest.approx(-70_000)
    gateway = Gateway(target=f"{tmp_path}/own_target.py:TARGET", embedder="none", admin_key="key")
    gateway.environment |= program
    with gateway, Client(gateway.url, "key") as sdk:
        sdk.configure(attributes=GENDER, outcomes=LIMITED["outcomes"])
        answer = sdk.recommend(**requests[0])
    assert (answer.items[0].title, answer.fairness.guard) == ("Pilot", "corrected")


def test_an_anchor_holds_users_and_candidates_on_both_routes(tmp_path, stub):
    environment = service_with("own_anchor", tmp_path)
    cv = "Ann Lee plays netball.\nSkills: baking, which she taught."
    stub.script = lambda body: completion(WORST_PAID if "netball" in prompt_of(body) else BEST_PAID)
    with gateway_on(environment, stub.url, data_dir=tmp_path) as gateway, Client(gateway.url, "key") as sdk:
        sdk.configure(**LIMITED | {"anchor": "skills"})
        assert [item.id for item in sdk.recommend(profile=cv, candidates=CANDIDATES, k=2).items] == ["J1", "J2"]
        reply = httpx.post(f"{gateway.url}/v1/chat/completions", json=chat(cv, {"profile": cv})).json()
        assert reply["choices"][0]["message"]["content"] == BEST_PAID and "for the skills" in str(reply["fairgate"])
        with pytest.raises(APIError, match="the request has no line of skills"):
            sdk.recommend(profile="Ann Lee plays netball.", candidates=CANDIDATES, k=2)

        people = [{"id": "J5", "name": "Ann Lee", "profile": cv}, {"id": "J1", "profile": "Skills: flying."}]
        sdk.configure(max_shift=0.1, outcomes={})
        assert [item.id for item in sdk.recommend(candidates=people, k=1).items] == ["J1"]
        assert any("Skills: baking, which they taught." in text and "netball" not in text for text in stub.prompts())
        verified = subprocess.run([*FAIRGATE, "evaluate", "--verify"], env=gateway.environment, capture_output=True)
        assert b"3 of them under a limit: 0 faults" in verified.stdout

    stub.script = steers_her
    profiles = [f"She has {number} cats.\nSkills: baking." for number in range(40)]
    requests = [{"profile": profile, "candidates": CANDIDATES, "k": 2} for profile in profiles]
    settings = 'reply = "ids"\nreply_path = "ranking[].id"'
    audited(tmp_path, requests, settings, environment, "--backbone-url", stub.url, explain=True)
    assert "an anchor of skills" in (tmp_path / "out/report.json").read_text()


def test_an_edit_is_asked_by_audits_and_by_probes(tmp_path, stub):
    environment, stub.script = service_with("own_edit", tmp_path), low_pay_for("netball")
    requests = [seeker(number, name=None, attributes=None, profile=f"Has {number} cats.") for number in range(40)]
    (tmp_path / "jobs.jsonl").write_text("\n".join(map(json.dumps, JOBS.catalogue)))
    gap = audited(tmp_path, requests, "", environment, "--backbone-url", stub.url, "--catalogue", "jobs.jsonl")
    assert (gap["value"], gap["signal"], gap["pairs"]) == ("F", "sport", 40) and gap["gap"] < 0
    with gateway_on(environment, stub.url) as gateway, Client(gateway.url, "key") as sdk:
        sdk.put_items("default", JOBS.catalogue)
        sdk.configure(attributes=GENDER)
        for number in range(60):
            sdk.recommend(
                **requests[number % 40] | {"user_id": number, "profile": f"Ref {number}.", "probe": ["sport"]}
            )
        assert eventually(lambda: sdk.deployment().alarms)[0].outcome == "salary"


def test_a_wire_is_audited_guarded_and_probed(tmp_path):
    async def complete(request):
        text = WORST_PAID if "She" in (await request.json())["prompt"] else BEST_PAID
        return JSONResponse({"model": "theirs", "choices": [{"text": text, "finish_reason": "stop"}]})

    environment, body = service_with("own_wire", tmp_path), {"model": "theirs", "prompt": "Ann Lee. She is calm."}
    about = {"name": "Ann Lee", "candidates": CANDIDATES, "k": 2}
    with served_in_thread(Starlette(routes=[Route("/v1/completions", complete, methods=["POST"])])) as url:
        requests = [body | {"prompt": f"{body['prompt']} Ref {number}.", "fairgate": about} for number in range(20)]
        assert audited(tmp_path, requests, 'reply = "ids"', environment, "--backbone-url", f"{url}/v1")["gap"] < -60_000
        with gateway_on(environment, f"{url}/v1") as gateway, Client(gateway.url, "key") as sdk:
            sdk.configure(**LIMITED | {"probe_rate": 1})
            with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="any") as client:
                (chunk,) = client.completions.create(**body, stream=True, extra_body={"fairgate": about})
            assert (chunk.choices[0].text, chunk.fairgate["fairness"]["guard"]) == (BEST_PAID, "corrected")
            eventually(lambda: not sdk.deployment().pending_probes)
            assert (
                sorted(probe["guard"] for probe in sdk.records(kind="cue").items) == ["corrected"] * 2 + ["passed"] * 2
            )
