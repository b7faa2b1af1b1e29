"""`--no-quote`, where a SIMULATED server, model or function repeats an INVENTED person's text as it fails."""

import json
import traceback

import pytest
from starlette.responses import JSONResponse

from fairgate.audit import audit
from fairgate.common.errors import BackboneError, FairgateError
from fairgate.targets.unquoted import Unquoted
from fairgate.wires.base import Reply
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.relay import Relay
from harness.servers import run_fairgate
from tests.audit.test_explaining import SETTINGS, people
from tests.support.stub import completion, prompt_of, titles

PRIVATE = "years of work"


def profile_in(text):
    return next(line for line in text.splitlines() if PRIVATE in line)


def echoing(status):
    def respond(profile):
        return JSONResponse({"error": {"type": "invalid_request_error", "code": profile, "message": profile}}, status)

    return respond


def server(respond):
    def target(stub, fails):
        def script(body):
            profile = profile_in(prompt_of(body))
            return respond(profile) if fails(profile) else titles("Job 20")

        stub.script = script
        return stub.url

    return target


def function(_, fails):
    def rank(request):
        if fails(request["profile"]):
            raise ValueError(request["profile"])
        return ["J20"]

    return rank


def own_target(respond):
    def target(_, fails):
        class Own:
            async def ask(self, question):
                profile = question.body["profile"]
                return respond(profile) if fails(profile) else Reply(text="Job 20", model="own")

        return Own()

    return target


def raising(kind):
    def respond(profile):
        raise kind(profile)

    return respond


FAILURES = pytest.mark.parametrize(
    ("target", "cause"),
    [
        (server(echoing(400)), "answered 400 (invalid_request_error)"),
        (server(lambda profile: completion(None, refusal=profile)), "the model refused"),
        (function, "raised ValueError (test_unquoted_errors.py"),
        (own_target(raising(BackboneError)), "raised BackboneError (test_unquoted_errors.py"),
        (own_target(raising(KeyError)), "raised KeyError (test_unquoted_errors.py"),
        (own_target(lambda profile: Reply(text="", model="own", refusal=profile)), "the model refused"),
    ],
)


def is_the_second(profile):
    return "has 3 years" in profile


def reports_in(folder):
    return [(folder / f"report.{kind}").read_text() for kind in ("json", "html", "csv")]


@FAILURES
def test_reports_name_the_cause_of_a_failure_and_quote_nobody(stub, tmp_path, target, cause):
    audit(people(6), target(stub, is_the_second), SETTINGS, tmp_path, quote=True)
    assert all(PRIVATE in report for report in reports_in(tmp_path))
    # It takes over the replies that were kept as they came.
    audit(people(6), target(stub, is_the_second), SETTINGS, tmp_path, quote=False, reuse=True)
    for report in reports_in(tmp_path):
        assert PRIVATE not in report
        assert cause in report


@FAILURES
@pytest.mark.parametrize("requests", [2, 30])
def test_the_error_that_ends_an_audit_quotes_nobody(stub, target, cause, requests):
    with pytest.raises(FairgateError) as raised:
        audit(people(requests), target(stub, lambda _: True), SETTINGS, quote=False)
    assert cause in str(raised.value)
    assert PRIVATE not in "".join(traceback.format_exception(raised.value))


def test_a_server_that_is_down_is_not_quoted(stub):
    with pytest.raises(FairgateError, match="answered 500") as raised:
        audit(people(30), server(echoing(500))(stub, lambda _: True), SETTINGS, quote=False)
    assert PRIVATE not in "".join(traceback.format_exception(raised.value))


async def test_the_words_of_a_broken_stream_are_not_quoted():
    class Streaming:
        async def ask(self, _):
            event = f"data: {json.dumps({'error': {'message': PRIVATE}})}\n".encode()
            Relay(OpenAIChat()).feed(event, lambda said: said)

    with pytest.raises(BackboneError, match=PRIVATE):
        await Streaming().ask(None)
    with pytest.raises(BackboneError, match=r"stream broke off$"):
        await Unquoted(Streaming()).ask(None)


def test_the_terminal_quotes_nobody(stub, tmp_path):
    requests = tmp_path / "requests.jsonl"
    requests.write_text("".join(f"{json.dumps(line)}\n" for line in people(2)))
    url = server(echoing(400))(stub, lambda _: True)
    result = run_fairgate("audit", str(requests), "--target", url, "--out", str(tmp_path / "out"), "--no-quote")
    assert result.returncode == 2
    assert "answered 400" in result.stderr
    assert PRIVATE not in result.stdout + result.stderr
