"""Choices made on validation rows: the metric, the classes' thresholds, and the size."""

from collections.abc import Sequence

import numpy as np

from depthsep.fitting.metrics import METRICS, Metric, Predictions
from depthsep.fitting.row_intervals import Estimate, estimate
from trainables.data.arrays import Array

_DOMINANT_SHARE = 0.9
_IMBALANCE = 2
_POWERS = np.arange(-0.5, 1.51, 0.25)
_NATURAL_POWERS = {"accuracy": 0, "f1": 0.25, "balanced_accuracy": 1}
_MOST_MARGIN = 0.01


def default_metric(class_counts: Array) -> Metric:
    """Choose R² or accuracy, or balanced accuracy if one class has nearly all the rows."""
    if len(class_counts) == 0:
        return METRICS["r2"]
    dominant = class_counts.max() >= _DOMINANT_SHARE * class_counts.sum()
    return METRICS["balanced_accuracy" if dominant else "accuracy"]


def choose_thresholds(rows: Predictions, class_counts: Array, metric: Metric) -> list[float] | None:
    """Choose thresholds for imbalanced classes: the power of their shares that scores best.

    With right probabilities, 0 is best for accuracy, and 1 for balanced accuracy. Another power
    is taken only if it does clearly better. F1 has no such power, and starts from a quarter.
    """
    if class_counts.max() < _IMBALANCE * class_counts[class_counts > 0].min():
        return None
    aim = metric if metric.name in _NATURAL_POWERS else METRICS["balanced_accuracy"]
    natural = _NATURAL_POWERS[aim.name]
    counts = np.where(class_counts > 0, class_counts, class_counts.max()).astype(float)

    def predictions(power: float) -> Predictions:
        return rows.with_thresholds(list(counts**power))

    powers = sorted(_POWERS, key=lambda power: abs(power - natural))
    power = max(powers, key=lambda power: aim.score(predictions(power)))
    apart = np.arange(len(rows.truth))
    plain, tuned = (estimate(aim, predictions(p), apart) for p in (natural, power))
    power = natural if is_as_good(plain, tuned) else power
    return (counts**power / np.sum(counts**power)).tolist() if power else None


def best(estimates: Sequence[Estimate]) -> int:
    """The position of the best score, or the first of equals."""
    errors = [each.metric.error(each.score) for each in estimates]
    return int(np.argmin(np.nan_to_num(errors, nan=np.inf)))


def is_behind(metric: Metric, score: float, rival: float, standard_error: float = 0) -> bool:
    """Whether `score` is worse by enough to matter, and by more than `standard_error`.

    The standard error counts only up to a limit, or an erratic network would tie with anything.
    """
    least = metric.error(rival)
    margin = 0.02 * least if metric.is_loss else min(_MOST_MARGIN, 0.1 * least)
    return bool(metric.error(score) - least > min(np.fmax(margin, standard_error), 3 * margin))


def is_as_good(one: Estimate, leader: Estimate) -> bool:
    return not is_behind(one.metric, one.score, leader.score, one.standard_error_against(leader))


def smallest_as_good(
    estimates: Sequence[Estimate], sizes: Sequence[int], depths: Sequence[int]
) -> int:
    """The position of the smallest that ties with the best. Among those of a size, the best."""
    leader = estimates[best(estimates)]
    tied = [n for n, each in enumerate(estimates) if is_as_good(each, leader)]
    least = min(sizes[n] for n in tied)
    rivals = sorted((n for n in tied if sizes[n] == least), key=depths.__getitem__)
    return rivals[best([estimates[n] for n in rivals])]
