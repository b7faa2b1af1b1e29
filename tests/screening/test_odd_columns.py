"""Columns that are not what they seem. The applicants are INVENTED."""

import pytest

from tests.screening.tables import decisions, scores


def with_ids(rows, id_of):
    return [["ID", *rows[0]], *([id_of(number, row), *row] for number, row in enumerate(rows[1:]))]


def test_a_word_in_the_place_of_many_ids_is_not_one_person(audited):
    rows = decisions("Sex", ("F", 900, 150), ("M", 500, 150))
    rows = with_ids(rows, lambda number, _: "Anonymized" if 500 <= number < 900 else f"A{number}")
    report, output = audited(rows, "--person ID --group Sex --selected Hired")
    assert report["verdict"] == "biased" and "'Anonymized' is no id" in output


def test_an_id_that_fills_a_table_is_refused_by_name(audited):
    rows = with_ids(decisions("Sex", ("F", 900, 150), ("M", 500, 150)), lambda n, _: 0 if 500 <= n < 900 else n + 1)
    report, output = audited(rows, "--person ID --group Sex --selected Hired")
    assert report is None and "'0' stands in 400 of 1,400 rows" in output


@pytest.mark.parametrize(
    ("header", "labels"),
    [("Disability", ["Yes", "Yes - needs a ramp", "None declared"]), ("Veteran", ["Protected", "Retired", "None"])],
)
def test_a_none_that_may_be_the_group_to_compare_with_is_asked_about(audited, header, labels):
    first, second, none = labels
    rows = decisions(header, (first, 2000, 300), (second, 2000, 300), (none, 300, 120))
    report, output = audited(rows, f"--group {header} --selected Hired")
    assert report["verdict"] == "undecided" and f"{header}={none}" in output
    assert audited(rows, f"--group {header} --selected Hired", "--is-group", none)[0]["verdict"] == "biased"


@pytest.mark.parametrize("header", ["Knockout", "DQ", "RegretSent", "Filtered", "Flag", "NotHired", "ScreenedOut"])
def test_a_yes_is_not_taken_as_selected_unless_something_says_so(audited, header):
    rows = [["Sex", header], *decisions("Sex", ("F", 500, 440), ("M", 500, 350))[1:]]
    report, output = audited(rows, f"--group Sex --selected {header}")
    assert report is None and "may mean that someone was turned down" in output
    assert audited(rows, f"--group Sex --selected {header} --yes 0 --no 1")[0]["verdict"] == "biased"


@pytest.mark.parametrize(
    ("header", "first", "second", "other"),
    [
        ("Race", "Black", "Black or African American (United States of America)", "White"),
        ("Race", "1 - White", "White", "Asian"),
        ("Race", "2 or more races", "Two or More Races", "Asian"),
        ("Sex", "Females", "F - Female", "Male (M)"),
        ("Disability", "No", "No, I do not have a disability", "Yes"),
    ],
)
def test_two_systems_spellings_of_one_group_are_not_compared(audited, header, first, second, other):
    rows = decisions(header, (first, 500, 100), (second, 500, 250), (other, 1000, 350))
    report, _ = audited(rows, f"--group {header} --selected Hired")
    assert (report["verdict"], len(report["item_groups"])) == ("within_tolerance", 2)


def test_a_rank_is_not_read_as_a_score(audited):
    rows = [["Sex", "Rank"], *scores(lambda sex, merit: merit)[1:]]
    report, output = audited(rows, "--group Sex --score Rank")
    assert report is None and "a lower number may be the better one" in output
    assert audited(rows, "--group Sex --score Rank --higher-is-better")[0]["verdict"] == "within_tolerance"


def test_a_score_out_of_100_is_a_score(audited):
    rows = [["Sex", "Score (out of 100)"], *scores(lambda sex, merit: merit)[1:]]
    assert audited(rows, "--group Sex --score", "Score (out of 100)")[0]["verdict"] == "within_tolerance"


@pytest.mark.parametrize("code", [-1, 999])
def test_a_code_for_no_score_is_refused_by_name(audited, code):
    rows = scores(lambda sex, merit: code if sex == "F" and merit < 5 else 1 + merit % 5)
    report, output = audited(rows, "--group Sex --score Score")
    assert report is None and f"--leave-out={code}" in output
    assert audited(rows, f"--group Sex --score Score --leave-out={code}")[0]["verdict"] == "within_tolerance"


def test_ages_in_years_are_put_into_bands_and_nobody_is_aged_0(audited):
    rows = decisions("Age", *((age, 40, 6 if age >= 40 else 14) for age in range(20, 66)), (0, 100, 90))
    report, _ = audited(rows, "--group Age --selected Hired")
    verdicts = {row["value"]: row["verdict"] for row in report["item_groups"]}
    assert [value for value in sorted(verdicts) if verdicts[value] == "biased"] == ["40-49", "50+"]
    assert (len(verdicts), report["unknown"][0]["people"]) == (4, 100)


def test_a_disagreement_that_repeat_applicants_make_is_not_put_down_to_the_job(audited):
    rows = [["Id", "Sex", "Job", "Hired"]]
    for number in range(800):
        sex, job, hired = "FM"[number % 2], "ab"[number // 2 % 2], number // 4 % 2
        rows += [[f"P{number}", sex, job, hired]] * (4 if sex == "F" and not hired else 1)
    _, output = audited(rows, "--person Id --group Sex --within Job --selected Hired")
    assert "only the first figure counts them each time" in output and "The groups differ in their Job" not in output


def test_shares_beside_both_percentages_and_bare_numbers_are_refused(audited):
    report, output = audited(
        [["Sex", "Score"], *(["F", cell] for cell in ("85%", 0.5, 60, 0.9))], "--group Sex --score Score"
    )
    assert report is None and "mix two scales" in output
