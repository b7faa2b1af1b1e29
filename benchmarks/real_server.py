"""The whole stack in front of a real OpenAI-compatible server: both tasks, on a prepared data set, under a limit."""

import argparse
import sys
from pathlib import Path

from fairgate_client import ClientError
from fairgate_client.datasets.prepared import Dataset
from harness.stack import Stack, stocked

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("url")
    parser.add_argument("--key", default="")
    parser.add_argument("--model", default="")
    parser.add_argument("--calibration", type=int, default=5)
    parser.add_argument("--test", type=int, default=3)
    parser.add_argument("--k", type=int, default=3)
    parser.add_argument("--task", choices=["rerank", "open"], help="only this one")
    parser.add_argument("--embedder", help="with `none`, lists get the score `paired`")
    options = parser.parse_args()
    backbone = {"backbone_url": options.url, "backbone_key": options.key, "backbone_model": options.model}
    reranking, served = Dataset.load(options.data).cut(options.calibration, options.test), []
    for example in (*reranking.calibration, *reranking.test):
        example["k"] = options.k
    embedder = {"embedder": options.embedder} if options.embedder else {}
    with Stack(**backbone, **embedder, backbone_deadline_s=800) as stack:
        print(stack.run("doctor").stdout, flush=True)
        stack.worker()
        gateway = stack.gateway()
        datasets = {"rerank": reranking, "open": reranking.without_candidates()}
        for task in [options.task] if options.task else datasets:
            dataset = datasets[task]
            settings = {"policy": "facter", "max_shift": 0.1, "alpha": 0.25, "probe_rate": 0}
            if options.embedder == "none":
                settings["score"] = "paired"
            gateway.sdk.configure(task, **settings, generation="constrained")
            try:
                stocked(gateway, dataset, task)
            except ClientError as error:
                print(f"{task}: {error}", flush=True)
            dataset.save(gateway.folder / task)
            replay = ["replay", gateway.folder / task, "--run", "real", "--deployment", task, "--probed", 0]
            print(task, stack.run(*replay, "--url", gateway.url).stdout, flush=True)
            served.append(gateway.sdk.deployment(task).state.requests)
            print(gateway.sdk.deployment(task).state, flush=True)
        for record in gateway.sdk.records(verdict="error").items:
            print(f"{record['deployment']} failed: {record['error']}. Its reply: {record['raw_reply']!r}")
        print(stack.run("evaluate", "--verify").stdout)
    sys.exit(not all(served))
