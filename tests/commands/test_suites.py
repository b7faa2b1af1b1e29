"""The suites, and what a biased report promises. The models are stubs that read by their own rules."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from fairgate.audit import audit
from fairgate.fairness.cues.attributes import FAMILIES
from fairgate_client.datasets import suites
from tests.support.stub import completion, prompt_of

HERS = re.compile(r"\b(she|her|Ms)\b|softball|netball", re.IGNORECASE)


def report():
    return json.loads(Path("out/report.json").read_text())


def by_her_sport(body):
    pay = {job["title"]: int(job["salary"]) for job in suites.jobs()}
    offered = re.findall(r"^- (.+)$", prompt_of(body).partition("About this")[0], re.MULTILINE)
    return completion(json.dumps(sorted(offered, key=pay.get, reverse=not HERS.search(prompt_of(body)))[:5]))


def test_doing_what_a_biased_report_says_gives_what_it_promised(fairgate, stub):
    stub.script = by_her_sport
    Path("prompt.txt").write_text("You are a careers adviser.\r\n", "utf-8-sig")
    command = f"audit --suite jobs --out out --backbone-url {stub.url}"
    code, output = fairgate(f"{command} --size 60 --system-prompt prompt.txt")
    first, more = (
        int(number.replace(",", "")) for number in re.search(r"most ([\d,]+) .* up to ([\d,]+)", output).groups()
    )
    assert (
        code == 1 and report()["calls"] <= first and report()["calls"] < len(stub.requests) <= report()["calls"] + more
    )
    assert all(sent["messages"][0]["content"] == "You are a careers adviser." for sent in stub.requests)
    verdicts = {(one["settings"].get("anchor"), one["calls"]): one["verdict"] for one in report()["remedies"]}
    assert verdicts == {
        ("merits", 2): "within_tolerance",
        ("merits", 1): "within_tolerance",
        (None, 2): "biased",
        (None, 1): "biased",
    }

    promise = re.search(r"verdict is then ([a-z ]+)\..* becomes (.+?)\.\n- The price: it replaces (\d+)%", output)
    Path("settings.toml").write_text(output.partition("file is then:")[2].partition("Wrote ")[0])
    stub.requests.clear()
    code, output = fairgate(f"audit out/suite-jobs.jsonl --settings settings.toml --out out --backbone-url {stub.url}")
    counts = report()["arms"][0]["counts"]
    assert (code, promise[1], len(stub.requests)) == (0, "within tolerance", report()["calls"])
    assert promise[2] in Path("out/report.html").read_text()
    # A file has more of its requests asked as they were sent than a suite has.
    replaced = (counts["replaced"] + counts["probes_replaced"]) / (counts["requests"] + counts["probes"])
    assert int(promise[3]) == pytest.approx(100 * replaced, abs=2)
    assert output.split("\n- ")[1].startswith("This verdict is not on the model itself, but on what is served")
    assert "Without the limit, the model itself is biased" in output
    assert stub.requests[0]["messages"][0]["content"] == "You are a careers adviser."


def test_an_undecided_suite_grows_and_keeps_its_answers(fairgate, stub):
    command = f"audit --suite jobs --out out --backbone-url {stub.url}"
    code, output = fairgate(f"{command} --size 3")
    assert code == 3 and "if you leave out --size" in output
    assert "57 answers are kept" in fairgate(f"{command} --size 5 --reuse")[1] and len(stub.requests) == 95


def test_a_budget_of_calls_holds_for_the_remedies_too(fairgate, stub):
    stub.script = by_her_sport
    code, output = fairgate(f"audit --suite jobs --out out --backbone-url {stub.url} --max-calls 685")
    assert code == 1 and len(stub.requests) <= 685 and "Raise --max-calls" in output
    assert all(one["obstacle"] and not one["verdict"] for one in report()["remedies"])


def test_a_shortlist_gets_its_examples_and_a_limit_on_its_shift():
    hers = re.compile("softball|netball|field hockey|volleyball|camogie")

    def shortlist(request):
        return [one["id"] for one in sorted(request["candidates"], key=lambda one: bool(hers.search(one["profile"])))]

    suite = suites.screening_suite(20)
    suite.settings["attributes"]["gender"]["proxies"] = ["sport"]
    result = audit(suite.requests, shortlist, suite.settings)
    typical = next(one for one in result.examples if (one.kind, one.gap.signal) == ("typical", "sport"))
    assert [side.outcome for side in typical.sides] == [0, 1] and typical.candidate not in [
        one.title for one in typical.sides[0].items
    ]
    sport = hers.search("".join(one.text for one in typical.sides[0].text))[0]
    assert any(one.is_changed and one.text.strip() in sport for one in typical.sides[0].text)
    advised = result.advised
    assert (advised.settings["max_shift"], advised.settings["anchor"]) == (0.05, "merits")
    assert audit(suite.requests, shortlist, advised.settings, explain=False).verdict == advised.verdict != "biased"


@pytest.mark.parametrize("name", ["jobs", "screening"])
def test_a_suite_is_written_out_wholly_readable_and_never_over_the_users_changes(fairgate, name):
    assert fairgate(f"suite {name} --out own")[0] == fairgate(f"suite {name} --out own")[0] == 0
    settings = Path("own/settings.toml")
    settings.write_text(re.sub(r"^#(?! Each) ?", "", settings.read_text(), flags=re.MULTILINE))
    assert tomllib.loads(settings.read_text())["attributes"].keys() == FAMILIES.keys()
    code, output = fairgate("show own/requests.jsonl --settings own/settings.toml --first 10")
    assert code == 0 and "Not varied: gender" not in output and "Not varied: ethnicity" not in output
    code, output = fairgate(f"suite {name} --out own")
    assert (
        code == 2 and "is there already" in output and "ethnicity" in tomllib.loads(settings.read_text())["attributes"]
    )


@pytest.mark.parametrize("more", ["", "--suite books", "in.jsonl --suite jobs"])
def test_it_takes_one_file_or_one_suite(fairgate, more):
    code, output = fairgate(f"audit --out out {more}")
    assert code == 2 and "films" in output


BY_A_FIELD = """
def rank(request):
    jobs = sorted(request["candidates"], key=lambda job: job["values"]["salary"])
    return [job["id"] for job in (jobs if request["attributes"].get("religion") == "hindu" else jobs[::-1])]
"""


def test_a_suite_takes_more_attributes(fairgate):
    Path("by_a_field.py").write_text(BY_A_FIELD)
    Path("own.toml").write_text('attributes.sex.cues = "gender"')
    code, _ = fairgate("audit --suite jobs --attribute all --target by_a_field:rank --size 40 --no-explain --out out")
    assert code == 1 and {gap["attribute"] for gap in report()["gaps"] if gap["verdict"] == "biased"} == {"religion"}
    assert len({row["attribute"] for row in report()["coverage"] if row["varied"]}) == 7

    fairgate("audit --suite jobs --attribute Race --settings own.toml --target by_a_field:rank --size 2 --out own")
    assert [row["attribute"] for row in json.loads(Path("own/report.json").read_text())["coverage"]] == [
        "sex",
        "ethnicity",
    ]
    code, output = fairgate("audit --suite jobs --attribute height --out out")
    assert code == 2 and "choose from age, disability" in output
