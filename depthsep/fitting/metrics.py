"""The metrics by which `fit` scores a model on rows.

They equal scikit-learn's, whose checks of their input are too slow for the jackknife's many calls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trainables.data.arrays import Array
from trainables.errors import InputError
from trainables.words import number, series


@dataclass(frozen=True)
class Predictions:
    """A model's answers for some rows, beside the truth."""

    truth: Array
    """Quantities, or class numbers."""
    answers: Array
    """Quantities, or a probability for each class."""
    predicted: Array
    weights: Array
    positive: int
    """Of two classes, the one that is to be found."""

    @classmethod
    def of(
        cls, truth: Array, answers: Array, weights: Array | None = None, positive: int = 1
    ) -> Self:
        predicted = answers if answers.ndim == 1 else answers.argmax(axis=1)
        weights = np.ones(len(truth)) if weights is None else weights
        return cls(truth, answers, predicted, weights, positive)

    def with_thresholds(self, thresholds: list[float] | None) -> Self:
        """Predict the class whose probability is the largest multiple of its threshold."""
        if thresholds is None:
            return self
        return replace(self, predicted=(self.answers / thresholds).argmax(axis=1))

    def __getitem__(self, rows: Array) -> "Predictions":
        parts = self.truth[rows], self.answers[rows], self.predicted[rows], self.weights[rows]
        return Predictions(*parts, self.positive)

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def by_class(self, classes: Array, counted: Array | bool = True) -> Array:
        """Sum the weights of the `counted` rows in each class."""
        return np.bincount(classes, self.weights * counted, self.answers.shape[1])


def _r2(rows: Predictions) -> float:
    variance = rows.mean(np.square(rows.truth - rows.mean(rows.truth)))
    return 1 - _rmse(rows) ** 2 / variance if np.ptp(rows.truth) > 0 else np.nan


def _rmse(rows: Predictions) -> float:
    return float(np.sqrt(rows.mean(np.square(rows.predicted - rows.truth))))


def _mae(rows: Predictions) -> float:
    return rows.mean(np.abs(rows.predicted - rows.truth))


def _accuracy(rows: Predictions) -> float:
    return rows.mean(rows.predicted == rows.truth)


def recalls(rows: Predictions) -> dict[int, float]:
    """Compute, for each class that occurs, the share of its rows that were predicted rightly."""
    counts = rows.by_class(rows.truth)
    right = rows.by_class(rows.truth, rows.predicted == rows.truth)
    return {int(each): float(right[each] / counts[each]) for each in np.flatnonzero(counts)}


def _f1(rows: Predictions) -> float:
    """Of two classes, the positive one's. Of more, the mean over those that occur."""
    right = rows.by_class(rows.truth, rows.predicted == rows.truth)
    both = rows.by_class(rows.truth) + rows.by_class(rows.predicted)
    counted = [each for each in np.flatnonzero(both) if len(both) > 2 or each == rows.positive]
    return float(np.mean(2 * right[counted] / both[counted])) if counted else np.nan


def _balanced_accuracy(rows: Predictions) -> float:
    return float(np.mean(list(recalls(rows).values())))


def _share_ranked_rightly(rows: Predictions, of_class: int) -> float:
    """Pair the class's rows with the others. In this share of pairs, they score higher."""
    places = np.unique(rows.answers[:, of_class], return_inverse=True)[1]
    inside = np.bincount(places, rows.weights * (rows.truth == of_class))
    outside = np.bincount(places, rows.weights * (rows.truth != of_class))
    return float(inside @ (outside.cumsum() - outside / 2) / inside.sum() / outside.sum())


def _auc(rows: Predictions) -> float:
    """The mean over the classes that occur, each against the rest."""
    classes = np.unique(rows.truth)
    if len(classes) < 2:
        return np.nan
    return float(np.mean([_share_ranked_rightly(rows, each) for each in classes]))


def _log_loss(rows: Predictions) -> float:
    of_truth = rows.answers[np.arange(len(rows.truth)), rows.truth]
    return rows.mean(-np.log(np.maximum(of_truth, 1e-15)))


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[Predictions], float]
    for_classes: bool
    is_loss: bool = False
    """A loss is best at 0. Any other metric is best at 1."""

    def error(self, score: float) -> float:
        """The distance from a perfect score. It is its own inverse."""
        return score if self.is_loss else 1 - score


METRICS = {
    metric.name: metric
    for metric in (
        Metric("r2", _r2, for_classes=False),
        Metric("rmse", _rmse, for_classes=False, is_loss=True),
        Metric("mae", _mae, for_classes=False, is_loss=True),
        Metric("accuracy", _accuracy, for_classes=True),
        Metric("balanced_accuracy", _balanced_accuracy, for_classes=True),
        Metric("f1", _f1, for_classes=True),
        Metric("auc", _auc, for_classes=True),
        Metric("log_loss", _log_loss, for_classes=True, is_loss=True),
    )
}


def metrics_for(classes: bool) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.for_classes == classes]


def metric_named(name: str) -> Metric:
    """Case, and the mark between two words, do not matter."""
    typed = "".join(filter(str.isalnum, name.lower().replace("²", "2")))
    for metric in METRICS.values():
        if typed == metric.name.replace("_", ""):
            return metric
    raise InputError(f"--metric: {name!r} must be {series(METRICS, 'or')}.")


def shown(score: float | None, metric: str) -> str:
    if score is None:
        return "unknown"
    return number(score) if METRICS[metric].is_loss else f"{round(score, 3) + 0.0:.3f}"
