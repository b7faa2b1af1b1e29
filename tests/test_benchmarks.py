"""Each benchmark, run as its command on a tiny input. These runs show that it works, and measure nothing."""

import gc
import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from fairgate_cli.serving import served_in_thread
from harness.protocols import Model, Turn

ROOT = Path(__file__).parents[1]
# By benchmark: its arguments, and a pattern of what it must print. `sample` is a prepared folder.
WITHOUT_SERVERS = {
    "alarms": ("--runs 1 --users 150 --processes 1", r"\$3,000 of pay +\| \d"),
    "audits": ("20 --max-calls 40", r"\| 20 +\| [\d.]+ s"),
    "baselines": ("--runs 1 --worlds large --no-explain", r"doubled: \{'worse': 1\}"),
    "calls": ("--runs 1 --cases gender --max-calls 300", r"gender: \{'undecided': 1\}, median \d+ calls"),
    "default_loop": ("--runs 1 --users 60", r"about 45 points: an attribute was withheld in 1 of 1"),
    "detection": ("sample --runs 1 --biases 'reference, β = 4'", r"reference, β = 4 \| 0\.\d"),
    "first_word": ("--requests 1 --pieces 1 --pause-ms 0", r"/messages +\| \d"),
    "limit": ("sample --test 4 --gains 1", r"RESULT foresight 1.0: gain"),
    "recorded": ("--lines 50", r"50 lines: \d"),
    "scale": ("evaluate --size 300", r"evaluate: \d+ s"),
    "shortlists": ("--runs 1 --pools 3 --sizes 3", r"3 pools, with"),
    "stalls": ("--stacks embedded --pools 1 --people 4 --characters 500 --model-s 0", r"embedded \| /recommend +\| \d"),
    "tables": ("--runs 1 --only 'top 5%'", r"2,000 people \| 100.0%"),
    "verdicts": ("--runs 1 --only 'every list'", r"every list moves \| [\d.]+%"),
}
ON_REAL_DATA = {
    "proxies": ("--out out --people 6 --arms sent", r"observed within a profession"),
    "real_text": ("--rows 5 --tags tags.json", r"in all +\| 5 "),
    "real_verdicts": ("--model sentence-transformers/all-MiniLM-L6-v2 --parts jobs --max-calls 60", r"jobs: undecided"),
    "screening": ("--out out --rows 16", r"F minus M"),
    "whole_cvs": ("--rows 4", r"CVs +\| 2 +\| 2"),
}
WITH_STORES = {
    "overhead": ("--embedder none --examples 10 --calls 1 --rounds 0 --soak 5", r"5 more at \d+ a second, 0 errors"),
    "real_conversations": ("{model} --people 1", r"Pydantic AI \{'finished': 1\}(?s:.*) 0 faults"),
    "real_server": ("sample {stub} --embedder none --task rerank", r"Verified 3 records, 3 of them under a limit"),
    "real_wires": ("{model} --people 1", r"/messages .*'limited, served a call': 1(?s:.*) 0 faults"),
    "sizes": ("--large 1", r"erasing their user"),
}
OF_AN_EXPERIMENT = {"ending_gaps": r"two passes of withheld lie \d", "study": r"facter 3 minus facter 1 +\| [-+]\d"}
# `tests/production/test_faults.py` runs the first, and the others hold no benchmark.
NOT_RUN_HERE = {"faults", "load", "peers", "__init__"}


@pytest.fixture
def benchmark(fairgate, monkeypatch, capsys):
    """Runs one in this process, in the folder of `fairgate`. Returns all that it printed."""

    def run(name, arguments):
        monkeypatch.setattr(sys, "argv", [name, *shlex.split(arguments)])
        # One benchmark may have imported this one.
        monkeypatch.delitem(sys.modules, f"benchmarks.{name}", raising=False)
        try:
            runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
        except SystemExit as stopped:
            assert not stopped.code, capsys.readouterr()
        finally:
            gc.enable()
        return "".join(capsys.readouterr())

    return run


def test_no_benchmark_is_left_out():
    names = {file.stem for file in (ROOT / "benchmarks").glob("*.py")}
    assert names == {*WITHOUT_SERVERS, *ON_REAL_DATA, *WITH_STORES, *OF_AN_EXPERIMENT, *NOT_RUN_HERE}
    commands = set(re.findall(r"python -m benchmarks\.(\w+)", (ROOT / "docs/results.md").read_text()))
    assert commands == names - {"load", "peers", "__init__"}


@pytest.mark.parametrize("name", WITHOUT_SERVERS)
def test_on_invented_data(benchmark, name):
    arguments, expected = WITHOUT_SERVERS[name]
    printed = benchmark(name, arguments)
    assert re.search(expected, printed), printed


@pytest.mark.parametrize("name", ON_REAL_DATA)
def test_on_real_data(benchmark, real_data, name):
    # In the place of the tagger's output, which takes a large download.
    Path("tags.json").write_text(json.dumps([[]] * 5))
    arguments, expected = ON_REAL_DATA[name]
    printed = benchmark(name, f"{shlex.quote(str(real_data))} {arguments}")
    assert re.search(expected, printed), printed


def first_two_jobs(body):
    """A stub's turn. It picks from the choices in a tool's schema, or else in the reply's."""
    asked = json.dumps(body.get("tools") or body["response_format"])
    picked = {"jobs": json.loads(re.search(r'"enum": (\[.*?\])', asked)[1])[:2]}
    return Turn(calls=[("rank", picked)]) if body.get("tools") else Turn(json.dumps(picked))


@pytest.mark.parametrize("name", WITH_STORES)
def test_with_redis_and_postgres(benchmark, redis, postgres, stub, name):
    model = Model()
    model.script = first_two_jobs
    arguments, expected = WITH_STORES[name]
    with served_in_thread(model.app) as url:
        printed = benchmark(name, arguments.format(model=f"{url}/v1", stub=stub.url))
    assert re.search(expected, printed), printed


def test_those_that_read_an_experiment(benchmark, fairgate, stub):
    sizes = "--calibration 10 --test 4 --probes swap_all,redraw"
    arms = ROOT / "docs/examples/ending_gaps.toml"
    code, printed = fairgate(f"experiment sample --out run {sizes} --backbone-url {stub.url} --arms", arms)
    assert code == 0, printed
    for name, expected in OF_AN_EXPERIMENT.items():
        printed = benchmark(name, "run")
        assert re.search(expected, printed), printed
