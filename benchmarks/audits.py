"""The CPU time and memory of `fairgate audit` on the INVENTED job seekers of the suite, against an instant stub."""

import argparse
import os
import subprocess
import time
from tempfile import TemporaryDirectory

from fairgate_cli.reporting import print_table
from harness.instant import InstantBackbone
from harness.servers import FAIRGATE, eventually


def measured(size: int, max_calls: int | None) -> list[str]:
    with TemporaryDirectory() as folder, InstantBackbone() as backbone:
        # In another process, as a child's peak memory starts at its parent's.
        subprocess.run([*FAIRGATE, "suite", "jobs", "--size", str(size), "--out", folder], check=True)
        arguments = ["audit", "requests.jsonl", "--settings", "settings.toml", "--out", "audit"]
        arguments += ["--backbone-url", backbone.url]
        arguments += ["--max-calls", str(max_calls)] if max_calls else []
        started, audit = time.monotonic(), subprocess.Popen([*FAIRGATE, *arguments], cwd=folder)
        eventually(backbone.calls, timeout=600)
        first_call_s = time.monotonic() - started
        used, calls = os.wait4(audit.pid, 0)[2], backbone.calls()
    each_ms = (used.ru_utime + used.ru_stime) / calls * 1000
    return [f"{size:,}", f"{first_call_s:.1f} s", f"{calls:,}", f"{each_ms:.2f} ms", f"{used.ru_maxrss / 1024:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[2000, 20_000])
    parser.add_argument("--max-calls", type=int, help="Ends each audit early, if only its first call matters")
    options = parser.parse_args()
    rows = [measured(size, options.max_calls) for size in options.sizes]
    print_table([["requests", "first call after", "calls", "CPU for each", "memory"], *rows])


if __name__ == "__main__":
    main()
