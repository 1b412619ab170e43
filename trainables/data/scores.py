"""How good a network's outputs are."""

import numpy as np

from trainables.data.arrays import Array, Split


def _mean(values: Array, split: Split) -> float:
    return float(np.average(values, weights=split.weights))


def loss(outputs: Array, split: Split) -> float:
    """Mean squared error, or cross-entropy."""
    outputs = outputs.astype(np.float64)
    if not split.has_classes:
        return _mean(np.square(outputs[:, 0] - split.y), split)
    outputs -= outputs.max(axis=1, keepdims=True)
    truth = outputs[np.arange(len(split)), split.y]
    return _mean(np.log(np.exp(outputs).sum(axis=1)) - truth, split)


def score(outputs: Array, split: Split) -> float:
    """Accuracy or R²."""
    if split.has_classes:
        return _mean(outputs.argmax(axis=1) == split.y, split)
    y = split.y.astype(np.float64)
    variance = np.average(np.square(y - _mean(y, split)), weights=split.weights)
    return float(1 - loss(outputs, split) / variance)


def constants_error(split: Split) -> float:
    """The error of the best constant: the variance, or the error rate of the commonest class."""
    if split.has_classes:
        return max(len(split) - int(np.bincount(split.y).max()), 1) / len(split)
    return max(float(split.y.var(dtype=np.float64)), 1e-30)


def relative_error(outputs: Array, split: Split) -> float:
    """The mean squared error, or the error rate, over that of the best constant."""
    error = 1 - score(outputs, split) if split.has_classes else loss(outputs, split)
    return error / constants_error(split)
