"""Whether an experiment keeps a batching backbone busy: 2,500 INVENTED examples, against a stub that takes 200 ms."""

import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness import invented
from harness.instant import InstantBackbone
from harness.servers import FAIRGATE

DELAY_S = 0.2

if __name__ == "__main__":
    data = invented.dataset(1682, 1750, 750)
    calibration, test = (
        [row | {"relevant": row["candidates"][:10]} for row in rows] for rows in (data.calibration, data.test)
    )
    with InstantBackbone(DELAY_S) as backbone, tempfile.TemporaryDirectory() as folder:
        replace(data, calibration=calibration, test=test).save(Path(folder))
        started = time.perf_counter()
        subprocess.run(
            [*FAIRGATE, "experiment", folder, "--out", f"{folder}/out", "--backbone-url", backbone.url], check=True
        )
        seconds, calls = time.perf_counter() - started, backbone.calls()
    print(f"{calls} calls in {seconds:.0f} s. One at a time, the calls alone take {calls * DELAY_S:.0f} s.")
    print(f"That is {calls * DELAY_S / seconds:.1f} times faster.")
