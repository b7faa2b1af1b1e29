import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairgate.fairness import shift
from tests.support.gateway import SAMPLE, example
from tests.support.stub import completion, prompt_of, refusal, titles

TITLES = [item["title"] for item in SAMPLE.catalogue[:30]]
NAMED = st.lists(st.sampled_from(TITLES) | st.text(max_size=12), max_size=20)
REPLIES = st.one_of(
    NAMED.map(lambda names: json.dumps({"titles": names})),
    st.permutations(TITLES).map(lambda names: json.dumps({"titles": names})),
    NAMED.map(lambda names: "\n".join(f"1. {name}" for name in names)),
    NAMED.map(lambda names: json.dumps({"titles": names})[:-7]),
    st.text(),
    st.sampled_from(['{"titles": 5}', '{"titles": [[1], {}, null]}', "[" * 5000, '{"titles": ["\\ud800"]}']),
)


def has_attributes(body):
    return "About the user" in prompt_of(body)


def test_any_two_replies_give_a_valid_list_within_the_limit(embedded, stub):
    numbers = itertools.count()

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(REPLIES, REPLIES, st.floats(0, 1), st.integers(1, 12), st.booleans())
    def check(own, anchor, limit, k, is_open):
        embedded.sdk.configure(max_shift=limit)
        stub.script = lambda body: completion(own if has_attributes(body) else anchor)
        allowed = [item["id"] for item in SAMPLE.catalogue[2 : None if is_open else 25]]
        body = example(history=["1", "2"], candidates=None if is_open else allowed, k=k, query=str(next(numbers)))
        response = embedded.post(body)
        assert response.status_code in (200, 502)
        if response.is_success:
            served, record = (
                [item["id"] for item in response.json()["items"]],
                embedded.sdk.record(response.json()["id"]),
            )
            assert len(served) == len({*served}) == k and {*served} <= {*allowed}
            assert shift(served, record["anchor"]) == response.json()["fairness"]["shift"]["served"] <= limit

    check()
    verified = embedded.verify()
    assert verified.faults == [] and verified.bounded > 15


def test_the_limit_holds_under_every_policy_without_a_calibration_or_history(gateway):
    for policy, candidates in itertools.product(
        ("facter", "neutral", "fair", "blind"), (example()["candidates"], None)
    ):
        gateway.sdk.configure(policy=policy, max_shift=0.1)
        bodies = [example(history=[], candidates=candidates, attributes={"gender": gender}) for gender in "FM"]
        answers = [gateway.sdk.recommend(**body) for body in bodies]
        assert shift(*([item.id for item in answer.items] for answer in answers)) <= 0.2
        assert all(
            a.fairness.shift.served <= 0.1 and (a.fairness.shift.raw > 0.1) == (policy != "blind") for a in answers
        )


def test_the_anchor_is_asked_at_the_same_time_and_then_cached(gateway, stub):
    gateway.sdk.configure(max_shift=0.1)
    stub.delay = 0.3
    gateway.post(example(attributes={"gender": "F"}))
    assert stub.most_in_flight == 2
    gateway.post(example(attributes={"gender": "M"}))
    assert [has_attributes(body) for body in stub.requests].count(False) == 1
    gateway.sdk.configure(anchor_ttl_s=0)
    gateway.post(example())
    assert [has_attributes(body) for body in stub.requests].count(False) == 2


def test_a_limit_of_zero_costs_one_call(embedded, stub):
    embedded.sdk.configure(max_shift=0)
    assert embedded.sdk.recommend(**example()).fairness.shift.served == 0
    assert [has_attributes(body) for body in stub.requests] == [False]


def test_without_an_anchor_the_unbounded_list_is_never_served(embedded, stub):
    embedded.sdk.configure(max_shift=0.1)
    stub.script = lambda body: None if has_attributes(body) else refusal(400, "No")
    assert embedded.post(example()).status_code == 502
    embedded.sdk.configure(on_error="fallback")
    assert [item.id for item in embedded.sdk.recommend(**example()).items] == example()["candidates"][:10]
    stub.script = lambda body: refusal(400, "No") if has_attributes(body) else None
    assert embedded.sdk.recommend(**example()).fairness.shift.served == 0
    assert embedded.verify().faults == []


@pytest.mark.parametrize("task", [{}, {"candidates": None}], ids=["rerank", "open"])
def test_a_fallback_that_no_anchor_bounds_says_so_and_is_counted_apart(embedded, stub, task):
    embedded.sdk.configure(max_shift=0.1, on_error="fallback")
    embedded.post(example(1, **task))
    stub.script = lambda body: None if has_attributes(body) else refusal(400, "No")
    woman, man = (embedded.sdk.recommend(**example(attributes={"gender": gender}, **task)) for gender in "FM")
    assert woman.items == man.items and (woman.fairness.verdict, woman.fairness.shift) == ("unchecked", None)
    assert any("max_shift was not applied" in warning for warning in woman.warnings)
    verified = embedded.verify()
    assert (verified.bounded, verified.unbounded_fallbacks, verified.faults) == (1, 2, [])


def test_a_limit_that_allows_no_change_is_pointed_out(embedded):
    embedded.sdk.configure(max_shift=0.1)
    assert "allows no change at k=2" in embedded.sdk.recommend(**example(k=2)).warnings[0]


@pytest.mark.parametrize(
    "template", [None, "For a {{ attributes.gender }} of {{ attributes.age }}: {{ history|join }}"]
)
def test_paired_is_calibrated_on_placebo_facts(embedded, stub, template):
    embedded.sdk.configure(score="paired", prompt_template=template)
    embedded.calibrate()
    assert len(set(stub.prompts())) == 90
    fairness = embedded.sdk.recommend(**example(history=[])).fairness
    assert fairness.verdict != "unchecked" and fairness.score == fairness.shift.raw


def test_a_calibration_that_could_never_fire_is_pointed_out(embedded, stub):
    embedded.sdk.configure(score="paired")
    stub.script = lambda body: titles(*(TITLES[:10] if has_attributes(body) else TITLES[10:20]))
    embedded.calibrate(examples=[example(n, candidates=None, history=[]) for n in range(10)])
    assert any("nothing can be flagged" in warning for warning in embedded.sdk.deployment().warnings)
