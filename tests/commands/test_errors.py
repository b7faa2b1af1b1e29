import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness.servers import free_port, run_fairgate


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("serve --host 192.0.2.1", "FAIRGATE_API_KEYS"),
        ("serve --workers 2", "FAIRGATE_REDIS_URL"),
        ("serve --admin-key same --api-keys same", "must differ"),
        ("serve --backbone-url http://127.0.0.1:1/v1/chat/completions", "BACKBONE_URL"),
        ("worker", "REDIS_URL"),
        ("prepare ml-100k --source nowhere --out out", "nowhere/u.genre"),
        ("prepare csv --out out", "--source"),
        ("calibrate nowhere", "nowhere/catalogue.jsonl"),
        ("calibrate sample", "no admin key"),
        ("replay sample --run r --admin-key k --url http://127.0.0.1:{port}", "cannot reach the gateway"),
        ("replay sample --run r --probes swop", "unknown kind 'swop'"),
        ("evaluate", "no database"),
        ("evaluate --since yesterday", "--since"),
        ("evaluate --fail-on cfr", "--fail-on"),
        ("experiment sample --out out --arms sample/dataset.json", "not TOML"),
        ("experiment sample --out out --sweep a", "--sweep"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(fairgate, command, cause):
    code, printed = fairgate(command.format(port=free_port()))
    assert code == 2 and printed.startswith("error: ") and printed.count("\n") == 1 and cause in printed


def test_a_bad_arm_or_too_few_examples_stop_an_experiment_before_any_call(fairgate, stub):
    Path("arms.toml").write_text('[arms.a]\npolicy = "neutral"\n[arms.b]\nmax_shift = 3\n')
    command = f"experiment sample --out out --backbone-url {stub.url}"
    assert "error: arm 'b': max_shift" in fairgate(f"{command} --arms arms.toml")[1]
    assert "at least 9 " in fairgate(f"{command} --calibration 5")[1] and stub.requests == []


def test_the_command_and_the_sdk_import_nothing_heavy():
    code = "import sys, fairgate_cli.main, fairgate_client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout.split()
    assert "httpx" in loaded and not {"numpy", "torch", "fastapi", "sqlalchemy"} & {*loaded}


def test_a_port_that_is_taken_is_an_error_and_no_verdict():
    with socket.create_server(("127.0.0.1", 0)) as taken, TemporaryDirectory() as folder:
        flags = "--port", taken.getsockname()[1], "--backbone-url", "http://127.0.0.1:1/v1"
        result = run_fairgate("serve", *flags, data_dir=folder, embedder="none")
    assert result.returncode == 2 and "cannot serve on port" in result.stderr


def test_a_failed_evaluation_leaves_no_earlier_report(fairgate):
    Path("report.json").write_text('{"verdict": "within_tolerance"}')
    assert fairgate("evaluate --json report.json")[0] == 2 and not Path("report.json").exists()


def test_the_command_says_its_version(fairgate):
    assert fairgate("--version") == (0, f"fairgate {version('fairgate')}\n")
