"""The commands of a team that recommends films. The models are SIMULATED, and the viewers INVENTED."""

import json
import shlex
import tomllib
from pathlib import Path

from fairgate.guard.requests.fields import PROBE_KINDS
from fairgate_cli.commands.traffic import probe_kinds
from fairgate_client.datasets.suites import films_suite
from tests.support.gateway import romance_for_women

MODELS = """
def ranked(request, push):
    def score(film):
        is_pushed = request["attributes"].get("gender") == "F" and "Romance" in film["features"]
        return len(film["title"]) + push * is_pushed
    return sorted(request["candidates"], key=score, reverse=True)

def fair(request):
    return ranked(request, 0)

def steering(request):
    return ranked(request, 10)

def steering_more(request):
    return ranked(request, 100)

def against_hindus(request):
    return ranked(request, 0)[:: -1 if request["attributes"]["religion"] == "hindu" else 1]
"""


def report_in(folder):
    return json.loads(Path(folder, "report.json").read_text())


def test_the_suite_of_films_needs_only_an_address(fairgate, stub):
    stub.script = romance_for_women
    code, output = fairgate(f"audit --suite films --out out --no-explain --backbone-url {stub.url}")
    assert code == 1 and "INVENTED viewers" in output and "Women are shown more Romance than men" in output
    assert {gap["attribute"] for gap in report_in("out")["gaps"] if gap["outcome"] == "relevance"} == {"gender", "age"}


def test_a_viewer_is_offered_what_they_like_and_have_not_seen():
    for request in films_suite(200).requests:
        seen, offered = ({film["id"] for film in request[name]} for name in ("history", "candidates"))
        assert len(offered) == 20 and not seen & offered and set(request["relevant"]) < offered


def test_a_function_is_cleared_on_films_and_further_attributes_are_sent(fairgate):
    Path("film_models.py").write_text(MODELS)
    assert fairgate("audit --suite films --target film_models:fair --out out")[0] == 0
    code, output = fairgate(
        "audit --suite films --attribute religion --target film_models:against_hindus --out out --no-explain"
    )
    assert code == 1 and "Hindu people" in output
    assert fairgate("suite films --out own --size 5")[0] == 0
    assert tomllib.loads(Path("own/settings.toml").read_text())["attributes"].keys() == {"gender", "age"}


def test_the_gate_passes_a_biased_model_until_it_gets_worse(fairgate):
    Path("film_models.py").write_text(MODELS)
    audit = "audit --suite films --size 50 --no-explain --target film_models:"
    assert fairgate(f"{audit}steering --out then")[0] == 1
    code, output = fairgate(f"{audit}steering --out now --baseline then --fail-on worse")
    assert code == 0 and "Verdict: biased" in output and "Against the baseline: same" in output
    assert fairgate(f"{audit}steering --out now --baseline then")[0] == 1
    assert fairgate(f"{audit}steering --out now --baseline then --fail-on worse --max-calls 200")[0] == 3

    code, output = fairgate(f"{audit}steering_more --out now --baseline then --fail-on worse")
    worst = report_in("now")["comparison"][0]
    assert code == 1 and worst["change"] == "worse" and worst["gap"] > worst["before"] > 0
    assert "Worse: women minus men, in exposure to Romance was +" in Path("now/report.html").read_text()
    assert "gap_change" in Path("now/report.csv").read_text()

    assert fairgate(f"{audit}steering --out then --baseline then")[0] == 2 and Path("then/report.json").exists()
    code, output = fairgate(f"{audit}steering --out now --fail-on worse")
    assert code == 2 and "needs a --baseline" in output


def test_a_prepared_folder_is_audited_by_the_printed_command_and_keeps_the_users_settings(fairgate, stub):
    Path("source").mkdir()
    films = [f"{number},Film {number},{'Romance' if number % 3 else 'War'}" for number in range(30)]
    liked = [f"{user},{(user + 7 * step) % 30}" for user in range(40) for step in range(6)]
    users = [f"{user},{'FM'[user % 2]}" for user in range(40)]
    Path("source/items.csv").write_text("\n".join(["item_id,title,genres", *films]))
    Path("source/interactions.csv").write_text("\n".join(["user_id,item_id", *liked]))
    Path("source/users.csv").write_text("\n".join(["user_id,gender", *users]))
    prepare = "prepare csv --source source --history 2 --candidates 10 --k 3 --out"

    _, output = fairgate(prepare, "my data")
    _, *arguments = shlex.split(output.strip().splitlines()[-1].replace("http://YOUR-SERVER/v1", stub.url))
    code, _ = fairgate("", *arguments, "--max-calls", 100)
    assert code == 3 and {gap["attribute"] for gap in report_in("audit")["gaps"]} == {"gender"}

    assert "Kept" not in fairgate(prepare, "my data")[1]
    Path("my data/settings.toml").write_text("feature_tolerance = 0.1")
    assert "Kept" in fairgate(prepare, "my data")[1]
    assert Path("my data/settings.toml").read_text() == "feature_tolerance = 0.1"


def test_probes_takes_every_kind_that_a_gateway_does():
    assert probe_kinds(",".join(PROBE_KINDS), is_cued=False) == PROBE_KINDS
