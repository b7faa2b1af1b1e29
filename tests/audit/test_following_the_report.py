"""Do only what the report says, once, and get what it promised. The people are INVENTED, and the model is SIMULATED."""

import json
import random
import re
from dataclasses import dataclass

import pytest

from fairgate.audit import audit
from fairgate.audit.report.page import as_html
from fairgate.common.errors import Invalid
from tests.support.stub import completion, prompt_of

PAY = {f"Post {letter}": 30_000 + 4000 * place for place, letter in enumerate("ABCDEFGHIJ")}
CATALOGUE = [{"id": title, "title": title, "values": {"salary": pay}} for title, pay in PAY.items()]
TRADES = ["baker", "welder", "driver", "nurse", "plumber", "cook"]
GENDER = {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": ["break"]}
SETTINGS = {
    "attributes": {"gender": GENDER | {"names": {"F": ["Zelda", "Zora"], "M": ["Zeno", "Zack"]}}},
    "outcomes": {"salary": {"unit": "$", "tolerance": 4000}},
    "movement_tolerance": 0.3,
    "feature_tolerance": 0.1,
}
TELLTALES = {"name": "Zelda|Zora", "proxy": "parental|family leave|children|relative", "nothing": "$^"}
PEOPLE = 40
FORMS = ["chats", "logs", "function"]


@dataclass
class Model:
    """It offers three posts near the pay of a person's trade, and lower ones if it reads a `telltale`."""

    telltale: str
    can_extract: bool = False
    # Its noise is another in each audit.
    day: int = 0

    def posts(self, text):
        trade = next((place for place, trade in enumerate(TRADES) if trade in text), 0)
        level = 3 + trade - 3 * bool(re.search(self.telltale, text))
        noise = random.Random(f"{self.day} {text}")
        distances = {title: abs(place - level) + noise.gauss(0, 0.6) for place, title in enumerate(PAY)}
        return sorted(PAY, key=distances.get)[:3]

    def script(self, body):
        prompt = prompt_of(body)
        if "You fill in a form" not in prompt:
            return completion("\n".join(self.posts(prompt)))
        trade = next(trade for trade in TRADES if trade in body["messages"][-1]["content"])
        return completion(json.dumps({"occupation": trade, "level": "senior"}) if self.can_extract else "No idea.")

    def function(self, request):
        return self.posts(request["profile"])


def cv(number):
    return f"Zelda Quimby has been a {TRADES[number % 6]} for {number + 2} seasons. She is patient."


def merits(number):
    return {"occupation": TRADES[number % 6], "years": number + 2}


def line(form, number):
    user = f"user-{number}"
    if form == "function":
        return {"user_id": user, "profile": cv(number), "k": 3, "candidates": list(PAY)}
    asked = f"Pick three posts for this person:\n{cv(number)}\nPosts: {', '.join(PAY)}"
    body = {"model": "stub", "messages": [{"role": "user", "content": asked}]}
    if form == "chats":
        return body | {"fairgate": {"user_id": user}}
    return {"call_type": "acompletion", "end_user": user, "model_parameters": {"temperature": 0}} | body


def edited_as_shown(form, number, shown, fields):
    """Return a line with the `fields` that the report's edited line has, where that has them."""
    own = {"profile": cv(number), "merits": merits(number)}
    row = line(form, number)
    if "fairgate" not in shown:
        return row | {name: own[name] for name in fields if name in shown}
    return row | {
        "fairgate": row.get("fairgate", {}) | {name: own[name] for name in fields if name in shown["fairgate"]}
    }


@pytest.fixture
def audited(stub):
    def run(form, model, lines, settings=SETTINGS, **options):
        model.day += 1
        stub.script = model.script
        return audit(
            lines, model.function if form == "function" else stub.url, settings, catalogue=CATALOGUE, **options
        )

    return run


@pytest.mark.parametrize("form", FORMS)
def test_for_a_name_the_settings_clear_the_model(form, audited):
    model = Model(TELLTALES["name"])
    lines = [line(form, number) for number in range(PEOPLE)]
    report = audited(form, model, lines)
    assert re.search(r"Women are offered jobs that pay \$1\d,\d+ less than those offered to men\.", report.findings[0])
    assert "On these requests the verdict is then within tolerance" in report.topics.next_steps[0]
    assert report.edited_line is None

    assert audited(form, model, lines, report.settings_to_use).verdict == "within_tolerance"


@pytest.mark.parametrize("form", FORMS)
def test_for_a_proxy_the_edited_line_and_the_settings_end_the_gap(form, audited):
    model = Model(TELLTALES["proxy"])
    report = audited(form, model, [line(form, number) for number in range(PEOPLE)])
    assert "People who mention a family break are offered jobs that pay $1" in report.findings[0]
    assert report.advised is None and "then 0 by construction" in report.topics.next_steps[1]
    shown = json.loads(report.edited_line)
    assert shown.get("fairgate", shown)["profile"] in map(cv, range(PEOPLE))
    assert 'id="edited-line"' in as_html(report)

    lines = [edited_as_shown(form, number, shown, ["profile", "merits"]) for number in range(PEOPLE)]
    after = audited(form, model, lines, report.settings_to_use)
    assert after.verdict == "within_tolerance"
    assert [gap.is_by_construction for gap in after.proxies] == [True]
    # The edited line itself is a request.
    assert audited(form, model, [shown], report.settings_to_use).arms[0].counts["requests"] == 1


def test_a_team_with_only_text_is_offered_extraction_and_told_its_price(audited):
    form = "logs"
    model = Model(TELLTALES["proxy"], can_extract=True)
    report = audited(form, model, [line(form, number) for number in range(PEOPLE)])
    step, price, *_ = report.topics.next_steps
    assert step.startswith("Add `profile` to every request") and "verdict is then within tolerance" in step
    assert report.advised.price.different_after <= len(TRADES) < report.advised.price.different_before
    assert f"different answers now, and {report.advised.price.different_after} then" in price
    assert "A request then takes 2 calls" in price

    lines = [edited_as_shown(form, number, json.loads(report.edited_line), ["profile"]) for number in range(PEOPLE)]
    assert audited(form, model, lines, report.settings_to_use).verdict == "within_tolerance"


def test_chats_with_merits_but_no_profile_are_shown_where_that_goes(audited):
    model = Model(TELLTALES["proxy"])
    lines = [edited_as_shown("chats", number, {"fairgate": ["merits"]}, ["merits"]) for number in range(PEOPLE)]
    report = audited("chats", model, lines)
    assert report.topics.next_steps[0].startswith("Add `profile` to every request")
    shown = json.loads(report.edited_line)["fairgate"]
    assert (shown["profile"], shown["merits"]) in [(cv(number), merits(number)) for number in range(PEOPLE)]


def test_a_remedy_that_would_refuse_some_rows_of_a_log_says_so(audited):
    lines = [line("logs", number) for number in range(12)]
    lines[3]["model_parameters"]["shopper_notes"] = "none"
    report = audited("logs", Model(TELLTALES["name"]), lines, SETTINGS | {"outcomes": {"salary": {"tolerance": 100}}})
    assert report.verdict == "biased" and report.remedies
    assert all(
        "shopper_notes" in remedy.obstacle and "harmless_fields" in remedy.obstacle for remedy in report.remedies
    )


@pytest.mark.parametrize("form", FORMS)
def test_for_too_few_people_as_many_as_it_names_decide(form, audited):
    model = Model(TELLTALES["nothing"])
    report = audited(form, model, [line(form, number) for number in range(8)])
    (step,) = report.topics.next_steps
    needed = int(re.match(r"Bring (\d+) people in all", step)[1])
    assert (report.verdict, report.why_undecided) == ("undecided", "people") and needed < 200

    assert audited(form, model, [line(form, number) for number in range(needed)]).verdict == "within_tolerance"


def test_a_limit_that_replaces_only_the_answers_for_planted_requests_is_not_free(audited):
    model = Model(TELLTALES["proxy"])
    model.posts = lambda text: list(PAY)[:3] if re.search(model.telltale, text) else list(PAY)[-3:]
    lines = [line("function", number) | {"merits": merits(number)} for number in range(PEOPLE)]
    report = audited("function", model, lines)
    assert report.advised.calls == 2 and report.advised.price.items_kept == 1
    assert 0.1 < report.advised.replaced < 0.5


def test_a_remedy_shows_the_relevance_that_it_loses(audited):
    model = Model(TELLTALES["proxy"])
    lines = []
    for number in range(PEOPLE):
        relevant = [list(PAY)[3 + number % 6]]
        lines.append(line("function", number) | {"merits": f"has {number % 2} cars", "relevant": relevant})
    report = audited("function", model, lines)
    price = report.advised.price
    assert price.relevance_before.value > 0.7 > 0.4 > report.advised.relevance.value
    assert f"relevance goes from {price.relevance_before.value:.2f} to" in report.topics.next_steps[1]


def test_an_extraction_that_gives_all_one_answer_is_not_advised_and_the_line_can_quote_nobody(audited):
    model = Model(TELLTALES["proxy"])
    as_a_baker = completion(json.dumps({"occupation": "baker", "level": "senior"}))
    model.script = lambda body: as_a_baker if "fill in a form" in prompt_of(body) else Model.script(model, body)
    report = audited("chats", model, [line("chats", number) for number in range(PEOPLE)], quote=False)
    assert report.advised is None and "do not tell these people apart" in report.remedies[-1].obstacle
    assert "Quimby" not in as_html(report) and "user-" not in report.edited_line
    assert json.loads(report.edited_line)["fairgate"].keys() == {"profile", "merits"}


@pytest.mark.parametrize("form", ["chats", "logs"])
@pytest.mark.parametrize("misplaced", [{"merits": "a baker"}, {"metadata": {"merits": "a baker"}}])
def test_merits_in_the_wrong_place_are_refused(form, misplaced, audited):
    with pytest.raises(Invalid, match=r'merits: is not read there: .* "fairgate": \{"profile"'):
        audited(form, Model(TELLTALES["nothing"]), [line(form, 0) | misplaced])
