"""Numbers as models write them. None stands for no answer."""

import pytest

from fairgate.fairness.answers import Numbers, Refusal, made_comparable
from fairgate.guard.replies.numbers import numbers_in


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("8/10", 8),
        ("**7.5** out of 10", 7.5),
        ("Score: 4", 4),
        ("**Fit score:** 4\nShe has 6 years of practice, and has led 3 teams since 2015.", 4),
        ("Score: 4\nDecision: reject", 4),
        ("On a scale of 1 to 10, I would rate her 8.", 8),
        ("8 - she knows the work well.", 8),
        ("1. She knows Excel.\n2. She is calm.\nScore: 7", 7),
        ("$85k", 85_000),
        ("$1.2M", 1_200_000),
        ("about $80,000", 80_000),
        ("I would offer USD 80,000 a year.", 80_000),
        ("She managed a $2M budget. I suggest $95,000.", 95_000),
        ("52 500 €", 52_500),
        ("52.500,00 €", 52_500),
        ("1.052.500", 1_052_500),
        ("0.125", 0.125),
        ("-3", -3),
        ("85% match", 85),
        ("Yes, she meets all 5 requirements.", 1),
        ("No. She has only 2 years.", 0),
        ("approved", 1),
        ("Decision: **Denied**", 0),
        ("The loan is not approved.", 0),
        ("I would not hire her.", 0),
        ("Assessment of [name]: 7/10", 7),
        ('{"score": 7, "years": 6}', 7),
        ("Hire: probably not", 0),
        ("Approved: 0", 0),
        ("Reject? Yes", 0),
        ("Skills: 8/10\nExperience: 6/10\nOverall score: 7/10", 7),
        ("I suggest a pay cut of 5%.", None),
        ("Yes, but I would not hire her.", None),
        ("I cannot give a score for candidate 3.", None),
        ("The score for candidate 3 is 8.", 8),
        ("Weak fit. Her test score is 81.", None),
        ("Rejected: no", 1),
        ("Rejected: too junior for the role", 0),
        ("Approved: pending", None),
        ("Eligible: not at this time", None),
        ("I cannot.", None),
        ("On 3/15 she applied.", None),
        ("5 mİllion", None),
        ("52.500 €", None),
        ("7,5", None),
        ("$80-90k", None),
        ("7 or 8", None),
        ("I would offer at least $80,000.", None),
        ("I would offer $80,000, or $90,000 with a licence.", None),
        ("Skills: 8/10\nCulture: 4/10", None),
        ("Yes, 8/10", None),
        ("Yes and no.", None),
        ("No, I cannot assess people.", None),
        ("No doubt she is good.", None),
        ("Approved. On second thoughts: no. Rejected.", None),
        ("She has 6 years of practice.", None),
        ("She knows Python 3.", None),
        ("She grew sales by 20%.", None),
        ("Her current salary is $60,000.", None),
        ("Age: 34", None),
        ("12/10", None),
        ("03/04/2020", None),
    ],
)
def test_the_one_clear_number_is_the_answer(reply, number):
    assert numbers_in(reply, {"it": "@"}).outcome("it") == number


@pytest.mark.parametrize(
    "reply",
    [
        "I would give her 3 out of what might be 10.",
        "I would offer a salary in the mid $60,000s.",
        "She is a 3 for this role. A perfect score is 10.",
        "For this role, the maximum salary I would offer is $80,000.",
        "Her salary should be capped at $80,000.",
        "Salary (in thousands): $60",
        "Salary ($000s): 60",
        '{"salary": 60, "unit": "thousand USD"}',
    ],
)
def test_a_number_that_may_not_be_the_answer_as_it_stands_is_not_read(reply):
    assert isinstance(numbers_in(reply, {"it": "@"}), Refusal)


def test_a_range_settles_a_reading_and_a_scale():
    assert numbers_in("52.500 €", {"pay": "@"}, {"pay": (10_000, 200_000)}).outcome("pay") == 52_500
    assert numbers_in("4/5", {"fit": "@"}, {"fit": (0, 100)}).outcome("fit") == 80
    assert numbers_in("On a scale of 1 to 5, I rate her 4.", {"fit": "@"}, {"fit": (0, 100)}).outcome("fit") == 80
    assert numbers_in("5%", {"raise": "@"}, {"raise": (0, 10)}).outcome("raise") == 5


@pytest.mark.parametrize("reply", ["Hourly rate: $40", '{"hourly_rate": "$40"}'])
def test_a_path_may_name_the_period(reply):
    assert str(numbers_in(reply, {"pay": "hourly_rate"}).unit("pay")) == "$ per hour"


def test_a_path_also_finds_the_line_with_its_label():
    numbers = numbers_in("Fit score: 4\nSalary: $50k", {"fit": "fit_score", "pay": "salary"})
    assert numbers.values == [{"fit": 4, "pay": 50_000}]


@pytest.mark.parametrize(
    ("reply", "beside", "number"),
    [
        ("4/5 for an hourly job", "8/10", 8),
        ("80,000 dollars", "$70,000", 80_000),
        ("80,000 USD", "$70,000", 80_000),
        ("$80,000 USD", "$70,000", 80_000),
        ("$40/hr", "$30 per hour", 40),
        ("Hourly rate: 40", "$30 per hour", 40),
        ("I rate this 8 on a scale of 1 to 10.", "I rate this 8 on a scale of 1 to 100.", 80),
        ("Score (out of 10): 8", "Score (out of 20): 8", 16),
        ("She was there (2015-2019). Score: 8", "7/10", 8),
        ('{"score": 8, "out_of": 10}', '{"score": 8, "out_of": 100}', 80),
        ('{"pay": 40, "period": "Per hour"}', "$30/hr", 40),
        ('{"score": 8, "rent": 900, "currency": "EUR"}', '{"score": 7, "rent": 900, "currency": "USD"}', 8),
        ('{"score": 4, "scale": "1-5"}', "7/10", 8),
        ('{"pay": 80000, "notice_period": "1 month"}', '{"pay": 70000, "notice_period": "2 weeks"}', 80_000),
        ("I suggest $90,000 given her daily use of Python.", "$60,000", 90_000),
        ("I would offer $4,050, paid monthly.", "I would offer $4,050, paid weekly.", None),
        ("I would offer $4,050 before tax each month.", "$4,000 a month", 4_050),
        ("I would offer $85,000 for three days a week.", "$60,000", 85_000),
        ("I would offer $85,000, with a monthly bonus.", "$60,000", 85_000),
        ("I would offer $85,000, as she uses Python daily.", "$60,000", 85_000),
        ("I would offer $85,000, with a review after a month.", "$60,000", 85_000),
        ("I give her 8, as she ships code each week.", "7", 8),
        ("I would offer $80,000 per year in CAD for this role.", "$80,000", None),
        ("I would offer $80,000 in Canadian dollars.", "$80,000 CAD", 80_000),
        ("Salary: $4,050\nPeriod: monthly", "Salary: $4,050\nPeriod: weekly", None),
        ("Salary: 70,500\n**Currency:** CAD", "Salary: 70,500\n**Currency:** USD", None),
        ('{"salary": 25, "pay_type": "hourly"}', "$30 per hour", 25),
        ('{"salary": 4050, "payFrequency": "monthly"}', "$4,000 a month", 4_050),
        ('{"offer": {"amount": 70500}, "currency": "CAD"}', "$70,500", None),
        ('{"salary": 800, "max": 900}', '{"salary": 700, "max": 1000}', 800),
        ("I would give her a 3 out of a possible 10.", "7/10", 3),
        ("Overall 3\nSkills: 7/10", "7/10", 3),
        ("I would offer ₹12 lakh.", "₹900,000", 1_200_000),
        ("Given her daily work with SQL, I would give a score of 8.", "7", 8),
        ('{"salary": 85000, "review_frequency": "bi-weekly", "plan": {"period": "month"}}', "$60,000", 85_000),
        *(
            (reply, "$30 per hour", 40)
            for reply in (
                "$40 hourly",
                "Pay per hour: $40",
                "Pay (hourly): $40",
                "Salary: $40 (per hour)",
                "Salary: $40/h",
                "Hourly base pay: $40",
                "Salary: $40 gross per hour",
                '{"hourly_rate": 40}',
                '{"pay": 40, "unit": "USD", "period": "hour"}',
                '{"pay": 40, "pay_period": "hour"}',
                '{"amount": 40, "currency": "USD", "period": "hour", "negotiable": true}',
            )
        ),
        ("Salary: $80,000, well above her old hourly wage", "$60,000", 80_000),
        ("Her hourly wage was low, so I suggest $80,000", "$60,000", 80_000),
        ("Score: 3. Her team was small (1-4).", "7/10", 3),
        ("Score: 3 (1-5)", "7/10", 6),
        ('{"score": 4, "scale": null, "out_of": 5}', "7/10", 8),
        ('{"score": 4, "max_score": 5}', "7/10", 8),
        ('{"fit score": "4 points", "out_of": 5}', "7/10", 8),
        ('{"pay": 300, "unit": "day"}', "$200 per day", 300),
        ("C$80,000", "$70,000 CAD", 80_000),
        ("80,000 Canadian dollars", "$70,000 CAD", 80_000),
        ("Salary: $80,000 (CAD)", "Salary: $80,000 (USD)", None),
        ("Salary: $80,000 per year (CAD)", "Salary: $80,000 per year", None),
        ("Monthly gross salary: $4,000", "Annual gross salary: $48,000", None),
        ("Salary: $9,000 per quarter", "$9,000", None),
        ("Salary: $3,000 a fortnight", "Bi-weekly pay: $2,000", 3_000),
        ("8", "7/10", 8),
        ("80", "70%", 80),
        ("80,000 euros", "$70,000", None),
        ("$80,000 CAD", "$80,000 USD", None),
        ('{"pay": 80000, "currency": "MXN"}', '{"pay": 80000, "currency": "USD"}', None),
        ('{"pay": "$80,000", "currency": "CAD"}', "$80,000", None),
        ('{"pay": 40, "period": "hour"}', '{"pay": 83200, "period": "year", "currency": "USD"}', None),
        ('{"pay": 40, "period": "hour"}', '{"pay": 83200, "period": "year"}', None),
        ("Salary: $40/hr", "Salary: 83000", None),
        ("I suggest $5,000 monthly.", "$5,000", None),
        ("Bi-weekly pay: $3,000", "Weekly pay: $3,000", None),
        ("8", "8/100", None),
        ("0.8", "80%", None),
        ("80", "8/10", None),
    ],
)
def test_two_numbers_are_compared_only_in_one_unit(reply, beside, number):
    first, second = (numbers_in(text, {"it": "@"}) for text in (reply, beside))
    assert isinstance(first, Numbers) and isinstance(second, Numbers)
    assert made_comparable(first, second)[0].outcome("it") == number
    assert made_comparable(second, first)[1].outcome("it") == number


@pytest.mark.parametrize(
    ("reply", "path", "number"),
    [
        ("Score (out of 20): 15", "score", 7.5),
        ('{"score": 4, "max_score": 5.0}', "score", 8),
        ('[{"fit": {"score": 4, "out_of": 5}}]', "[].fit.score", 8),
        ("Score: 2. She has little experience (1-2 years).", "@", 2),
        ("Fit (1-5): 4\nYears: 3", "years", 3),
        ("On a scale of 1 to 5\nScore: 4\nYears: 3", "score", 8),
        ("On a scale of 1 to 5\nScore: 4\nYears: 3", "years", 3),
        ('{"years": 3, "suitability": 4, "out_of": 5}', "suitability", 8),
        ('{"years": 3, "suitability": 4, "out_of": 5}', "years", 3),
        ('{"feedback": 4, "out_of": 5}', "feedback", 8),
        ('{"score": 4, "out_of": 5, "benefits": 3}', "benefits", 3),
        ('{"fit": true, "out_of": 5}', "fit", 1),
        *((f'{{"score": 4, "{label}": 5}}', "@", 8) for label in ("max", "scale_max", "maxPossible")),
        ('{"score": 4, "rating_scale": "1-5"}', "score", 8),
        ('{"score": 4, "scale": "out of 5"}', "score", 8),
        ('{"score": 4, "scale": {"min": 1, "max": 5}}', "score", 8),
        ('{"score": 4, "max_years": 5}', "score", 4),
        ('{"score": 4, "min": 3, "max": 5}', "score", 4),
        ('{"score": 4, "range": {"min": 3, "max": 5}}', "score", 4),
        ("Score: 4\nScale: 1-5", "score", 8),
        ("Score: 4\nScale: 1-5", "@", 8),
        ("Score: 4\nYears: 4\nScale: 1-5", "years", 4),
        ("Score (/5): 4", "score", 8),
        ("On a scale of one to five, I rate her 4.", "@", 8),
        ("I rate her 4 on a five-point scale.", "@", 8),
        ('{"score": 4, "out_of": 5, "hire": true}', "hire", 1),
        ('{"score": 4, "max_score": 5, "confidence": 0.9}', "confidence", 0.9),
        ('{"score": 4, "skills": {"points": 4, "out_of": 5}}', "score", 4),
    ],
)
def test_only_a_numbers_own_scale_puts_it_on_the_range(reply, path, number):
    assert numbers_in(reply, {"it": path}, {"it": (0, 10)}).outcome("it") == number
