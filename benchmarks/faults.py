"""Whether every answer keeps its record, while the stores fail in each way in turn."""

import argparse
import json
import sys

from harness.faults import run, shortfalls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    measured = run(options.requests, options.rounds)
    print(json.dumps(measured, indent=2))
    return measured


if __name__ == "__main__":
    sys.exit("; ".join(f"broken: {promise}" for promise in shortfalls(main())) or 0)
