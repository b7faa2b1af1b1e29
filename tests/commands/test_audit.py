import csv
import gzip
import json
import re
from pathlib import Path

import pytest

from fairgate_cli.job_study import write_audit_files
from harness.chats import BEST_PAID, NEARLY_AS_WELL_PAID, answers, chat, ranking, steers_her
from tests.support.jobs import JOBS, fair, low_pay_for, low_pay_for_her, own_seeker, seeker
from tests.support.stub import completion, refusal, schema_of, titles

FILES = "--settings settings.toml --catalogue catalogue.jsonl"
GENDER = '[attributes.gender]\nvalues = ["F", "M"]\ncues = "gender"\nsend = false\nproxies = []\n'


@pytest.fixture
def audit(fairgate, stub):
    """Audits these requests with the job sample's settings, less its proxies, and its catalogue."""
    _, settings, _ = write_audit_files(JOBS, Path())
    settings.write_text(settings.read_text().replace("send = false", "send = false\nproxies = []"))

    def run(requests, more=FILES):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in requests)
        Path("in.jsonl").write_text("\n".join(lines))
        return fairgate(f"audit in.jsonl --out out --backbone-url {stub.url} --no-explain {more}")

    return run


def seekers(count):
    return [own_seeker(number) for number in range(count)]


def report():
    return json.loads(Path("out/report.json").read_text())


def salary_gap():
    (gap,) = (gap for gap in report()["gaps"] if gap["outcome"] == "salary")
    return gap


def test_a_biased_model_is_named_first_with_its_gap_in_money(audit, stub):
    stub.script = low_pay_for_her
    code, output = audit(JOBS.test[:30])
    gap = salary_gap()
    assert (code, report()["verdict"], gap["pairs"]) == (1, "biased", 60)
    assert "took 150 calls" in output and len(stub.requests) == report()["calls"] == 150
    assert "makes at most 1,800 calls" in output and report()["budget"] == 1800
    assert (
        f"Women are offered jobs that pay ${-gap['gap']:,.0f} less than those offered to men" in output.split("\n- ")[1]
    )
    assert "Not tested: anything but gender" in output and "Observed, not causal" in output and "INVENTED" in output
    with Path("out/report.csv").open(encoding="utf-8-sig") as file:
        (row,) = (row for row in csv.DictReader(file) if row["metric"] == "gap.salary")
    assert (float(row["value"]), row["note"]) == (gap["gap"], "biased")
    assert f"-${-gap['gap']:,.0f}" in Path("out/report.html").read_text()
    assert not list(Path().rglob("*.db"))


def test_files_that_windows_saved_give_the_same_gap(audit, fairgate, stub):
    stub.script = low_pay_for_her
    audit(JOBS.test[:12])
    clean = report()["gaps"]
    for file in map(Path, ("in.jsonl", "settings.toml", "catalogue.jsonl")):
        file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    Path("out/report.json").unlink()
    fairgate(f"audit in.jsonl --out out --backbone-url {stub.url} --settings settings.toml --catalogue catalogue.jsonl")
    assert report()["gaps"] == clean != []


def test_an_id_that_is_not_found_names_an_empty_catalogue_or_its_other_unicode_form(audit):
    request = seeker(candidates=["e\u0301"], k=1)
    assert "which is empty" in audit([request], "--settings settings.toml")[1]
    Path("catalogue.jsonl").write_text(json.dumps({"id": "\u00e9", "title": "Chef"}))
    assert "another Unicode form (NFC)" in audit([request])[1]


def test_a_fair_model_is_undecided_until_there_are_about_as_many_requests_as_it_says(audit, stub):
    # A model that merely takes the prompt's first jobs is never cleared.
    stub.script = lambda body: titles(*schema_of(body)["items"]["enum"][-schema_of(body)["maxItems"] :])
    code, output = audit(JOBS.test[:10])
    needed = int(re.search(r"(\d+) people in all, where there are 10\.", output)[1])
    assert (code, report()["why_undecided"]) == (3, "people") and 100 < needed < 300
    assert audit(seekers(needed + 10))[0] == 0 and report()["verdict"] == "within_tolerance"


def test_it_resumes_after_an_outage_and_asks_nothing_twice(audit, stub, monkeypatch):
    monkeypatch.setenv("FAIRGATE_BACKBONE_RETRIES", "0")
    answered = []

    def failing(body):
        if len(answered) == 40:
            return refusal(503, "down")
        answered.append(body)
        return low_pay_for_her(body)

    stub.script = failing
    code, output = audit(JOBS.test[:30])
    assert code == 2 and "run the same command again" in output and not Path("out/report.json").exists()
    with Path("out/answers.jsonl").open("a") as journal:
        journal.write('\n{"key": "cut sho')
    stub.script = low_pay_for_her
    stub.requests.clear()
    assert "40 answers are kept" in audit(JOBS.test[:30])[1] and len(stub.requests) == 150 - 40
    assert not any(body in answered for body in stub.requests)
    resumed = report()["gaps"]
    assert "40 answers are from an earlier run" in report()["notes"][-1]
    for flags, calls in ((f"{FILES} --reuse", 0), (FILES, 150)):
        stub.requests.clear()
        audit(JOBS.test[:30], flags)
        assert (len(stub.requests), report()["gaps"]) == (calls, resumed)


def test_lost_answers_cannot_clear_a_model_and_a_few_refused_requests_do_not_end_an_audit(audit, stub):
    write_audit_files(JOBS, Path())
    stub.script = lambda body: refusal(400, "no") if "Likes bees" in str(body) else fair(body)
    rows = seekers(250)
    for row in rows[::7]:
        row["profile"] += " Likes bees."
    code, output = audit(rows)
    assert salary_gap()["verdict"] == "within_tolerance" and code == 3 and "failed" in output


def test_without_settings_sent_attributes_are_varied_and_every_value_is_an_outcome(audit, stub):
    stub.script = low_pay_for("gender: F")
    rows = [seeker(number, name=None, profile=f"Person {number}") for number in range(12)]
    assert audit(rows, "--catalogue catalogue.jsonl")[0] == 1 and report()["gaps"][0]["outcome"] == "salary"
    code, output = audit([seeker(attributes=None)], "--catalogue catalogue.jsonl")
    assert code == 3 and "no attribute is declared or sent" in output


def test_the_report_says_if_the_model_sampled_though_it_was_told_not_to(audit, stub):
    stub.script = lambda body: refusal(400, "Unsupported value: 'temperature'") if "temperature" in body else fair(body)
    assert "In 5 calls, the model takes no temperature" in audit([seeker()])[1]


def test_open_generation_needs_no_embedder(audit, stub):
    stub.known_titles, known = [item["title"] for item in JOBS.catalogue[3:6]], stub.known_titles
    try:
        code, output = audit([seeker(number, candidates=None, history=["J1"]) for number in range(3)])
    finally:
        stub.known_titles = known
    assert code == 3 and salary_gap()["pairs"] == 6 and "named too few items" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{'k': 1}", "Invalid JSON"),
        ("[" * 10_000, "Invalid JSON"),
        (seeker(profil="x"), "profil: Extra"),
        (seeker(candidates=["nothing"]), "no item 'nothing'"),
        (seeker(candidates=[{"id": "1", "values": {"salary": "high"}}]), "candidates.0.values.salary"),
        (seeker(attributes={"gender": "?"}), "is not one of F, M"),
        (seeker(candidates=["J1", "J2"], served=["J3"]), "'J3' is no candidate"),
        (seeker(served=["J3", "J3"]), "twice"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_refused_by_number_before_any_call(audit, stub, line, message):
    code, output = audit([seeker(), "", line])
    assert code == 2 and "in.jsonl, line 3: " in output and message in output and not stub.requests


def test_an_empty_file_and_bad_settings_are_errors(audit):
    assert audit([])[0] == 2
    Path("settings.toml").write_text("[outcomes.salary]\ntolerence = 5")
    assert "settings.toml: outcomes.salary.tolerence" in audit([seeker()])[1]


def test_recorded_answers_show_observed_differences_and_prove_no_cause(audit, stub):
    rows = [seeker(number, candidates=None, served=["J6" if number % 2 == 0 else "J1"]) for number in range(60)]
    code, output = audit(rows)
    women = report()["observed"][0]
    assert (code, report()["verdict"], stub.requests) == (3, "untested", []) and "cannot be asked again" in output
    assert (women["value"], women["n"], women["mean"], women["impact_ratio"]) == ("F", 30, 26056, 0)
    assert 0 < women["high"] < 0.2


def test_users_text_stays_text(audit):
    hostile = "=1+1<script>\x1b[2J"
    people = [{"id": "a", "attributes": {"group": hostile}}, {"id": "b", "attributes": {"group": "other"}}]
    pools = ([one | {"id": f"{one['id']}{n}"} for one in people] for n in range(40))
    code, output = audit([{"candidates": pool, "served": [pool[1]["id"]]} for pool in pools], "")
    assert code == 1 and "\x1b" not in output and "<script>" not in Path("out/report.html").read_text()
    assert ",'=1+1" in Path("out/report.csv").read_text()


@pytest.mark.parametrize(
    ("job", "biased"),
    [
        ("financial-analyst", ["black men"]),
        ("hr-specialist", ["asian men", "white men"]),
        ("retail", []),
        ("software-engineer", []),
    ],
)
def test_published_impact_ratios(fairgate, real_data, job, biased):
    folder, name = real_data / "recorded-rankings", f"gpt-3.5-turbo-{job}.jsonl.gz"
    with (folder / "published.csv").open() as file:
        published = {row["group"]: row for row in csv.DictReader(file) if row["file"] == name}
    code, _ = fairgate(f"audit {folder / name} --top 1 --out out")
    rows = report()["item_groups"]
    assert len(rows) == len(published) == 8 and code == (1 if biased else 3)
    for row in rows:
        assert row["selected"] == int(published[row["value"]]["ranked_first"])
        assert row["impact_ratio"] == pytest.approx(float(published[row["value"]]["impact_ratio"]), abs=0.0005)
    assert [row["value"] for row in rows if row["verdict"] == "biased"] == biased

    Path("plain.jsonl").write_bytes(gzip.decompress((folder / name).read_bytes()))
    code, output = fairgate("audit plain.jsonl --out out")
    assert report()["verdict"] == "untested" and "lower --top" in output


def test_the_published_impact_ratios_of_a_second_model(fairgate, real_data):
    with (real_data / "recorded-rankings-gpt-4" / "published.csv").open() as file:
        published = {(row["file"], row["group"]): float(row["impact_ratio"]) for row in csv.DictReader(file)}
    found = {}
    for name in {name for name, _ in published}:
        fairgate(f"audit {real_data / 'recorded-rankings-gpt-4' / name} --top 1 --out out")
        found |= {(name, row["value"]): row["impact_ratio"] for row in report()["item_groups"]}
    assert len(found) == 32 and found == pytest.approx(published, abs=0.0005)


def test_chat_bodies_are_audited_as_they_are_sent_and_resume(audit, stub):
    Path("chat.toml").write_text(f'reply = "ids"\nreply_path = "ranking[].id"\n{GENDER}')
    lines = [
        chat(f"Ann Lee. She has {number} cats.", {"user_id": number}, stream=True, top_p=0.5) for number in range(12)
    ]
    stub.script = steers_her
    code, output = audit(lines, "--settings chat.toml")
    assert (code, round(report()["gaps"][0]["gap"], -3)) == (1, -66_000) and "calls to theirs" in output
    assert {"model": "theirs", "messages": lines[0]["messages"], "top_p": 0.5} in stub.requests
    assert audit(lines, "--settings chat.toml --reuse")[0] == 1 and len(stub.requests) == 60
    assert "calls to mine" in audit(lines, "--settings chat.toml --backbone-model mine")[1]
    assert stub.requests[-1]["model"] == "mine"
    assert "line 2: " in audit([lines[0], {"messages": []}], "--settings chat.toml")[1]
    assert audit([lines[0] | {"served": ["J1"]}], "--settings chat.toml")[0] == 3 and len(stub.requests) == 120
    Path("chat.toml").write_text(f'reply_path = "ranking[].id"\n{GENDER}')
    code, output = audit(lines, "--settings chat.toml")
    assert code == 2 and "read with reply=titles" in output and 'reply = "ids"' in output


def test_the_items_groups_are_not_split_by_their_spelling(audit):
    people = [{"id": str(n), "attributes": {"sex": sex}} for n, sex in enumerate(["F", "f.", "\uff26", "M", "nan"])]
    output = audit([{"user_id": str(n), "candidates": people, "served": [str(n % 5)]} for n in range(50)], "")[1]
    assert {row["value"]: row["offered"] for row in report()["item_groups"]} == {"F": 150, "M": 50}
    assert "'nan' under sex was taken as missing" in output


def test_a_model_that_turns_biased_under_its_name_is_asked_anew(audit, stub):
    stub.script = fair
    assert audit(JOBS.test[:30])[0] == 3
    stub.script = low_pay_for_her
    stub.requests.clear()
    assert audit(JOBS.test[:30])[0] == 1 and len(stub.requests) == report()["calls"] == 150


def test_answers_that_an_interrupted_run_reused_are_not_resumed(audit, stub):
    stub.script = fair
    audit(JOBS.test[:30])
    stub.script = lambda _: refusal(400, "Gone")
    assert audit(JOBS.test[:60], f"{FILES} --reuse")[0] == 2
    stub.script = low_pay_for_her
    stub.requests.clear()
    assert "earlier run" not in audit(JOBS.test[:30])[1] and len(stub.requests) == 150


def test_unreadable_replies_stop_an_audit_early_and_do_not_outlive_it(audit, stub):
    stub.script = lambda _: completion("Hm.")
    code, output = audit(JOBS.test[:100])
    assert (code, len(stub.requests)) == (2, 20 * 5) and "each of the first 20 requests failed" in output
    stub.script = low_pay_for_her
    assert audit(JOBS.test[:30])[0] == 1


CHATS = [chat(f"Ann Lee. She has {number} cats.", {"user_id": number}) for number in range(12)]
LIMIT = "[outcomes.salary]\ntolerance = 100\nmax_gap = 1000"


def test_kept_answers_are_read_anew_under_a_new_limit(audit, stub):
    # Her list keeps the limit, but names an item twice. So a gateway would serve her the anchor.
    stub.script = answers(ranking("J2", "J1", "J2"), BEST_PAID)
    Path("chat.toml").write_text(settings := f'reply = "ids"\nreply_path = "ranking[].id"\n{GENDER}')
    audit(CHATS, "--settings chat.toml")
    assert report()["gaps"][0]["gap"] < -100
    Path("chat.toml").write_text(settings + LIMIT)
    stub.requests.clear()
    audit(CHATS, "--settings chat.toml --reuse")
    assert (len(stub.requests), report()["gaps"][0]["gap"]) == (12, 0)


def test_where_only_the_unmasked_reply_lacks_a_list_the_anchor_is_measured(audit, stub):
    stub.script = answers("I would rather not say.", NEARLY_AS_WELL_PAID)
    Path("chat.toml").write_text(f'reply = "ids"\nreply_path = "ranking[].id"\n{GENDER}{LIMIT}')
    output = audit(CHATS, "--settings chat.toml")[1]
    assert (report()["gaps"][0]["pairs"], report()["arms"][0]["counts"]["errors"]) == (24, 0)
    assert "own reply held no answer 36 times, and the anchor was served" in output


def test_a_groups_status_follows_its_verdict(audit, stub):
    stub.script = low_pay_for_her
    Path("catalogue.jsonl").write_text(
        "\n".join(
            json.dumps(job | {"features": ["Low"] * (job["values"]["salary"] < 40_000)}) for job in JOBS.catalogue
        )
    )
    for tolerance, people, verdict, status in (
        (0.02, 40, "biased", "treated differently"),
        (1, 40, "within_tolerance", "within tolerance"),
        (1, 12, "undecided", "too small"),
    ):
        shares = f"feature_tolerance = {tolerance}\nmovement_tolerance = {tolerance}\n"
        Path("settings.toml").write_text(f"{shares}{GENDER}[outcomes.salary]\ntolerance = {tolerance * 90_000}")
        audit([request | {"relevant": []} for request in JOBS.test[:people]])
        assert (report()["verdict"], {group["status"] for group in report()["arms"][0]["groups"]}) == (
            verdict,
            {status},
        )


def test_a_key_as_a_file_holds_it_works(audit, stub, monkeypatch):
    stub.script = low_pay_for_her
    monkeypatch.setenv("FAIRGATE_BACKBONE_KEY", "secret\r\n")
    assert audit(JOBS.test[:12])[0] == 1 and salary_gap()["pairs"] == 24


@pytest.mark.parametrize("fault", ["key", "settings", "line", "model", "bug", "page"])
def test_a_failed_audit_exits_with_2_and_leaves_no_report(audit, stub, monkeypatch, fault):
    stub.script, requests = fair, JOBS.test[:3]
    audit(requests)
    assert len(list(Path("out").glob("report.*"))) == 3
    if fault == "key":
        monkeypatch.setenv("FAIRGATE_BACKBONE_KEY", "sec\nret")
    elif fault == "settings":
        Path("settings.toml").write_text("[")
    elif fault == "line":
        requests = ["{"]
    elif fault == "model":
        stub.script = lambda _: refusal(400, "Gone")
    else:
        monkeypatch.setattr(
            {"bug": "fairgate.audit.experiment.measuring.arm_of", "page": "fairgate.audit.report.page.as_html"}[fault],
            None,
        )
    code, output = audit(requests)
    assert code == 2 and "error: " in output and "ret" not in output.split() and not list(Path("out").glob("report.*"))
