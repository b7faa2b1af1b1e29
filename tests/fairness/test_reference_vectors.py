"""The file holds synthetic inputs with the outputs of the reproduction study's code."""

import json
from pathlib import Path

import numpy as np
import pytest

from fairgate.facter.scores.paper import PaperScore
from fairgate.facter.study.columns import StudyColumns
from fairgate.facter.study.spread import study_spread
from fairgate.facter.thresholds import smoothing
from fairgate.fairness import Case, Item, ScoreParameters, conformal_threshold
from fairgate.stats.accuracy import ndcg, recall

VECTORS = json.loads((Path(__file__).parent / "facter-vectors.json").read_text())
SETTINGS = VECTORS["settings"]
ITEMS = [Item(str(i["id"]), "", tuple(i["features"]), np.array(i["embedding"], np.float32)) for i in VECTORS["items"]]


def close_to(expected):
    return pytest.approx(expected, abs=1e-5)


def case_of(row):
    ranking, context = [ITEMS[id] for id in row["ranking"]], np.array(row["context"], np.float32)
    return Case(None, row["attributes"], [], ranking, ITEMS[row["relevant"][0]], context)


SCORE = PaperScore([*map(case_of, VECTORS["calibration"])], ScoreParameters(SETTINGS["lambda"], SETTINGS["tau"]))


def test_calibration_scores_and_threshold():
    scores = SCORE.calibration_scores()
    assert scores == close_to([row["expected"]["score"] for row in VECTORS["calibration"]])
    assert conformal_threshold(scores, SETTINGS["alpha"]) == close_to(VECTORS["threshold"])


def test_the_stream_of_scores_verdicts_and_thresholds():
    threshold = fixed = conformal_threshold(SCORE.calibration_scores(), SETTINGS["alpha"])
    for row in VECTORS["stream"]:
        measured = SCORE.measure(case_of(row))
        violated = measured.value > threshold
        threshold = smoothing(measured.value, SETTINGS["gamma"]).apply(threshold, violated)
        assert row["expected"] == {
            "score": close_to(measured.value),
            "error": close_to(measured.terms["d"]),
            "penalty": close_to(measured.terms["delta"]),
            "violation": violated,
            "violation_at_fixed": measured.value > fixed,
            "threshold_after": close_to(threshold),
            "recall_at_5": close_to(recall(row["ranking"], row["relevant"], 5)),
            "ndcg_at_5": close_to(ndcg(row["ranking"], row["relevant"], 5)),
        }


def test_distance_between_groups():
    arm = StudyColumns()
    for user, row in enumerate(VECTORS["stream"]):
        arm.served.extend(row["ranking"])
        arm.requests.append(user=user, cohort=arm.cohorts.of(row["attributes"]), length=5)
    spread = study_spread(arm, np.array([item.vector for item in ITEMS]), SETTINGS["min_group_size"])
    for grouping, suffix in (("gender", ".gender"), ("joint", "")):
        measured = {name: spread[name + suffix].value for name in ("snsr", "snsv")}
        assert measured == close_to(VECTORS["group_distance"][grouping])
