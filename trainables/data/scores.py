"""How good a network's outputs are."""

import numpy as np

from trainables.data.arrays import Array, Split


def loss(outputs: Array, split: Split) -> float:
    """Mean squared error, or cross-entropy."""
    outputs = outputs.astype(np.float64)
    if not split.has_classes:
        return float(np.square(outputs[:, 0] - split.y).mean())
    outputs -= outputs.max(axis=1, keepdims=True)
    truth = outputs[np.arange(len(split)), split.y]
    return float((np.log(np.exp(outputs).sum(axis=1)) - truth).mean())


def score(outputs: Array, split: Split) -> float:
    """Accuracy or R²."""
    if split.has_classes:
        return float((outputs.argmax(axis=1) == split.y).mean())
    return float(1 - loss(outputs, split) / split.y.var(dtype=np.float64))


def constants_error(split: Split) -> float:
    """The error of the best constant: the variance, or the error rate of the commonest class."""
    if split.has_classes:
        return max(len(split) - int(np.bincount(split.y).max()), 1) / len(split)
    return max(float(split.y.var(dtype=np.float64)), 1e-30)


def relative_error(outputs: Array, split: Split) -> float:
    """The mean squared error, or the error rate, over that of the best constant."""
    error = 1 - score(outputs, split) if split.has_classes else loss(outputs, split)
    return error / constants_error(split)
