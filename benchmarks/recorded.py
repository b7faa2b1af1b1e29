"""The time and memory of `fairgate audit` on INVENTED recorded answers, each of which ranks 8 inline people."""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def line(number: int, draws: random.Random) -> str:
    people = [
        {"id": f"{number}-{place}", "title": f"Person {number}-{place}", "attributes": {"group": f"group {place}"}}
        for place in range(8)
    ]
    served = [person["id"] for person in draws.sample(people, 8)]
    return json.dumps({"user_id": str(number), "k": 8, "candidates": people, "served": served}) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000)
    lines, draws = parser.parse_args().lines, random.Random(0)
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "recorded.jsonl")).open("w") as file:
            file.writelines(line(number, draws) for number in range(lines))
        started = time.monotonic()
        audit = subprocess.run([sys.executable, "-m", "fairgate_cli", "audit", path, "--top", "1", "--out", folder])
        assert audit.returncode != 2, "the audit failed"
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = used.ru_utime + used.ru_stime
    print(f"{lines:,} lines: {seconds:.0f} s ({cpu:.0f} s of CPU), {used.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
