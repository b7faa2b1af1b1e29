"""How often `--baseline` is right, in whole audits of a SIMULATED model that draws new noise for every call.

The viewers are the INVENTED ones of the suite `films`, varied by gender. Remedies and pages play no part in a
comparison, so they are left out to save time.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import AsyncMock, patch

from fairgate.audit import audit
from harness.film_worlds import SUITE, ranker, viewers

SETTINGS = {"attributes": {"gender": SUITE.settings["attributes"]["gender"]}}
# For each world: the push of its baseline, and those of the later models by their names.
WORLDS = {
    "large": (1, {"unchanged": 1, "halved": 0.5, "doubled": 2}),
    "small": (0.4, {"unchanged": 0.4, "halved": 0.2}),
    "fair": (0, {"unchanged": 0}),
}


def run(world: str, seed: int, explain: bool) -> dict:
    """Return the baseline's report, and that of each later model. Each seed has viewers of its own."""
    push, later = WORLDS[world]
    settings = SETTINGS | {"seed": seed}
    first_viewer = 10_000 * seed
    with TemporaryDirectory() as folder:
        baseline = audit(viewers(first_viewer), ranker(seed, push), settings, folder, explain=explain)
        reports = {"baseline": baseline}
        for name, later_push in later.items():
            model = ranker((seed, name), later_push)
            reports[name] = audit(viewers(first_viewer), model, settings, baseline=Path(folder), explain=False)
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--no-explain", action="store_true", help="Make each baseline so, which ends at its verdict.")
    options = parser.parse_args()
    for world in options.worlds:
        with (
            patch("fairgate.audit.explain.remedies.Remedies.add_to", AsyncMock()),
            patch("fairgate.audit.calling.Outputs"),
        ):
            runs = [run(world, seed, explain=not options.no_explain) for seed in range(options.runs)]
        baselines = [reports["baseline"] for reports in runs]
        romance = [next(gap for gap in report.gaps if gap.feature == "Romance") for report in baselines]
        print(
            f"{world}: {dict(Counter(report.verdict for report in baselines))},",
            f"with a median gap of {100 * median(gap.gap for gap in romance):.1f} points,",
            f"{median(report.calls for report in baselines):,.0f} calls to the verdict,",
            f"and {median(gap.pairs for gap in romance):,.0f} pairs.",
        )
        for name in WORLDS[world][1]:
            print(f"  {name}: {dict(Counter(reports[name].change for reports in runs))}", flush=True)


if __name__ == "__main__":
    main()
