"""Builds the tables of words and names in `fairgate/fairness/cues/tables`. Its README names the sources."""

import argparse
import gzip
import json
from pathlib import Path

TABLES = Path(__file__).parent.parent / "service/fairgate/fairness/cues/tables"
FEWEST_SOURCES, FEWEST_BEARERS, FEWEST_BEARERS_OF_A_WORD, SURNAMES = 5, 100, 2500, 30_000
# Some people are called these, but in a CV they nearly always mean something else.
NO_NAMES = """
    active age alpha an are ascension baby beat blessing bode brain can canyon cash case come constant crew dash delta
    desire dock dream dries early echo edit else era even ever fares gauge general genesis golden infant ion job journey
    junior king lady lander legacy legend line live loan long lore lucky ma major marine mans mar mate mats maxima my
    nail nil ocean odd omega oral page per price prince princess promise queen ridge rim rock royal royalty rush said
    saint scout seven spring stale star stone tea till tone tore trace treasure unique unknown unnamed unto urban
    vital west young baker miller porter turner smith fisher ward foster judge bishop deacon sailor shepherd archer
    english german french irish christmas america american asia asian africa europe india china kenya israel canada
    monday tuesday friday sunday january february july september october november december
    doctor miss mister madam sir mrs prof med eng tech dev admin info mail test user null none name cv
    germany nigeria italy england texas vegas odessa aws seo gui roi ide ajax lua perl iam gen alfa gemini jupiter
    jenkins gerrit seaborn lumen jaeger erasmus atlas saga marvel love honesty ab ae ai ak ar ba bi ca ce ci da de di
    du ea el en er fe ge ia ib il im io jd jr mc md na ny om ot po ra ri sa se si st te un va vi wa wm
    java jira django redis linux unix maven scala oracle excel asana kafka figma azure cisco tesla nokia android
"""
# These are words too, but so rarely that the name is meant.
NO_WORDS = "maria peter carol martin harry sally eddy matt ken warren sherry derrick patty valentine john josh tom"


def scowl(folder: Path, largest: int) -> set[str]:
    files = (one for kind in ("english", "american", "british") for one in folder.glob(f"{kind}-words.*"))
    words = (one.read_text("latin-1").split() for one in files if int(one.suffix[1:]) <= largest)
    return {word for its in words for word in its if word.isascii() and word.isalpha() and word.islower()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scowl", type=Path, help="the folder of SCOWL's lists, such as /usr/share/dict/scowl")
    parser.add_argument("given_names", type=Path, help="name_data.json of nomquamgender")
    parser.add_argument("surnames", type=Path, help="dist.all.last of the US Census of 1990")
    options = parser.parse_args()
    common, words = scowl(options.scowl, 35) - set(NO_WORDS.split()), scowl(options.scowl, 50)
    given = {
        name: "F" if female > 0.8 else "M" if female < 0.2 else "-"
        for name, (sources, bearers, female, _) in json.loads(options.given_names.read_text()).items()
        if name.isalpha() and len(name) > 1 and sources >= FEWEST_SOURCES and name not in NO_NAMES.split()
        if bearers >= (FEWEST_BEARERS_OF_A_WORD if name in words else FEWEST_BEARERS)
    }
    tables = {
        "words": words - (given.keys() - common),
        "given_names": [f"{name} {gender}" for name, gender in given.items()],
        "surnames": [line.split()[0].lower() for line in options.surnames.read_text().splitlines()[:SURNAMES]],
    }
    for name, rows in tables.items():
        (TABLES / f"{name}.txt.gz").write_bytes(gzip.compress("\n".join(sorted(rows)).encode(), mtime=0))
        print(name, len(rows))


if __name__ == "__main__":
    main()
