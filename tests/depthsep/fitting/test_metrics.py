"""The metrics against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from depthsep.fitting.metrics import METRICS, Predictions, metric_named
from trainables.errors import InputError


@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    numbers = Predictions.of(*rng.normal(size=(2, 50)))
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
