"""The metrics by which `fit` scores a model on rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.words import number, series

Array = NDArray[Any]


@dataclass(frozen=True)
class Predictions:
    """A model's answers for some rows, beside the truth."""

    truth: Array
    """Quantities, or class numbers."""
    predicted: Array
    probabilities: Array | None = None

    def __getitem__(self, rows: Array) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.truth[rows], self.predicted[rows], probabilities)


def _r2(rows: Predictions) -> float:
    variance = rows.truth.var()
    return float(1 - _rmse(rows) ** 2 / variance) if variance > 0 else np.nan


def _rmse(rows: Predictions) -> float:
    return float(np.sqrt(np.square(rows.predicted - rows.truth).mean()))


def _mae(rows: Predictions) -> float:
    return float(np.abs(rows.predicted - rows.truth).mean())


def _accuracy(rows: Predictions) -> float:
    return float(np.mean(rows.predicted == rows.truth))


def recalls(rows: Predictions) -> dict[int, float]:
    """Compute, for each class that occurs, the share of its rows that were predicted rightly."""
    counts = np.bincount(rows.truth)
    right = np.bincount(rows.truth, rows.predicted == rows.truth)
    return {int(each): float(right[each] / counts[each]) for each in np.flatnonzero(counts)}


def _balanced_accuracy(rows: Predictions) -> float:
    return float(np.mean(list(recalls(rows).values())))


def _auc(rows: Predictions) -> float:
    """The mean over the classes that occur, each against the rest."""
    assert rows.probabilities is not None
    classes, counts = np.unique(rows.truth, return_counts=True)
    if len(classes) < 2:
        return np.nan
    ranks = scipy.stats.rankdata(rows.probabilities[:, classes], axis=0)
    rank_sums = (ranks * (rows.truth[:, None] == classes)).sum(axis=0)
    wins = rank_sums - counts * (counts + 1) / 2
    return float(np.mean(wins / counts / (len(rows.truth) - counts)))


def _log_loss(rows: Predictions) -> float:
    assert rows.probabilities is not None
    of_truth = rows.probabilities[np.arange(len(rows.truth)), rows.truth]
    return float(-np.log(np.maximum(of_truth, 1e-15)).mean())


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[Predictions], float]
    for_classes: bool
    is_loss: bool = False
    """A loss is best at 0. Any other metric is best at 1."""

    def error(self, score: Any) -> Any:
        """The distance from a perfect score. It is its own inverse."""
        return score if self.is_loss else 1 - score

    @property
    def is_share(self) -> bool:
        return self.for_classes and not self.is_loss


METRICS = {
    metric.name: metric
    for metric in (
        Metric("r2", _r2, for_classes=False),
        Metric("rmse", _rmse, for_classes=False, is_loss=True),
        Metric("mae", _mae, for_classes=False, is_loss=True),
        Metric("accuracy", _accuracy, for_classes=True),
        Metric("balanced_accuracy", _balanced_accuracy, for_classes=True),
        Metric("auc", _auc, for_classes=True),
        Metric("log_loss", _log_loss, for_classes=True, is_loss=True),
    )
}


def metrics_for(classes: bool) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.for_classes == classes]


def metric_named(name: str) -> Metric:
    """Case, and the mark between two words, do not matter."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower().replace("²", "2")))

    for metric in METRICS.values():
        if plain(name) == plain(metric.name):
            return metric
    raise InputError(f"--metric: {name!r} must be {series(METRICS, 'or')}.")


def shown(score: float | None, metric: str) -> str:
    if score is None:
        return "unknown"
    return number(score) if METRICS[metric].is_loss else f"{round(score, 3) + 0.0:.3f}"
