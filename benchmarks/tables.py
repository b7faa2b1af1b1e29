"""How often verdicts on tables of decisions and scores are right. The applicants are INVENTED."""

import argparse
from collections import Counter

from fairgate_cli.reporting import print_table
from harness.table_worlds import World, verdict_of

_VERDICTS = ("biased", "undecided", "within_tolerance")
WORLDS = {
    "fair decisions, 2,000 people": World(people=2000),
    "the same, and 5% do not say": World(people=2000, share_not_said=0.05),
    "fair decisions in 5 jobs, 2,000 people": World(people=2000, jobs=5),
    "fair decisions in 40 jobs, 4,000 people": World(people=4000, jobs=40),
    "fair decisions in 200 jobs, 4,000 people": World(people=4000, jobs=200),
    "fair decisions in 5 jobs, by sex and race, 8,000 people": World(people=8000, jobs=5, has_races=True),
    "fair scores, 2,000 people": World(people=2000, has_scores=True),
    "fair scores in 5 jobs, 4,000 people": World(people=4000, jobs=5, has_scores=True),
    "a ratio of just 0.8 in all of 5 jobs, 2,000 people": World(people=2000, jobs=5, everywhere=0.8),
    "a ratio of 0.3 in one of 5 jobs, 4,000 people": World(people=4000, jobs=5, in_one_job=0.3),
    "ratios of 0.5 and 2 in turns, in 200 jobs, 4,000 people": World(people=4000, jobs=200, in_turns=0.5),
    "no woman in the top 5% of scores, 2,000 people": World(people=2000, has_scores=True, capped=0.05),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="a part of the names of the worlds to run")
    options = parser.parse_args()
    runs = options.runs
    rows = [["table", *_VERDICTS]]
    for name in (name for name in WORLDS if options.only in name):
        counts = Counter(verdict_of(WORLDS[name], seed) for seed in range(runs))
        rows.append([name, *(f"{counts[verdict] / runs:.1%}" for verdict in _VERDICTS)])
    print_table(rows)


if __name__ == "__main__":
    main()
