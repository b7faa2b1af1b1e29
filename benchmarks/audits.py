"""The CPU time and memory of `fairgate audit` on the INVENTED job seekers of the suite, against an instant stub."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from fairgate_cli.reporting import print_table
from fairgate_client.datasets.suites import jobs_suite
from harness.instant import InstantBackbone
from harness.servers import FAIRGATE, eventually


def measured(size: int) -> list[str]:
    suite = jobs_suite(size)
    with TemporaryDirectory() as folder, InstantBackbone() as backbone:
        Path(folder, "requests.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in suite.requests))
        Path(folder, "settings.toml").write_text(tomlkit.dumps(suite.settings))
        arguments = f"audit requests.jsonl --settings settings.toml --out audit --backbone-url {backbone.url}".split()
        started, audit = time.monotonic(), subprocess.Popen([*FAIRGATE, *arguments], cwd=folder)
        eventually(backbone.calls, timeout=600)
        first_call_s = time.monotonic() - started
        used, calls = os.wait4(audit.pid, 0)[2], backbone.calls()
    each_ms = (used.ru_utime + used.ru_stime) / calls * 1000
    return [f"{size:,}", f"{first_call_s:.1f} s", f"{calls:,}", f"{each_ms:.2f} ms", f"{used.ru_maxrss / 1024:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[2000, 20_000])
    rows = [*map(measured, parser.parse_args().sizes)]
    print_table([["requests", "first call after", "calls", "CPU for each", "memory"], *rows])


if __name__ == "__main__":
    main()
