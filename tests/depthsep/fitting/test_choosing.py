"""The choice of a metric, of thresholds and of a size."""

import numpy as np
import pytest
from scipy.special import softmax

from depthsep.fitting import choosing
from depthsep.fitting.metrics import METRICS, Predictions
from depthsep.fitting.row_intervals import estimate
from tests.depthsep.fitting.test_row_intervals import classes


def test_ties_go_to_the_smaller_network_and_a_clear_lead_does_not():
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(size=(2, 2000))

    def pick(*errors):
        scores = [
            estimate(METRICS["r2"], Predictions.of(truth, truth + e * noise), np.arange(2000))
            for e in errors
        ]
        return choosing.smallest_as_good(scores, [100, 100, 400, 1600], [1, 2, 1, 1])

    assert pick(0.505, 0.503, 0.501, 0.5) == 1
    assert pick(0.6, 0.6, 0.501, 0.5) == 2
    assert pick(0.09, 0.09, 0.06, 0.03) == 3  # within 0.01, but with nine times the error


def test_an_erratic_network_does_not_tie():
    truth = np.random.default_rng(0).normal(size=100)
    steady, erratic = truth + 0.1, truth + 0.1 + 4 * (np.arange(100) == 0)
    both = [Predictions.of(truth, predicted) for predicted in (steady, erratic)]
    leader, other = (estimate(METRICS["r2"], each, np.arange(100), 4) for each in both)
    assert leader.score - other.score < other.standard_error_against(leader)
    assert not choosing.is_as_good(other, leader)


def test_thresholds_serve_the_metric_and_follow_validation():
    rows = classes(np.random.default_rng(0), 20_000, offset=-4)
    counts = np.bincount(rows.truth)

    def thresholds(name, chances=rows.answers, counts=counts):
        return choosing.choose_thresholds(
            Predictions.of(rows.truth, chances), counts, METRICS[name]
        )

    assert choosing.default_metric(counts).name == "balanced_accuracy"
    assert choosing.default_metric(np.array([80, 19, 1])).name == "accuracy"
    assert thresholds("accuracy") is None
    assert thresholds("auc") == pytest.approx(counts / counts.sum())
    assert thresholds("balanced_accuracy", counts=np.array([6, 4])) is None
    timid = softmax(np.log(rows.answers) - [0, 1.4], axis=1)
    assert thresholds("balanced_accuracy", timid)[1] < counts[1] / counts.sum() / 2
