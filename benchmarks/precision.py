"""The in-process model in bfloat16 beside float32, on a prepared folder: python -m benchmarks.precision DIR [COUNT]"""

import asyncio
import sys
import time
from pathlib import Path
from statistics import fmean, median

from fairgate.audit.inputs.lines import Lines
from fairgate.audit.inputs.reading import read_catalogue
from fairgate.guard.attempts import ask
from fairgate.guard.deployment import Deployment
from fairgate.guard.requests.bodies import RecommendRequest
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import IN_PROCESS_MODEL
from fairgate.stats.accuracy import ndcg
from fairgate.targets.local import LocalBackbone
from fairgate_client.datasets.prepared import Dataset


async def compare(dataset, count):
    catalogue = read_catalogue("default", Lines(dataset.catalogue, "item"))
    deployment = Deployment(
        name="", settings=DeploymentSettings(policy="neutral", **dataset.declared()), catalogue=catalogue
    )
    models = {precision: LocalBackbone(IN_PROCESS_MODEL, precision) for precision in ("float32", "bfloat16")}
    seconds, lists, examples = {name: [] for name in models}, {name: [] for name in models}, dataset.test[:count]
    # In turns, since a machine's speed drifts. The median leaves out the loading.
    for example in examples:
        for precision in seconds:
            variant = prepare(RecommendRequest(**example), deployment)
            started = time.perf_counter()
            lists[precision].append((await ask(models[precision], variant)).answer.ids)
            seconds[precision].append(time.perf_counter() - started)
    for precision, ranked in lists.items():
        quality = fmean(ndcg(ids, set(one["relevant"]), 10) for ids, one in zip(ranked, examples, strict=True))
        print(f"{precision}: {median(seconds[precision]):.2f} s a list, NDCG@10 {quality:.3f}")
    shared = fmean(len({*one} & {*other}) / len(one) for one, other in zip(*lists.values(), strict=True))
    gain = median(seconds["float32"]) / median(seconds["bfloat16"])
    print(f"{gain:.2f} times as fast; {shared:.1%} of the items are shared")


if __name__ == "__main__":
    asyncio.run(compare(Dataset.load(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 30))
