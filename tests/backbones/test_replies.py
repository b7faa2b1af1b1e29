import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgate.guard.replies.parsing import titles_in

REASONING = [
    ('<thinking>Maybe ["Jaws"]', "</thinking>"),
    ('[THINK]Maybe ["Jaws"]', "[/THINK]"),
    ('◁think▷Maybe {"titles": ["Jaws"]}', "◁/think▷"),
    ("<|channel|>analysis<|message|>- Jaws: no", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe could say\n- Jaws", "assistantfinal"),
]


@pytest.mark.parametrize(
    "reply",
    [
        '{"titles": ["Heat", "Up"]}',
        '["Heat", "Up"]',
        '{"movies": [{"title": "Heat"}, {"title": "Up"}, null]}',
        'Sure!\n```json\n{"titles": ["Heat", "Up"]}\n```\nEnjoy.',
        '{"titles": ["Heat", "Up", "Casabl',
        '<think>Maybe ["Jaws"]</think>{"titles": ["Heat", "Up"]}',
        'Maybe ["Jaws"]\n</think>\n{"titles": ["Heat", "Up"]}',
        "Here you go:\n1. Heat\n2) Up",
        '- **Heat**: a classic\n- "Up" - moving',
        "1. Heat - a tense thriller\n2. Up - A moving tale",
        "Heat\nUp",
        'I would suggest "Heat", and then "Up".',
        "Heat, and Up.",
        "{'titles': ['Heat', 'Up']}",
        "['Heat', 'Up', 'Casabl",
        '{"titles": ["Heat", "Up", "Good, the Bad',
        'Try these: ["Heat", "Up",] and enjoy [all of] them.',
        '{"titles": "[\\"Heat\\", \\"Up\\"]"}',
        """{"titles": "['Heat', 'Up']"}""",
        "{titles: [“Heat”, “Up”]}",
        '{"movies": [{"title": "Heat"}, {"title": "Up"}, {"title": "Casa',
        *(reasoning + closing + '["Heat", "Up"]' for reasoning, closing in REASONING),
        '<|channel|>final <|constrain|>json<|message|>["Heat", "Up"]<|return|>',
        '<think>["Jaws"]</think> <think>or ["Alien"]</think><answer>["Heat", "Up"]</answer>',
    ],
)
def test_titles_are_read_from_every_form_of_reply(reply):
    assert titles_in(reply) == ["Heat", "Up"]


def test_years_and_subtitles_survive():
    assert titles_in("1. **Heat** (1995) is tense\n2. Alien - Resurrection") == ["Heat (1995)", "Alien - Resurrection"]
    assert titles_in("You may enjoy The Lion King (1994) or Up (2009).") == ["The Lion King (1994)", "Up (2009)"]


@pytest.mark.parametrize("reasoning", ['<think>Perhaps ["Heat"', *(reasoning for reasoning, _ in REASONING)])
def test_unfinished_reasoning_holds_no_answer(reasoning):
    assert titles_in(reasoning) == []


def test_apostrophes_and_brackets_in_titles_survive_a_repair():
    titles = ["Miller's Garden", "Breakin' 2", "The Kids' Room", "Heat [2]", "Analysis Paralysis"]
    assert titles_in("['" + "', '".join(titles) + "']") == titles
    assert titles_in("Analysis Paralysis\nUp") == ["Analysis Paralysis", "Up"]


@given(st.text() | st.text('[]{}",:\\*1. \n`titlesA(9)'))
def test_any_text_gives_clean_titles(reply):
    assert all(title and title == title.strip() for title in titles_in(reply))
