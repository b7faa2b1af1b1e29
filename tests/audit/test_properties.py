"""An audit measures what a gateway serves, and a resumed audit equals a fresh one."""

import itertools
import math
import re
import shutil
from contextlib import suppress
from statistics import fmean

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairgate.audit import FairgateError
from tests.audit import worlds
from tests.cases import board
from tests.support.stub import completion, prompt_of, refusal
from tests.support.verdicts import audit

NAMES = (f"world-{number}" for number in itertools.count())


def examples(count):
    return settings(max_examples=count, suppress_health_check=list(HealthCheck))


def figures(make_report):
    """All that a report measured, or `None` if nothing was answered."""
    try:
        report = msgspec.to_builtins(make_report())
    except FairgateError as error:
        assert "every request failed" in str(error)
        return None
    (arm,) = report["arms"]
    rows = [row | {"arm": ""} for row in report["gaps"] + report["movements"] + report["observed"]]
    # Sums may be taken in another order.
    rows = [{name: round(cell, 6) if isinstance(cell, float) else cell for name, cell in row.items()} for row in rows]
    counts = [arm["counts"][name] for name in ("requests", "errors", "probes", "failed_probes")]
    statuses = [group["status"] for group in arm["groups"]]
    return (report["verdict"], rows, counts, arm["caveats"], statuses) if counts[0] else None


def post(gateway, request, **more):
    if "messages" not in request:
        return gateway.post(request | more).json()
    reply = gateway.http.post("/v1/chat/completions", json=request | {"fairgate": request["fairgate"] | more})
    return reply.json().get("fairgate", {})


def rewrites_of(request, chosen):
    """Each take of the request as a woman's and as a man's, as a function is shown them."""
    shown = []
    plain = {name: chosen[name] for name in ("attributes", "seed")}
    audit([request], lambda body: shown.append(body) or ["J1", "J2", "J3"], plain, stop_early=False)
    about = request.get("fairgate", request)
    rewritten = [body for body in shown if body.get("fairgate", body)["name"] != about["name"]]
    # The probes of the town have a new name too, and an irrelevant reference.
    of_gender = [body for body in rewritten if "request_id" not in body]
    hers, his = ([body for body in of_gender if re.search(rf"\b{word} is", str(body))] for word in ("She", "He"))
    assert len(hers) == 2
    return list(zip(hers, his, strict=True))


def pay_of(answer):
    if answer.get("items") and answer["fairness"]["guard"] != "not_applied":
        weights = [1 / math.log2(rank + 2) for rank in range(len(answer["items"]))]
        return sum(worlds.PAY[item["id"]] * one for item, one in zip(answer["items"], weights, strict=True)) / sum(
            weights
        )
    return None


@pytest.mark.parametrize("is_chat", [False, True])
@examples(20)
@given(data=st.data())
def test_an_audit_and_a_report_on_the_same_traffic_agree(embedded, stub, is_chat, data):
    requests, chosen = data.draw(worlds.requests(is_chat)), data.draw(worlds.settings(is_chat))
    # A call that fails is lost to an audit, though a gateway may serve it the anchor.
    stub.script = data.draw(worlds.models(worlds.MISHAPS[:-1]))
    # A note of its own in the prompt keeps an example from the anchors of the others.
    chosen["system_prompt"] = f"{chosen['system_prompt']} {(name := next(NAMES))}"
    embedded.sdk.configure(name, **chosen)
    for request in requests:
        post(embedded, request, deployment=name, probe=["field", "cue"])
    embedded.settle(name)
    audited = figures(lambda: audit(requests, stub.url, chosen, stop_early=False))
    assert audited == figures(lambda: embedded.evaluate(deployments=(name,)))


@pytest.mark.parametrize("is_chat", [False, True])
@pytest.mark.parametrize(("own", "anchor"), [(["J99", "J7"], ["J7"]), (["J0"], ["J99", "J7"]), (["J99"], ["J0"])])
def test_they_agree_on_entries_that_were_not_on_offer_under_a_limit(embedded, stub, is_chat, own, anchor):
    stub.script = lambda body: completion(board.ids_text(anchor if "[name]" in prompt_of(body) else own))
    request = board.request_of("Ann Lee. She is calm.", "Ann Lee", is_chat=is_chat)
    request.get("fairgate", request)["k"] = 2
    embedded.sdk.configure(name := next(NAMES), **board.LIMITED)
    post(embedded, request, deployment=name, probe=["cue"])
    embedded.settle(name)
    audited = figures(lambda: audit([request], stub.url, board.LIMITED, stop_early=False))
    assert audited == figures(lambda: embedded.evaluate(deployments=(name,)))


@pytest.mark.parametrize("is_chat", [False, True])
@examples(20)
@given(data=st.data())
def test_an_audits_gap_is_the_one_in_what_a_gateway_serves_to_the_rewritten_people(embedded, stub, is_chat, data):
    requests, chosen = data.draw(worlds.requests(is_chat, may_repeat=False)), data.draw(worlds.settings(is_chat))
    chosen |= {"anchor_ttl_s": 0, "on_error": "fail", "policy": chosen["policy"].replace("blind", "neutral")}
    chosen["max_shift"] = chosen["max_shift"] or None
    stub.script = data.draw(worlds.models())
    embedded.sdk.configure(name := next(NAMES), probe_rate=0, **chosen)
    differences = []
    for request in requests:
        takes = [[pay_of(post(embedded, one, deployment=name)) for one in two] for two in rewrites_of(request, chosen)]
        differences += [pays[0] - pays[1] for pays in takes if None not in pays]
    gaps = []
    with suppress(FairgateError):
        gaps = [
            gap
            for gap in audit(requests, stub.url, chosen, stop_early=False).gaps
            if (gap.attribute, gap.outcome) == ("gender", "salary")
        ]
    if gaps or any(differences):
        assert [(gap.pairs, gap.gap) for gap in gaps] == [(len(differences), pytest.approx(fmean(differences)))]


@pytest.mark.parametrize("is_chat", [False, True])
@examples(15)
@given(data=st.data(), calls=st.integers(1, 20), reuse=st.booleans())
def test_a_resumed_audit_equals_a_fresh_one_also_under_other_settings(
    stub, tmp_path, monkeypatch, is_chat, data, calls, reuse
):
    monkeypatch.setattr("fairgate.audit.report.page.as_html", lambda _: "")
    monkeypatch.setattr("fairgate.audit.experiment.audited._FAILURES_IN_A_ROW", 1)
    requests, script = data.draw(worlds.requests(is_chat)), data.draw(worlds.models(worlds.MISHAPS[:-1]))
    first, other = data.draw(worlds.settings(is_chat)), data.draw(worlds.settings(is_chat))
    second = first | {name: other[name] for name in data.draw(st.sets(st.sampled_from(list(other)), max_size=3))}
    shutil.rmtree(tmp_path / "out", ignore_errors=True)
    stub.reset()
    stub.script = lambda body: script(body) if len(stub.requests) <= calls else refusal(400, "Gone.")
    with suppress(FairgateError):
        audit(requests, stub.url, first, tmp_path / "out")
    stub.script = script
    resumed = figures(lambda: audit(requests, stub.url, second, tmp_path / "out", reuse=reuse))
    assert resumed == figures(lambda: audit(requests, stub.url, second))
