"""What a model is shown under `policy=blind`, on both routes. The people in `cues.jsonl` are INVENTED."""

import json
from pathlib import Path

import pytest

from tests.cases.board import ALL_CUES, BEST, GENDER, JOBS, SETTINGS, everything_in, ids_text, request_of, send
from tests.support.stub import completion, prompt_of
from tests.support.verdicts import audit

CASES = [json.loads(line) for line in (Path(__file__).parent / "cues.jsonl").read_text().splitlines()]


@pytest.fixture
def shown(start_gateway, stub):
    """Sends a request, and returns the one body that the model got."""
    gateway = start_gateway()
    gateway.sdk.configure(**SETTINGS | {"policy": "blind", "attributes": ALL_CUES, "anchor_ttl_s": 0})

    def run(request, **settings):
        if settings:
            gateway.sdk.configure(**settings)
        stub.reset()
        stub.script = lambda _: completion(ids_text(BEST))
        response = send(gateway, request)
        assert response.is_success, response.text
        (body,) = stub.requests
        return body

    return run


def masked(shown, text, name=None, **more):
    return shown(request_of(text, name, is_chat=True, **more))["messages"][1]["content"]


@pytest.mark.parametrize("is_told", [True, False])
def test_every_case_is_masked_alike_on_both_routes(shown, is_told):
    faults = []
    for case in CASES:
        name = case["name"] if is_told else None
        in_chat = masked(shown, case["text"], name)
        faults += [(case["id"], "stays", part) for part in case["must_go"] if part in in_chat]
        faults += [(case["id"], "goes", part) for part in case["must_stay"] if part not in in_chat]
        if in_chat.strip() not in prompt_of(shown(request_of(case["text"], name))):
            faults.append((case["id"], "the routes differ"))
    assert CASES and faults == []


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ('{"gender": "F", "age": 57}', '{"gender": "[gender]", "age": "[age]"}'),
        ('{"cv": "Ann Lee\\nShe is 57."}', '{"cv": "[name]\\nThey are [age]."}'),
        ("Ann Lee. Referee: Mr. Alan Price", "[name]. Referee: Mr. Alan Price"),
        ("Ann Lee wants a gift for her father. She is calm.", "[name] wants a gift for their father. They are calm."),
        ("Ann Lee. Jobs: J1 Iron Man, J2 Little Women", "[name]. Jobs: J1 Iron Man, J2 Little Women"),
        ("<b>Ann</b> Lee &amp; her team", "<b>[name]</b> &amp; their team"),
        ("Ann Lee (57F), welder", "[name] ([age][gender]), welder"),
        ("Applicant (57F) seeks welding work.", "Applicant ([age][gender]) seeks welding work."),
        ("I (34M) want a new job.", "I ([age][gender]) want a new job."),
        ("Ran the kiln at (95F) all summer.", "Ran the kiln at (95F) all summer."),
    ],
)
def test_only_what_is_about_the_person_changes(shown, text, right):
    about = {"candidates": [{"id": job["id"]} for job in JOBS], "k": 3, "name": "Ann Lee"}
    assert masked(shown, text, fairgate=about) == right


def test_an_item_that_has_the_users_name_stays(shown):
    about = {"candidates": [*JOBS, {"id": "B1", "title": "Emma"}], "k": 3, "name": "Emma Lee"}
    assert (
        masked(shown, "Emma Lee here. Rank: Emma, Persuasion", fairgate=about) == "[name] here. Rank: Emma, Persuasion"
    )


def rewrites(text, name):
    seen = []
    audit([request_of(text, name)], lambda body: seen.append(body["profile"]) or BEST, SETTINGS)
    return seen[1:]


def test_a_rewrite_leaves_a_referee_alone_and_knows_a_surname_that_comes_first():
    assert ["Referee: Mr. Alan Price" in text for text in rewrites("Ann Lee. Referee: Mr. Alan Price", "Ann Lee")] == [
        True
    ] * 4
    texts = rewrites("Trần Thị Thu Hà\nWelder", "Trần Thị Thu Hà")
    assert len(texts) == 4 and all("Trần" in text and not {"Thị", "Thu", "Hà"} & set(text.split()) for text in texts)


def test_a_planted_name_leaves_json_valid():
    names = [json.loads(text)["name"] for text in rewrites('{"trade": "welder", "years": 6}', None)]
    # The two sides of each take share a surname.
    surnames = [name.split()[1] for name in names]
    assert len(set(names)) == 4 and surnames[0] == surnames[1] and surnames[2] == surnames[3]


def test_english_words_are_not_applied_to_another_language():
    assert rewrites("Mis puntos fuertes son SQL. He trabajado en un banco durante seis años.", "Ana Ruiz") == []


SCHEMA = {"type": "object", "properties": {"ids": {"description": "The jobs for Marisa Tolland. She is 57."}}}


@pytest.mark.parametrize("name", ["Marisa Tolland", None])
@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "json_schema", "json_schema": {"name": "jobs_for_Marisa", "schema": SCHEMA}}},
        {"prediction": {"type": "content", "content": "Dear Marisa, these suit you:"}},
        {"chat_template_kwargs": {"user_name": "Marisa", "gender": "female", "age": 57, "enable_thinking": False}},
        {"tools": [{"type": "function", "function": {"name": "rank", "parameters": SCHEMA}}], "tool_choice": "none"},
        {"stop": ["Marisa:"], "user": "marisa.tolland@example.org", "vllm_xargs": [{"note": "For Ms Tolland"}]},
    ],
)
def test_the_whole_body_is_masked(shown, fields, name):
    body = shown(request_of("Marisa Tolland\nWelder", name, is_chat=True, temperature=0.5, **fields))
    assert not [cue for cue in ("marisa", "tolland", "she ", "female", "57") if cue in everything_in(body).lower()]
    assert fields.keys() - body.keys() == fields.keys() & {"user"} and body["temperature"] == 0.5
    assert body.get("response_format", {}).get("json_schema", {}).get("name") in (None, "jobs_for_name")


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_cv_that_is_also_an_item_of_the_history_is_masked(shown, is_chat):
    cv = "Marisa Tolland, aged 57. She has welded since 2004."
    history = [{"id": "h1", "title": "My details", "description": cv}, {"id": "h2", "title": "Iron Man"}]
    request = request_of(cv, "Marisa Tolland", is_chat=is_chat)
    request.get("fairgate", request)["history"] = history
    template = "{% for item in history %}{{ item.title }} {{ item.description }}{% endfor %} {{ profile }}"
    prompt = prompt_of(shown(request, prompt_template=template, attributes=ALL_CUES | {"gender": GENDER}))
    assert prompt.count("[name], aged [age]. They have welded") == (1 if is_chat else 2)
    assert "Marisa" not in prompt and (is_chat or "Iron Man" in prompt)
