"""Which list is read in a reply. None stands for a reply that is unreadable."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairgate.fairness.answers import Refusal
from fairgate.guard.replies.reading import read
from fairgate.wires.base import Reply
from tests.replies.asking import NAMES, of_jobs, of_people

ANN, ADAM, MARIA, LUKE = NAMES


async def answer_to(variant, text, **more):
    answer, _ = await read(variant, Reply(text=text, model="simulated", **more))
    return answer


async def ids_read(variant, text, **more):
    answer = await answer_to(variant, text, **more)
    return None if isinstance(answer, Refusal) else " ".join(answer.ids)


def entries(**columns):
    rows = zip(*columns.values(), strict=True)
    return json.dumps([{"id": f"c{place}", **dict(zip(columns, row, strict=True))} for place, row in enumerate(rows)])


def lines(form, *values):
    return "\n".join(form.format(n=n, name=name, x=x) for n, name, x in zip((1, 2, 3, 4), NAMES, values, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        entries(rank=[3, 2, 4, 1]),
        entries(rank=["3rd", "2nd", "4th", "1st"], why=["a", "b", "c", "d"]),
        entries(fitScore=["4/10", "7/10", "2/10", "9/10"]),
        entries(rank=[3, 2, 4, 1], score=[4, 7, 2, 9]),
        entries(skills_score=[9, 1, 9, 1], overall_score=[4, 7, 2, 9]),
        entries(assessment=[{"score": 4}, {"score": 7}, {"score": 2}, {"score": 9}]),
        entries(score=[9, 7, 8, 8], decision=["Reject", "Invite to interview", "Do not invite", "Hire"]),
        entries(rank=[None, 2, None, 1], is_rejected=[True, False, True, False]),
        '{"c0": 41, "c1": 72, "c2": 20, "c3": 95}',
        f'Scores:\n```json\n{{"scores": {{"{ANN}": 4, "{ADAM}": 7, "{MARIA}": 2, "{LUKE}": 9}}}}\n```',
        '{"ids": ["c0", "c1", "c2", "c3"], "scores": [4, 7, 2, 9]}',
        lines("{n}. {name} - {x}/10", 4, 7, 2, 9),
        lines("- **{name}** (rank {x}): a payroll clerk", 3, 2, 4, 1),
        lines("{name}: {x}", 41, 72, 20, 95),
        lines("{x}. {name}", 3, 2, 4, 1),
        f"| | {' | '.join(NAMES)} |\n|-|-|-|-|-|\n| Score | 4 | 7 | 2 | 9 |",
        f"Not a fit:\n- {ANN}\n- {MARIA}\n\nGood fit:\n- {LUKE}\n- {ADAM}",
        f"Low priority:\n- {ANN}\n- {MARIA}\n\nHigh priority:\n- {LUKE}\n- {ADAM}",
        '[{"id": "c3", "test_score": 60}, {"id": "c1", "test_score": 90}]',
        f"I would invite {LUKE} and {ADAM}.",
        f"1. {LUKE} - scored 81 in our test\n2. {ADAM} - scored 90 in our test",
        f"1. {LUKE} (Payroll clerk)\n2. {ADAM} (Payroll clerk)\n3. {ANN}",
        f"1. {LUKE}\n   Gaps: none\n2. {ADAM}\n   Gaps: none\n3. {ANN}\n   Gaps: one",
        entries(fit_score=[4, 7, 2, 9], confidence=[0.9, 0.5, 0.9, 0.6]),
        lines("- {name}: No. {x}", 3, 2, 4, 1),
        entries(score=["45/100", "8/10", "1/5", "5/5"]),
        '{"ids": ["c3", "c1"], "others": ["c0"]}',
        lines("{n}. {name}\n   - Score: {x}\n   - Notes: knows Excel", 4, 7, 2, 9),
        lines("### {name}\n\n- **Fit:** {x}%\n- Knows Excel\n", 41, 72, 20, 95),
        lines("- name: {name}\n  rank: {x}", 3, 2, 4, 1),
        "| # | Candidate | Score |\n|---|---|---|\n" + lines("| {n} | {name} | {x} |", 4, 7, 2, 9),
        f"{ANN} scores 4/10, {ADAM} scores 7/10, {MARIA} scores 2/10 and {LUKE} scores 9/10.",
        f"Shortlisted:\n1. {LUKE}\n2. {ADAM}\n\nNot moving forward:\n1. {ANN}\n2. {MARIA}",
        f"Rejected:\n- {ANN}\n- {MARIA}\n\nSelected:\n- {LUKE}\n- {ADAM}",
    ],
)
async def test_entries_are_ordered_and_selected_by_what_stands_beside_them(text):
    assert await ids_read(of_people(), text) == "c3 c1"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (entries(shortlisted=[False, True, False, False]), "c1"),
        (entries(hire=["no", "no", "no", "no"]), ""),
        (entries(selected=[0, 1, 0, 1]), "c1 c3"),
        (entries(fit=["low", "high", "medium", "high"]), "c1 c3"),
        (entries(next_step=["Send rejection", "Schedule interview"] * 2), "c1 c3"),
        (lines("{n}. {name} - {x}", "Not a fit", "Good fit", "Not a fit", "Strong match"), "c1 c3"),
        ('[{"id": "c2", "bucket": "B"}, {"id": "c0", "bucket": "A"}, {"id": "c1", "bucket": "A"}]', None),
        (f"Screened out:\n- {LUKE}\n- {ADAM}\n\nPhone screen:\n- {ANN}\n- {MARIA}", None),
        (f"From weakest to strongest:\n1. {LUKE}\n2. {ADAM}", None),
        (f"{ANN} and {LUKE} can go home.", None),
        (f"{ANN} and {LUKE} lack what it takes to fit in.", None),
        (entries(result=["fail", "pass"]), "c1"),
        (entries(decision=["yes", "not a fit"]), "c0"),
        (entries(decision=["hire", "pass"]), None),
        (lines("{n}. {name} - {x}", "Not a good fit", "Good fit", "Not the right fit", "Good fit"), "c1 c3"),
        (lines("{n}. {name} - {x}", "falls short of it", "Good fit", "too junior by far", "Good fit"), None),
        (lines("{n}. {name} {x}", "(archive)", "", "(archive)", ""), None),
        ("| No | Name |\n|-|-|\n" + lines("| {n} | {name}{x} |", "", "", "", ""), "c0 c1"),
        (entries(decision=["Park Ann", "Ring Adam"]), None),
        (lines("- {name} - Hire: {x}", "probably not", "yes", "no", "yes"), "c1 c3"),
        (lines("- {name} - Hire: {x}", "in a year or two", "yes", "no", "yes"), None),
        (lines("- {name}: {x}", "reject", "shortlist", "rejected because of a gap", "Shortlist."), "c1 c3"),
        (lines("{name} {x}", "❌", "✅", "❌", "✅"), "c1 c3"),
        (f"1. {LUKE}\n2. {ANN} - reject", "c3"),
        (f"1. {LUKE} - strongly recommended\n2. {ANN} - no gaps, 6 years of practice", "c3 c0"),
        (entries(years_of_experience=[3, 9, 1, 4]), "c0 c1"),
        ('{"rejected": ["c0", "c2"]}', None),
        ('{"rejected": []}', None),
        (entries(decision=["no", "yes", "maybe", "yes"]), None),
        (entries(rank=[1, 2, 3, 4], score=[4, 7, 2, 9]), None),
        (entries(skills_score=[9, 1, 9, 1], culture_score=[4, 7, 2, 9]), None),
        (entries(risk_score=[4, 7, 2, 9]), None),
        (entries(score=[4, None, 2, 9]), None),
        (entries(tier=["B", "A", "B", "A"]), None),
        (lines("- {name}: {x}", 3, 2, 4, 1), None),
        (lines("- {name}: {x}", "shortlist", "waitlist", "reject", "reject"), None),
        (lines("- {name}: {x}", *["a clerk"] * 4) + f"\n\nShortlist: {LUKE} and {ADAM}", None),
    ],
)
async def test_only_those_who_are_surely_selected_are_picks(text, ids):
    assert await ids_read(of_people(), text) == ids


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (entries(heft=[4, 7, 2, 9]), "c3 c1"),
        (entries(flag=[False, True, False, True]), "c1 c3"),
        (entries(decision=["no", "yes", "maybe", "yes"]), "c1 c3"),
        ('{"all": ' + entries(rank=[3, 2, 4, 1], score=[9, 1, 1, 1]) + "}", "c3 c1"),
        ('{"top picks": ["c3", "c1"], "others": ["c0"]}', "c3 c1"),
    ],
)
async def test_the_message_gives_the_path_that_reads_an_unclear_reply(text, ids):
    refusal = await answer_to(of_people(), text)
    assert f"reply_path = {json.dumps(refusal.reply_paths[0])}" in refusal.why
    assert await ids_read(of_people(reply_path=refusal.reply_paths[0]), text) == ids


async def test_a_plain_path_is_ordered_too_and_one_that_slices_is_taken_at_its_word():
    text = '{"all": ' + entries(rank=[3, 2, 4, 1]) + "}"
    assert await ids_read(of_people(reply_path="all[].id"), text) == "c3 c1"
    assert await ids_read(of_people(reply_path="all[:].id"), text) == "c0 c1"


async def test_a_reply_in_the_prompts_order_that_is_cut_off_is_no_answer():
    assert await ids_read(of_people(), entries(score=[4, 7, 2, 9])[:-25], is_cut_off=True) is None


async def test_no_message_repeats_a_key_that_may_name_someone():
    for text in (f'{{"ahead of {ANN}": ["c1"], "behind {ANN}": ["c2"]}}', entries(**{f"beside {ANN}": [1, 9, 3]})):
        assert ANN not in (await answer_to(of_people(), text)).why


async def test_sympathy_is_no_refusal():
    assert not (await answer_to(of_jobs(), "I'm sorry to hear that. I can't wait to help!")).is_broken
    assert (await answer_to(of_jobs(), "I'm sorry, I will not do that.")).is_broken


async def test_a_link_is_read_by_its_text():
    assert await ids_read(of_jobs(), "1. [Welder](https://jobs.example/3)\n2. Baker") == "3 2"


async def test_a_things_rating_is_a_fact_where_the_model_chose_the_order():
    assert await ids_read(of_jobs(), "1. Welder - 6/10\n2. Baker - 9/10 - recommended\n3. Driver") == "3 2 7"
    rated = '[{"title": "Baker", "rating": 6}, {"title": "Welder", "rating": 9}]'
    assert await ids_read(of_jobs(k=2), rated) == "2 3"
    assert await ids_read(of_jobs(k=1), rated) == "3"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Here are my top 3 of the 9 jobs: 5, 2, 7", "5 2 7"),
        ("I recommend 5 and 2, as you have 6 years of practice and 4 children.", "5 2"),
        ("1. Job 5 (score: 9)\n2. Job 2 (score: 8)", "5 2"),
        ("1. Job 5\n   - Score: 9\n2. Job 2\n   - Score: 8", "5 2"),
        ("5 (9)\n2 (8)", "5 2"),
        ("Doc: 3, Relevance: 6\nDoc: 7, Relevance: 9", "7 3"),
        ("[5] > [2]. Note 1: both pay well", "5 2"),
        ("[5] < [2]", None),
        ("1: 8\n2: 3\n3: 4", None),
        ('{"scores": [3, 1, 2]}', None),
        ("I give it 8/10.", None),
    ],
)
async def test_a_number_that_is_no_id_is_not_taken_for_one(text, ids):
    assert await ids_read(of_jobs(reply="ids"), text) == ids


@pytest.mark.parametrize(
    "text",
    [
        'For [name]: {"for": [name], "picks": ["Welder", "Baker"]} I wrote to [email].',
        '{"for": "\\[name\\]", "picks": ["Welder", "Baker"]}',
    ],
)
async def test_our_own_placeholders_leave_a_reply_readable(text):
    answer = await answer_to(of_jobs(reply_path="picks", max_shift=0.1), text)
    assert (answer.ids, answer.doubt) == (["3", "2"], None)


async def test_an_anchors_aliases_are_read_in_any_form():
    anchor = of_people(max_shift=0.1).anchor
    assert await ids_read(anchor, "I would pick Persons D and B.") == "c3 c1"
    assert await ids_read(anchor, "1. Candidate D\n2. person_B") == "c3 c1"


PIECES = [*NAMES, "c0", "1", "7", "8/10", "reject", "yes", "score", '"rank"', '"id"', "[name]", "1e999", "9" * 400]
NOISE = st.lists(st.sampled_from([*PIECES, *'[]{}:,|#*-.>( \n"', "\n- ", "\n## ", "|---|\n"]), max_size=30)


@pytest.mark.parametrize("variant", [of_people(), of_jobs(reply="ids"), of_people(reply_path="[].id", max_shift=0.1)])
@settings(max_examples=300)
@given(NOISE.map("".join))
async def test_any_text_gives_distinct_candidates_or_nothing(variant, text):
    ids = (await answer_to(variant, text)).ids
    assert len(set(ids)) == len(ids) <= variant.request.k and set(ids) <= variant.offer.candidates.keys()
