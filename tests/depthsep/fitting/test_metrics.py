"""The metrics against scikit-learn's, their intervals against simulations, and the choices."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as reference

from depthsep.fitting import choosing
from depthsep.fitting.metrics import METRICS, Predictions, metric_named
from depthsep.fitting.row_intervals import estimate
from trainables.errors import InputError


def quantities(rng, rows, shared=0.0, size=1):
    """Rows come in groups of `size`, which have a `shared` part of their error."""
    predicted = rng.normal(size=rows)
    error = 0.5 * rng.normal(size=rows) + shared * rng.normal(size=rows // size).repeat(size)
    return Predictions.of(predicted + error, predicted)


def classes(rng, rows, sharpness=2.0, offset=0.0):
    chance = expit(sharpness * rng.normal(size=rows) + offset)
    truth = (rng.random(rows) < chance).astype(int)
    return Predictions.of(truth, np.column_stack([1 - chance, chance]))


@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    numbers = quantities(rng, 50)
    chances = softmax(rng.integers(3, size=(90, 3)), axis=1)  # with ties
    labels = Predictions.of(rng.choice(3, 90, p=[0.7, 0.2, 0.1]), chances)
    expected = {
        "r2": reference.r2_score(numbers.truth, numbers.predicted),
        "rmse": reference.root_mean_squared_error(numbers.truth, numbers.predicted),
        "mae": reference.mean_absolute_error(numbers.truth, numbers.predicted),
        "accuracy": reference.accuracy_score(labels.truth, labels.predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(labels.truth, labels.predicted),
        "f1": reference.f1_score(labels.truth, labels.predicted, average="macro"),
        "auc": reference.roc_auc_score(labels.truth, chances, multi_class="ovr"),
        "log_loss": reference.log_loss(labels.truth, chances),
    }
    found = {name: m.score(labels if m.for_classes else numbers) for name, m in METRICS.items()}
    assert found == pytest.approx(expected)


def test_a_metric_is_found_however_it_is_typed():
    typed = ["R²", "Log-Loss", "logloss", "balanced accuracy"]
    assert [metric_named(name).name for name in typed] == [
        "r2",
        "log_loss",
        "log_loss",
        "balanced_accuracy",
    ]
    with pytest.raises(InputError, match="auc or log_loss"):
        metric_named("f2")


def coverage(metric, draw, rows, groups, trials=400):
    rng = np.random.default_rng(0)
    truth = metric.score(draw(rng, 400_000))
    intervals = [estimate(metric, draw(rng, rows), groups).interval for _ in range(trials)]
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.slow
@pytest.mark.parametrize("name", METRICS)
def test_intervals_cover_on_a_small_test_set(name):
    draw = classes if METRICS[name].for_classes else quantities
    assert 0.92 <= coverage(METRICS[name], draw, 80, np.arange(80) // 2) <= 0.99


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
    leader, other = (
        estimate(METRICS["r2"], Predictions.of(truth, p), np.arange(100), 4)
        for p in (steady, erratic)
    )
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


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_weighted_metrics_are_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    weights = {"sample_weight": rng.exponential(size=200)}
    if not classes:
        pair = rng.normal(size=(2, 200))
        rows = Predictions.of(*pair, weights=weights["sample_weight"])
        expected = {
            "r2": reference.r2_score(*pair, **weights),
            "rmse": reference.root_mean_squared_error(*pair, **weights),
            "mae": reference.mean_absolute_error(*pair, **weights),
        }
    else:
        truth, chances = rng.integers(0, classes, 200), rng.dirichlet(np.ones(classes), 200)
        pair, scores = (truth, chances.argmax(axis=1)), chances[:, 1] if classes == 2 else chances
        rows = Predictions.of(truth, chances, weights["sample_weight"], positive=0)
        which = {"pos_label": 0} if classes == 2 else {"average": "macro"}
        expected = {
            "accuracy": reference.accuracy_score(*pair, **weights),
            "balanced_accuracy": reference.balanced_accuracy_score(*pair, **weights),
            "f1": reference.f1_score(*pair, **which, **weights),
            "auc": reference.roc_auc_score(truth, scores, multi_class="ovr", **weights),
            "log_loss": reference.log_loss(truth, chances, **weights),
        }
    assert {name: METRICS[name].score(rows) for name in expected} == pytest.approx(expected)
