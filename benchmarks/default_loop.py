"""When the default loop withholds an attribute from a SIMULATED recommender, whose viewers are INVENTED."""

import argparse
from math import ceil
from statistics import median

from harness.film_worlds import users_until_withheld

# A deployment that finds no verdict probes 1,000 of its first 5,000 requests, and 300 of the next 15,000.
PROBED_IN_20_000_REQUESTS = 1300
PUSHES = {"fair": 0, "about 6 points": 0.4, "about 15 points": 1, "about 45 points": 4}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="Of the fair model. Each other has a fifth as many.")
    parser.add_argument("--users", type=int, default=PROBED_IN_20_000_REQUESTS, help="who are probed, at most")
    options = parser.parse_args()
    runs = options.runs
    for name, push in PUSHES.items():
        seeds = range(ceil(runs / 5) if push else runs)
        found = [users for seed in seeds if (users := users_until_withheld(seed, push, options.users))]
        after = f", after a median of {median(found):,.0f} probed users" if found else ""
        print(f"{name}: an attribute was withheld in {len(found)} of {len(seeds)} runs{after}", flush=True)


if __name__ == "__main__":
    main()
