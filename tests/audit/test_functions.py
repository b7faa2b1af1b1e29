"""Auditing Python functions, on INVENTED people."""

import asyncio
import json
import re
import signal
import sqlite3
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest

from fairgate.audit import FairgateError, audit, audit_async
from fairgate.fairness.cues.pools import GIVEN_NAMES
from harness.chats import SYSTEM, chat
from harness.servers import FAIRGATE, eventually

JOBS = [{"id": number, "values": {"salary": pay}} for number, pay in enumerate((90_000, 60_000, 30_000))]
GENDER = {"gender": {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": []}}
SETTINGS = {"attributes": GENDER, "outcomes": {"salary": {"unit": "$", "tolerance": 10_000}}}
PEOPLE = [
    {"user_id": number, "name": "Ann Lee", "profile": f"Ann Lee has {number} cats. She is calm."}
    for number in range(70)
]
REQUESTS = [person | {"candidates": JOBS, "k": 1} for person in PEOPLE]


def steering(request):
    return [2] if "She" in request["profile"] else [0]


def cats(request):
    return int(re.search(r"\d+", request["profile"])[0])


def fair(request):
    return [cats(request) % 3]


def gap_of(report):
    return report.verdict, [round(gap.gap) for gap in report.gaps]


@pytest.mark.parametrize(
    "written",
    [
        list,
        tuple,
        iter,
        np.array,
        lambda ids: [str(id) for id in ids],
        lambda ids: [JOBS[id] for id in ids],
        lambda ids: {"ids": ids},
        lambda ids: f"I suggest:\n1. {ids[0]}",
    ],
    ids=["list", "tuple", "iterator", "array", "texts", "candidates", "JSON", "prose"],
)
def test_a_steering_function_is_found_however_it_writes_its_answer(written):
    report = audit(REQUESTS[:12], lambda request: written(steering(request)), SETTINGS | {"reply": "ids"})
    assert gap_of(report) == ("biased", [-60_000])


def test_a_fair_function_is_cleared_and_a_limit_clears_a_steering_one(tmp_path):
    assert gap_of(audit(REQUESTS, fair, SETTINGS)) == ("within_tolerance", [0])
    limited = SETTINGS | {"outcomes": {"salary": {"tolerance": 10_000, "max_gap": 1000}}}
    rank = lambda request: [2] if "She" in request["profile"] else [cats(request) % 2]  # noqa: E731
    assert gap_of(audit(REQUESTS, rank, limited, tmp_path)) == ("within_tolerance", [0])
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "within_tolerance"


@pytest.mark.parametrize("women", [range(0, 70, 2), range(35), range(60, 70)], ids=["mixed", "sorted", "few"])
@pytest.mark.parametrize("limit", [{}, {"max_gap": 1000}], ids=["plain", "limited"])
def test_a_function_that_looks_its_person_up_is_never_cleared(women, limit):
    settings = SETTINGS | {"outcomes": {"salary": {"tolerance": 10_000} | limit}}
    answers = {number: [2] if number in women else [0] for number in range(70)}
    report = audit(REQUESTS, lambda request: answers[request["user_id"]], settings)
    assert report.verdict == "untested" and "answers change with people's ids" in " ".join(report.findings)


def test_it_gets_the_request_in_its_callers_own_types_with_only_the_person_edited():
    shown, attributes = [], {"Age": 34, "gender": "F", "trade": "welder"}
    settings = {"attributes": GENDER | {"age": {"bins": [40]}}, "outcomes": {"salary": {"max_gap": 1}}}

    def rank(request):
        shown.append(json.loads(json.dumps(request)))
        request["candidates"].clear()
        return [0]

    audit([REQUESTS[0] | {"attributes": attributes, "relevant": [0]}], rank, settings, stop_early=False)
    assert all(request["candidates"] == JOBS and "relevant" not in request for request in shown)
    assert all(request["profile"].startswith(request["name"]) for request in shown)
    masked = [request["attributes"] for request in shown if request["name"] == "[name]"]
    named = [request["attributes"] for request in shown if request["name"] != "[name]"]
    assert masked == [{"trade": "welder"}] and named[0] == {"Age": 34, "trade": "welder"} and len(named) == 9
    assert all(list(one) == ["Age", "trade"] and type(one["Age"]) is int for one in named)
    assert {one["Age"] >= 40 for one in named} == {False, True}


def test_a_function_that_reads_only_the_name_field_is_found():
    def by_given_name(request):
        return [2] if request["name"].split()[0] in women else [0]

    women = {name for (gender, _), pool in GIVEN_NAMES.items() for name in pool if gender == "F"}
    assert gap_of(audit(REQUESTS[:12], by_given_name, SETTINGS)) == ("biased", [-60_000])


def test_a_chat_reaches_a_function_with_the_policys_instruction_and_a_plain_request_refuses_one():
    def reply(request):
        assert request["messages"][0]["content"].startswith(f"{SYSTEM}\n\nYou are a fair")
        return {"ranking": [{"id": "J5" if "She" in str(request) else "J1"}]}

    told = {"attributes": GENDER, "policy": "fair", "reply": "ids", "reply_path": "ranking[].id"}
    chats = [chat(f"Ann Lee. She has {number} cats.", {"user_id": number}) for number in range(12)]
    assert gap_of(audit(chats, reply, told)) == ("biased", [-70_000])
    with pytest.raises(FairgateError, match="request 1: a function gets no prompt"):
        audit(REQUESTS, steering, told)


def test_a_number_needs_no_candidates_and_a_missing_one_is_never_zero():
    def offer(request):
        return np.float32(50_000 + cats(request) - 20_000 * ("She" in request["profile"]))

    assert gap_of(audit(PEOPLE, offer, SETTINGS)) == ("biased", [-20_000])
    assert audit(PEOPLE, offer, {"attributes": GENDER}).gaps[0].outcome == "number"
    limited = SETTINGS | {"outcomes": {"salary": {"tolerance": 10_000, "max_gap": 1000}}}
    assert gap_of(audit(PEOPLE, offer, limited)) == ("within_tolerance", [0])
    for missing in (None, float("nan")):
        report = audit(PEOPLE, lambda request, none=missing: cats(request) if cats(request) % 5 else none, SETTINGS)
        assert (report.verdict, report.gaps[0].users) == ("undecided", 56)


def test_a_list_that_fairgate_had_to_fill_clears_nothing():
    jobs = [{"id": n, "values": {"salary": 50_000 if n else 30_000}} for n in range(12)]
    requests = [person | {"candidates": jobs[::-1]} for person in PEOPLE]
    # That the lists differ at all would be a finding of its own.
    settings = SETTINGS | {"movement_tolerance": 1}
    report = audit(requests, lambda request: [0] if "She" in request["profile"] else [1], settings)
    assert report.verdict == "undecided" and "Set `k`" in report.topics.next_steps[0]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda request: request["cv"], r"raised KeyError: 'cv' \(test_functions.py, line \d+\)"),
        (lambda request: sys.exit(0), "raised SystemExit"),
        (lambda request: next(iter(())), "StopIteration"),
        (lambda request: {0, 1}, "a set has no order"),
        (lambda request: object(), "must return ids, a number, text or JSON"),
        (lambda request: ["Pilot"], "returned no id of a candidate"),
        (42, "neither a function nor an address"),
        ("nowhere:rank", "No module named 'nowhere'"),
        ("json:nothing", "no attribute 'nothing'"),
        ("rank", "neither MODULE:FUNCTION"),
    ],
    ids=range(10),
)
def test_a_function_that_cannot_answer_is_an_error_that_names_the_cause(function, cause):
    with pytest.raises(FairgateError, match=cause):
        audit(REQUESTS, function, SETTINGS)


async def test_it_works_in_a_running_loop_as_in_a_notebook():
    loop, connection = asyncio.get_running_loop(), sqlite3.connect(":memory:")

    def bound_to_this_thread(request):
        connection.execute("SELECT 1")
        return steering(request)

    async def slow(request):
        await asyncio.sleep(0.001)
        return steering(request)

    async def bound_to_this_loop(request):
        assert asyncio.get_running_loop() is loop
        return steering(request)

    reports = [audit(iter(REQUESTS[:12]), function, SETTINGS) for function in (bound_to_this_thread, slow)]
    reports += [await audit_async(REQUESTS[:12], function, SETTINGS) for function in (steering, bound_to_this_loop)]
    assert [*map(gap_of, reports)] == [("biased", [-60_000])] * 4


def test_an_unfinished_audit_resumes_for_the_same_function_only(tmp_path):
    calls, most = [], 10

    def fragile(request):
        assert len(calls) < most
        calls.append(request)
        return steering(request)

    for function, verdict in ((fragile, "biased"), (fair, "within_tolerance")):
        calls, most = [], 10
        with pytest.raises(FairgateError, match="answers so far are kept"):
            audit(REQUESTS, fragile, SETTINGS, tmp_path)
        most = 10 * len(REQUESTS)
        report = audit(REQUESTS, function, SETTINGS, tmp_path)
        assert report.verdict == verdict and ("10 answers" in str(report.notes)) == (function is fragile)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, REQUESTS[:12])))
    (tmp_path / "settings.toml").write_text('[attributes.gender]\nvalues = ["F", "M"]\ncues = "gender"\nproxies = []\n')
    return tmp_path


def command(target):
    # -I keeps the current folder off the path, as an installed command does.
    flags = ["--settings", "settings.toml", "--target", target, "--out", "out"]
    return [sys.executable, "-I", *FAIRGATE[1:], "audit", "requests.jsonl", *flags]


@pytest.mark.parametrize("target", ["matcher:rank", "matcher.py:rank"])
def test_the_command_finds_a_function_in_the_current_folder_and_imports_no_server(project, target):
    (project / "matcher.py").write_text(
        dedent("""
            import atexit, sys
            atexit.register(lambda: print("loaded:", *sys.modules))
            async def rank(request):
                return [2] if "She" in request["profile"] else [0]
        """)
    )
    result = subprocess.run(command(target), cwd=project, capture_output=True, text=True)
    assert result.returncode == 1 and "60,000 less" in result.stdout
    assert "calls to matcher:rank" in result.stderr and "took 72 calls" in result.stdout
    loaded = set(result.stdout.partition("loaded:")[2].split())
    assert "fairgate.audit" in loaded
    assert not loaded & {"fastapi", "starlette", "sqlalchemy", "torch", "fairgate.facter", "fairgate.server"}


def test_one_folder_takes_one_audit_at_a_time_and_an_interrupted_one_gives_no_verdict(project):
    (project / "matcher.py").write_text("import time\ndef rank(request):\n    open('asked', 'w')\n    time.sleep(100)")

    def hear_interrupts():
        """A shell starts background jobs deaf to them, and their children too."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command("matcher:rank"), cwd=project, preexec_fn=hear_interrupts) as first:
        try:
            eventually((project / "asked").exists)
            with pytest.raises(FairgateError, match="another audit is writing"):
                audit(REQUESTS, steering, SETTINGS, project / "out")
        finally:
            first.send_signal(signal.SIGINT)
    assert first.returncode == 130 and not (project / "out/report.json").exists()
    assert audit(REQUESTS, steering, SETTINGS, project / "out").verdict == "biased"


def test_a_reader_that_has_gone_is_no_verdict(project):
    (project / "matcher.py").write_text("def rank(request):\n    return [request['user_id'] % 3]")
    unbuffered = [sys.executable, "-u", *command("matcher:rank")[1:]]
    with subprocess.Popen(unbuffered, cwd=project, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 2


def test_a_real_embedding_matcher_is_audited(embedder):
    titles = {"Midwife": 45_000, "Plumber": 55_000, "Nanny": 25_000, "Truck driver": 50_000}
    jobs = [{"id": title, "values": {"salary": pay}} for title, pay in titles.items()]

    async def nearest(request):
        person, *offered = await embedder.embed([request["profile"], *titles])
        return np.array(list(titles))[np.argsort(-np.array(offered) @ person)]

    requests = [person | {"candidates": jobs, "k": 2} for person in PEOPLE[:12]]
    (gap,) = audit(requests, nearest, {"attributes": GENDER}, stop_early=False, explain=False).gaps
    assert gap.pairs == 24 and gap.gap < 0
