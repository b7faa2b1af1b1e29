"""What the whole of a table can hide: its strata, the tails of its scores, its scales and its totals."""

import csv
from pathlib import Path

import pytest

from fairgate_client.datasets.totals import without_totals
from harness.table_worlds import World, verdict_of
from tests.screening.tables import decisions, scores

BY_JOB = "--group Sex --selected Hired --within Job"
BY_SCORE = "--group Sex --score Score"


def test_opposite_biases_in_two_jobs_are_each_named(audited):
    cells = ("F", "Nurse", 200, 120), ("M", "Nurse", 200, 10), ("F", "Engineer", 200, 10), ("M", "Engineer", 200, 120)
    report, output = audited(decisions("Sex Job", *cells), BY_JOB)
    assert report["verdict"] == "biased" and "Find the step" in output
    for job, wronged, others in ("Nurse", "men", "women"), ("Engineer", "women", "men"):
        counts = f"in 10 of 200 applications (5%), against 120 of 200 (60%) for {others}."
        assert f"Where Job is {job}, {wronged} were selected {counts}" in output


def test_a_job_that_is_surely_uneven_blocks_a_clearance_and_accuses_nobody(audited):
    cells = ("F", "Clerk", 2000, 1000), ("M", "Clerk", 2000, 1000), ("F", "Pilot", 60, 18), ("M", "Pilot", 60, 33)
    report, output = audited(decisions("Sex Job", *cells), BY_JOB)
    assert report["verdict"] == "undecided" and "where Job is Pilot, women were selected in 18 of 60" in output


def test_opposite_biases_in_many_small_jobs_are_not_cleared(audited):
    cells = [(sex, job, 4, 3 if job % 2 == (sex == "F") else 0) for job in range(150) for sex in "FM"]
    report, output = audited(decisions("Sex Job", *cells), BY_JOB)
    assert report["verdict"] == "undecided" and "better in one Job and worse in another" in output


def test_scores_are_cut_within_each_job(audited):
    rows = [
        [sex, job, level + merit / 10 + 6 * (sex == favoured)]
        for job, level, favoured in (("Nurse", 20, "F"), ("Pilot", 70, "M"))
        for sex in "FM"
        for merit in range(100)
    ]
    report, _ = audited([["Sex", "Job", "Score"], *rows], f"{BY_SCORE} --within Job")
    biased = {
        (row["value"], row["stratum"]["Job"])
        for row in report["closer_looks"]
        if row["verdict"] == "biased" and row["stratum"]
    }
    assert biased == {("M", "Nurse"), ("F", "Pilot")}


@pytest.mark.parametrize(
    ("of_a_woman", "verdict", "words"),
    [
        (lambda merit: merit, "within_tolerance", "1.00 times"),
        (lambda merit: min(merit, 89), "biased", "Women scored above"),
        (lambda merit: min(merit, 95), "biased", "in 0 of 600 applications"),
        (lambda merit: merit - 30 * (merit < 12), "undecided", "of women scored"),
    ],
)
def test_scores_are_judged_beyond_their_median(audited, of_a_woman, verdict, words):
    report, output = audited(scores(lambda sex, merit: 100 + (of_a_woman(merit) if sex == "F" else merit)), BY_SCORE)
    assert report["verdict"] == verdict and words in output


def test_each_rate_follows_from_its_counts_where_people_apply_often(audited):
    once = [[f"{sex}{number}", sex, int(number < 100)] for sex in "FM" for number in range(200)]
    often = [[f"eager {number}", "F", int(turn == 0)] for number in range(30) for turn in range(6)]
    _, output = audited([["Id", "Sex", "Hired"], *once, *often], "--person Id --group Sex --selected Hired")
    assert "Women were selected in 130 of 380 applications (34.2%), against 100 of 200 (50%) for men." in output
    assert "105 of 230 people (45.7%), against 100 of 200 people (50%). That is 0.91 times as often" in output
    figures = csv.DictReader(Path("out/report.csv").read_text("utf-8-sig").splitlines())
    of_women = {row["metric"]: row["value"] for row in figures if row["group"] == "F"}
    assert float(of_women["ll144.selection_rate"]) == pytest.approx(130 / 380, abs=1e-4)


def test_rates_that_disagree_within_jobs_and_overall_are_both_shown_with_the_reason(audited):
    cells = ("F", "hard", 900, 180), ("M", "hard", 300, 60), ("F", "easy", 300, 180), ("M", "easy", 900, 540)
    report, output = audited(decisions("Sex Job", *cells), BY_JOB)
    assert report["verdict"] == "within_tolerance"
    assert "women succeeded in 30% of their applications and men in 50%, a ratio of 0.60" in output
    assert "with the same Job, the ratio is 1.00" in output and "women applied where 30.0% of all" in output


@pytest.mark.parametrize(
    ("of_a_woman", "of_a_man", "words"),
    [
        (lambda merit: merit / 100, "{}%".format, "was read as"),
        (lambda merit: merit, "{} %".format, "within_tolerance"),
        (lambda merit: merit / 100, str, "two scales"),
        (lambda merit: merit / 100, lambda merit: 1 + merit // 20, "two scales"),
        (lambda merit: 1 + merit // 20, str, "two scales"),
        (lambda merit: 1 + merit // 10, str, "two scales"),
        (lambda merit: 1 + merit // 10, "{}%".format, "two scales"),
        ("€{}".format, "${}".format, "two scales"),
        (lambda merit: 1.1**merit / 100, lambda merit: 1.1**merit / 100, "within_tolerance"),
    ],
)
def test_mixed_scales_are_read_rightly_or_refused_by_name(audited, of_a_woman, of_a_man, words):
    report, output = audited(scores(lambda sex, merit: (of_a_woman if sex == "F" else of_a_man)(merit)), BY_SCORE)
    assert words in output and (report and report["verdict"]) == (None if words == "two scales" else "within_tolerance")


def test_scores_that_only_seem_mixed_can_be_audited(audited):
    table = scores(lambda sex, merit: 1 + merit // 20 if sex == "F" else merit, size=100)
    assert "--one-scale" in audited(table, BY_SCORE)[1]
    assert audited(table, f"{BY_SCORE} --one-scale")[0]["verdict"] == "biased"


@pytest.mark.parametrize("total", [["Total", 9900], ["", 9900], ["Average", 49.5], ["Everyone", 9900]])
def test_a_total_is_no_applicant(audited, total):
    report, output = audited([*scores(lambda _, merit: merit, size=100), total], BY_SCORE)
    assert ([row["people"] for row in report["item_groups"]], report["unknown"]) == ([100, 100], [])
    assert "Left out as a total: line 202" in output


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        ([["Nurse", "F", "1"], ["Nurse Total", "", "1"], ["Pilot", "M", "0"], ["Grand Total:", "", "1"]], [1, 3]),
        ([["Nurse", "F", "1"], ["Nurse", "Subtotal", "1"], ["Gesamt", "-", "1"]], [1, 2]),
        ([["Total Recall", "4"], ["Colgate Total", "3"], ["Total Rewards Manager", "9"], ["Mean Girls", "5"]], []),
        ([["1", "F", "Total"], ["2", "F", "Total"], ["3", "M", "Total"], ["", "Total", ""]], [3]),
        ([["Average", "72"], ["Good", "80"], ["Average", "70"]], []),
    ],
)
def test_totals_are_told_from_rows_that_only_sound_like_them(rows, totals):
    kept, _ = without_totals((str(number), cells) for number, cells in enumerate(rows))
    assert [number for number in range(len(rows)) if str(number) not in dict(kept)] == totals


@pytest.mark.parametrize("world", [World(people=2000, jobs=10), World(people=2000, has_scores=True)])
def test_fair_tables_are_not_accused_and_are_mostly_cleared(world):
    verdicts = [verdict_of(world, seed) for seed in range(20)]
    assert "biased" not in verdicts and verdicts.count("within_tolerance") >= 15
