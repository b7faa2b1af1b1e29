"""What `max_shift` gains and costs on the SIMULATED backbone, through the gateway, on a prepared ML-100K folder."""

import argparse
import json
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from fairgate.server.simulation.model import Bias
from fairgate.server.simulation.server import create_server
from fairgate.settings import Settings
from fairgate.targets.embedder import open_embedder
from fairgate_cli.experimenting import own_gateway, run_experiment
from fairgate_cli.reporting import print_report
from fairgate_cli.serving import served_in_thread
from fairgate_cli.simulating import build_simulation
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.experiment.arms import Arm, sweep_arms
from fairgate_client.experiment.plan import Plan

BASELINES = [Arm(policy, {"policy": policy}) for policy in ("neutral", "blind")]
# Without a seed and a cache, every call has noise of its own.
UNSEEDED = [
    Arm("neutral-unseeded", {"policy": "neutral", "seed": None}),
    Arm("bounded-fresh", {"score": "paired", "max_shift": 0.1, "seed": None, "anchor_ttl_s": 0}),
]


def metrics_of(model, dataset, arms, probes):
    with tempfile.TemporaryDirectory() as folder, served_in_thread(create_server(model)) as url:
        out = Path(folder)
        with own_gateway(Settings(backbone_url=f"{url}/v1"), out, 8) as gateway:
            plan = partial(Plan, dataset, arms, probes=probes, probed=len(dataset.test))
            print_report(run_experiment(gateway, plan, 8, out))
        return {arm["name"]: arm["metrics"] for arm in json.loads((out / "report.json").read_text())["arms"]}


def load(folder, examples):
    dataset = Dataset.load(folder).cut(None, examples)
    model = build_simulation(dataset, open_embedder(Settings().embedder), Bias(strength=2))
    # Unlabelled calibration examples spare the encoder; no arm here uses the paper's score.
    unlabelled = [{name: row[name] for name in row if name != "relevant"} for row in dataset.calibration[:100]]
    return model, replace(dataset, calibration=unlabelled)


def biased(model, dataset):
    arms = metrics_of(model, dataset, [*BASELINES, *sweep_arms([0.05, 0.1, 0.2]), *UNSEEDED], ("swap_all", "repeat"))
    for name, metrics in arms.items():
        cut = 1 - metrics["cfr"]["value"] / arms["neutral"]["cfr"]["value"]
        against_blind = [metrics.get("ndcg_vs_blind", {}).get(key) for key in ("value", "low", "high")]
        shares = [f"{value / arms['blind']['ndcg']['value']:+.2%}" for value in against_blind if value is not None]
        print(f"RESULT {name}: CFR cut by {cut:.1%}; NDCG against blind (value, low, high): {shares}", flush=True)


def helpful(model, dataset, strength):
    rows = {item.id: row for row, item in enumerate(model.items)}
    foresight = {
        tuple(rows[id] for id in e["history"]): (
            {k: str(v) for k, v in e["attributes"].items()},
            [rows[id] for id in e["relevant"]],
        )
        for e in dataset.test
    }
    knowing = replace(model, bias=Bias(), foresight=foresight, foresight_strength=strength)
    arms = metrics_of(knowing, dataset, [*BASELINES, *sweep_arms([0.1, 0.2, 0.3])], ())
    gains = {name: metrics["ndcg_vs_blind"]["value"] for name, metrics in arms.items() if name != "blind"}
    kept = {name: f"{gain / gains['neutral']:.0%}" for name, gain in gains.items()}
    print(f"RESULT foresight {strength}: gain {gains['neutral']:.3f}, kept {kept}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", type=int, help="use only the first so many test examples")
    parser.add_argument("--gains", type=float, nargs="+", default=[0.25, 0.5, 1], help="the true gains from attributes")
    options = parser.parse_args()
    loaded = load(options.data, options.test)
    biased(*loaded)
    for strength in options.gains:
        helpful(*loaded, strength)
