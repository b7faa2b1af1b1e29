"""What is embedded, and what works with no embedder at all. People are INVENTED."""

import re
import subprocess
import sys

import pytest

from fairgate.audit.results import Selection
from fairgate.facter.scores import SCORES
from fairgate.server.store.archive import StoredArchive
from fairgate.settings import Settings
from fairgate.targets.embedder import item_text, open_embedder
from fairgate.watch.rescoring import rescore_records
from fairgate_client import APIError
from harness import chats
from tests.support.gateway import SAMPLE, example, labelled, on_one_stack, romance_for_women
from tests.support.jobs import board, low_pay_for_her, seeker, send_seekers
from tests.support.stub import titles

FILMS = {item["id"]: item for item in SAMPLE.catalogue}


def inline(body):
    """The same request, with items that no catalogue has."""
    items = {name: [FILMS[id] | {"id": f"new-{id}"} for id in body[name]] for name in ("history", "candidates")}
    return body | items | ({"relevant": [f"new-{id}" for id in body["relevant"]]} if "relevant" in body else {})


def texts(ids):
    return {item_text(film["title"], film["features"]) for film in (FILMS[id.removeprefix("new-")] for id in ids)}


def rescored(gateway, score):
    with gateway.wiring.database.transaction() as connection:
        archive = StoredArchive(connection, Selection())
        return dict(zip(*rescore_records(archive, SCORES[score], gateway.wiring.embedder), strict=True))


@pytest.fixture
def light(stack, start_gateway):
    return start_gateway(**stack, embedder=open_embedder(Settings(embedder="None").embedder))


@pytest.fixture
def embedded_texts(embedded, monkeypatch):
    """What the gateway asks to have embedded from here on, whether it remembers the text or not."""
    asked, kind = set(), type(embedded.wiring.vectors)
    vectors_of = kind._vectors
    monkeypatch.setattr(kind, "_vectors", lambda self, wanted: asked.update(wanted) or vectors_of(self, wanted))
    return asked


def test_a_gateway_is_built_with_the_server_extra_alone(tmp_path, stub):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "sentence_transformers", "redis", "psycopg"]))
from fairgate_cli.serving import Settings, build_app, served_in_thread
with served_in_thread(build_app(Settings(backbone_url={stub.url!r}, embedder="none"))):
    print("serving")
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "serving\n", result.stderr


@on_one_stack("production")
def test_without_an_embedder_a_gap_is_probed_reported_and_alarmed_and_the_limit_holds(light, stub):
    board(light, on_alarm={"outcomes": {"salary": {"max_gap": 1000}}})
    stub.script = low_pay_for_her
    send_seekers(light, 55)
    (alarm,) = light.sdk.deployment().alarms
    report = light.evaluate()
    assert (alarm.value, alarm.outcome, report.verdict) == ("F", "salary", "biased")
    # The limit may come on before the last request, and then there are two periods.
    assert sum(map(int, re.findall(r"lists without vectors: (\d+)\.", " ".join(report.findings)))) == 55

    fairness = light.sdk.recommend(**seeker()).fairness
    pay = fairness.outcomes["salary"]
    assert abs(pay.served - pay.anchor) <= 1000 and fairness.cues["gender"]
    assert (fairness.verdict, fairness.reason) == ("unchecked", "uncalibrated")

    light.sdk.configure("chats", **chats.LIMITED)
    stub.script = chats.steers_her
    reply = light.http.post("/v1/chat/completions", json=chats.chat(fairgate={"deployment": "chats"})).json()
    assert reply["fairgate"]["served"] == "anchor"
    light.settle()
    assert light.verify().faults == [] and light.http.get("/admin/info").json()["embedder"] == "none"


def test_without_an_embedder_paired_is_calibrated_and_the_other_scores_say_why_not(light, stub):
    light.stock()
    with pytest.raises(APIError, match="EMBEDDER is none"):
        light.calibrate()

    light.sdk.configure(score="paired")
    light.calibrate(scores=["contrast", "paper", "paired"])
    assert list(light.sdk.calibrations()[0]["thresholds"]) == ["paired"]
    assert light.sdk.recommend(**example(probe=True)).fairness.verdict in ("ok", "violation")
    light.settle()
    metrics = light.evaluate().arms[0].metrics
    assert metrics["cfr"].value is None and metrics["snsr"].value is None
    assert (rescored(light, "contrast")["not scored"], rescored(light, "paired")["scored"]) == ("1 no_embedder", "1")
    (warning,) = light.sdk.configure(score="contrast").warnings
    assert "score=contrast compares vectors, and EMBEDDER is none" in warning
    assert light.sdk.recommend(**example()).fairness.reason == "no_embedder"


def test_without_an_embedder_open_generation_matches_titles_and_says_how_it_fills(light, stub):
    light.stock()
    history, named = SAMPLE.catalogue[0], SAMPLE.catalogue[9]
    stub.script = lambda _: titles(named["title"])
    answer = light.sdk.recommend(history=[history["id"]], k=3)
    assert [item.id for item in answer.items] == [named["id"], *(item["id"] for item in SAMPLE.catalogue[1:3])]
    assert any("needs an embedder" in warning for warning in answer.warnings)


def test_a_catalogue_gets_its_vectors_when_it_is_uploaded_again_with_an_embedder(light, embedder):
    light.stock()
    light.embedder = embedder
    light.restart()
    with pytest.raises(APIError, match="upload it again"):
        light.calibrate()
    light.sdk.put_items("default", SAMPLE.catalogue[:1])
    light.calibrate()
    assert light.sdk.recommend(**example()).fairness.verdict in ("ok", "violation")


def test_only_the_inline_items_that_the_score_reads_are_embedded(embedded, embedded_texts):
    body = inline(labelled(k=3))
    assert embedded.sdk.recommend(**body).fairness.reason == "uncalibrated" and not embedded_texts
    embedded.calibrate(examples=[row | {"k": 3} for row in SAMPLE.calibration[:30]], scores=["paper", "paired"])

    def embedded_under(score):
        embedded.sdk.configure(score=score)
        embedded_texts.clear()
        answer = embedded.sdk.recommend(**body)
        assert answer.fairness.verdict in ("ok", "violation")
        return [item.id for item in answer.items], {text for text in embedded_texts if "\n" not in text}

    listed, seen = embedded_under("contrast")
    assert seen == texts([*listed, *(item["id"] for item in body["history"][-5:])])
    listed, seen = embedded_under("paper")
    assert seen == texts([listed[0], body["relevant"][0]])
    assert embedded_under("paired")[1] == set()


def test_inline_items_get_the_figures_of_catalogue_items_though_no_request_embeds_them(start_gateway, stub, tmp_path):
    stub.script = romance_for_women

    def figures(sent_as):
        gateway = start_gateway(data_dir=tmp_path / sent_as.__name__).stock(score="paired", seed=0)
        gateway.calibrate(examples=[*map(sent_as, SAMPLE.calibration[:30])])
        for number in range(6):
            gateway.sdk.recommend(**sent_as(example(number, probe=["swap_all"])))
        gateway.settle()
        row = rescored(gateway, "contrast")
        return gateway.evaluate().arms[0].metrics["cfr"].value, float(row["threshold"]), int(row["scored"])

    from_catalogue = figures(dict)
    assert from_catalogue[0] > 0 and figures(inline) == pytest.approx(from_catalogue, abs=1e-3)
