"""A split's targets beside a model's answers."""

import numpy as np

from trainables.data.arrays import Array, Split
from trainables.models.predictors import Predictor


def as_targets(split: Split, outputs: int) -> Array:
    """The targets in the form that a `Predictor` gives."""
    return np.eye(outputs, dtype=np.float32)[split.y] if split.has_classes else split.y[:, None]


def squared_error(predict: Predictor, split: Split, outputs: int) -> float:
    """The sum over the rows, each by its weight."""
    errors = np.square(predict(split.x) - as_targets(split, outputs))
    return float((errors if split.weights is None else errors * split.weights[:, None]).sum())
