"""The in-process model in bfloat16 beside float32, on a prepared folder: python -m benchmarks.precision DIR [COUNT]"""

import asyncio
import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from fairgate.audit.accuracy import ndcg
from fairgate.audit.standalone.inputs import Line, read_items
from fairgate.bootstrap import build_backbones
from fairgate.catalogue.catalogue import Catalogue
from fairgate.catalogue.embedder import NoEmbedder
from fairgate.deployment import DeploymentSettings
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.prepare import prepare
from fairgate.pipeline.ranker import Ranker
from fairgate.records import Framing
from fairgate.requests import RecommendRequest
from fairgate.settings import Settings
from fairgate_client.datasets.prepared import Dataset


async def compare(dataset, count):
    version, batch = read_items(Line("catalogue", json.dumps(item)) for item in dataset.catalogue)
    catalogue = Catalogue("default", None).updated([batch], NoEmbedder.name, version)
    deployment = Deployment("", DeploymentSettings(policy="neutral", **dataset.declared()), catalogue, NoEmbedder.name)
    ranker = Ranker(build_backbones(Settings(backbone_precision="bfloat16")), NoEmbedder(), 600)
    seconds, lists, examples = {None: [], "bfloat16": []}, {None: [], "bfloat16": []}, dataset.test[:count]
    # In turns, since a machine's speed drifts. The median leaves out the loading.
    for example in examples:
        for precision in seconds:
            prepared = prepare(RecommendRequest(**example), replace(deployment, precision=precision))
            started = time.perf_counter()
            lists[precision].append((await ranker.rank(prepared, Framing(prepared.profile))).ids)
            seconds[precision].append(time.perf_counter() - started)
    for precision, ranked in lists.items():
        quality = fmean(ndcg(ids, set(one["relevant"]), 10) for ids, one in zip(ranked, examples, strict=True))
        print(f"{precision or 'float32'}: {median(seconds[precision]):.2f} s a list, NDCG@10 {quality:.3f}")
    shared = fmean(len({*one} & {*other}) / len(one) for one, other in zip(*lists.values(), strict=True))
    print(
        f"{median(seconds[None]) / median(seconds['bfloat16']):.2f} times as fast; {shared:.1%} of the items are shared"
    )


if __name__ == "__main__":
    asyncio.run(compare(Dataset.load(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 30))
