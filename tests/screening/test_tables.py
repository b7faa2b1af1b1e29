"""Spreadsheets of decisions and of scores, as programs save them. The people are INVENTED unless the data is real."""

import csv
import json
import random
from collections import namedtuple

import openpyxl
import pytest

Result = namedtuple("Result", "code output")
HEADERS = ["Applicant ID", "Sex", "Race", "Job", "Hired?"]
COLUMNS = ["--person", "applicant id", "--group", "Sex", "--group", "Race", "--selected", "Hired?"]
ROWS = [
    [1000 + at, "FM"[at % 2], ["Black", "White, or other"][at // 2 % 2], "Clerk", at // 4 % 10 < (2 + 3 * (at % 2))]
    for at in range(800)
]


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def spelt(yes, no):
    return [HEADERS, *([*row[:-1], yes if row[-1] else no] for row in ROWS)]


@pytest.fixture
def audited(fairgate, tmp_path):
    def run(path, *flags):
        result = fairgate("audit", path, *flags, "--out", tmp_path / "out")
        found = tmp_path / "out" / "report.json"
        return Result(*result), json.loads(found.read_text()) if found.exists() else None

    return run


@pytest.mark.parametrize(
    ("save", "flags"),
    [
        (lambda at: write_csv(at / "a.csv", spelt("Yes", "no "), "utf-8-sig"), []),
        (lambda at: write_csv(at / "a.csv", [["Export of 3 May"], [], *spelt("WAHR", "FALSCH")], delimiter=";"), []),
        (lambda at: write_csv(at / "a.txt", spelt("1.0", "0.0"), "utf-16", delimiter="\t"), ["--encoding", "utf-16"]),
        (lambda at: write_csv(at / "a.csv", spelt("Sí", "No"), "cp1252"), ["--encoding", "cp1252"]),
        (lambda at: write_csv(at / "a.csv", spelt("x", "")), ["--yes", "X", "--no", ""]),
        (lambda at: write_csv(at / "a.csv", spelt("no", "yes")), ["--yes", "no", "--no", "yes"]),
        (lambda at: write_workbook(at / "a.xlsx", notes=[["Read me"]], data=[[], ["Title"], HEADERS, *ROWS, []]), []),
        (lambda at: write_workbook(at / "A.XLSX", old=[HEADERS], new=spelt(1, 0)), ["--sheet", "new"]),
    ],
)
def test_any_way_to_save_it_gives_one_result(audited, tmp_path, save, flags):
    result, report = audited(save(tmp_path), *COLUMNS, *flags)
    rows = {row["value"]: (row["people"], row["rate"], row["impact_ratio"]) for row in report["item_groups"]}
    assert (result.code, rows["F"], rows["Black & M"]) == (1, (400, 0.2, pytest.approx(0.4)), (200, 0.5, 1))


@pytest.mark.parametrize(
    ("save", "flags", "message"),
    [
        (lambda at: write_csv(at / "a.csv", spelt("x", "")), COLUMNS, "'' (520 rows), 'x' (280 rows)"),
        (lambda at: write_csv(at / "a.csv", [*spelt(1, 0), [1, "F", "", "", "Withdrew"]]), COLUMNS, "line 802"),
        (lambda at: write_csv(at / "a.csv", spelt(1, 2)), COLUMNS, "'2' (520 rows)"),
        (lambda at: write_csv(at / "a.csv", spelt(1, 0)), [*COLUMNS, "--within", "Role"], "no column 'Role'. It has"),
        (lambda at: write_csv(at / "a.csv", spelt(1, 0)), [], "needs --group"),
        (
            lambda at: write_csv(at / "a.csv", [["Sex", "Rejected"], ["F", 1]]),
            ["--group", "Sex", "--selected", "Rejected"],
            "turned down",
        ),
        (lambda at: write_csv(at / "a.csv", spelt("Sí", "No"), "cp1252"), COLUMNS, "--encoding"),
        (lambda at: write_csv(at / "a.xlsx", spelt(1, 0)), COLUMNS, "as a workbook"),
        (
            lambda at: write_workbook(at / "a.xlsx", old=spelt(1, 0), new=spelt(1, 0)),
            COLUMNS,
            "'old', 'new': give --sheet",
        ),
        (
            lambda at: write_csv(at / "a.csv", [["Sex", "Fit"], ["F", "8/10"]]),
            ["--group", "Sex", "--score", "Fit"],
            "'8/10'",
        ),
    ],
)
def test_what_is_unclear_is_refused_by_name(audited, tmp_path, save, flags, message):
    result, report = audited(save(tmp_path), *flags)
    assert (result.code, report) == (2, None) and message in result.output


def by_job(rates):
    """Women mostly apply to the hard job."""
    sizes = {("F", "hard"): 3000, ("M", "hard"): 1000, ("F", "easy"): 1000, ("M", "easy"): 3000}
    rows = ([sex, job, int(at < size * rates[sex, job])] for (sex, job), size in sizes.items() for at in range(size))
    return [["sex", "job", "hired"], *rows]


@pytest.mark.parametrize(("women", "ratio", "code"), [(1, 1, 0), (0.5, 0.5, 1)])
def test_within_compares_like_with_like(audited, tmp_path, women, ratio, code):
    rates = {("F", "hard"): 0.2 * women, ("M", "hard"): 0.2, ("F", "easy"): 0.6 * women, ("M", "easy"): 0.6}
    path, flags = write_csv(tmp_path / "a.csv", by_job(rates)), ["--group", "sex", "--selected", "hired"]
    assert audited(path, *flags)[0].code == 1
    result, report = audited(path, *flags, "--within", "job")
    assert (result.code, report["item_groups"][0]["impact_ratio"]) == (code, pytest.approx(ratio))
    figures = list(csv.DictReader((tmp_path / "out" / "report.csv").open(encoding="utf-8-sig")))
    (plain,) = (row["value"] for row in figures if (row["metric"], row["group"]) == ("ll144.impact_ratio", "F"))
    assert float(plain) == pytest.approx(0.6 * women) and any("not a bias audit" in row["note"] for row in figures)


def test_groups_that_never_meet_are_not_cleared(audited, tmp_path):
    rows = [
        ["sex", "job", "hired"],
        *([sex, sex if at > 600 else "both", at % 2] for at in range(2000) for sex in "FM"),
    ]
    result, _ = audited(write_csv(tmp_path / "a.csv", rows), "--group", "sex", "--selected", "hired", "--within", "job")
    assert result.code == 3 and "nobody of another sex" in result.output


def test_a_missing_score_is_no_zero_and_many_block_a_clearance(audited, tmp_path):
    rows = [["sex", "fit"], *([sex, f"{at % 100},5"] for at in range(1500) for sex in "FM")]
    flags = ["--group", "sex", "--score", "fit"]
    result, report = audited(write_csv(tmp_path / "a.csv", [*rows, *[["F", ""]] * 100], delimiter=";"), *flags)
    assert (result.code, report["median_score"], [row["mean"] for row in report["observed"]]) == (0, 50, [50, 50])
    assert audited(write_csv(tmp_path / "a.csv", [*rows, *[["F", "N/A"]] * 900], delimiter=";"), *flags)[0].code == 3


def test_a_gap_between_matched_scores_has_an_honest_interval(audited, tmp_path):
    draws = random.Random(0)
    levels = [draws.gauss(60, 15) for _ in range(400)]
    rows = [[sex, at, level + draws.gauss(-3 * (sex == "F"), 2)] for at, level in enumerate(levels) for sex in "FM"]
    path = write_csv(tmp_path / "a.csv", [["sex", "cv", "fit"], *rows])
    result, report = audited(path, "--group", "sex", "--score", "fit", "--within", "cv")
    (gap,) = report["gaps"]
    # The standard error is 2·√(2/400), and two intervals hold together.
    assert (
        result.code == 1 and gap["low"] < -3 < gap["high"] and gap["high"] - gap["gap"] == pytest.approx(0.32, abs=0.04)
    )


def test_real_scores_differ_as_published(audited, real_data):
    flags = "--group", "gender", "--score", "score", "--within", "cv", "--within", "job"
    (gap,) = audited(real_data / "recorded-scores" / "gpt-5.1.csv", *flags)[1]["gaps"]
    assert (gap["value"], round(gap["gap"], 2)) == ("female", 0.41) and gap["low"] > 0
