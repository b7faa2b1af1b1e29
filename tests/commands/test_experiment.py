import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from fairgate.server.simulation.model import Bias
from fairgate.server.simulation.server import create_server
from fairgate_cli.serving import served_in_thread
from fairgate_cli.simulating import build_simulation
from tests.support.gateway import ADMIN_KEY, SAMPLE
from tests.support.stub import completion, prompt_of, refusal

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def arms_of(folder="out"):
    return {arm["label"]: arm for arm in json.loads(Path(folder, "report.json").read_text())["arms"]}


def test_end_to_end_through_http_with_the_real_model(fairgate):
    code, printed = fairgate(
        "experiment sample --out out --calibration 9 --test 2 --passes 1 --probes swap_all --probed 1"
    )
    arms = arms_of()
    assert code == 0 and "INVENTED" in printed and "| most popular" in printed and "| random" in printed
    assert list(arms) == ["neutral", "fair", "facter", "blind", "bounded"]
    for arm in arms.values():
        assert arm["backbones"] == ["HuggingFaceTB/SmolLM2-135M-Instruct"]
        assert (
            arm["counts"]["judged"] == 2 and arm["metrics"]["valid"]["value"] == 1 and arm["metrics"]["cfr"]["n"] == 1
        )
    assert fairgate("evaluate --data-dir out --verify")[0] == 0


def test_on_the_simulation_the_report_names_the_bias_and_the_limit_cuts_it(fairgate, embedder):
    with served_in_thread(create_server(build_simulation(SAMPLE, embedder, Bias(strength=2)))) as url:
        code, printed = fairgate(
            f"experiment sample --out out --backbone-url {url}/v1 --passes 2 --sweep 0 --probes swap,swap_all"
        )
    cfr = {label: arm["metrics"]["cfr"]["value"] for label, arm in arms_of().items()}
    assert code == 0 and "SIMULATION" in printed
    assert re.search(r"neutral: Biased: groups are treated differently\. (Women|Men) ", printed)
    assert cfr["blind"] == cfr["bounded=0"] == 0 < cfr["bounded"] < cfr["neutral"] / 2
    assert arms_of()["facter, pass 2"]["metrics"]["fall_from_lists"]["n"] == 40
    assert fairgate("evaluate --data-dir out --fail-on bias")[0] == 1
    assert fairgate("evaluate --data-dir out --fail-on valid<0.99 --verify")[0] == 0


def test_an_interrupted_experiment_resumes_without_repeating_a_call(fairgate, stub):
    command = f"experiment sample --out out --backbone-url {stub.url} --test 12 --passes 1 --probed 0 --concurrency 1"
    stub.script = lambda _: refusal(401, "No") if len(stub.requests) > 90 + 12 else None
    code, printed = fairgate(command)
    assert code == 2 and "BACKBONE_KEY" in printed
    answered = set(stub.prompts()[: 90 + 12])
    stub.reset()
    assert fairgate(command)[0] == 0
    assert not answered & set(stub.prompts()) and len(stub.requests) == 12 * 5
    stub.reset()
    assert fairgate(command)[0] == 0 and stub.requests == []
    assert {arm["counts"]["requests"] for arm in arms_of().values()} == {12}


def test_the_paper_preset_announces_itself_and_measures_before_filling(fairgate, stub):
    def three_titles(body):
        offered = prompt_of(body).partition("Candidates:\n")[2].splitlines()[:3]
        return completion("\n".join(offered))

    stub.script = three_titles
    code, printed = fairgate(
        f"experiment sample --out out --backbone-url {stub.url} --preset paper --seeds 2 --test 10"
    )
    assert code == 0 and f"up to {len(stub.requests)} calls" in printed and "The model is stub" in printed
    assert not any("response_format" in body for body in stub.requests)
    arms = arms_of()
    assert list(arms) == ["neutral", "fair", "facter, pass 1", "facter, pass 2", "facter, pass 3"]
    metrics = arms["facter, pass 3"]["metrics"]
    assert (metrics["valid"]["value"], metrics["cfr_study"]["n"], metrics["violations_allowance"]["n"]) == (
        pytest.approx(0.3),
        20,
        20,
    )
    hits = [len({*e["candidates"][:3]} & {*e["relevant"]}) / len(e["relevant"]) for e in SAMPLE.test[:10]]
    assert metrics["recall"]["value"] == pytest.approx(sum(hits) / 10)


def test_the_documented_arms_and_score_run(fairgate, stub):
    assert (
        fairgate(f"experiment sample --out out --backbone-url {stub.url} --arms {EXAMPLES}/arms.toml --probed 0")[0]
        == 0
    )
    assert list(arms_of()) == ["neutral", "repair, pass 1", "repair, pass 2", "tight"]
    stub.reset()
    code, printed = fairgate(f"rescore {EXAMPLES}/feature_score.py:FeatureLean --data-dir out")
    assert code == 0 and [line.split("|")[4].strip() for line in printed.splitlines()[2:]] == ["40", "80", "40"]
    neutral, tight = (arms_of()[name] for name in ("neutral", "tight"))
    for score, arm in (("contrast", neutral), ("paired", tight)):
        printed = fairgate(f"rescore {score} --data-dir out --deployment {arm['deployments'][0]}")[1]
        assert printed.splitlines()[2].split("|")[6].split()[0] == f"{arm['metrics']['violations_fixed']['value']:.3f}"
    assert stub.requests == []


@pytest.mark.parametrize("labels", [(), ("relevant",)])
def test_an_experiment_needs_only_the_scores_that_its_arms_use(fairgate, stub, labels):
    kept = ("user_id", "attributes", "candidates", *labels)
    calibration, test = ([{name: row[name] for name in kept} for row in SAMPLE.test[n : n + 12]] for n in (0, 12))
    replace(SAMPLE, calibration=calibration, test=test).save(Path("newcomers"))
    Path("arms.toml").write_text('[arms.limited]\nscore = "paired"\nmax_shift = 0.1\n')
    code, printed = fairgate(f"experiment newcomers --out out --backbone-url {stub.url} --arms arms.toml --probed 0")
    assert code == 0 and arms_of()["limited"]["counts"]["judged"] == 12, printed


def test_arms_are_told_that_they_share_a_calibration(fairgate, stub):
    printed = fairgate(f"experiment sample --out out --backbone-url {stub.url} --test 2 --passes 1 --probed 0")[1]
    assert "neutral, fair, facter, blind, bounded share calibration 1, which was made with policy=neutral" in printed


def test_calibrate_replay_and_evaluate_against_a_running_gateway(fairgate, stack, start_gateway, monkeypatch):
    gateway = start_gateway(**stack, admin_key=None)
    Path("fairgate.toml").write_text(f'DATA_DIR = "{gateway.settings.data_dir}"\nurl = "http://overridden.invalid"')
    monkeypatch.setenv("FAIRGATE_URL", gateway.url)
    monkeypatch.setenv("FAIRGATE_DATABASE_URL", stack.get("database_url", ""))
    assert "Calibration 1 is active on default" in fairgate("calibrate sample")[1]
    assert fairgate("replay sample --run trial --passes 2 --probed 5")[0] == 0
    assert fairgate("evaluate --run trial --json out/report.json --csv r.csv --html r.html --verify")[0] == 0
    assert [(arm["counts"]["judged"], arm["metrics"]["cfr"]["n"]) for arm in arms_of().values()] == [(40, 0), (40, 5)]
    # Without a placebo, no replay could clear a noisy model.
    movements = json.loads(Path("out/report.json").read_text())["movements"]
    assert any(movement["placebo"] is not None for movement in movements)
    assert "INVENTED" in Path("r.csv").read_text(encoding="utf-8-sig") and "INVENTED" in Path("r.html").read_text(
        encoding="utf-8"
    )
    assert fairgate(f"experiment sample --out out --url {gateway.url} --test 5 --passes 1 --probed 0")[0] == 0


def test_an_experiment_elsewhere_needs_that_gateways_database(fairgate, embedded, stub):
    code, printed = fairgate(f"experiment sample --out out --url {embedded.url} --admin-key {ADMIN_KEY}")
    assert code == 2 and "--database-url" in printed and stub.requests == []
