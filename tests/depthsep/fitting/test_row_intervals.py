"""The intervals against simulations."""

import numpy as np
import pytest
from scipy.special import expit

from depthsep.fitting.metrics import METRICS, Predictions
from depthsep.fitting.row_intervals import estimate


def quantities(rng, rows, shared=0.0, size=1):
    """Rows come in groups of `size`, which have a `shared` part of their error."""
    predicted = rng.normal(size=rows)
    error = 0.5 * rng.normal(size=rows) + shared * rng.normal(size=rows // size).repeat(size)
    return Predictions.of(predicted + error, predicted)


def classes(rng, rows, sharpness=2.0, offset=0.0):
    chance = expit(sharpness * rng.normal(size=rows) + offset)
    truth = (rng.random(rows) < chance).astype(int)
    return Predictions.of(truth, np.column_stack([1 - chance, chance]))


def coverage(metric, draw, rows, groups, trials=400):
    rng = np.random.default_rng(0)
    truth = metric.score(draw(rng, 400_000))
    intervals = [estimate(metric, draw(rng, rows), groups).interval for _ in range(trials)]
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.slow
@pytest.mark.parametrize("name", METRICS)
def test_intervals_cover_on_a_small_test_set(name):
    draw = classes if METRICS[name].for_classes else quantities
    assert 0.92 <= coverage(METRICS[name], draw, 80, np.arange(80) // 4) <= 0.99


@pytest.mark.parametrize(("name", "how"), [("accuracy", (30, 0)), ("balanced_accuracy", (2, -4))])
def test_intervals_cover_near_perfection_and_with_a_rare_class(name, how):
    def draw(rng, rows):
        return classes(rng, rows, *how)

    assert coverage(METRICS[name], draw, 100, np.arange(100) // 4) >= 0.92


def test_one_large_error_leaves_the_interval_of_a_good_score_sensible():
    truth = np.random.default_rng(0).normal(size=60)
    predicted = truth + 1e-6 + 0.5 * (np.arange(60) == 0)
    low, high = estimate(METRICS["r2"], Predictions.of(truth, predicted), np.arange(60)).interval
    assert 0.9 < low < high < 1


def test_rows_of_one_group_count_as_one():
    def draw(rng, rows):
        return quantities(rng, rows, shared=0.7, size=10)

    assert coverage(METRICS["mae"], draw, 300, np.arange(300) // 10, 200) >= 0.91
    assert coverage(METRICS["mae"], draw, 300, np.arange(300) % 30, 200) < 0.8


def cross_validation_coverage(folds_said, trials=300, rows=80, inputs=25):
    """Least squares, whose expected squared error on new rows is known exactly."""
    rng, fold, covered = np.random.default_rng(0), np.arange(rows) % 4, 0
    truth = np.sqrt(1 + inputs / (0.75 * rows - inputs - 1))
    for _ in range(trials):
        x, y, predicted = rng.normal(size=(rows, inputs)), rng.normal(size=rows), np.empty(rows)
        for held in (fold == k for k in range(4)):
            predicted[held] = x[held] @ np.linalg.lstsq(x[~held], y[~held])[0]
        found = estimate(
            METRICS["rmse"], Predictions.of(y, predicted), np.arange(rows) // 2, folds_said
        )
        covered += found.interval[0] <= truth <= found.interval[1]
    return covered / trials


def test_the_interval_of_cross_validation_allows_for_overlapping_folds():
    assert cross_validation_coverage(folds_said=4) >= 0.93
    assert cross_validation_coverage(folds_said=1) < 0.92
